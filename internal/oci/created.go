package oci

import (
	"context"
	"errors"
	"time"

	v1 "github.com/google/go-containerregistry/pkg/v1"
)

const (
	createdAnnotation = "org.opencontainers.image.created"
	// Reproducible builds stamp 1970 or 1980, which says nothing about a release's age.
	earliestRealYear = 2000
	maxIndexDepth    = 3
)

// Created returns when an image was built: its configuration's time (the first platform's,
// for an index), else its OCI annotation. It is the zero time if the image does not say.
func (r *Repository) Created(ctx context.Context, digest string) (time.Time, error) {
	created, err := r.created(ctx, digest, maxIndexDepth)
	if err != nil {
		return time.Time{}, r.failure("read the creation time of "+r.label(digest), err)
	}
	return created, nil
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

func (r *Repository) indexCreated(ctx context.Context, open func() (v1.ImageIndex, error), depth int) (time.Time, error) {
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
