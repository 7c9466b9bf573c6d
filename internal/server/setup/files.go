package setup

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/signalbox-dev/signalbox/internal/platform/github"
)

// Files are the configuration and the private key beside it. Both are for their owner alone.
type Files struct{ Config, Key string }

// FilesFor names the key after the configuration.
func FilesFor(config string) Files {
	return Files{Config: config, Key: strings.TrimSuffix(config, filepath.Ext(config)) + ".private-key.pem"}
}

// Prepare makes the files' directory, and refuses now what would stop them being written later.
func (f Files) Prepare() error {
	dir := filepath.Dir(f.Config)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return fmt.Errorf("%w; name another file with --config", err)
	}
	for _, file := range []string{f.Config, f.Key} {
		if err := create(file, ""); errors.Is(err, fs.ErrExist) {
			return fmt.Errorf("%s exists, and setup overwrites nothing; "+
				"name a new file with --config, or try this one with `signalbox doctor`", file)
		} else if err != nil {
			return fmt.Errorf("%w; name a file that you can write with --config", err)
		}
		if err := os.Remove(file); err != nil {
			return err
		}
	}
	return nil
}

// save falls back on a new directory, since the secrets cannot be fetched again.
func (s Setup) save(app github.Registration) (Files, error) {
	configuration := s.configuration(app, rand.Text()+rand.Text())
	err := s.Files.write(configuration, app.PrivateKey)
	if err == nil {
		return s.Files, nil
	}
	for _, parent := range []string{filepath.Dir(s.Files.Config), os.TempDir()} {
		dir, dirErr := os.MkdirTemp(parent, "signalbox-setup-")
		if dirErr != nil {
			continue
		}
		spare := FilesFor(filepath.Join(dir, filepath.Base(s.Files.Config)))
		if spare.write(configuration, app.PrivateKey) == nil {
			return spare, nil
		}
		_ = os.Remove(dir)
	}
	return Files{}, err
}

// write makes both files or neither.
func (f Files) write(configuration, key string) error {
	if err := create(f.Key, key); err != nil {
		return err
	}
	if err := create(f.Config, configuration); err != nil {
		return errors.Join(err, os.Remove(f.Key))
	}
	return nil
}

func create(name, text string) error {
	file, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = file.WriteString(text)
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return errors.Join(err, os.Remove(name))
	}
	return nil
}

// configurationFormat relies on YAML reading Go's quoted strings.
const configurationFormat = `# For "signalbox serve --config"; docs/configuration.md lists every key.
# This file holds secrets. Keep it and the private key out of git.
publicURL: %q
listen: 127.0.0.1:8080 # :8080 is every interface
dataDir: signalbox-data # beside this file; for PostgreSQL, write database: postgres://... instead
adminToken: %q

github:
  url: %q # empty for github.com
  appID: %d
  privateKeyFile: %q
  webhookSecret: %q
  clientID: %q
  clientSecret: %q

# Where each cluster's policies are. Name your clusters, so that "signalbox doctor" tries each.
policyValidation:
  repoURL: "gitops-{cluster}"
  path: 30-policy
  revision: main
  # required: false # report, but block nobody
  # clusters:
  #   prod-1: {kubeVersion: "1.34"}
`

func (s Setup) configuration(app github.Registration, adminToken string) string {
	return fmt.Sprintf(configurationFormat, s.Server.Home, adminToken,
		s.GitHubURL, app.ID, filepath.Base(s.Files.Key), app.WebhookSecret, app.ClientID, app.ClientSecret)
}
