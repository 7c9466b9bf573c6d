package kinds

import (
	"encoding/json"
	"reflect"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// typed returns the schema of a Go type of an API module.
func typed[T any]() node { return schemaOf(reflect.TypeFor[T]()) }

// SchemaOf returns the OpenAPI schema of a Go type, as JSON values.
func SchemaOf[T any]() map[string]any { return typed[T]() }

func schemaOf(t reflect.Type) node {
	switch {
	case t.Kind() == reflect.Pointer:
		return schemaOf(t.Elem())
	case t == reflect.TypeFor[metav1.Duration]():
		return duration()
	case reflect.PointerTo(t).Implements(reflect.TypeFor[json.Unmarshaler]()),
		t == reflect.TypeFor[apiextensionsv1.JSONSchemaProps](): // It contains itself.
		return anything()
	}
	switch t.Kind() { // The rest are whole numbers.
	case reflect.Interface:
		return anything()
	case reflect.String:
		return node{"type": "string"}
	case reflect.Bool:
		return node{"type": "boolean"}
	case reflect.Slice:
		return node{"type": "array", "items": schemaOf(t.Elem())}
	case reflect.Map:
		return node{"type": "object", "additionalProperties": schemaOf(t.Elem())}
	case reflect.Struct:
		object := node{"type": "object", "properties": node{}}
		addFields(object, t)
		return object
	}
	return node{"type": "integer"}
}

func addFields(object node, t reflect.Type) {
	for field := range t.Fields() {
		switch name, options, _ := strings.Cut(field.Tag.Get("json"), ","); {
		case name == "" && field.Anonymous:
			addFields(object, field.Type)
		case name != "" && name != "-":
			addField(object, name, schemaOf(field.Type), !strings.Contains(options, "omit"))
		}
	}
}

func addField(object node, name string, field node, isRequired bool) {
	object["properties"].(node)[name] = field
	if isRequired {
		required, _ := object["required"].([]any)
		object["required"] = append(required, name)
	}
}

// DurationPattern is the form that Flux asks of a duration.
const DurationPattern = `^([0-9]+(\.[0-9]+)?(ms|s|m|h))+$`

func duration() node { return node{"type": "string", "pattern": DurationPattern} }

func anything() node { return node{keepUnknown: true} }

// fields is the schema of a map that has no Go type here. Each part is either names, or the schema
// of the name before it. A name is a string's unless it ends in :bool, :int, :duration, :list or
// :map (both of strings) or :any. A ! after the name makes it required.
func fields(parts ...any) node {
	object, last := node{"type": "object", "properties": node{}}, ""
	for _, part := range parts {
		if field, isSchema := part.(node); isSchema {
			object["properties"].(node)[last] = field
			continue
		}
		for word := range strings.FieldsSeq(part.(string)) {
			name, typeName, _ := strings.Cut(word, ":")
			last = strings.TrimSuffix(name, "!")
			addField(object, last, named(typeName), last != name)
		}
	}
	return object
}

func named(typeName string) node {
	return map[string]node{
		"": typed[string](), "bool": typed[bool](), "int": typed[int](), "duration": duration(),
		"list": typed[[]string](), "map": typed[map[string]string](), "any": anything(),
	}[typeName]
}

// listOf is fields for a list of such maps.
func listOf(parts ...any) node { return list(fields(parts...)) }

func list(item node) node { return node{"type": "array", "items": item} }

func oneOf(words string) rule {
	return func(field node) {
		var allowed []any
		for word := range strings.FieldsSeq(words) {
			allowed = append(allowed, word)
		}
		field["enum"] = allowed
	}
}

func matching(pattern string) rule { return func(field node) { field["pattern"] = pattern } }

// byDefault gives a field a default, and then applies the other rules.
func byDefault(value any, others ...rule) rule {
	return func(field node) {
		field["default"] = value
		for _, apply := range others {
			apply(field)
		}
	}
}

// either asks for just one of two fields.
func either(a, b string) rule {
	return func(field node) {
		check := node{"rule": "has(self." + a + ") != has(self." + b + ")", "message": "set either " + a + " or " + b}
		field["x-kubernetes-validations"] = []any{check}
	}
}

// requiring replaces the fields that a map must have, where its Go type does not tell.
func requiring(names ...any) rule { return func(field node) { field["required"] = names } }
