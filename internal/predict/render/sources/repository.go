package sources

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/signalbox-dev/signalbox/internal/predict/render"
)

// index is what is needed of a Helm repository's index.yaml.
type index struct {
	Entries map[string][]indexEntry `yaml:"entries"`
}

type indexEntry struct {
	Version string   `yaml:"version"`
	Digest  string   `yaml:"digest"`
	URLs    []string `yaml:"urls"`
}

func parseIndex(data []byte) (*index, error) {
	var parsed index
	if err := yaml.Unmarshal(data, &parsed); err != nil || parsed.Entries == nil {
		return nil, errors.New("its index.yaml is not that of a Helm repository; check repoURL")
	}
	return &parsed, nil
}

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

// readIndex parses an index only when its content is new, since some have tens of megabytes.
func (s *session) readIndex(ctx context.Context, repository HelmRepository) (*index, error) {
	data, err := s.download(ctx, repository, "index.yaml")
	if err != nil {
		return nil, err
	}
	return s.indexes.get(ctx, digestOf(data), func() (*index, int, error) {
		parsed, err := parseIndex(data)
		return parsed, len(data), err
	})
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
