// Package request holds one request on its way through admission, and what the stages share.
package request

import (
	"cmp"
	"context"
	"fmt"
	"maps"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/admission"
	"k8s.io/apiserver/pkg/authentication/user"

	contract "github.com/signalbox-dev/signalbox/internal/predict/admission"
	"github.com/signalbox-dev/signalbox/internal/predict/admission/catalog"
	"github.com/signalbox-dev/signalbox/internal/predict/admission/lookup"
)

// Stage is one step of admission. It writes what it has to say into the request's answer.
type Stage func(context.Context, *Request)

// Request is one create, update or delete. It is for one goroutine.
type Request struct {
	admission.Attributes
	Answer
	Kind *catalog.Kind
	View *lookup.View
	// Stored is set if View also has objects that are only sent beside this one, and lacks those.
	Stored *lookup.View
	// MadeBy is the request of the workload for which a controller sends this one, or nil.
	MadeBy *Request

	// revision counts the changes to the object.
	revision  int
	versioned map[schema.GroupVersionKind]*admission.VersionedAttributes
	// invokedAt holds the revision that each reinvocable mutator left behind.
	invokedAt  map[any]int
	reinvoking bool
}

// New starts an update; or a create if old is nil, or a delete if object is.
func New(kind *catalog.Kind, view *lookup.View, sender user.Info, object, old runtime.Object) *Request {
	r := &Request{Kind: kind, View: view}
	r.setAttributes(object, old, sender)
	return r
}

func (r *Request) setAttributes(object, old runtime.Object, sender user.Info) {
	var name, namespace string
	if accessor, err := meta.Accessor(cmp.Or(object, old)); err == nil {
		name, namespace = accessor.GetName(), accessor.GetNamespace()
	}
	if r.Attributes != nil {
		// A mutation does not change what was asked for; only a generated name is filled in.
		name, namespace = cmp.Or(r.GetName(), name), r.GetNamespace()
	}
	// The API server reads the namespace from the URL, which for a Namespace holds its name.
	if r.IsNamespace() {
		namespace = name
	}
	operation, options := admission.Create, runtime.Object(&metav1.CreateOptions{TypeMeta: optionsType("CreateOptions")})
	if object == nil {
		operation, options = admission.Delete, &metav1.DeleteOptions{TypeMeta: optionsType("DeleteOptions")}
	} else if old != nil {
		operation, options = admission.Update, &metav1.UpdateOptions{TypeMeta: optionsType("UpdateOptions")}
	}
	r.Attributes = admission.NewAttributesRecord(
		object, old, r.Kind.GVK, namespace, name, r.Kind.Resource, "", operation, options, false, sender)
	r.versioned = nil
}

func optionsType(kind string) metav1.TypeMeta {
	return metav1.TypeMeta{APIVersion: metav1.SchemeGroupVersion.String(), Kind: kind}
}

// IsNamespace reports whether the object is a Namespace.
func (r *Request) IsNamespace() bool {
	return r.Kind.GVK.GroupKind() == schema.GroupKind{Kind: "Namespace"}
}

// Namespace returns the namespace that the object is in, or nil if it is cluster-scoped.
func (r *Request) Namespace() *corev1.Namespace {
	if !r.Kind.Namespaced {
		return nil
	}
	return r.View.Namespace(r.GetNamespace())
}

// StoredNamespace returns what a webhook finds when it looks up the request's namespace. For a
// Namespace that is the object before the request, and nil if it is new.
func (r *Request) StoredNamespace() *corev1.Namespace {
	if !r.IsNamespace() {
		return r.Namespace()
	}
	bundled := r.View.Bundle.Find(contract.NamespaceKey(r.GetName()))
	old, err := meta.Accessor(r.GetOldObject())
	if bundled == nil && err != nil {
		return nil
	}
	namespace := lookup.MergedNamespace(r.GetName(), bundled)
	if err == nil {
		maps.Copy(namespace.Labels, old.GetLabels())
		maps.Copy(namespace.Annotations, old.GetAnnotations())
	}
	return namespace
}

// Replace puts another object in the request's place.
func (r *Request) Replace(object runtime.Object) {
	r.setAttributes(object, r.GetOldObject(), r.GetUserInfo())
}

// Versioned returns the request with its objects unstructured, in this or an equivalent version.
// Every policy shares the one conversion, so none may change it.
func (r *Request) Versioned(gvk schema.GroupVersionKind) (*admission.VersionedAttributes, error) {
	if gvk != r.Kind.GVK && r.Kind.ConvertsByWebhook {
		_ = r.Need(fmt.Sprintf("the webhook that converts %s to %s", r.Kind.GVK.Kind, gvk.Version))
	}
	if versioned, ok := r.versioned[gvk]; ok {
		return versioned, nil
	}
	versioned := &admission.VersionedAttributes{Attributes: r.Attributes, VersionedKind: gvk}
	var err error
	if versioned.VersionedObject, err = r.unstructured(r.GetObject(), gvk); err != nil {
		return nil, err
	}
	if versioned.VersionedOldObject, err = r.unstructured(r.GetOldObject(), gvk); err != nil {
		return nil, err
	}
	if r.versioned == nil {
		r.versioned = map[schema.GroupVersionKind]*admission.VersionedAttributes{}
	}
	r.versioned[gvk] = versioned
	return versioned, nil
}

func (r *Request) unstructured(object runtime.Object, gvk schema.GroupVersionKind) (runtime.Object, error) {
	if object == nil {
		return nil, nil
	}
	content, err := r.Kind.Content(object, gvk)
	if err != nil {
		return nil, fmt.Errorf("convert to %s: %w", gvk.GroupVersion(), err)
	}
	return &unstructured.Unstructured{Object: content}, nil
}
