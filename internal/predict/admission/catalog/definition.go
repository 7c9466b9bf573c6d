package catalog

import (
	"fmt"
	"strings"
	"sync"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/managedfields"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/predict/admission"
	"github.com/signalbox-dev/signalbox/internal/predict/kinds"
)

var crdKind = apiextensionsv1.SchemeGroupVersion.WithKind("CustomResourceDefinition")

// definition is a custom kind. Each version compiles on first use, since most are never used.
type definition struct {
	groupKind schema.GroupKind
	mappings  []Mapping
	versions  map[string]func() (*Kind, error)
	assumed   bool
}

func definitionsIn(object manifest.Object, served *builtIn) []*definition {
	switch {
	case GVKOf(object) == crdKind:
		return []*definition{newDefinition(object, served)}
	case admission.KindOf(object) == admission.TemplateKind:
		return []*definition{constraintDefinition(object, served)}
	case object.Is("apiextensions.crossplane.io", "CompositeResourceDefinition"):
		var definitions []*definition
		for _, crd := range crossplaneCRDs(object) {
			definitions = append(definitions, newDefinition(crd, served))
		}
		return definitions
	}
	return nil
}

func newDefinition(crd manifest.Object, served *builtIn) *definition {
	return outlinedDefinition(crd, func() (*customVersions, error) { return decodeCRD(crd, served.kinds[crdKind]) })
}

// outlinedDefinition reads only the names, scope and versions of crd, and has the rest from decode.
func outlinedDefinition(crd manifest.Object, decode func() (*customVersions, error)) *definition {
	spec := manifest.Map(crd.Content, "spec")
	d := &definition{
		groupKind: schema.GroupKind{Group: manifest.String(spec, "group"), Kind: manifest.String(spec, "names", "kind")},
		versions:  map[string]func() (*Kind, error){},
	}
	decoded := sync.OnceValues(decode)
	equivalents := runtime.NewEquivalentResourceRegistry()
	for _, version := range manifest.Maps(spec, "versions") {
		gvk := d.groupKind.WithVersion(manifest.String(version, "name"))
		mapping := Mapping{
			GVK:        gvk,
			Resource:   gvk.GroupVersion().WithResource(manifest.String(spec, "names", "plural")),
			Namespaced: manifest.String(spec, "scope") != string(apiextensionsv1.ClusterScoped),
		}
		equivalents.RegisterKindFor(mapping.Resource, "", gvk)
		if version["served"] != true {
			continue
		}
		d.mappings = append(d.mappings, mapping)
		d.versions[gvk.Version] = sync.OnceValues(func() (*Kind, error) {
			versions, err := decoded()
			var kind *Kind
			if err == nil {
				kind, err = newCustomKind(versions, mapping, equivalents)
			}
			if err != nil {
				return nil, fmt.Errorf("%s: %s cannot be served: %w; correct it", crd.Position(), crd.Ref(), err)
			}
			kind.Assumed = d.assumed
			return kind, nil
		})
	}
	return d
}

func decodeCRD(crd manifest.Object, kind *Kind) (*customVersions, error) {
	internal, err := kind.DecodeLeniently(crd.Content)
	if err != nil {
		return nil, err
	}
	return convertCRD(internal, kind)
}

func convertCRD(internal runtime.Object, kind *Kind) (*customVersions, error) {
	typed := &apiextensionsv1.CustomResourceDefinition{}
	if err := kind.Types.GetObjectConvertor().Convert(internal, typed, nil); err != nil {
		return nil, err
	}
	return newCustomVersions(typed), nil
}

func (d *definition) kind(version string) (*Kind, error) {
	if compile, ok := d.versions[version]; ok {
		return compile()
	}
	served := make([]string, len(d.mappings))
	for i, mapping := range d.mappings {
		served[i] = mapping.GVK.Version
	}
	const format = "the definition of %s does not serve version %s; it serves [%s]"
	return nil, &NotServedError{fmt.Sprintf(format, d.groupKind, version, strings.Join(served, ", "))}
}

func (b *builtIn) installedDefinition(groupKind schema.GroupKind, installed, assumed Installed) *definition {
	if kept, ok := b.installed.Load(groupKind); ok {
		return kept.(*definition)
	}
	for i, find := range []Installed{installed, assumed} {
		if find == nil {
			continue
		}
		if crd, found := find(groupKind); found {
			made := newDefinition(crd, b)
			made.assumed = i > 0
			kept, _ := b.installed.LoadOrStore(groupKind, made)
			return kept.(*definition)
		}
	}
	return nil
}

func guessedMapping(gvk schema.GroupVersionKind) Mapping {
	resource := gvk.GroupVersion().WithResource(kinds.Plural(gvk.Kind))
	isWide := admission.Scopes{}.IsClusterWide(admission.GroupKind(gvk.GroupKind()))
	return Mapping{GVK: gvk, Resource: resource, Namespaced: !isWide}
}

// guessedKind accepts any content under a guessed plural.
func guessedKind(gvk schema.GroupVersionKind) *Kind {
	crd := &apiextensionsv1.CustomResourceDefinition{}
	crd.Spec.Versions = []apiextensionsv1.CustomResourceDefinitionVersion{{Name: gvk.Version, Served: true}}
	versions := newCustomVersions(crd)
	versions.typeConverter = func() (managedfields.TypeConverter, error) {
		return managedfields.NewDeducedTypeConverter(), nil
	}
	// Without a schema there is nothing that could fail to compile.
	kind, _ := newCustomKind(versions, guessedMapping(gvk), runtime.NewEquivalentResourceRegistry())
	kind.Unknown = true
	allowAnyName(kind)
	return kind
}
