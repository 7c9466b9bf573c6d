package lookup

import (
	"cmp"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/predict/admission"
)

// UnknownError says that only the live cluster has the answer.
type UnknownError struct{ What string }

func (e *UnknownError) Error() string { return "needs " + e.What }

// Get returns a copy of a bundled object, or of a Namespace. The cluster holds more than is known
// here, so a miss is an *UnknownError and never "not found".
func (v *View) Get(kind schema.GroupKind, namespace, name string) (map[string]any, error) {
	key := admission.Key{GroupKind: admission.GroupKind(kind), Namespace: namespace, Name: name}
	if key.GroupKind == admission.NamespaceKind && v.Find(admission.NamespaceKey(name)) != nil {
		return runtime.DefaultUnstructuredConverter.ToUnstructured(v.Namespace(name))
	}
	clusterWide := admission.Key{GroupKind: key.GroupKind, Name: name}
	if entry := cmp.Or(v.Bundle.Find(key), v.Bundle.Find(clusterWide)); entry != nil {
		return manifest.CloneMap(entry.Content()), nil
	}
	return nil, &UnknownError{key.String() + ", which is not in the policy bundle"}
}

// List returns copies of the bundled objects of a kind, in one namespace or all. It answers only
// for the kinds that a bundle carries in full, and only if this one has any.
func (v *View) List(
	kind schema.GroupKind, namespace string, selector labels.Selector,
) ([]unstructured.Unstructured, error) {
	entries := v.Bundle.All(admission.GroupKind(kind))
	if !admission.GroupKind(kind).IsLookedUp() || len(entries) == 0 {
		return nil, &UnknownError{"a live list of kind " + kind.Kind}
	}
	var items []unstructured.Unstructured
	for _, entry := range entries {
		if (namespace == "" || entry.Namespace == namespace) && selector.Matches(labels.Set(entry.labels())) {
			items = append(items, unstructured.Unstructured{Object: manifest.CloneMap(entry.Content())})
		}
	}
	return items, nil
}

func (e *Entry) labels() map[string]string {
	return manifest.StringMap(e.Content(), "metadata", "labels")
}
