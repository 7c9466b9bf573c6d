package oci

import (
	"context"
	"fmt"

	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/types"
)

// LiftedDigest is that of the placeholder which Lift writes. A tag that has it counts as absent.
const LiftedDigest = "sha256:a266b70fb6de5392c1203c36d65918b5efd84aeaa904300d12c98d1296ec319a"

// Registries hold these bytes and readers know them by their digest alone, so they can never change.
// The annotation keeps Point from ever putting a track on them.
const (
	liftedBlob     = `{}`
	liftedBlobSum  = `"digest":"sha256:44136fa355b3678a1146ad16f7e8649e94fb4fc21fe77e8310c060f61caaff8a","size":2`
	liftedManifest = `{"schemaVersion":2,"mediaType":"application/vnd.oci.image.manifest.v1+json",` +
		`"config":{"mediaType":"application/vnd.oci.image.config.v1+json",` + liftedBlobSum + `},` +
		`"layers":[{"mediaType":"application/vnd.oci.image.layer.v1.tar",` + liftedBlobSum + `}],` +
		`"annotations":{"dev.signalbox.removes":"a lifted marker"}}`
)

// Lift takes a tag off its image where it cannot be deleted, by pointing it at a placeholder.
func (r *Repository) Lift(ctx context.Context, tag string) error {
	action := "lift " + r.label(tag)
	options, err := r.options(ctx, transport.PushScope)
	if err == nil {
		err = remote.WriteLayer(r.name, static.NewLayer([]byte(liftedBlob), types.OCIConfigJSON), options...)
	}
	if err != nil {
		return r.failure(action, err)
	}
	return r.write(ctx, action, tag, rawManifest{[]byte(liftedManifest), types.OCIManifestSchema1}, LiftedDigest)
}

// notAnImage refuses the manifests that only stand in for a marker that is gone or going.
func notAnImage(manifest []byte) error {
	if marker := throwawayFor(manifest); marker != "" {
		const advice = "remove that marker again"
		return fmt.Errorf("that is no image, but what an interrupted removal of %q left behind; %s", marker, advice)
	}
	return nil
}
