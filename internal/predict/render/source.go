package render

import (
	"context"
	"fmt"
	"net/url"
	"path"
	"strings"

	"github.com/signalbox-dev/signalbox/internal/files/tree"
)

// Source says where a chart or other files are.
//
//	no RepoURL          Path in the repository being checked
//	oci://...           the artifact RepoURL/Chart, or RepoURL alone, at a tag, digest or version range
//	Chart is set        a Helm repository (a registry if RepoURL has no scheme), at a version or range
//	file+https://...    the one file at that URL
//	otherwise           Path in a git repository, at a branch, tag, commit or range; HEAD if empty
type Source struct {
	RepoURL        string `json:"repoURL,omitempty"`
	Path           string `json:"path,omitempty"`
	Chart          string `json:"chart,omitempty"`
	TargetRevision string `json:"targetRevision,omitempty"`
}

// SourceKind is the way in which a source is fetched.
type SourceKind int

// The kinds of source.
const (
	InRepository SourceKind = iota
	GitRepository
	HelmRepository
	Registry
	// LocalDirectory is a directory that the user of a command named, outside the repository.
	LocalDirectory
	// WebFile is fetched as a tree with just that file, whose name is the result's Dir.
	WebFile
)

// DirectoryScheme starts the RepoURL of a LocalDirectory.
const DirectoryScheme = "dir://"

// fileMark starts the RepoURL of a WebFile.
const fileMark = "file+"

// FileAt returns the source of the file at a URL.
func FileAt(address string) Source { return Source{RepoURL: fileMark + address} }

// URL returns the address to fetch.
func (s Source) URL() string { return strings.TrimPrefix(s.RepoURL, fileMark) }

// Kind says how the source is fetched.
func (s Source) Kind() SourceKind {
	switch {
	case s.RepoURL == "":
		return InRepository
	case strings.HasPrefix(s.RepoURL, fileMark):
		return WebFile
	case strings.HasPrefix(s.RepoURL, DirectoryScheme):
		return LocalDirectory
	case strings.HasPrefix(s.RepoURL, "oci://"):
		return Registry
	case s.Chart == "":
		return GitRepository
	case strings.Contains(s.RepoURL, "://"), strings.HasPrefix(s.RepoURL, "@"):
		// A dependency may name one of its user's Helm repositories as @name.
		return HelmRepository
	}
	return Registry
}

// Sources fetches what lies outside the repository being checked, if it is allowed to.
type Sources interface {
	Fetch(ctx context.Context, source Source) (Fetched, error)
}

// SourcesFunc makes Sources of a function.
type SourcesFunc func(ctx context.Context, source Source) (Fetched, error)

// Fetch implements Sources.
func (f SourcesFunc) Fetch(ctx context.Context, source Source) (Fetched, error) {
	return f(ctx, source)
}

// Fetched is a source's content.
type Fetched struct {
	// Files is the whole repository or archive, and Dir the source's directory in it.
	Files *tree.Tree
	Dir   string
	// Version is the chart version, tag or branch that the revision came to.
	Version string
	// Digest is the commit, or the "sha256:..." of the archive or OCI manifest.
	Digest string
	// View tells apart the parts of one Digest that Files may be limited to. It is empty for the whole.
	View string
}

// Fetch returns a source's content, which is in the scope's own tree if it has no RepoURL.
func (s Scope) Fetch(ctx context.Context, source Source) (Fetched, error) {
	switch {
	case source.RepoURL == "":
		return Fetched{Files: s.Files, Dir: source.Dir()}, nil
	case s.Sources == nil:
		return Fetched{}, fmt.Errorf("%s is outside the repository, and nothing may be fetched here", source)
	}
	return s.Sources.Fetch(ctx, source)
}

// FetchFile returns what a URL serves. Its error names the URL.
func (s Scope) FetchFile(ctx context.Context, address string) ([]byte, error) {
	source := FileAt(address)
	fetched, err := s.Fetch(ctx, source)
	if err != nil {
		return nil, source.Blame(err)
	}
	data, err := fetched.Files.ReadFile(fetched.Dir)
	return data, source.Blame(err)
}

// Dir returns Path as a tree's path: a leading slash means the repository's root.
func (s Source) Dir() string { return path.Clean(strings.TrimLeft(s.Path, "/")) }

// String names the source in messages, without any password or query in its URL.
func (s Source) String() string {
	if s.RepoURL == "" {
		return s.Dir()
	}
	name := strings.TrimPrefix(s.URL(), DirectoryScheme)
	if parsed, err := url.Parse(name); err == nil && (parsed.User != nil || parsed.RawQuery != "") {
		parsed.User, parsed.RawQuery = nil, ""
		name = parsed.String()
	}
	if s.Chart != "" {
		name = strings.TrimSuffix(name, "/") + "/" + s.Chart
	} else if s.Dir() != "." {
		name += "//" + s.Dir()
	}
	if s.TargetRevision != "" {
		name += "@" + s.TargetRevision
	}
	return name
}

// Blame makes sure that the error of a fetch names the source.
func (s Source) Blame(err error) error {
	if err == nil || strings.Contains(err.Error(), s.String()) {
		return err
	}
	return fmt.Errorf("%s %w", s, err)
}

// CameTo words what a range or a branch resolved to. It is "" where the source says so itself.
func (s Source) CameTo(fetched Fetched) string {
	switch kind := s.Kind(); {
	case (kind == HelmRepository || kind == Registry) && fetched.Version != "" && fetched.Version != s.TargetRevision:
		return fmt.Sprintf("%s came to version %s.", s, fetched.Version)
	case kind == GitRepository && fetched.Digest != "" && fetched.Digest != s.TargetRevision:
		return fmt.Sprintf("%s came to commit %.12s.", s, fetched.Digest)
	}
	return ""
}

// RepositoryKey reduces a repository's URL to lower-case host/path, so that its HTTPS and SSH
// forms, with or without .git, compare equal.
func RepositoryKey(repoURL string) string {
	key := strings.ToLower(strings.TrimSpace(repoURL))
	scheme, rest, hasScheme := strings.Cut(key, "://")
	if hasScheme {
		key = rest
	}
	host, repository, _ := strings.Cut(key, "/")
	host = host[strings.LastIndexByte(host, '@')+1:]
	if name, port, ok := strings.Cut(host, ":"); ok {
		switch {
		case !hasScheme && strings.Trim(port, "0123456789") != "":
			host = name + "/" + port
		case scheme == "ssh", port == "443":
			host = name
		}
	}
	return strings.TrimSuffix(strings.TrimRight(host+"/"+repository, "/"), ".git")
}
