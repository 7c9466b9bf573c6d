package schemas

import (
	"fmt"
	"slices"
	"strings"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/predict/kinds"
)

type node = map[string]any

const (
	keepUnknown = "x-kubernetes-preserve-unknown-fields"
	intOrString = "x-kubernetes-int-or-string"
	// sameKeywords mean in a CRD what they mean in a JSON schema.
	sameKeywords = "enum pattern format required minimum maximum multipleOf minLength maxLength minItems maxItems " +
		"minProperties maxProperties"
)

// fromJSONSchema makes again the CRD that a catalogue's schema was made from.
func fromJSONSchema(file string, data []byte, kind wanted) (manifest.Object, error) {
	content, err := manifest.Mapping(file, data)
	if err != nil {
		return manifest.Object{}, err
	}
	if content["type"] != "object" && content["properties"] == nil {
		return manifest.Object{}, fmt.Errorf("%s is not the JSON schema of an object; correct or remove it", file)
	}
	root := structural(content)
	if properties := manifest.Map(root, "properties"); properties != nil {
		properties["metadata"] = node{"type": "object"}
		// Catalogues close every map but the top one, which a CRD closes too.
		if properties["spec"] != nil && content[keepUnknown] != true {
			delete(root, keepUnknown)
		}
	}
	crd := kinds.CRD(kind.GroupKind(), kind.namespaced, kind.Version, map[string]node{kind.Version: root})
	crd.File = file
	return crd, nil
}

// structural returns a schema as a CRD may have it. What a CRD cannot say, such as $ref, allows anything.
func structural(from node) node {
	if isIntOrString(from) {
		return copyKeys(node{intOrString: true}, from, "default nullable pattern")
	}
	to := copyKeys(constraints(from, structural), from, "default nullable")
	for key, value := range from {
		if strings.HasPrefix(key, "x-kubernetes-") && key != "x-kubernetes-group-version-kind" {
			to[key] = value
		}
	}
	types := append(manifest.Strings(from, "type"), manifest.String(from, "type"))
	if slices.Contains(types, "null") {
		to["nullable"] = true
	}
	types = slices.DeleteFunc(types, func(name string) bool { return name == "" || name == "null" })
	if len(types) == 0 && to["properties"] != nil {
		types = []string{"object"}
	}
	if len(types) == 1 {
		to["type"] = types[0]
	}
	switch values := manifest.Map(from, "additionalProperties"); {
	case to["type"] == "array" && to["items"] == nil:
		to["items"] = node{keepUnknown: true}
	case to["type"] == "object" && values != nil && to["properties"] == nil:
		to["additionalProperties"] = structural(values)
	case to["type"] == nil, to["type"] == "object" && from["additionalProperties"] != false:
		to[keepUnknown] = true
	}
	return to
}

// constraints returns what a schema asks of a value, with the schemas below it converted by below.
func constraints(from node, below func(node) node) node {
	to := copyKeys(node{}, from, sameKeywords)
	for exclusive, bound := range map[string]string{"exclusiveMinimum": "minimum", "exclusiveMaximum": "maximum"} {
		// Later drafts put the bound itself there.
		if flag, isFlag := from[exclusive].(bool); isFlag {
			to[exclusive] = flag
		} else if from[exclusive] != nil {
			to[exclusive], to[bound] = true, from[exclusive]
		}
	}
	for name, property := range manifest.Map(from, "properties") {
		// A field that is itself named "properties" makes some catalogues put a stray keyword here.
		if property, isSchema := property.(node); isSchema {
			manifest.Set(to, below(property), "properties", name)
		}
	}
	if items := manifest.Map(from, "items"); items != nil {
		to["items"] = below(items)
	}
	if excluded := manifest.Map(from, "not"); excluded != nil && !hasTypes(excluded) {
		to["not"] = branch(excluded)
	}
	for _, key := range []string{"allOf", "anyOf", "oneOf"} {
		// Without their types, which a CRD may not have there, two branches could both match.
		if branches := manifest.Maps(from, key); !slices.ContainsFunc(branches, hasTypes) {
			for _, one := range branches {
				converted, _ := to[key].([]any)
				to[key] = append(converted, branch(one))
			}
		}
	}
	return to
}

func branch(from node) node { return constraints(from, branch) }

func hasTypes(branch node) bool { return branch["type"] != nil || branch["$ref"] != nil }

func isIntOrString(from node) bool {
	types := manifest.Strings(from, "type")
	for _, branch := range slices.Concat(manifest.Maps(from, "oneOf"), manifest.Maps(from, "anyOf")) {
		types = append(types, manifest.String(branch, "type"))
	}
	slices.Sort(types)
	isMarked := from[intOrString] == true || from["format"] == "int-or-string"
	return isMarked || slices.Equal(types, []string{"integer", "string"})
}

func copyKeys(to, from node, keys string) node {
	for key := range strings.FieldsSeq(keys) {
		if value, ok := from[key]; ok {
			to[key] = value
		}
	}
	return to
}
