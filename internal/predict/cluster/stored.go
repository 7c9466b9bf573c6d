package cluster

import (
	"context"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/kubernetes/pkg/apis/core"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/predict/admission"
	"github.com/signalbox-dev/signalbox/internal/predict/admission/catalog"
	"github.com/signalbox-dev/signalbox/internal/predict/admission/lookup"
)

// storedAs returns an object as the cluster holds it, if it was sent as a step sends; nil if it is invalid.
func (s *syncing) storedAs(ctx context.Context, entry *lookup.Entry, step admission.Step) runtime.Object {
	holder := s.holderOf(entry)
	kind, err := holder.view.Kinds.Kind(catalog.GVKOf(entry.Source))
	if err != nil {
		return nil
	}
	w, mutators := s.sending(step, kind, entry), holder.mutating()
	bundled := s.bundle.Find(entry.Key)
	if entry == bundled {
		// Nobody that we know of owns its fields.
		w.apply, mutators = "", nil
	}
	stored := holder.stored(ctx, w, mutators)
	switch typed := stored.(type) {
	case *core.PersistentVolumeClaim:
		typed.Status.Phase = core.ClaimBound
	case *apiextensions.CustomResourceDefinition:
		if bundled != nil {
			for _, version := range manifest.Strings(bundled.Source.Content, "status", "storedVersions") {
				if !apiextensions.IsStoredVersion(typed, version) {
					typed.Status.StoredVersions = append(typed.Status.StoredVersions, version)
				}
			}
		}
	}
	return stored
}

// holderOf returns the cluster on which an entry was stored.
func (s *syncing) holderOf(entry *lookup.Entry) *server {
	if s.before.view.Find(entry.Key) == entry {
		return s.before
	}
	return s.server
}

// objectOf returns an entry as the cluster holds it, or nil. Callers must not change it.
func (s *syncing) objectOf(ctx context.Context, entry *lookup.Entry) runtime.Object {
	object, isKnown := s.objects[entry]
	if !isKnown {
		object = s.storedAs(ctx, entry, admission.Step{})
		s.objects[entry] = object
	}
	return object
}
