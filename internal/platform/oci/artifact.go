package oci

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"
)

// Artifact is a manifest that is read for its layers, such as a Helm chart's.
type Artifact struct {
	Digest string
	Layers []Layer
}

// Layer is one blob of an artifact.
type Layer struct{ MediaType, Digest string }

// Artifact reads the manifest behind a tag or digest. The error is ErrNotFound only if the registry said so.
func (r *Repository) Artifact(ctx context.Context, identifier string) (Artifact, error) {
	action := "read " + r.label(identifier)
	options, err := r.options(ctx, transport.PullScope)
	if err != nil {
		return Artifact{}, r.failure(action, err)
	}
	descriptor, err := remote.Get(r.reference(identifier), options...)
	if statusOf(err) == http.StatusNotFound {
		err = ErrNotFound
	}
	var manifest v1.Manifest
	if err == nil {
		err = json.Unmarshal(descriptor.Manifest, &manifest)
	}
	if err != nil {
		return Artifact{}, r.failure(action, err)
	}
	artifact := Artifact{Digest: descriptor.Digest.String()}
	for _, layer := range manifest.Layers {
		artifact.Layers = append(artifact.Layers, Layer{MediaType: string(layer.MediaType), Digest: layer.Digest.String()})
	}
	return artifact, nil
}

// Blob returns the content that has this digest, if it is no larger than limit.
func (r *Repository) Blob(ctx context.Context, digest string, limit int64) ([]byte, error) {
	data, err := r.blob(ctx, digest, limit+1)
	if int64(len(data)) > limit {
		err = fmt.Errorf("it is larger than %d MiB", limit>>20)
	}
	if err != nil {
		return nil, r.failure("read "+r.label(digest), err)
	}
	return data, nil
}

func (r *Repository) blob(ctx context.Context, digest string, limit int64) ([]byte, error) {
	options, err := r.options(ctx, transport.PullScope)
	if err != nil {
		return nil, err
	}
	layer, err := remote.Layer(r.name.Digest(digest), options...)
	if err != nil {
		return nil, err
	}
	content, err := layer.Compressed()
	if err != nil {
		return nil, err
	}
	defer func() { _ = content.Close() }()
	return io.ReadAll(io.LimitReader(content, limit))
}
