package lookup

import (
	"maps"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/predict/admission/catalog"
)

var namespaceKind = schema.GroupKind{Kind: "Namespace"}

// View is a cluster as one release finds it. It is safe for concurrent use.
type View struct {
	// Kinds includes those that the release defines.
	Kinds             *catalog.Catalog
	bundled, rendered index
	// namespaces keeps each *corev1.Namespace by name.
	namespaces sync.Map
}

// WithSchemas returns the bundle with definitions for the kinds that have none.
func (s *Bundle) WithSchemas(crds []manifest.Object) *Bundle {
	extended := *s
	extended.kinds = s.kinds.WithSchemas(crds)
	return &extended
}

// With adds a release's objects, of which those that name no namespace go to namespace.
func (s *Bundle) With(rendered []manifest.Object, namespace string) *View {
	kinds := s.kinds.WithDefinitions(rendered)
	return &View{Kinds: kinds, bundled: s.entries, rendered: newIndex(kinds, rendered, namespace)}
}

// Bundled returns what the cluster holds of a kind before the release.
func (v *View) Bundled(kind schema.GroupKind) []*Entry { return v.bundled[kind] }

// Renders reports whether the release has an object of this kind.
func (v *View) Renders(kind schema.GroupKind) bool { return len(v.rendered[kind]) > 0 }

// AfterRelease returns the objects of a kind once the release's have replaced their namesakes.
func (v *View) AfterRelease(kind schema.GroupKind) []*Entry {
	kept := slices.DeleteFunc(slices.Clone(v.bundled[kind]), func(entry *Entry) bool {
		return v.rendered.find(kind, entry.Namespace, entry.Source.Name()) != nil
	})
	return append(kept, v.rendered[kind]...)
}

// Parameters returns the bundled objects of a kind and those that only the release has. A release
// cannot loosen a policy by rendering its parameters anew.
func (v *View) Parameters(kind schema.GroupKind) []*Entry {
	added := slices.DeleteFunc(slices.Clone(v.rendered[kind]), func(entry *Entry) bool {
		return v.bundled.find(kind, entry.Namespace, entry.Source.Name()) != nil
	})
	return append(added, v.bundled[kind]...)
}

// BundledNamespace returns a Namespace as the cluster holds it before the release, or nil.
func (v *View) BundledNamespace(name string) *Entry { return v.bundled.find(namespaceKind, "", name) }

// Namespace returns a Namespace, with the release's labels and annotations over the bundled ones.
// Every namespace is taken to exist. Callers must not change it.
func (v *View) Namespace(name string) *corev1.Namespace {
	kept, ok := v.namespaces.Load(name)
	if !ok {
		kept, _ = v.namespaces.LoadOrStore(name, MergedNamespace(name, v.BundledNamespace(name), v.rendered.find(namespaceKind, "", name)))
	}
	namespace, _ := kept.(*corev1.Namespace)
	return namespace
}

// MergedNamespace returns a Namespace with the labels and annotations of each entry in turn.
func MergedNamespace(name string, entries ...*Entry) *corev1.Namespace {
	namespace := &corev1.Namespace{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: namespaceKind.Kind},
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{}, Annotations: map[string]string{}},
		Spec:       corev1.NamespaceSpec{Finalizers: []corev1.FinalizerName{corev1.FinalizerKubernetes}},
		Status:     corev1.NamespaceStatus{Phase: corev1.NamespaceActive},
	}
	for _, entry := range entries {
		if entry != nil {
			maps.Copy(namespace.Labels, entry.Source.Labels())
			maps.Copy(namespace.Annotations, entry.Source.Annotations())
		}
	}
	namespace.Labels[corev1.LabelMetadataName] = name
	return namespace
}
