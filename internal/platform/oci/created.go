package oci

import (
	"context"
	"errors"
	"sync"
	"time"

	v1 "github.com/google/go-containerregistry/pkg/v1"
)

const (
	createdAnnotation = "org.opencontainers.image.created"
	// Reproducible builds stamp 1970 or 1980, which says nothing about a release's age.
	earliestRealYear = 2000
	maxIndexDepth    = 3
	maxCachedAges    = 20_000
)

// Created returns when an image was built: its configuration's time (the first platform's,
// for an index), else its OCI annotation. It is the zero time if the image does not say.
func (r *Repository) Created(ctx context.Context, digest string) (time.Time, error) {
	key := r.name.Digest(digest).Name()
	if created, known := r.client.ages.get(key); known {
		return created, nil
	}
	created, err := r.created(ctx, digest, maxIndexDepth)
	if err != nil {
		return time.Time{}, r.failure("read the creation time of "+r.label(digest), err)
	}
	r.client.ages.put(key, created)
	return created, nil
}

// ageCache remembers creation times. A digest's never changes, and reading it counts as pulls.
type ageCache struct {
	mu    sync.Mutex
	times map[string]time.Time
}

func (c *ageCache) get(image string) (time.Time, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	created, known := c.times[image]
	return created, known
}

func (c *ageCache) put(image string, created time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.times == nil || len(c.times) >= maxCachedAges {
		c.times = map[string]time.Time{}
	}
	c.times[image] = created
}

func (r *Repository) created(ctx context.Context, digest string, depth int) (time.Time, error) {
	if depth < 0 {
		return time.Time{}, errors.New("its indexes are nested too deeply")
	}
	manifest, err := r.manifest(ctx, digest)
	if err != nil {
		return time.Time{}, err
	}
	var created time.Time
	switch {
	case manifest.MediaType.IsIndex():
		created, err = r.indexCreated(ctx, manifest.ImageIndex, depth)
	case manifest.MediaType.IsImage():
		created, err = imageCreated(manifest.Image)
	}
	if err != nil || created.Year() >= earliestRealYear {
		return created, err
	}
	if annotated, err := time.Parse(time.RFC3339, annotationsOf(manifest.Manifest)[createdAnnotation]); err == nil &&
		annotated.Year() >= earliestRealYear {
		return annotated, nil
	}
	return time.Time{}, nil
}

func (r *Repository) indexCreated(
	ctx context.Context, open func() (v1.ImageIndex, error), depth int,
) (time.Time, error) {
	index, err := open()
	if err != nil {
		return time.Time{}, err
	}
	children, err := index.IndexManifest()
	if err != nil {
		return time.Time{}, err
	}
	for _, child := range children.Manifests {
		// BuildKit lists its attestations as the platform unknown/unknown.
		if child.Platform == nil || child.Platform.OS != "unknown" {
			return r.created(ctx, child.Digest.String(), depth-1)
		}
	}
	return time.Time{}, nil
}

func imageCreated(open func() (v1.Image, error)) (time.Time, error) {
	image, err := open()
	if err != nil {
		return time.Time{}, err
	}
	config, err := image.ConfigFile()
	if err != nil {
		return time.Time{}, err
	}
	return config.Created.Time, nil
}
