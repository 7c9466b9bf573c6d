// Package kinds knows the kinds of Flux and Argo CD, whose CRDs a repository seldom holds.
// The cluster's version of either may be newer, so its schemas keep a field that they do not know,
// and Review says what there is to say of it.
package kinds

import (
	"maps"
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
)

// node is an OpenAPI schema, as JSON values.
type node = map[string]any

// kind is one custom kind, which is always namespaced.
type kind struct {
	group, name string
	// versions has the current one first. The others share its fields, and are held to their types alone.
	versions []string
	spec     func() node
	// rules are what the fields of the spec ask beyond their types, by path.
	rules map[string]rule
}

// rule adds to the schema of a field.
type rule func(field node)

var all = sync.OnceValue(func() map[schema.GroupKind]func() known {
	byName := map[schema.GroupKind]func() known{}
	for _, k := range slices.Concat(fluxKinds(), extensionKinds(), argoKinds()) {
		byName[schema.GroupKind{Group: k.group, Kind: k.name}] = sync.OnceValue(k.build)
	}
	return byName
})

// known is a kind with its schema built.
type known struct {
	kind
	schema node
}

func (k kind) build() known {
	spec := manifest.CloneMap(k.spec())
	for path, apply := range k.rules {
		field := spec
		for name := range strings.FieldsSeq(strings.ReplaceAll(path, ".", " ")) {
			field = itemOf(manifest.Map(field, "properties", name))
		}
		apply(field)
	}
	return known{k, spec}
}

func itemOf(field node) node {
	if items := manifest.Map(field, "items"); items != nil {
		return items
	}
	return field
}

func find(group, name string) (known, bool) {
	build, ok := all()[schema.GroupKind{Group: group, Kind: name}]
	if !ok {
		return known{}, false
	}
	return build(), true
}

// Versions returns those of a kind, the current one first, or nothing for a kind that is not known.
func Versions(group, name string) []string {
	k, _ := find(group, name)
	return k.versions
}

// Definition returns the CRD of a kind. It is a catalog.Installed.
func Definition(groupKind schema.GroupKind) (manifest.Object, bool) {
	k, ok := find(groupKind.Group, groupKind.Kind)
	if !ok {
		return manifest.Object{}, false
	}
	schemas := map[string]node{}
	for i, version := range k.versions {
		root := node{"type": "object", "properties": node{"spec": k.schema, "status": node{"type": "object"}}}
		if k.group == argoGroup {
			root["required"] = []any{"spec"}
		}
		schemas[version] = opened(root, i > 0)
	}
	return CRD(groupKind, true, k.versions[0], schemas), true
}

// opened returns a schema in which every map keeps unknown fields. A loose one has only types.
func opened(field node, loose bool) node {
	result := maps.Clone(field)
	if loose {
		for _, key := range []string{"required", "enum", "pattern", "x-kubernetes-validations"} {
			delete(result, key)
		}
	}
	for _, key := range []string{"items", "additionalProperties"} {
		if below := manifest.Map(field, key); below != nil {
			result[key] = opened(below, loose)
		}
	}
	if field["type"] == "object" && field["additionalProperties"] == nil {
		result[keepUnknown] = true
	}
	if properties := manifest.Map(field, "properties"); properties != nil {
		copied := node{}
		for name := range properties {
			copied[name] = opened(manifest.Map(properties, name), loose)
		}
		result["properties"] = copied
	}
	return result
}

const keepUnknown = "x-kubernetes-preserve-unknown-fields"

// CRD returns the definition of a kind that has these schemas, by version.
func CRD(groupKind schema.GroupKind, namespaced bool, storage string, schemas map[string]node) manifest.Object {
	var versions []any
	for _, name := range slices.Sorted(maps.Keys(schemas)) {
		version := node{
			"name": name, "served": true, "storage": name == storage, "schema": node{"openAPIV3Schema": schemas[name]},
		}
		if manifest.Map(schemas[name], "properties", "status") != nil {
			version["subresources"] = node{"status": node{}}
		}
		versions = append(versions, version)
	}
	scope, plural := "Cluster", Plural(groupKind.Kind)
	if namespaced {
		scope = "Namespaced"
	}
	return manifest.Object{Content: node{
		"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
		"metadata": node{"name": plural + "." + groupKind.Group},
		"spec": node{
			"group": groupKind.Group, "scope": scope, "versions": versions,
			"names": node{"kind": groupKind.Kind, "plural": plural},
		},
	}}
}

// Plural guesses the name of a kind's resource, as English would have it.
func Plural(kind string) string {
	name := strings.ToLower(kind)
	endsIn := func(endings ...string) bool {
		return slices.ContainsFunc(endings, func(ending string) bool { return strings.HasSuffix(name, ending) })
	}
	switch {
	case endsIn("ss", "us", "as", "x", "ch", "sh"):
		return name + "es"
	case endsIn("s"):
		return name
	case endsIn("y") && !endsIn("ay", "ey", "oy"):
		return strings.TrimSuffix(name, "y") + "ies"
	}
	return name + "s"
}
