package api

import (
	"bytes"
	"encoding/json"
	"maps"
	"net/http"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/signalbox-dev/signalbox/internal/resource"
)

// addDescriptionRoutes serves what is the same on every server, so it takes no token.
func (s *Server) addDescriptionRoutes() {
	document := sync.OnceValues(s.openAPI)
	s.mux.HandleFunc("GET /openapi.json", func(w http.ResponseWriter, r *http.Request) {
		if body, err := document(); err != nil {
			s.fail(w, r, err)
		} else {
			reply(w, http.StatusOK, body)
		}
	})
	serveSchema := func(name string, kinds ...*resource.Kind) {
		schema := sync.OnceValue(func() fields { return Schema(kinds...) })
		s.mux.HandleFunc("GET /schemas/"+name+".json", func(w http.ResponseWriter, _ *http.Request) {
			reply(w, http.StatusOK, schema())
		})
	}
	serveSchema("signalbox", resource.Kinds()...)
	for _, kind := range resource.Kinds() {
		serveSchema(strings.ToLower(kind.Name), kind)
	}
}

// openAPI describes the routes from the Go types that they take and give.
func (s *Server) openAPI() (json.RawMessage, error) {
	types := newDefinitions()
	paths := map[string]fields{}
	for _, route := range s.routes {
		method, path, _ := strings.Cut(route.Pattern, " ")
		if paths[path] == nil {
			paths[path] = fields{}
		}
		paths[path][strings.ToLower(method)] = route.operation(types)
	}
	document, err := json.Marshal(fields{
		"openapi": "3.1.0", "info": fields{"title": "signalbox", "version": "v0"},
		"paths": paths, "security": []fields{{"bearer": []string{}}},
		"components": fields{
			"schemas": types.named, "securitySchemes": fields{"bearer": fields{"type": "http", "scheme": "bearer"}},
		},
	})
	return bytes.ReplaceAll(document, []byte(`"#/$defs/`), []byte(`"#/components/schemas/`)), err
}

func (r route) operation(types *definitions) fields {
	asJSON := func(schema any) fields { return fields{"application/json": fields{"schema": schema}} }
	parameters := []fields{}
	var words []string
	for part := range strings.SplitSeq(strings.Replace(r.Pattern, " /v0", "", 1), "/") {
		word := strings.Trim(part, "{.}")
		if word != part {
			parameters = append(parameters, fields{
				"name": word, "in": "path", "required": true, "schema": fields{"type": "string"},
			})
		}
		words = append(words, strings.ToLower(word))
	}
	for _, name := range slices.Sorted(maps.Keys(r.Query)) {
		parameters = append(parameters, fields{
			"name": name, "in": "query", "description": r.Query[name], "schema": fields{"type": "string"},
		})
	}
	id := strings.Join(words, "-")
	operation := fields{"operationId": id, "summary": r.Summary, "parameters": parameters, "responses": fields{
		"200":     fields{"description": "The answer.", "content": asJSON(r.answer(types))},
		"default": fields{"description": "A refusal, or trouble.", "content": asJSON(types.of(reflect.TypeFor[Problem]()))},
	}}
	switch r.in {
	case reflect.TypeFor[None]():
	case reflect.TypeFor[documents]():
		var kinds []any
		for _, kind := range resource.Kinds() {
			kinds = append(kinds, types.of(reflect.TypeOf(kind.New())))
		}
		content := asJSON(fields{"oneOf": kinds})
		content["application/yaml"] = content["application/json"]
		operation["requestBody"] = fields{
			"description": "Any number of documents, one after another.", "required": true, "content": content,
		}
	default:
		operation["requestBody"] = fields{"content": asJSON(types.of(r.in))}
	}
	return operation
}

func (r route) answer(types *definitions) any {
	if r.item == nil {
		return types.of(r.out)
	}
	item := types.of(reflect.TypeOf(r.item.New()))
	if r.out != reflect.TypeFor[List]() {
		return item
	}
	return fields{"type": "object", "required": []string{"items"}, "properties": fields{
		"items":    fields{"type": "array", "items": item},
		"continue": fields{"type": "string", "description": "Asks for the next page; absent on the last."},
	}}
}
