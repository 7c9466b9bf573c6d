package sources

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/signalbox-dev/signalbox/internal/platform/oci"
)

// HelmRepository is an entry of Helm's repositories.yaml.
type HelmRepository struct {
	Name                  string `json:"name"`
	URL                   string `json:"url"`
	Username              string `json:"username"`
	Password              string `json:"password"`
	CertFile              string `json:"certFile"`
	KeyFile               string `json:"keyFile"`
	CAFile                string `json:"caFile"`
	InsecureSkipTLSVerify bool   `json:"insecure_skip_tls_verify"`
	PassCredentialsAll    bool   `json:"pass_credentials_all"`
}

// AsUser returns the options that fetch as this machine's user would: with git's own credentials,
// Helm's repositories and registry logins, and Docker's. A login that cannot be read is left out.
func AsUser(cacheDir string) Options {
	var file struct{ Repositories []HelmRepository }
	if data, err := os.ReadFile(helmFile("HELM_REPOSITORY_CONFIG", "repositories.yaml")); err == nil {
		_ = yaml.Unmarshal(data, &file)
	}
	return Options{
		CacheDir: cacheDir, Repositories: file.Repositories, Git: &CommandGit{CacheDir: cacheDir},
		Registry: oci.New(oci.Options{Keychain: true, Credentials: registryLogins()}),
	}
}

// helmFile finds one of Helm's files as Helm does.
func helmFile(variable, name string) string {
	home, _ := os.UserHomeDir()
	base := filepath.Join(home, ".config")
	switch runtime.GOOS {
	case "darwin":
		base = filepath.Join(home, "Library", "Preferences")
	case "windows":
		base = os.Getenv("APPDATA")
	}
	dir := cmp.Or(os.Getenv("HELM_CONFIG_HOME"), filepath.Join(cmp.Or(os.Getenv("XDG_CONFIG_HOME"), base), "helm"))
	return cmp.Or(os.Getenv(variable), filepath.Join(dir, name))
}

func registryLogins() map[string]oci.Credential {
	var file struct {
		Auths map[string]struct{ Auth string }
	}
	if data, err := os.ReadFile(helmFile("HELM_REGISTRY_CONFIG", "registry/config.json")); err == nil {
		_ = json.Unmarshal(data, &file)
	}
	logins := map[string]oci.Credential{}
	for address, entry := range file.Auths {
		decoded, _ := base64.StdEncoding.DecodeString(entry.Auth)
		if username, password, ok := strings.Cut(string(decoded), ":"); ok {
			host, _, _ := strings.Cut(strings.TrimPrefix(address, "https://"), "/")
			logins[host] = oci.Credential{Username: username, Password: password}
		}
	}
	return logins
}
