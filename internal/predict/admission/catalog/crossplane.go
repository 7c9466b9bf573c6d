package catalog

import "github.com/signalbox-dev/signalbox/internal/files/manifest"

// Crossplane adds these fields to the spec that an XRD declares. Their own schemas are left open.
var (
	crossplaneFields = []string{
		"compositionRef", "compositionSelector", "compositionRevisionRef", "compositionRevisionSelector",
		"compositionUpdatePolicy", "writeConnectionSecretToRef", "publishConnectionDetailsTo",
	}
	compositeFields = []string{"claimRef", "resourceRefs", "environmentConfigRefs", "crossplane"}
	claimFields     = []string{"compositeDeletePolicy", "resourceRef"}
)

// crossplaneCRDs returns the CRDs that Crossplane would make of an XRD: the composite's, and the
// claim's if it offers one.
func crossplaneCRDs(xrd manifest.Object) []manifest.Object {
	scope := manifest.String(xrd.Content, "spec", "scope")
	if scope == "" && GVKOf(xrd).Version == "v2" {
		scope = "Namespaced"
	}
	if scope != "Namespaced" {
		scope = "Cluster"
	}
	crds := []manifest.Object{crossplaneCRD(xrd, "names", scope, compositeFields)}
	if manifest.Map(xrd.Content, "spec", "claimNames") != nil {
		crds = append(crds, crossplaneCRD(xrd, "claimNames", "Namespaced", claimFields))
	}
	return crds
}

func crossplaneCRD(xrd manifest.Object, names, scope string, ownFields []string) manifest.Object {
	spec := manifest.Map(xrd.Content, "spec")
	var versions []any
	for _, declared := range manifest.Maps(spec, "versions") {
		version := manifest.CloneMap(declared)
		version["storage"] = declared["referenceable"] == true
		version["subresources"] = map[string]any{"status": map[string]any{}}
		manifest.Set(version, "object", "schema", "openAPIV3Schema", "type")
		root := manifest.Map(version, "schema", "openAPIV3Schema")
		manifest.Set(root, "object", "properties", "spec", "type")
		manifest.Set(root, openSchema(), "properties", "status")
		for _, fields := range [][]string{crossplaneFields, ownFields} {
			for _, field := range fields {
				manifest.Set(root, openSchema(), "properties", "spec", "properties", field)
			}
		}
		versions = append(versions, version)
	}
	xrd.Content = map[string]any{
		"apiVersion": crdKind.GroupVersion().String(),
		"kind":       crdKind.Kind,
		"metadata":   map[string]any{"name": xrd.Name()},
		"spec":       map[string]any{"group": spec["group"], "names": spec[names], "scope": scope, "versions": versions},
	}
	return xrd
}

func openSchema() map[string]any { return map[string]any{"x-kubernetes-preserve-unknown-fields": true} }
