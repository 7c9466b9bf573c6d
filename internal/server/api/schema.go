package api

import (
	"maps"
	"path"
	"reflect"
	"strings"

	"github.com/invopop/jsonschema"

	"github.com/signalbox-dev/signalbox/internal/resource"
)

// fields is a JSON object of a schema or an OpenAPI document.
type fields = map[string]any

// Schema returns the JSON Schema of a document that is of one of the kinds.
func Schema(kinds ...*resource.Kind) map[string]any {
	types := newDefinitions()
	var names []string
	var cases []fields
	for _, kind := range kinds {
		names = append(names, kind.Name)
		// With oneOf, editors would report a mistake against every kind.
		cases = append(cases, fields{
			"if":   fields{"required": []string{"kind"}, "properties": fields{"kind": fields{"const": kind.Name}}},
			"then": types.of(reflect.TypeOf(kind.New())),
		})
	}
	return fields{
		"$schema": jsonschema.Version, "title": "signalbox resource",
		"type": "object", "required": []string{"apiVersion", "kind"},
		"properties": fields{"apiVersion": fields{"const": resource.APIVersion}, "kind": fields{"enum": names}},
		"allOf":      cases, "$defs": types.named,
	}
}

// definitions gathers the schemas of Go types.
type definitions struct {
	reflector jsonschema.Reflector
	named     jsonschema.Definitions
}

func newDefinitions() *definitions {
	d := &definitions{named: jsonschema.Definitions{}}
	d.reflector = jsonschema.Reflector{
		Anonymous: true, LookupComment: resource.Describe, Namer: definitionName, Mapper: d.special,
	}
	return d
}

// of returns the schema of a type, which for a named one refers to its definition.
func (d *definitions) of(t reflect.Type) *jsonschema.Schema {
	schema := d.reflector.ReflectFromType(t)
	maps.Copy(d.named, schema.Definitions)
	schema.Definitions, schema.Version = nil, ""
	for _, kind := range resource.Kinds() {
		if definition := d.named[kind.Name]; definition != nil {
			definition.Properties.Set("apiVersion", &jsonschema.Schema{Type: "string", Const: resource.APIVersion})
			definition.Properties.Set("kind", &jsonschema.Schema{Type: "string", Const: kind.Name})
			definition.Properties.Value("status").ReadOnly = true
		}
	}
	return schema
}

// special covers the types that have a JSON form of their own.
func (d *definitions) special(t reflect.Type) *jsonschema.Schema {
	switch t {
	case reflect.TypeFor[resource.Duration]():
		return &jsonschema.Schema{Type: "string", Pattern: `^(0|[0-9]+d|([0-9.]+(ns|us|µs|ms|s|m|h))+)$`}
	case reflect.TypeFor[resource.ConditionStatus]():
		return &jsonschema.Schema{Type: "string", Enum: []any{resource.True, resource.False, resource.Unknown}}
	case reflect.TypeFor[resource.Revisions]():
		revision := d.of(t.Elem())
		return &jsonschema.Schema{
			OneOf: []*jsonschema.Schema{{Type: "array", Items: revision}, {Type: "object", AdditionalProperties: revision}},
		}
	}
	return nil
}

// definitionName keeps other packages' types from taking the names of resource's.
func definitionName(t reflect.Type) string {
	if t.Name() == "" || t.PkgPath() == "" || t.PkgPath() == reflect.TypeFor[resource.Header]().PkgPath() {
		return t.Name()
	}
	name, _, _ := strings.Cut(t.Name(), "[")
	return path.Base(t.PkgPath()) + "." + name
}
