// Package lookup answers admission's questions about other objects from those a cluster is known
// to hold, and says when they do not hold the answer.
package lookup

import (
	"cmp"
	"fmt"
	"sync"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/predict/admission/catalog"
)

// Entry is one object that admission can read.
type Entry struct {
	Source manifest.Object
	// Namespace is empty for a cluster-scoped object.
	Namespace string
	stored    func() (map[string]any, error)
}

// Content returns the object with its defaults, or as written if it does not decode.
// Callers must not change it.
func (e *Entry) Content() map[string]any {
	if content, err := e.stored(); err == nil {
		return content
	}
	return e.Source.Content
}

// index holds entries by kind, in the order given.
type index map[schema.GroupKind][]*Entry

// newIndex leaves out Secrets, so that no policy can quote one that it was not asked about.
func newIndex(kinds *catalog.Catalog, objects []manifest.Object, namespace string) index {
	entries := index{}
	for _, object := range objects {
		gvk := catalog.GVKOf(object)
		mapping, known := kinds.Mapping(gvk)
		if !known || object.Is("", "Secret") {
			continue
		}
		entry := &Entry{Source: object}
		if mapping.Namespaced {
			entry.Namespace = cmp.Or(object.Namespace(), namespace)
		}
		entry.stored = sync.OnceValues(func() (map[string]any, error) { return stored(kinds, entry) })
		entries[gvk.GroupKind()] = append(entries[gvk.GroupKind()], entry)
	}
	return entries
}

func stored(kinds *catalog.Catalog, entry *Entry) (map[string]any, error) {
	kind, err := kinds.Kind(catalog.GVKOf(entry.Source))
	if err != nil {
		return nil, err
	}
	object, err := kind.DecodeLeniently(entry.Source.Content)
	if err != nil {
		return nil, err
	}
	content, err := kind.Content(object, kind.GVK)
	if err == nil && entry.Namespace != "" {
		manifest.Set(content, entry.Namespace, "metadata", "namespace")
	}
	return content, err
}

// find returns the last object of that name, as applying them in order would leave it.
func (x index) find(kind schema.GroupKind, namespace, name string) *Entry {
	var found *Entry
	for _, entry := range x[kind] {
		if entry.Source.Name() == name && (entry.Namespace == "" || entry.Namespace == namespace) {
			found = entry
		}
	}
	return found
}

// Bundle is the objects that a cluster holds before a release.
type Bundle struct {
	kinds   *catalog.Catalog
	entries index
}

// NewBundle indexes the objects. It fails on one that mustDecode picks and no cluster could hold.
func NewBundle(kinds *catalog.Catalog, objects []manifest.Object, mustDecode func(manifest.Object) bool) (*Bundle, error) {
	entries := newIndex(kinds, objects, "default")
	for _, ofKind := range entries {
		for _, entry := range ofKind {
			if !mustDecode(entry.Source) {
				continue
			}
			if _, err := entry.stored(); err != nil {
				return nil, fmt.Errorf("%s: %s: %w; correct it", entry.Source.Position(), entry.Source.Ref(), err)
			}
		}
	}
	return &Bundle{kinds: kinds, entries: entries}, nil
}

// Typed converts the entries to their API type, leaving out any that do not fit it.
func Typed[T any](entries ...*Entry) []*T {
	var typed []*T
	for _, entry := range entries {
		object := new(T)
		if entry != nil && runtime.DefaultUnstructuredConverter.FromUnstructured(entry.Content(), object) == nil {
			typed = append(typed, object)
		}
	}
	return typed
}
