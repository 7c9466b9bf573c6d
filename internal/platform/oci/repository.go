package oci

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"sync"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"
	"github.com/google/go-containerregistry/pkg/v1/types"
)

// Repository is one repository in a registry. It logs in once for each kind of
// access, caches no tag, and is safe for concurrent use.
type Repository struct {
	client *Client
	given  string
	name   name.Repository

	mu       sync.Mutex
	sessions map[string]http.RoundTripper
}

// String returns the name as it was given.
func (r *Repository) String() string { return r.given }

// Digest returns the digest behind a tag: the index's own for a multi-arch image.
// The error is ErrNotFound only if the registry said so.
func (r *Repository) Digest(ctx context.Context, tag string) (string, error) {
	action := "read " + r.label(tag)
	options, err := r.options(ctx, transport.PullScope)
	if err != nil {
		return "", r.failure(action, err)
	}
	head, err := remote.Head(r.reference(tag), options...)
	if err == nil {
		return head.Digest.String(), nil
	}
	// Some registries leave out HEAD, or its digest header. GET comes second as it counts as a pull.
	if lacksHead(err) {
		var manifest *remote.Descriptor
		if manifest, err = remote.Get(r.reference(tag), options...); err == nil {
			return manifest.Digest.String(), nil
		}
	}
	if statusOf(err) == http.StatusNotFound {
		err = ErrNotFound
	}
	return "", r.failure(action, err)
}

// Point makes a tag name a digest, by writing the very bytes of that manifest, and reads it back.
func (r *Repository) Point(ctx context.Context, tag, digest string) error {
	action := fmt.Sprintf("point %s at %s", r.label(tag), digest)
	manifest, err := r.manifest(ctx, digest)
	if err != nil {
		return r.failure(action, err)
	}
	if err := notAnImage(manifest.Manifest); err != nil {
		return fmt.Errorf("%s: %w", action, err)
	}
	return r.write(ctx, action, tag, rawManifest{manifest.Manifest, manifest.MediaType}, digest)
}

// write stores a manifest under a tag, and confirms that the tag then has the digest.
func (r *Repository) write(ctx context.Context, action, tag string, manifest rawManifest, digest string) error {
	if err := r.put(ctx, tag, manifest); err != nil {
		// The write may have landed although its reply was lost.
		if found, _ := r.Digest(ctx, tag); found == digest {
			return nil
		}
		return r.failure(action, err)
	}
	found, err := r.Digest(ctx, tag)
	if err != nil {
		return fmt.Errorf("%s: the registry took the write, which could not be confirmed: %w", action, err)
	}
	if found != digest {
		return fmt.Errorf("%s: it now reads %s; another writer moved it, or the registry rewrote the manifest", action, found)
	}
	return nil
}

// rawManifest keeps the library from parsing a manifest on its way back to the registry.
type rawManifest struct {
	content   []byte
	mediaType types.MediaType
}

func (m rawManifest) RawManifest() ([]byte, error)        { return m.content, nil }
func (m rawManifest) MediaType() (types.MediaType, error) { return m.mediaType, nil }

func annotationsOf(manifest []byte) map[string]string {
	var fields struct{ Annotations map[string]string }
	if json.Unmarshal(manifest, &fields) != nil {
		return nil
	}
	return fields.Annotations
}

func (r *Repository) manifest(ctx context.Context, digest string) (*remote.Descriptor, error) {
	options, err := r.options(ctx, transport.PullScope)
	if err != nil {
		return nil, err
	}
	manifest, err := remote.Get(r.name.Digest(digest), options...)
	if statusOf(err) == http.StatusNotFound {
		err = ErrNotFound
	}
	return manifest, err
}

func (r *Repository) put(ctx context.Context, tag string, manifest remote.Taggable) error {
	options, err := r.options(ctx, transport.PushScope)
	if err != nil {
		return err
	}
	return remote.Put(r.name.Tag(tag), manifest, options...)
}

// probeWrite opens an upload and abandons it, which needs the right to push and stores nothing.
func (r *Repository) probeWrite(ctx context.Context) error {
	started, err := r.request(ctx, transport.PushScope, http.MethodPost, r.url("blobs/uploads/"), http.StatusAccepted)
	if err != nil {
		return r.failure("write to "+r.given, err)
	}
	_ = started.Body.Close()
	if upload, err := started.Location(); err == nil && upload.Host == r.name.RegistryStr() {
		cancelled, err := r.request(ctx, transport.PushScope, http.MethodDelete, upload.String(), http.StatusNoContent)
		if err == nil {
			_ = cancelled.Body.Close()
		}
	}
	return nil
}

func isDigest(identifier string) bool { return strings.Contains(identifier, ":") }

func (r *Repository) reference(identifier string) name.Reference {
	if isDigest(identifier) {
		return r.name.Digest(identifier)
	}
	return r.name.Tag(identifier)
}

func (r *Repository) label(identifier string) string {
	if isDigest(identifier) {
		return r.given + "@" + identifier
	}
	return r.given + ":" + identifier
}
