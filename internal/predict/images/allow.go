package images

import (
	"cmp"
	"errors"
	"path"
	"slices"
	"strings"
)

// Allowance lists where a server may look images up for one repository and cluster. An entry is a
// host[:port] and perhaps a path, at or below which all is allowed. In it, * stands for any text within a segment.
type Allowance []string

// anyHost is the entry's host that allows every public registry.
const anyHost = "*"

// sharedHosts hold the images of many owners. Whoever lists one whole means its public images.
var sharedHosts = []string{"docker.io", "ghcr.io", "quay.io", "gcr.io", "*.gcr.io", "*.pkg.dev", "registry.gitlab.com"}

// AllowanceOf fills in the {owner}, {repo} and {app} of a repository.
func AllowanceOf(entries []string, owner, repo, app string) Allowance {
	allowance := make(Allowance, len(entries))
	// An empty name would leave an entry that allows all beside it.
	names := strings.NewReplacer("{owner}", owner, "{repo}", repo, "{app}", cmp.Or(app, repo))
	for i, entry := range entries {
		allowance[i] = names.Replace(entry)
	}
	return allowance
}

// CheckEntry says what is wrong with an entry of an allowance.
func CheckEntry(entry string) error {
	entry = AllowanceOf([]string{entry}, "owner", "repo", "app")[0]
	if strings.ContainsAny(entry, "{}") {
		return errors.New("has an unknown placeholder; use {owner}, {repo} or {app}")
	}
	if _, err := path.Match(entry, ""); err != nil || strings.ContainsAny(entry, "@?#\\ ") {
		return errors.New("is no registry; write host[:port][/path], with * for any text within a segment")
	}
	segments := segmentsOf(entry)
	switch host := segments[0]; {
	case strings.Contains(entry, "://"):
		return errors.New("has a scheme; write host[:port][/path]")
	case host != anyHost && host != "localhost" && !strings.ContainsAny(host, ".:"):
		return errors.New("names no host; for Docker Hub, start it with docker.io/")
	case slices.Contains(segments, "") || strings.Contains(strings.Join(segments[1:], "/"), ":"):
		return errors.New("is no repository; leave out tags and empty segments")
	}
	return nil
}

func segmentsOf(name string) []string {
	segments := strings.Split(strings.ToLower(strings.TrimRight(name, "/")), "/")
	if segments[0] == "index.docker.io" || segments[0] == "registry-1.docker.io" {
		segments[0] = "docker.io"
	}
	segments[0] = strings.TrimSuffix(segments[0], ":443")
	return segments
}

func matches(pattern, segment string) bool {
	matched, _ := path.Match(pattern, segment)
	return matched || pattern == segment
}

// covers reports whether a repository may be looked at, and whether with the server's login.
func (a Allowance) covers(repository string) (allowed, withLogin bool) {
	segments := segmentsOf(repository)
	isShared := slices.ContainsFunc(sharedHosts, func(shared string) bool { return matches(shared, segments[0]) })
	for _, entry := range a {
		wanted := segmentsOf(entry)
		if len(wanted) <= len(segments) && slices.EqualFunc(wanted, segments[:len(wanted)], matches) {
			allowed, withLogin = true, withLogin || wanted[0] != anyHost && (len(wanted) > 1 || !isShared)
		}
	}
	return allowed, withLogin
}

// lists reports whether an entry names a host[:port], which may then be at a private address.
func (a Allowance) lists(host string) bool {
	return slices.ContainsFunc(a, func(entry string) bool {
		wanted := segmentsOf(entry)[0]
		return wanted != anyHost && matches(wanted, segmentsOf(host)[0])
	})
}
