package github

import (
	"fmt"
	"net/url"
	"strings"

	"github.com/signalbox-dev/signalbox/internal/text/lazy"
)

// Repo names a repository.
type Repo struct {
	Owner string `json:"owner"`
	Name  string `json:"name"`
}

var repoPart = lazy.Regexp(`^[\w.-]{1,100}$`)

// ParseRepo reads "owner/name", or a web, clone or SSH address that ends in it. It drops the
// host; App.Hosts says whether an address is on our GitHub.
func ParseRepo(address string) (Repo, error) {
	_, path := splitAddress(address)
	owner, name, _ := strings.Cut(strings.TrimSuffix(strings.Trim(path, "/"), ".git"), "/")
	repo := Repo{Owner: owner, Name: name}
	if !repo.valid() {
		return Repo{}, fmt.Errorf("%q names no GitHub repository; write owner/name", path)
	}
	return repo, nil
}

// splitAddress gives the host of a repository's address, if it has one, and its path.
func splitAddress(address string) (host, path string) {
	if strings.Contains(address, "://") {
		parsed, err := url.Parse(address)
		if err != nil {
			return "", ""
		}
		return parsed.Hostname(), parsed.Path
	}
	if login, path, ok := strings.Cut(address, ":"); ok {
		return login[strings.LastIndex(login, "@")+1:], path
	}
	// An owner's name has no dot in it.
	if host, path, _ := strings.Cut(address, "/"); strings.Contains(host, ".") && strings.Contains(path, "/") {
		return host, path
	}
	return "", address
}

func (r Repo) valid() bool {
	for _, part := range []string{r.Owner, r.Name} {
		if part == "." || part == ".." || !repoPart().MatchString(part) {
			return false
		}
	}
	return true
}

func (r Repo) String() string { return r.Owner + "/" + r.Name }

// Key is the same for every spelling of the repository's name, since GitHub ignores case.
func (r Repo) Key() string { return strings.ToLower(r.String()) }

// IsCommitID reports whether text is a full SHA-1 or SHA-256 object name.
func IsCommitID(text string) bool {
	return (len(text) == 40 || len(text) == 64) && strings.Trim(text, "0123456789abcdef") == ""
}

// escapePath escapes a ref or a file's path for a URL, and keeps its slashes.
func escapePath(path string) string {
	parts := strings.Split(path, "/")
	for i, part := range parts {
		parts[i] = url.PathEscape(part)
	}
	return strings.Join(parts, "/")
}
