package lookup

import (
	"cmp"
	"maps"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/predict/admission"
	"github.com/signalbox-dev/signalbox/internal/predict/admission/catalog"
)

// Entry is one object that a cluster holds. It is decoded only when it is read.
type Entry struct {
	admission.Key
	Source manifest.Object
	stored func() (map[string]any, error)

	convert sync.Once
	typed   any
}

// KeyOf returns the key of an object that goes to namespace if it names none.
func KeyOf(kinds *catalog.Catalog, object manifest.Object, namespace string) admission.Key {
	if mapping, served := kinds.Mapping(catalog.GVKOf(object)); served {
		key := admission.Key{GroupKind: admission.KindOf(object), Name: manifest.String(object.Content, "metadata", "name")}
		if mapping.Namespaced {
			key.Namespace = cmp.Or(object.Namespace(), namespace)
		}
		return key
	}
	return admission.Scopes{}.Key(object, namespace)
}

// NewEntry makes the entry of an object that goes to namespace if it names none.
func NewEntry(kinds *catalog.Catalog, object manifest.Object, namespace string) *Entry {
	entry := &Entry{Key: KeyOf(kinds, object, namespace), Source: object}
	entry.stored = sync.OnceValues(func() (map[string]any, error) {
		kind, err := kinds.Kind(catalog.GVKOf(object))
		if err != nil {
			return nil, err
		}
		decoded, err := kind.DecodeLeniently(object.Content)
		if err != nil {
			return nil, err
		}
		content, err := kind.Content(decoded, kind.GVK)
		if err == nil && entry.Namespace != "" {
			manifest.Set(content, entry.Namespace, "metadata", "namespace")
		} else {
			delete(manifest.Map(content, "metadata"), "namespace")
		}
		return content, err
	})
	return entry
}

// Content returns the object with its defaults, or as written if it does not decode.
// Callers must not change it.
func (e *Entry) Content() map[string]any {
	if content, err := e.stored(); err == nil {
		return content
	}
	return e.Source.Content
}

// Typed converts the entries to their API type, leaving out any that are nil or do not fit it.
// Callers must not change the objects.
func Typed[T any](entries ...*Entry) []*T {
	var objects []*T
	for _, entry := range entries {
		if entry == nil {
			continue
		}
		entry.convert.Do(func() {
			if object := new(T); runtime.DefaultUnstructuredConverter.FromUnstructured(entry.Content(), object) == nil {
				entry.typed = object
			}
		})
		if object, fits := entry.typed.(*T); fits {
			objects = append(objects, object)
		}
	}
	return objects
}

// table holds entries by kind, namespace and name. A nil entry stands for an object that is deleted.
type table map[admission.GroupKind]map[string]map[string]*Entry

func (t table) get(key admission.Key) (*Entry, bool) {
	entry, found := t[key.GroupKind][key.Namespace][key.Name]
	return entry, found
}

func (t table) set(key admission.Key, entry *Entry) {
	if t[key.GroupKind] == nil {
		t[key.GroupKind] = map[string]map[string]*Entry{}
	}
	if t[key.GroupKind][key.Namespace] == nil {
		t[key.GroupKind][key.Namespace] = map[string]*Entry{}
	}
	t[key.GroupKind][key.Namespace][key.Name] = entry
}

func (t table) in(kind admission.GroupKind, namespace string) []*Entry {
	return slices.DeleteFunc(slices.Collect(maps.Values(t[kind][namespace])), func(e *Entry) bool { return e == nil })
}

func (t table) all(kind admission.GroupKind) []*Entry {
	var entries []*Entry
	for namespace := range t[kind] {
		entries = append(entries, t.in(kind, namespace)...)
	}
	return entries
}

func (t table) clone() table {
	cloned := make(table, len(t))
	for kind, namespaces := range t {
		cloned[kind] = make(map[string]map[string]*Entry, len(namespaces))
		for namespace, names := range namespaces {
			cloned[kind][namespace] = maps.Clone(names)
		}
	}
	return cloned
}

func sorted(entries []*Entry) []*Entry {
	slices.SortFunc(entries, func(a, b *Entry) int {
		return cmp.Or(cmp.Compare(a.Group, b.Group), cmp.Compare(a.Kind, b.Kind),
			cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})
	return entries
}
