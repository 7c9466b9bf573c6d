package registrytest

import (
	"encoding/base64"
	"fmt"
	"net"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"golang.org/x/crypto/bcrypt"

	"github.com/signalbox-dev/signalbox/internal/dev/testenv"
	"github.com/signalbox-dev/signalbox/internal/sim/ocitest"
)

// The login that Debian's registry is started with.
const (
	Username = "promoter"
	Password = "registry-password"
)

// Deletes says whether a registry deletes manifests.
type Deletes bool

// The two settings.
const (
	DeletesOn  Deletes = true
	DeletesOff Deletes = false
)

const debianConfig = `version: 0.1
log: {level: error, accesslog: {disabled: true}}
http: {addr: %q, relativeurls: true}
auth: {htpasswd: {realm: test, path: %q}}
storage: {filesystem: {rootdirectory: %q}, delete: {enabled: %t}}
`

// Debian starts Debian's docker-registry, which wants a login and deletes by digest only.
func Debian(t testing.TB, deletes Deletes) *Registry {
	t.Helper()
	program, dir, address := testenv.Tool(t, "docker-registry"), t.TempDir(), testenv.FreeAddress(t)
	hash, err := bcrypt.GenerateFromPassword([]byte(Password), bcrypt.MinCost)
	if err != nil {
		t.Fatal(err)
	}
	logins := write(t, dir, "htpasswd", Username+":"+string(hash)+"\n")
	command := exec.CommandContext(t.Context(), program, "serve",
		write(t, dir, "config.yml", fmt.Sprintf(debianConfig, address, logins, filepath.Join(dir, "data"), deletes)))
	command.Env = []string{} // it takes REGISTRY_* variables for settings
	if err := command.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = command.Wait() })
	testenv.Eventually(t, "docker-registry to listen", func() bool {
		connection, err := new(net.Dialer).DialContext(t.Context(), "tcp", address)
		return err == nil && connection.Close() == nil
	})
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: address})
	return behindProxy(t, proxy, ocitest.Pusher{Host: address, Username: Username, Password: Password})
}

// DockerConfig returns a directory for DOCKER_CONFIG, as `docker login` to the registry would leave it.
func (r *Registry) DockerConfig() string {
	dir := r.t.TempDir()
	login := base64.StdEncoding.EncodeToString([]byte(Username + ":" + Password))
	write(r.t, dir, "config.json", fmt.Sprintf(`{"auths": {%q: {"auth": %q}}}`, r.Host, login))
	return dir
}

func write(t testing.TB, dir, name, content string) string {
	t.Helper()
	path := filepath.Join(dir, name)
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}
