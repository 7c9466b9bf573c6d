package catalog

import (
	"encoding/json"
	"fmt"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	jsonserializer "k8s.io/apimachinery/pkg/runtime/serializer/json"
	"k8s.io/apimachinery/pkg/util/managedfields"
	"k8s.io/apimachinery/pkg/util/version"
	"k8s.io/apiserver/pkg/admission"
	"k8s.io/apiserver/pkg/endpoints/deprecation"
	"k8s.io/apiserver/pkg/registry/rest"
	"k8s.io/apiserver/pkg/server"
	"k8s.io/client-go/applyconfigurations"
	"k8s.io/kubernetes/pkg/api/legacyscheme"
)

// builtIn is the kinds that Kubernetes itself serves at one version.
type builtIn struct {
	kinds map[schema.GroupVersionKind]*Kind
	// resources holds the same kinds by their resource.
	resources map[schema.GroupVersionResource]Mapping
	groups    map[string]bool
	// installed keeps each *definition that an Installed function gave, by its schema.GroupKind.
	installed sync.Map
}

func newBuiltIn(minor int) (*builtIn, error) {
	lifecycle, err := server.NewResourceExpirationEvaluator(version.MajorMinor(1, uint(minor)))
	if err != nil {
		return nil, err
	}
	served := &builtIn{
		kinds: map[schema.GroupVersionKind]*Kind{}, resources: map[schema.GroupVersionResource]Mapping{},
		// These groups have no stable version, and so no provider here.
		groups: map[string]bool{"internal.apiserver.k8s.io": true, "storagemigration.k8s.io": true},
	}
	enabled := newDefaultAPIs(minor)
	equivalents := runtime.NewEquivalentResourceRegistryWithIdentity(storedAs)
	for _, provider := range providers() {
		group := provider.GroupName()
		served.groups[group] = true
		info, err := provider.NewRESTStorage(enabled, noStorage{})
		if err == nil {
			err = lifecycle.RemoveUnavailableKinds(group, info.Scheme, info.VersionedResourcesStorageMap, enabled)
		}
		if err != nil {
			return nil, fmt.Errorf("group %q: %w", group, err)
		}
		for version, registries := range info.VersionedResourcesStorageMap {
			for resource, registry := range registries {
				creatable, ok := registry.(creator)
				if !ok || strings.Contains(resource, "/") {
					continue
				}
				name := schema.GroupVersionResource{Group: group, Version: version, Resource: resource}
				kind, err := newBuiltInKind(name, creatable, info.Scheme, equivalents, minor)
				if err != nil {
					return nil, fmt.Errorf("resource %s: %w", resource, err)
				}
				served.kinds[kind.GVK] = kind
				served.resources[kind.Resource] = kind.Mapping
				equivalents.RegisterKindFor(kind.Resource, "", kind.GVK)
			}
		}
	}
	return served, nil
}

// storedAs makes the one pair of resources that share storage across groups equivalent.
func storedAs(resource schema.GroupResource) string {
	if resource.Resource == "events" {
		return resource.Resource
	}
	return resource.String()
}

func newBuiltInKind(resource schema.GroupVersionResource, registry creator, scheme *runtime.Scheme,
	equivalents runtime.EquivalentResourceMapper, minor int,
) (*Kind, error) {
	internal, _, err := scheme.ObjectKinds(registry.New())
	if err != nil {
		return nil, err
	}
	gvk := resource.GroupVersion().WithKind(internal[0].Kind)
	example, err := scheme.New(gvk)
	if err != nil {
		return nil, err
	}
	scoper, _ := registry.(rest.Scoper)
	kind := &Kind{
		Mapping: Mapping{GVK: gvk, Resource: resource, Namespaced: scoper != nil && scoper.NamespaceScoped()},
		Types: &admission.RuntimeObjectInterfaces{
			ObjectCreater: scheme, ObjectTyper: scheme, ObjectDefaulter: scheme, ObjectConvertor: scheme,
			EquivalentResourceMapper: equivalents,
		},
		registry:      registry,
		hub:           schema.GroupVersion{Group: gvk.Group, Version: runtime.APIVersionInternal},
		typeConverter: func() (managedfields.TypeConverter, error) { return builtInTypeConverter(scheme), nil },
	}
	kind.decode = builtInDecoder(kind, scheme, minor)
	example.GetObjectKind().SetGroupVersionKind(gvk)
	switch {
	case !isStable(gvk.Version):
		const format = "Kubernetes 1.%d serves %s %s only where it has been switched on"
		kind.Warning = fmt.Sprintf(format, minor, gvk.GroupVersion(), gvk.Kind)
	case deprecation.IsDeprecated(example, 1, minor):
		kind.Warning = deprecation.WarningMessage(example)
	}
	return kind, nil
}

func builtInTypeConverter(scheme *runtime.Scheme) managedfields.TypeConverter {
	if scheme != legacyscheme.Scheme {
		return managedfields.NewDeducedTypeConverter()
	}
	return applyconfigurations.NewTypeConverter(scheme)
}

// LoadMergeRules parses the schemas by which server-side apply merges built-in kinds. That takes some 40 ms, once
// in a process, and can be done while environments render.
func LoadMergeRules() { builtInTypeConverter(legacyscheme.Scheme) }

// knownKind spares the serializer a pass over the JSON to learn what we know.
type knownKind schema.GroupVersionKind

func (k knownKind) Interpret([]byte) (*schema.GroupVersionKind, error) {
	return (*schema.GroupVersionKind)(&k), nil
}

func builtInDecoder(kind *Kind, scheme *runtime.Scheme, minor int) func(map[string]any) (runtime.Object, error) {
	strict := jsonserializer.SerializerOptions{Strict: true}
	serializer := jsonserializer.NewSerializerWithOptions(knownKind(kind.GVK), scheme, scheme, strict)
	return func(content map[string]any) (runtime.Object, error) {
		data, err := json.Marshal(content)
		if err != nil {
			return nil, err
		}
		versioned, _, strictErr := serializer.Decode(data, nil, nil)
		if strictErr != nil && !runtime.IsStrictDecodingError(strictErr) {
			return nil, strictErr
		}
		if newer := newerFields(kind.GVK, content, minor); strictErr == nil && len(newer) > 0 {
			strictErr = runtime.NewStrictDecodingError(newer)
		}
		scheme.Default(versioned)
		object, err := scheme.UnsafeConvertToVersion(versioned, kind.hub)
		if err != nil {
			return nil, err
		}
		return object, strictErr
	}
}
