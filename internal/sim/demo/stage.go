// Package demo plays a change's whole way against a real server. GitHub, the registry, the people
// and their pipelines are stand-ins; the demo reaches the server only by webhooks and its API.
package demo

import (
	"context"
	"crypto/rand"
	"embed"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/signalbox-dev/signalbox/config"
	"github.com/signalbox-dev/signalbox/internal/sim/githubtest"
	"github.com/signalbox-dev/signalbox/internal/sim/ocitest"
)

//go:embed files
var files embed.FS

// The people of the story. The author has no role, and can read one repository on GitHub.
const (
	author     = "author"
	reviewer   = "reviewer"
	maintainer = githubtest.Maintainer
)

const image = "acme/shop"

// Stage is the stand-ins, and the settings of a server that uses them.
type Stage struct {
	Config *config.Config

	out      io.Writer
	hub      *githubtest.Server
	registry *ocitest.Registry
	dir      string
	today    time.Time
	shop     *githubtest.Repo
}

// Set starts the stand-ins for a server that will listen on an address. The story is told to out.
// The caller must Close the stage.
func Set(ctx context.Context, address string, out io.Writer) (*Stage, error) {
	s := &Stage{out: out, today: time.Now().UTC()}
	if err := s.set(ctx, address); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

func (s *Stage) set(ctx context.Context, address string) (err error) {
	if s.dir, err = os.MkdirTemp("", "signalbox-demo-"); err != nil {
		return fmt.Errorf("make a directory for the demo's database: %w; set TMPDIR to one that you can write", err)
	}
	if s.hub, err = githubtest.Start(githubtest.Options{}); err != nil {
		return err
	}
	if s.registry, err = ocitest.Start(ctx); err != nil {
		return err
	}
	// The user's own variables may name a real database or GitHub, so none is read.
	variables := s.variables(address)
	getenv := func(name string) string { return variables[name] }
	if s.Config, err = config.Load(config.Sources{Getenv: getenv}); err != nil {
		return err
	}
	s.Config.Access.GitHubUserTokens = true
	s.Config.Banner = "This is a demo. The server is real; GitHub, the registry and the people are stand-ins."
	// With a login of its own, the registry is not looked up in the user's Docker configuration.
	s.Config.Registries.Logins = map[string]config.RegistryLogin{s.registry.Host: {Username: "demo", Password: "demo"}}
	return nil
}

func (s *Stage) variables(address string) map[string]string {
	return map[string]string{
		"SIGNALBOX_PUBLIC_URL": "http://" + address, "SIGNALBOX_DATA_DIR": s.dir,
		"SIGNALBOX_ADMIN_TOKEN": rand.Text() + rand.Text(),
		"SIGNALBOX_GITHUB_URL":  s.hub.URL, "SIGNALBOX_GITHUB_APP_ID": strconv.Itoa(githubtest.AppID),
		"SIGNALBOX_GITHUB_PRIVATE_KEY": string(s.hub.PrivateKey()), "SIGNALBOX_GITHUB_WEBHOOK_SECRET": rand.Text(),
		"SIGNALBOX_GITHUB_CLIENT_ID": githubtest.ClientID, "SIGNALBOX_GITHUB_CLIENT_SECRET": githubtest.ClientSecret,
	}
}

// Close stops the stand-ins and removes the server's database.
func (s *Stage) Close() error {
	if s.hub != nil {
		s.hub.Close()
	}
	if s.registry != nil {
		s.registry.Close()
	}
	return os.RemoveAll(s.dir)
}

func clusters() []string { return []string{"prod-1", "prod-2", "stage-1"} }

// version is that of a release some days ago.
func (s *Stage) version(daysAgo int) string {
	return s.today.AddDate(0, 0, -daysAgo).Format("06.01.02") + "-1"
}

// embedded returns the files below a directory, named as in a repository.
func embedded(dir string) githubtest.Files {
	found := githubtest.Files{}
	// Embedded files can be read.
	_ = fs.WalkDir(files, "files/"+dir, func(name string, entry fs.DirEntry, _ error) error {
		if !entry.IsDir() {
			content, _ := files.ReadFile(name)
			found[strings.TrimPrefix(name, "files/")] = string(content)
		}
		return nil
	})
	return found
}

// pin gives an app's environment on each of some clusters an image tag and a number of replicas.
func pin(tag string, replicas int, clusters ...string) githubtest.Files {
	pins := githubtest.Files{}
	for _, cluster := range clusters {
		pins[cluster+"/live/values.yaml"] = fmt.Sprintf("replicas: %d\ntag: %q\n", replicas, tag)
	}
	return pins
}
