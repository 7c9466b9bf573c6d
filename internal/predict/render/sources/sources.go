// Package sources fetches charts and other files from git, Helm repositories and registries.
// It resolves each revision to a digest, and keeps content by that digest.
package sources

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/signalbox-dev/signalbox/internal/files/tree"
	"github.com/signalbox-dev/signalbox/internal/platform/oci"
	"github.com/signalbox-dev/signalbox/internal/platform/recent"
	"github.com/signalbox-dev/signalbox/internal/predict/render"
)

const (
	// fetchTimeout bounds one source, from resolving it to its last byte.
	fetchTimeout = 2 * time.Minute
	// maxDownloadBytes bounds an archive, a repository's index and a git pack.
	maxDownloadBytes = 100 << 20
)

// Options configure a Fetcher. The zero value fetches anonymously and keeps nothing on disk.
type Options struct {
	// CacheDir keeps archives by digest, and what each source last resolved to.
	CacheDir string
	// Offline answers from CacheDir alone.
	Offline bool
	// Git reads git repositories; by default anonymously, over HTTP.
	Git Git
	// Registry reads OCI artifacts.
	Registry *oci.Client
	// Repositories are the Helm repositories that have a name or need a login.
	Repositories []HelmRepository
	// Directories are the local directories that a source may name.
	Directories []string
}

// Fetcher is safe for concurrent use.
type Fetcher struct {
	options Options
	disk    disk
	trees   *kept[*tree.Tree]
	indexes *recent.Cache[string, *index]
}

// New returns a Fetcher.
func New(options Options) *Fetcher {
	if options.Git == nil {
		options.Git = AnonymousGit{}
	}
	if options.Registry == nil {
		options.Registry = oci.New(oci.Options{})
	}
	return &Fetcher{
		options: options, disk: disk(options.CacheDir),
		trees: newKept[*tree.Tree](), indexes: recent.New[string, *index](maxIndexBytes),
	}
}

// Session returns the sources of one check. It resolves each source once, so that the head and the
// base see the same content, and the same failure.
func (f *Fetcher) Session() render.Sources { return &session{Fetcher: f} }

type session struct {
	*Fetcher
	fetched   flights[render.Source, render.Fetched]
	listed    flights[string, *index]
	refs      flights[string, map[string]string]
	transport flights[string, *http.Client]
}

// pin is what a source resolved to.
type pin struct {
	Version string `json:"version"`
	Digest  string `json:"digest"`
	// Archive is the digest of the .tar.gz that holds the files, where there is one.
	Archive string `json:"archive,omitempty"`
	IsChart bool   `json:"isChart,omitempty"`
}

func (s *session) Fetch(ctx context.Context, source render.Source) (render.Fetched, error) {
	whole := source
	whole.Path = ""
	fetched, err := s.fetched.do(ctx, whole, func() (render.Fetched, error) {
		ctx, cancel := context.WithTimeoutCause(ctx, fetchTimeout, fmt.Errorf("no answer within %s", fetchTimeout))
		defer cancel()
		fetched, err := s.fetch(ctx, whole)
		if err != nil {
			return fetched, redact(cmp.Or(context.Cause(ctx), err), source.RepoURL)
		}
		return fetched, nil
	})
	if err != nil {
		return render.Fetched{}, fmt.Errorf("cannot be fetched: %w", err)
	}
	if fetched.Dir == "" {
		fetched.Dir = source.Dir()
	}
	return fetched, nil
}

func (s *session) fetch(ctx context.Context, source render.Source) (render.Fetched, error) {
	if source.Kind() == render.LocalDirectory {
		return s.directory(source)
	}
	if source.Kind() == render.WebFile {
		return s.file(ctx, source)
	}
	if source.Kind() == render.GitRepository {
		return s.commit(ctx, source)
	}
	resolve := s.resolveInRepository
	if source.Kind() == render.Registry {
		resolve = s.resolveInRegistry
	}
	var download func() ([]byte, error)
	pinned, err := s.pin(source, func() (pinned pin, err error) {
		pinned, download, err = resolve(ctx, source)
		return pinned, err
	})
	if err != nil {
		return render.Fetched{}, err
	}
	return s.unpack(ctx, pinned, download)
}

var errOffline = errors.New("it is not in the cache, and --offline forbids the network; run once without that flag")

// pin resolves a source, or, offline, recalls what it last resolved to.
func (s *session) pin(source render.Source, resolve func() (pin, error)) (pin, error) {
	if s.options.Offline {
		return s.disk.recall(source)
	}
	pinned, err := resolve()
	if err == nil {
		s.disk.remember(source, pinned)
	}
	return pinned, err
}
