package resource

import (
	"fmt"
	"strings"

	"github.com/signalbox-dev/signalbox/internal/text/lazy"
)

// DockerHub is the one name by which Docker Hub is known in grants and credentials.
const DockerHub = "docker.io"

const maxImageRepository = 255

// The distribution specification's grammar.
var (
	imagePath = lazy.Regexp(`^[a-z0-9]+((\.|__?|-+)[a-z0-9]+)*(/[a-z0-9]+((\.|__?|-+)[a-z0-9]+)*)*$`)
	imageHost = lazy.Regexp(`^([a-z0-9]([-a-z0-9_.]*[a-z0-9])?|\[[0-9a-f:]+\])(:[0-9]{1,5})?$`)
)

// RegistryHost returns the canonical spelling of a registry's host[:port].
func RegistryHost(host string) string {
	if host = strings.ToLower(host); host == "index.docker.io" || host == "registry-1.docker.io" {
		return DockerHub
	}
	return host
}

// ImageRepository returns a registry repository's name as "host/path", the one spelling
// that grants and locks go by. A name with no host is on Docker Hub.
func ImageRepository(name string) (string, error) {
	host, path, nested := strings.Cut(name, "/")
	if !nested || !strings.ContainsAny(host, ".:") && host != "localhost" {
		host, path = DockerHub, name
	}
	if host = RegistryHost(host); host == DockerHub && !strings.Contains(path, "/") {
		path = "library/" + path
	}
	tooLong := len(path) > maxImageRepository || len(host) > maxImageRepository
	if tooLong || !imageHost().MatchString(host) || !imagePath().MatchString(path) {
		// What stands before an "@" may be a password.
		if at := strings.LastIndex(name, "@"); at >= 0 && strings.Contains(name[at:], "/") {
			name = "…" + name[at:]
		}
		const advice = "write [host/]namespace/name in lower case, with no scheme, tag or digest"
		return "", fmt.Errorf("%.300q is not a repository name; %s", name, advice)
	}
	return host + "/" + path, nil
}
