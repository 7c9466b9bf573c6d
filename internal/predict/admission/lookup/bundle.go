// Package lookup is the objects that a cluster is known to hold. It answers admission's questions
// about other objects, and says when it does not have the answer.
package lookup

import (
	"fmt"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/predict/admission"
	"github.com/signalbox-dev/signalbox/internal/predict/admission/catalog"
)

// Bundle is the objects that a cluster holds before anything is deployed. It never changes.
type Bundle struct {
	admission.Listing
	kinds   *catalog.Catalog
	entries table
	// definitions has the CRD or XRD of each custom kind.
	definitions map[admission.GroupKind]admission.Key
}

// NewBundle indexes the objects. It fails on one that mustDecode picks and no cluster could hold.
// It leaves out Secrets, so that no policy can quote one that it was not asked about.
func NewBundle(
	kinds *catalog.Catalog, objects []manifest.Object, mustDecode func(manifest.Object) bool,
) (*Bundle, error) {
	b := &Bundle{
		Listing: admission.ListingOf(objects), kinds: kinds, entries: table{},
		definitions: map[admission.GroupKind]admission.Key{},
	}
	for _, object := range objects {
		if _, served := kinds.Mapping(catalog.GVKOf(object)); !served || object.Is("", "Secret") {
			continue
		}
		entry := NewEntry(kinds, object, "default")
		if mustDecode(object) {
			if _, err := entry.stored(); err != nil {
				return nil, fmt.Errorf("%s: %s: %w; correct it", object.Position(), object.Ref(), err)
			}
		}
		b.entries.set(entry.Key, entry)
		for _, kind := range admission.DefinedBy(object) {
			b.definitions[kind] = entry.Key
		}
	}
	return b, nil
}

// WithSchemas returns the bundle with definitions for the kinds that have none.
func (b *Bundle) WithSchemas(crds []manifest.Object) *Bundle {
	extended := *b
	extended.kinds = b.kinds.WithSchemas(crds)
	return &extended
}

// Find returns one of the bundle's objects, or nil.
func (b *Bundle) Find(key admission.Key) *Entry {
	entry, _ := b.entries.get(key)
	return entry
}

// All returns the bundle's objects of a kind, by namespace and name.
func (b *Bundle) All(kind admission.GroupKind) []*Entry { return sorted(b.entries.all(kind)) }

// DefinitionOf returns the key of the object in the bundle that defines a custom kind.
func (b *Bundle) DefinitionOf(kind admission.GroupKind) (admission.Key, bool) {
	key, found := b.definitions[kind]
	return key, found
}
