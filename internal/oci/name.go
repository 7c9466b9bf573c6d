package oci

import (
	"fmt"
	"net"
	"net/url"
	"regexp"
	"strings"
	"sync"

	"github.com/google/go-containerregistry/pkg/name"
)

// HubHost is the name by which Docker Hub is known in canonical names and credentials.
const HubHost = "docker.io"

// The distribution specification's grammar. The library's own check is looser: it lets ".." through.
var pathPattern = sync.OnceValue(func() *regexp.Regexp {
	const part = `[a-z0-9]+(?:(?:\.|__?|-+)[a-z0-9]+)*`
	return regexp.MustCompile(`^` + part + `(?:/` + part + `)*$`)
})

// Canonical returns the repository of an image or repository name as "host/path",
// the one spelling that grants and locks go by.
func Canonical(image string) (string, error) {
	reference, err := parseImage(image)
	if err != nil {
		return "", err
	}
	return canonical(reference.Context()), nil
}

// CheckRepository reports whether a name is a repository's, with no tag or digest.
func CheckRepository(repository string) error {
	_, err := parseRepository(repository)
	return err
}

// SameRepository reports whether two names are spellings of one repository.
func SameRepository(a, b string) bool {
	first, err := Canonical(a)
	second, _ := Canonical(b)
	return err == nil && first == second
}

// Host returns the canonical spelling of a registry's host[:port].
func Host(host string) string {
	switch host = strings.ToLower(host); host {
	case name.DefaultRegistry, "registry-1.docker.io":
		return HubHost
	default:
		return host
	}
}

func canonical(repository name.Repository) string {
	return Host(repository.RegistryStr()) + "/" + repository.RepositoryStr()
}

func parseImage(image string) (name.Reference, error) {
	reference, err := name.ParseReference(image)
	if err != nil {
		return nil, fmt.Errorf("%q is not an image name; write [host/]namespace/name[:tag|@digest]", withoutUser(image))
	}
	repository, err := parseRepository(reference.Context().Name())
	if err != nil {
		return nil, err
	}
	if digest, ok := reference.(name.Digest); ok {
		return repository.Digest(digest.DigestStr()), nil
	}
	return repository.Tag(reference.Identifier()), nil
}

func parseRepository(text string) (name.Repository, error) {
	repository, err := name.NewRepository(text)
	if err == nil && Host(repository.RegistryStr()) == HubHost {
		// Hub's other names must reach the same credentials and the same "library" namespace.
		repository, err = name.NewRepository(HubHost + "/" + repository.RepositoryStr())
	}
	if err != nil || !pathPattern().MatchString(repository.RepositoryStr()) {
		return name.Repository{}, fmt.Errorf(
			"%q is not a repository name; write [host/]namespace/name in lower case, with no scheme, tag or digest", withoutUser(text))
	}
	return repository, nil
}

// withoutUser drops a "user:password@" that someone put before the host.
func withoutUser(text string) string {
	if at := strings.LastIndex(text, "@"); at >= 0 && strings.Contains(text[at:], "/") {
		return "…" + text[at:]
	}
	return text
}

func isLoopback(host string) bool {
	hostname := (&url.URL{Host: host}).Hostname()
	return hostname == "localhost" || strings.HasSuffix(hostname, ".localhost") || net.ParseIP(hostname).IsLoopback()
}
