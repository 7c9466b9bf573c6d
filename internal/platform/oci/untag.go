package oci

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"slices"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/types"
)

// throwawayAnnotation marks a manifest that exists only to be deleted, and names the tag that it takes along.
const throwawayAnnotation = "dev.signalbox.removes"

// CanUntag reports, without a request, whether Untag lacks a credential.
func (r *Repository) CanUntag() error {
	if r.onHub() && !r.client.options.Hub.complete() {
		return ErrHubLogin
	}
	return nil
}

// Untag removes one tag and nothing else: the manifest, which other tags share, stays.
// A tag that is not there is no error. After ErrDeletesOff the tag is as it was.
func (r *Repository) Untag(ctx context.Context, tag string) error {
	if err := r.CanUntag(); err != nil {
		return err
	}
	// Only the list can say that a tag is absent: a 404 may as well be a mistyped repository.
	tags, err := r.Tags(ctx)
	if err != nil || !slices.Contains(tags, tag) {
		return err
	}
	if r.onHub() {
		err = r.untagOnHub(ctx, tag)
	} else {
		err = r.untag(ctx, tag)
	}
	if err != nil {
		return r.failure("delete tag "+r.label(tag), err)
	}
	return nil
}

func (r *Repository) untag(ctx context.Context, tag string) error {
	original, err := r.Digest(ctx, tag)
	if err != nil {
		return err
	}
	if err := r.delete(ctx, tag); err != nil && !isRefusal(err) {
		return err
	}
	if gone, err := r.gone(ctx, tag); err != nil || gone {
		return err
	}
	return r.untagByThrowaway(ctx, tag, original)
}

// untagByThrowaway serves registries that delete only by digest, and all of a digest's
// tags with it: the tag is moved to a manifest of its own, which is then deleted.
func (r *Repository) untagByThrowaway(ctx context.Context, tag, original string) error {
	image, digest, err := newThrowaway(tag)
	if err != nil {
		return err
	}
	if err := r.rehearseDelete(ctx, image, digest); err != nil {
		return err
	}
	err = r.push(ctx, tag, image)
	if err == nil {
		err = r.delete(ctx, digest)
	}
	// From here the tag may be on the throwaway, so even an interrupted run must settle it.
	ctx = context.WithoutCancel(ctx)
	if gone, _ := r.gone(ctx, tag); gone {
		return nil
	}
	if err == nil {
		err = errors.New("the registry kept it")
	}
	if restoring := r.Point(ctx, tag, original); restoring != nil {
		return fmt.Errorf("%w; it may now be on a placeholder, so run this again (%w)", err, restoring)
	}
	return fmt.Errorf("%w; the tag is as it was", err)
}

// rehearseDelete proves that deletes work before any tag depends on one.
func (r *Repository) rehearseDelete(ctx context.Context, image v1.Image, digest string) error {
	refused := func(err error) error {
		if !isRefusal(err) {
			return err
		}
		return fmt.Errorf("%w (HTTP %d)", ErrDeletesOff, statusOf(err))
	}
	// Asking before the manifest exists leaves no litter where deletes are off.
	if err := r.delete(ctx, digest); err != nil && statusOf(err) != http.StatusNotFound {
		return refused(err)
	}
	if err := r.push(ctx, digest, image); err != nil {
		return err
	}
	if err := r.delete(ctx, digest); err != nil {
		return refused(err)
	}
	return nil
}

// isRefusal reports whether the registry understood a delete and will not do it.
func isRefusal(err error) bool {
	status := statusOf(err)
	clientError := status >= http.StatusBadRequest && status < http.StatusInternalServerError
	return clientError || status == http.StatusNotImplemented
}

func (r *Repository) gone(ctx context.Context, tag string) (bool, error) {
	_, err := r.Digest(ctx, tag)
	if errors.Is(err, ErrNotFound) {
		return true, nil
	}
	return false, err
}

func (r *Repository) push(ctx context.Context, identifier string, image v1.Image) error {
	options, err := r.options(ctx, transport.PushScope)
	if err != nil {
		return err
	}
	return remote.Write(r.reference(identifier), image, options...)
}

func (r *Repository) delete(ctx context.Context, identifier string) error {
	options, err := r.options(ctx, transport.DeleteScope)
	if err != nil {
		return err
	}
	if err := remote.Delete(r.reference(identifier), options...); statusOf(err) != http.StatusNoContent {
		return err
	}
	return nil
}

func newThrowaway(tag string) (v1.Image, string, error) {
	base := mutate.ConfigMediaType(mutate.MediaType(empty.Image, types.OCIManifestSchema1), types.OCIConfigJSON)
	emptyTar := make([]byte, 1024) // some registries insist on a layer
	image, err := mutate.AppendLayers(base, static.NewLayer(emptyTar, types.OCIUncompressedLayer))
	if err != nil {
		return nil, "", err
	}
	annotations := map[string]string{throwawayAnnotation: tag, "dev.signalbox.nonce": rand.Text()}
	image = mutate.Annotations(image, annotations).(v1.Image)
	digest, err := image.Digest()
	return image, digest.String(), err
}

// throwawayFor returns the tag that a throwaway manifest was to remove, or "" for any other manifest.
func throwawayFor(manifest []byte) string { return annotationsOf(manifest)[throwawayAnnotation] }
