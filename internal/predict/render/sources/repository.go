package sources

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/signalbox-dev/signalbox/internal/predict/render"
)

func (i *index) find(chart, wanted string) (indexEntry, error) {
	entries := i.Entries[chart]
	if len(entries) == 0 {
		return indexEntry{}, fmt.Errorf("the repository has no chart %q; correct its name", chart)
	}
	versions := make([]string, len(entries))
	for n, entry := range entries {
		versions[n] = entry.Version
	}
	version, err := Pick(versions, wanted)
	if err != nil {
		return indexEntry{}, err
	}
	entry := entries[slices.Index(versions, version)]
	if len(entry.URLs) == 0 {
		return entry, fmt.Errorf("the repository's index gives no URL for version %s", version)
	}
	return entry, nil
}

func (s *session) resolveInRepository(ctx context.Context, source render.Source) (pin, func() ([]byte, error), error) {
	repository, err := s.helmRepository(source.RepoURL)
	if err != nil {
		return pin{}, nil, err
	}
	listing, err := s.listed.do(ctx, repository.URL, func() (*index, error) { return s.readIndex(ctx, repository) })
	if err != nil {
		return pin{}, nil, err
	}
	entry, err := listing.find(source.Chart, source.TargetRevision)
	if err != nil {
		return pin{}, nil, err
	}
	if image, inRegistry := strings.CutPrefix(entry.URLs[0], "oci://"); inRegistry {
		name := strings.TrimSuffix(image, ":"+strings.ReplaceAll(entry.Version, "+", "_"))
		return s.resolveInRegistry(ctx, render.Source{RepoURL: "oci://" + name, TargetRevision: entry.Version})
	}
	download := func() ([]byte, error) { return s.download(ctx, repository, entry.URLs[0]) }
	digest := "sha256:" + strings.ToLower(strings.TrimPrefix(entry.Digest, "sha256:"))
	if len(digest) != len(digestOf(nil)) {
		data, err := download()
		if err != nil {
			return pin{}, nil, err
		}
		digest, download = digestOf(data), func() ([]byte, error) { return data, nil }
	}
	return pin{Version: entry.Version, Digest: digest, Archive: digest, IsChart: true}, download, nil
}

// readIndex downloads an index only if it has changed since it was last read.
func (s *session) readIndex(ctx context.Context, repository HelmRepository) (*index, error) {
	known, isKnown := s.indexes.Get(repository.URL)
	if !isKnown {
		known = s.disk.index(repository.URL)
	}
	conditions := http.Header{}
	if known != nil && known.ETag != "" {
		conditions.Set("If-None-Match", known.ETag)
	} else if known != nil && known.LastModified != "" {
		conditions.Set("If-Modified-Since", known.LastModified)
	}
	err := s.get(ctx, repository, "index.yaml", conditions, func(header http.Header, body io.Reader) (err error) {
		if known, err = parseIndex(body); err == nil {
			known.ETag, known.LastModified = header.Get("ETag"), header.Get("Last-Modified")
			s.disk.keepIndex(repository.URL, known)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	s.indexes.Add(repository.URL, known, known.size())
	return known, nil
}

// helmRepository adds to a URL or an @name what the user's Helm knows about it.
func (f *Fetcher) helmRepository(repoURL string) (HelmRepository, error) {
	name, isName := strings.CutPrefix(repoURL, "@")
	for _, known := range f.options.Repositories {
		if isName && known.Name == name || strings.TrimSuffix(known.URL, "/") == strings.TrimSuffix(repoURL, "/") {
			return known, nil
		}
	}
	if isName {
		return HelmRepository{}, fmt.Errorf("no Helm repository is named %q here; write its URL in Chart.yaml", name)
	}
	if parsed, err := url.Parse(repoURL); err != nil || parsed.Scheme != "https" && parsed.Scheme != "http" {
		return HelmRepository{}, errors.New("a Helm repository's URL must start with https://, http:// or oci://")
	}
	return HelmRepository{URL: repoURL}, nil
}
