package catalog

import (
	"context"
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/managedfields"
	"k8s.io/apiserver/pkg/admission"
	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/apiserver/pkg/endpoints/request"
	"k8s.io/apiserver/pkg/registry/rest"
)

type creator = rest.Creater //nolint:misspell // Kubernetes spells it so.

// Mapping is what discovery says of a kind.
type Mapping struct {
	GVK        schema.GroupVersionKind
	Resource   schema.GroupVersionResource
	Namespaced bool
}

// Kind is one served version of a kind. Its objects have the API server's internal type, or are
// unstructured if the kind is custom.
type Kind struct {
	Mapping
	// Warning says that the version is deprecated, or is served only where switched on.
	Warning string
	// Unknown marks a custom kind with no definition: its plural is guessed and its schema unchecked.
	Unknown bool
	// Assumed marks a kind whose definition is our own, and keeps the fields that it does not know.
	Assumed bool
	// ConvertsByWebhook says that only a live cluster can turn it into another version.
	ConvertsByWebhook bool
	Types             admission.ObjectInterfaces

	registry creator
	hub      schema.GroupVersion
	// decode defaults the object too. It returns it along with a strict decoding error.
	decode        func(content map[string]any) (runtime.Object, error)
	typeConverter func() (managedfields.TypeConverter, error)
	// versions is nil for a built-in kind.
	versions *customVersions
}

// Decode decodes strictly and applies defaults. It leaves content as it is.
func (k *Kind) Decode(content map[string]any) (runtime.Object, error) {
	object, err := k.decode(content)
	if err != nil {
		return nil, fmt.Errorf("%s in version %q cannot be handled as a %s: %w", k.GVK.Kind, k.GVK.Version, k.GVK.Kind, err)
	}
	return object, nil
}

// DecodeLeniently drops unknown fields, as the API server does with a webhook's patch.
func (k *Kind) DecodeLeniently(content map[string]any) (runtime.Object, error) {
	object, err := k.decode(content)
	if runtime.IsStrictDecodingError(err) {
		return object, nil
	}
	return object, err
}

// Versioned converts an object to this or an equivalent version. The result may share its memory.
func (k *Kind) Versioned(object runtime.Object, gvk schema.GroupVersionKind) (runtime.Object, error) {
	return admission.ConvertToGVK(object, gvk, k.Types)
}

// Content returns an object as a policy sees it, in this or an equivalent version.
func (k *Kind) Content(object runtime.Object, gvk schema.GroupVersionKind) (map[string]any, error) {
	versioned, err := k.Versioned(object, gvk)
	if err != nil {
		return nil, err
	}
	return runtime.DefaultUnstructuredConverter.ToUnstructured(versioned)
}

// TypeConverter knows how the kind's lists and maps merge.
func (k *Kind) TypeConverter() (managedfields.TypeConverter, error) { return k.typeConverter() }

// IsCustom reports whether the kind's objects are unstructured.
func (k *Kind) IsCustom() bool {
	_, custom := k.registry.New().(*unstructured.Unstructured)
	return custom
}

// errValidated stops a registry at the point where it would ask validating admission.
var errValidated = errors.New("validated")

// Create runs the kind's registry as a dry run, and returns the prepared and validated object that
// validating admission is shown. It changes its argument.
func (k *Kind) Create(ctx context.Context, object runtime.Object) (runtime.Object, error) {
	var prepared runtime.Object
	ctx = registryContext(ctx, k, object)
	_, err := k.registry.Create(ctx, object, func(_ context.Context, final runtime.Object) error {
		prepared = final
		return errValidated
	}, &metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
	if prepared != nil {
		return prepared, nil
	}
	return object, err
}

// Update is Create for an object that replaces old.
func (k *Kind) Update(ctx context.Context, object, old runtime.Object) (runtime.Object, error) {
	updater, ok := k.registry.(rest.Updater)
	if !ok {
		return k.Create(ctx, object)
	}
	accessor, err := meta.Accessor(object)
	if err != nil {
		return nil, err
	}
	var prepared runtime.Object
	ctx = withStored(registryContext(ctx, k, object), old)
	_, _, err = updater.Update(ctx, accessor.GetName(), rest.DefaultUpdatedObjectInfo(object), rest.ValidateAllObjectFunc,
		func(_ context.Context, final, _ runtime.Object) error {
			prepared = final
			return errValidated
		}, false, &metav1.UpdateOptions{DryRun: []string{metav1.DryRunAll}})
	if prepared != nil {
		return prepared, nil
	}
	return object, err
}

// registryContext names a user who passes the registries' own authorization, which is not modelled.
func registryContext(ctx context.Context, kind *Kind, object runtime.Object) context.Context {
	namespace := ""
	if accessor, err := meta.Accessor(object); err == nil && kind.Namespaced {
		namespace = accessor.GetNamespace()
	}
	ctx = request.WithNamespace(ctx, namespace)
	ctx = request.WithUser(ctx, &user.DefaultInfo{Name: "signalbox", Groups: []string{user.SystemPrivilegedGroup}})
	return request.WithRequestInfo(ctx, &request.RequestInfo{
		IsResourceRequest: true, Namespace: namespace,
		APIGroup: kind.Resource.Group, APIVersion: kind.Resource.Version, Resource: kind.Resource.Resource,
	})
}
