package lookup

import (
	"maps"
	"reflect"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/predict/admission"
	"github.com/signalbox-dev/signalbox/internal/predict/admission/catalog"
)

// View is a cluster at one time: its bundle, and what has been deployed and deleted since.
// It is safe for concurrent use while nothing is put or deleted.
type View struct {
	// Kinds includes those that deployed objects define.
	Kinds    *catalog.Catalog
	Bundle   *Bundle
	deployed table
	// namespaces keeps each *corev1.Namespace by name.
	namespaces sync.Map
}

// View returns the cluster with nothing deployed.
func (b *Bundle) View() *View { return &View{Kinds: b.kinds, Bundle: b, deployed: table{}} }

// Clone returns a view that changes by itself.
func (v *View) Clone() *View {
	cloned := &View{Kinds: v.Kinds, Bundle: v.Bundle, deployed: v.deployed.clone()}
	for name, namespace := range v.namespaces.Range {
		cloned.namespaces.Store(name, namespace)
	}
	return cloned
}

// Put deploys objects in place of their namesakes. One with no name is not kept.
func (v *View) Put(entries ...*Entry) {
	var definitions []manifest.Object
	for _, entry := range entries {
		if entry.Name == "" {
			continue
		}
		last := v.Deployed(entry.Key)
		if entry.GroupKind == admission.NamespaceKind {
			v.namespaces.Store(entry.Name, v.NamespaceAfter(entry.Source, last))
		}
		isDefinition := len(admission.DefinedBy(entry.Source)) > 0
		if isDefinition && (last == nil || !reflect.DeepEqual(last.Source.Content["spec"], entry.Source.Content["spec"])) {
			definitions = append(definitions, entry.Source)
		}
		v.deployed.set(entry.Key, entry)
	}
	v.Kinds = v.Kinds.WithDefinitions(definitions)
}

// Delete takes an object away, also if it is the bundle's.
func (v *View) Delete(key admission.Key) {
	v.deployed.set(key, nil)
	if key.GroupKind == admission.NamespaceKind {
		v.namespaces.Store(key.Name, MergedNamespace(key.Name))
	}
}

// Deployed returns an object that has been put, or nil.
func (v *View) Deployed(key admission.Key) *Entry {
	entry, _ := v.deployed.get(key)
	return entry
}

// Find returns an object that the cluster holds, or nil.
func (v *View) Find(key admission.Key) *Entry {
	if entry, touched := v.deployed.get(key); touched {
		return entry
	}
	return v.Bundle.Find(key)
}

// In returns the objects of a kind in a namespace, which is empty for a cluster-scoped kind.
func (v *View) In(kind admission.GroupKind, namespace string) []*Entry {
	return v.over(v.Bundle.entries.in(kind, namespace), v.deployed.in(kind, namespace))
}

// All returns the objects of a kind in every namespace. Only the engine's own stages may ask for Secrets.
func (v *View) All(kind admission.GroupKind) []*Entry {
	return v.over(v.Bundle.entries.all(kind), v.deployed.all(kind))
}

func (v *View) over(bundled, deployed []*Entry) []*Entry {
	return sorted(append(deployed, slices.DeleteFunc(bundled, func(e *Entry) bool { return v.Find(e.Key) != e })...))
}

// DeployedWhere returns the objects that have been put and whose kind and namespace are picked.
func (v *View) DeployedWhere(picks func(kind admission.GroupKind, namespace string) bool) []*Entry {
	var entries []*Entry
	for kind, namespaces := range v.deployed {
		for namespace := range namespaces {
			if picks(kind, namespace) {
				entries = append(entries, v.deployed.in(kind, namespace)...)
			}
		}
	}
	return sorted(entries)
}

// Parameters returns the bundle's objects of a kind and those that are only deployed. A release
// cannot loosen a policy by rendering its parameters anew.
func (v *View) Parameters(kind admission.GroupKind) []*Entry {
	added := slices.DeleteFunc(v.deployed.all(kind), func(e *Entry) bool { return v.Bundle.Find(e.Key) != nil })
	return append(added, v.Bundle.entries.all(kind)...)
}

// Namespace returns a Namespace, with deployed labels and annotations over the bundle's. One that
// nothing describes has only its name. Callers must not change it.
func (v *View) Namespace(name string) *corev1.Namespace {
	kept, ok := v.namespaces.Load(name)
	if !ok {
		kept, _ = v.namespaces.LoadOrStore(name, MergedNamespace(name, v.Bundle.Find(admission.NamespaceKey(name))))
	}
	namespace, _ := kept.(*corev1.Namespace)
	return namespace
}

// NamespaceAfter returns what applying an object makes of its Namespace: the labels and annotations
// that the last one, which may be nil, had and this one lacks are gone.
func (v *View) NamespaceAfter(object manifest.Object, last *Entry) *corev1.Namespace {
	namespace := v.Namespace(object.Name()).DeepCopy()
	if last != nil {
		for label := range last.Source.Labels() {
			delete(namespace.Labels, label)
		}
		for annotation := range last.Source.Annotations() {
			delete(namespace.Annotations, annotation)
		}
	}
	maps.Copy(namespace.Labels, object.Labels())
	maps.Copy(namespace.Annotations, object.Annotations())
	namespace.Labels[corev1.LabelMetadataName] = namespace.Name
	return namespace
}

// MergedNamespace returns a Namespace with the labels and annotations of each entry in turn.
func MergedNamespace(name string, entries ...*Entry) *corev1.Namespace {
	namespace := &corev1.Namespace{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: admission.NamespaceKind.Kind},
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
