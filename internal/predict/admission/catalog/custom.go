package catalog

import (
	"fmt"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	structuralschema "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/defaulting"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/objectmeta"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/pruning"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	"k8s.io/apiextensions-apiserver/pkg/crdserverscheme"
	"k8s.io/apiextensions-apiserver/pkg/registry/customresource"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/admission"
	"k8s.io/apiserver/pkg/registry/rest"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
)

// newCustomKind assembles one version of a custom kind as the API server's CRD handler does.
func newCustomKind(
	versions *customVersions, mapping Mapping, equivalents runtime.EquivalentResourceMapper,
) (*Kind, error) {
	version, err := versions.byName[mapping.GVK.Version]()
	if err != nil {
		return nil, err
	}
	validator, _, err := validation.NewSchemaValidator(version.properties)
	if err != nil {
		return nil, err
	}
	var subresources apiextensions.CustomResourceSubresources
	if version.Subresources != nil {
		subresources = *version.Subresources
	}
	typer := crdserverscheme.NewUnstructuredObjectTyper()
	resource := mapping.Resource.GroupResource()
	strategy := customresource.NewStrategy(typer, mapping.Namespaced, mapping.GVK, validator, nil,
		version.structural, subresources.Status, subresources.Scale, nil)
	list := mapping.GVK.GroupVersion().WithKind(mapping.GVK.Kind + "List")
	storage, err := customresource.NewStorage(resource, resource, mapping.GVK, list,
		strategy, noStorage{}, nil, rest.NewDefaultTableConvertor(resource), nil)
	if err != nil {
		return nil, err
	}
	types, conversion := customTypes{version.structural}, versions.crd.Spec.Conversion
	return &Kind{
		Mapping:           mapping,
		Warning:           deprecationOf(version, mapping.GVK),
		ConvertsByWebhook: conversion != nil && conversion.Strategy == apiextensionsv1.WebhookConverter,
		Types: &admission.RuntimeObjectInterfaces{
			ObjectCreater: types, ObjectTyper: typer, ObjectDefaulter: types, ObjectConvertor: types,
			EquivalentResourceMapper: equivalents,
		},
		registry:      storage.CustomResource,
		hub:           mapping.GVK.GroupVersion(),
		decode:        types.decode,
		typeConverter: versions.typeConverter,
		versions:      versions,
	}, nil
}

func deprecationOf(version *customVersion, gvk schema.GroupVersionKind) string {
	switch {
	case !version.Deprecated:
		return ""
	case version.DeprecationWarning != nil:
		return *version.DeprecationWarning
	}
	return fmt.Sprintf("%s %s is deprecated", gvk.GroupVersion(), gvk.Kind)
}

// customTypes creates, defaults and converts the objects of one custom kind.
type customTypes struct{ schema *structuralschema.Structural }

func (t customTypes) decode(content map[string]any) (runtime.Object, error) {
	content = manifest.CloneMap(content)
	apiVersion, kind := content["apiVersion"], content["kind"]
	reading := objectmeta.ObjectMetaOptions{ReturnUnknownFieldPaths: true}
	metadata, hasMetadata, unknown, err := objectmeta.GetObjectMetaWithOptions(content, reading)
	if err != nil {
		return nil, err
	}
	tracking := structuralschema.UnknownFieldPathOptions{TrackUnknownFieldPaths: true}
	unknown = append(unknown, pruning.PruneWithOptions(content, t.schema, true, tracking)...)
	defaulting.PruneNonNullableNullsWithoutDefaults(content, t.schema)
	coercing := objectmeta.CoerceOptions{ReturnUnknownFieldPaths: true}
	fieldErr, embedded := objectmeta.CoerceWithOptions(nil, content, t.schema, false, coercing)
	if fieldErr != nil {
		return nil, fieldErr
	}
	content["apiVersion"], content["kind"] = apiVersion, kind
	if hasMetadata {
		if err := objectmeta.SetObjectMeta(content, metadata); err != nil {
			return nil, err
		}
	}
	object := &unstructured.Unstructured{Object: content}
	t.Default(object)
	var strictErrs []error
	for _, path := range append(unknown, embedded...) {
		strictErrs = append(strictErrs, fmt.Errorf("unknown field %q", path))
	}
	if len(strictErrs) > 0 {
		return object, runtime.NewStrictDecodingError(strictErrs)
	}
	return object, nil
}

func (t customTypes) Default(object runtime.Object) {
	if custom, ok := object.(*unstructured.Unstructured); ok {
		defaulting.Default(custom.Object, t.schema)
	}
}

func (customTypes) New(gvk schema.GroupVersionKind) (runtime.Object, error) {
	object := &unstructured.Unstructured{}
	object.SetGroupVersionKind(gvk)
	return object, nil
}

// Convert changes only the apiVersion, as a CRD with no conversion webhook does.
func (customTypes) Convert(in, out, _ any) error {
	from, fromOK := in.(*unstructured.Unstructured)
	to, toOK := out.(*unstructured.Unstructured)
	if !fromOK || !toOK {
		return fmt.Errorf("cannot convert %T to %T", in, out)
	}
	gvk := to.GroupVersionKind()
	to.Object = manifest.CloneMap(from.Object)
	to.SetGroupVersionKind(gvk)
	return nil
}

func (customTypes) ConvertToVersion(in runtime.Object, target runtime.GroupVersioner) (runtime.Object, error) {
	from := in.GetObjectKind().GroupVersionKind()
	gvk, ok := target.KindForGroupVersionKinds([]schema.GroupVersionKind{from})
	if !ok {
		return nil, fmt.Errorf("cannot convert %s to %s", from, target.Identifier())
	}
	out := in.DeepCopyObject()
	out.GetObjectKind().SetGroupVersionKind(gvk)
	return out, nil
}

func (customTypes) ConvertFieldLabel(_ schema.GroupVersionKind, label, value string) (string, string, error) {
	return label, value, nil
}
