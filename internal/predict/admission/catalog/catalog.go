// Package catalog knows the kinds that a cluster serves, and decodes, defaults and validates their
// objects with the API server's own registries.
package catalog

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/kubernetes/pkg/api/legacyscheme"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
)

// Catalog is the kinds of one cluster. It never changes, and is safe for concurrent use.
type Catalog struct {
	minor   int
	builtIn *builtIn
	custom  map[schema.GroupKind]*definition
	// customResources indexes the kinds in custom.
	customResources map[schema.GroupVersionResource]schema.GroupVersionKind
	// schemas stand in for the definitions that custom lacks, and outrank installed.
	schemas   map[schema.GroupVersionKind]*definition
	installed Installed
	assumed   Installed
}

// Installed returns the CustomResourceDefinition of a kind that an operator is known to bring.
type Installed func(schema.GroupKind) (manifest.Object, bool)

// NotServedError says that the cluster has no such kind, and what to write instead if known.
type NotServedError struct{ Reason string }

func (e *NotServedError) Error() string { return e.Reason }

// GVKOf returns an object's group, version and kind as written.
func GVKOf(object manifest.Object) schema.GroupVersionKind {
	return schema.FromAPIVersionAndKind(object.APIVersion(), object.Kind())
}

// Minor is the minor version of Kubernetes that is emulated.
func (c *Catalog) Minor() int { return c.minor }

// WithInstalled returns a catalog that falls back on installed for kinds with no definition.
func (c *Catalog) WithInstalled(installed Installed) *Catalog {
	extended := *c
	extended.installed = installed
	return &extended
}

// WithAssumed is WithInstalled for definitions that may be older than the cluster's, so that a
// version which they lack is unknown, and is not refused.
func (c *Catalog) WithAssumed(assumed Installed) *Catalog {
	extended := *c
	extended.assumed = assumed
	return &extended
}

// WithSchemas returns a catalog that takes these CRDs for the versions of kinds that nothing defines.
func (c *Catalog) WithSchemas(crds []manifest.Object) *Catalog {
	extended := *c
	extended.schemas = map[schema.GroupVersionKind]*definition{}
	for _, crd := range crds {
		definition := newDefinition(crd, c.builtIn)
		for _, mapping := range definition.mappings {
			extended.schemas[mapping.GVK] = definition
		}
	}
	return &extended
}

// WithDefinitions returns a catalog that also has the kinds which the CRDs and Crossplane XRDs
// among the objects define. They replace earlier definitions, and compile on first use.
func (c *Catalog) WithDefinitions(objects []manifest.Object) *Catalog {
	var added []*definition
	for _, object := range objects {
		added = append(added, definitionsIn(object, c.builtIn)...)
	}
	if len(added) == 0 {
		return c
	}
	extended := *c
	extended.custom = make(map[schema.GroupKind]*definition, len(c.custom)+len(added))
	maps.Copy(extended.custom, c.custom)
	for _, definition := range added {
		extended.custom[definition.groupKind] = definition
	}
	extended.customResources = make(map[schema.GroupVersionResource]schema.GroupVersionKind, len(extended.custom))
	for _, definition := range extended.custom {
		for _, mapping := range definition.mappings {
			extended.customResources[mapping.Resource] = mapping.GVK
		}
	}
	return &extended
}

// Kind returns a served kind, a guess marked Unknown for a custom kind with no definition, or a
// *NotServedError.
func (c *Catalog) Kind(gvk schema.GroupVersionKind) (*Kind, error) {
	if kind, ok := c.builtIn.kinds[gvk]; ok {
		return kind, nil
	}
	if definition := c.definition(gvk); definition != nil {
		return definition.kind(gvk.Version)
	}
	if gvk.Version == "" || gvk.Kind == "" {
		return nil, &NotServedError{"apiVersion must be a version, or a group and a version, such as apps/v1"}
	}
	if c.isBuiltInGroup(gvk.Group) {
		return nil, c.notServed(gvk)
	}
	return guessedKind(gvk), nil
}

// Mapping returns a kind's resource and scope, or a guess at them, without compiling anything.
// It reports false for a kind that is not served.
func (c *Catalog) Mapping(gvk schema.GroupVersionKind) (Mapping, bool) {
	if kind, ok := c.builtIn.kinds[gvk]; ok {
		return kind.Mapping, true
	}
	if definition := cmp.Or(c.custom[gvk.GroupKind()], c.schemaOf(gvk)); definition != nil {
		index := slices.IndexFunc(definition.mappings, func(mapping Mapping) bool { return mapping.GVK == gvk })
		if index < 0 {
			return Mapping{}, false
		}
		return definition.mappings[index], true
	}
	return guessedMapping(gvk), !c.isBuiltInGroup(gvk.Group)
}

// A custom group needs a dot, so any other belongs to Kubernetes.
func (c *Catalog) isBuiltInGroup(group string) bool {
	return !strings.Contains(group, ".") || c.builtIn.groups[group]
}

func (c *Catalog) definition(gvk schema.GroupVersionKind) *definition {
	if definition := cmp.Or(c.custom[gvk.GroupKind()], c.schemaOf(gvk)); definition != nil {
		return definition
	}
	definition := c.builtIn.installedDefinition(gvk.GroupKind(), c.installed, c.assumed)
	if definition == nil || definition.assumed && definition.versions[gvk.Version] == nil {
		return nil
	}
	return definition
}

func (c *Catalog) schemaOf(gvk schema.GroupVersionKind) *definition {
	if c.isBuiltInGroup(gvk.Group) {
		return nil
	}
	return c.schemas[gvk]
}

func (c *Catalog) notServed(gvk schema.GroupVersionKind) error {
	reason := fmt.Sprintf("Kubernetes 1.%d does not serve kind %s in %s", c.minor, gvk.Kind, gvk.GroupVersion())
	var others []string
	for served := range c.builtIn.kinds {
		if strings.EqualFold(served.Kind, gvk.Kind) {
			others = append(others, served.GroupVersion().String()+" "+served.Kind)
		}
	}
	slices.Sort(others)
	switch {
	case len(others) > 0:
		reason += "; use " + strings.Join(others, " or ")
	case legacyscheme.Scheme.Recognizes(gvk):
		reason += "; it is switched off by default, removed, or newer than this version"
	default:
		reason += "; check the spelling, or whether the API has been removed"
	}
	return &NotServedError{reason}
}

// Served lists the built-in and defined kinds, in no order, without compiling any.
func (c *Catalog) Served() []Mapping {
	served := slices.Collect(maps.Values(c.builtIn.resources))
	for _, definition := range c.custom {
		served = append(served, definition.mappings...)
	}
	return served
}

// KindFor returns the served kind that has this resource.
func (c *Catalog) KindFor(resource schema.GroupVersionResource) (schema.GroupVersionKind, bool) {
	if mapping, ok := c.builtIn.resources[resource]; ok {
		return mapping.GVK, true
	}
	kind, ok := c.customResources[resource]
	return kind, ok
}

// APIVersions lists what is served, as "group/version" and "group/version/Kind".
func (c *Catalog) APIVersions() []string {
	var versions []string
	for _, mapping := range c.Served() {
		groupVersion := mapping.GVK.GroupVersion().String()
		versions = append(versions, groupVersion, groupVersion+"/"+mapping.GVK.Kind)
	}
	slices.Sort(versions)
	return slices.Compact(versions)
}
