package lookup

import (
	"fmt"
	"path"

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

// Get returns a copy of a bundled object. The cluster holds more than is known here, so a miss is
// an *UnknownError and never "not found".
func (v *View) Get(kind schema.GroupKind, namespace, name string) (map[string]any, error) {
	if kind == namespaceKind && (v.BundledNamespace(name) != nil || v.rendered.find(kind, "", name) != nil) {
		return runtime.DefaultUnstructuredConverter.ToUnstructured(v.Namespace(name))
	}
	if entry := v.bundled.find(kind, namespace, name); entry != nil {
		return manifest.CloneMap(entry.Content()), nil
	}
	return nil, &UnknownError{fmt.Sprintf("%s %s, which is not among the standing objects", kind.Kind, path.Join(namespace, name))}
}

// List returns copies of the bundled objects of a kind, in one namespace or all. It answers only
// for the kinds that a bundle carries in full, and only if this one has any.
func (v *View) List(kind schema.GroupKind, namespace string, selector labels.Selector) ([]unstructured.Unstructured, error) {
	if !admission.GroupKind(kind).IsLookedUp() || len(v.bundled[kind]) == 0 {
		return nil, &UnknownError{fmt.Sprintf("a live list of kind %s", kind.Kind)}
	}
	var items []unstructured.Unstructured
	for _, entry := range v.bundled[kind] {
		content := entry.Content()
		if (namespace == "" || entry.Namespace == namespace) && selector.Matches(labels.Set(manifest.StringMap(content, "metadata", "labels"))) {
			items = append(items, unstructured.Unstructured{Object: manifest.CloneMap(content)})
		}
	}
	return items, nil
}
