package catalog

import (
	"fmt"
	"sync"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	structuralschema "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/defaulting"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/pruning"
	"k8s.io/apiextensions-apiserver/pkg/controller/openapi/builder"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/managedfields"
	"k8s.io/kube-openapi/pkg/spec3"
)

// customVersions is what the versions of one custom kind share. Each part is built on first use.
type customVersions struct {
	crd           *apiextensionsv1.CustomResourceDefinition
	byName        map[string]func() (*customVersion, error)
	storage       string
	typeConverter func() (managedfields.TypeConverter, error)
}

// customVersion is one of them, served or not.
type customVersion struct {
	apiextensions.CustomResourceDefinitionVersion
	properties *apiextensions.JSONSchemaProps
	structural *structuralschema.Structural
}

func newCustomVersions(crd *apiextensionsv1.CustomResourceDefinition) *customVersions {
	versions := &customVersions{crd: crd, byName: map[string]func() (*customVersion, error){}}
	versions.typeConverter = sync.OnceValues(versions.newTypeConverter)
	for i, declared := range crd.Spec.Versions {
		compile := func() (*customVersion, error) { return newCustomVersion(&crd.Spec.Versions[i]) }
		versions.byName[declared.Name] = sync.OnceValues(compile)
		if declared.Storage || i == 0 {
			versions.storage = declared.Name
		}
	}
	return versions
}

func newCustomVersion(declared *apiextensionsv1.CustomResourceDefinitionVersion) (*customVersion, error) {
	anything := &apiextensions.JSONSchemaProps{Type: "object", XPreserveUnknownFields: new(true)}
	version := &customVersion{properties: anything}
	err := apiextensionsv1.Convert_v1_CustomResourceDefinitionVersion_To_apiextensions_CustomResourceDefinitionVersion(
		declared, &version.CustomResourceDefinitionVersion, nil)
	if err != nil {
		return nil, err
	}
	if version.Schema != nil && version.Schema.OpenAPIV3Schema != nil {
		version.properties = version.Schema.OpenAPIV3Schema
	}
	structural, err := structuralschema.NewStructural(version.properties)
	if err != nil {
		return nil, err
	}
	version.structural = structural.DeepCopy()
	return version, defaulting.PruneDefaults(version.structural)
}

// newTypeConverter knows every version, since server-side apply reads an object in each that has managed it.
func (v *customVersions) newTypeConverter() (managedfields.TypeConverter, error) {
	documents := make([]*spec3.OpenAPI, len(v.crd.Spec.Versions))
	for i, version := range v.crd.Spec.Versions {
		var err error
		if documents[i], err = builder.BuildOpenAPIV3(v.crd, version.Name, builder.Options{}); err != nil {
			return nil, err
		}
	}
	merged, err := builder.MergeSpecsV3(documents...)
	if err != nil {
		return nil, err
	}
	return managedfields.NewTypeConverter(merged.Components.Schemas, v.crd.Spec.PreserveUnknownFields)
}

// IsStoredWhole reports whether storage keeps all that this version can say. A conversion webhook is
// taken to lose nothing.
func (k *Kind) IsStoredWhole() bool {
	return k.versions == nil || k.ConvertsByWebhook || k.versions.storage == k.GVK.Version
}

// ReadBack turns an object that has been stored, in any version, into what a request in this version
// finds. A custom one loses the fields that the stored version or this one lacks, and gains the
// stored version's defaults.
func (k *Kind) ReadBack(object runtime.Object) error {
	custom, ok := object.(*unstructured.Unstructured)
	if !ok {
		return nil
	}
	custom.SetGroupVersionKind(k.GVK)
	if k.ConvertsByWebhook {
		return nil
	}
	for _, name := range []string{k.versions.storage, k.GVK.Version} {
		version, err := k.versions.byName[name]()
		if err != nil {
			return fmt.Errorf("version %s of %s cannot be served: %w", name, k.GVK.GroupKind(), err)
		}
		pruning.Prune(custom.Object, version.structural, true)
		defaulting.PruneNonNullableNullsWithoutDefaults(custom.Object, version.structural)
		if name == k.versions.storage {
			defaulting.Default(custom.Object, version.structural)
		}
	}
	return nil
}
