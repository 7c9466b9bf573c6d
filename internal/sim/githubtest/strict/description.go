package strict

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/routers"

	"github.com/signalbox-dev/signalbox/internal/text/lazy"
)

// description is GitHub's, of which only the routes in use are loaded: all of it takes many seconds.
type description struct {
	Paths      map[string]map[string]json.RawMessage
	Components map[string]map[string]json.RawMessage

	routes sync.Map
}

var readDescription = sync.OnceValues(func() (*description, error) {
	text, err := os.ReadFile(filepath.Join(os.Getenv(Octokit), "openapi", "generated", "api.github.com.json"))
	if err != nil {
		return nil, err
	}
	d := &description{}
	return d, json.Unmarshal(text, d)
})

var reference = lazy.Regexp(`"#/components/([^/"]+)/([^/"]+)`)

// describe finds the operation of one of the fake's patterns.
func describe(pattern string) (*routers.Route, error) {
	d, err := readDescription()
	if err != nil {
		return nil, err
	}
	load, _ := d.routes.LoadOrStore(pattern, sync.OnceValues(func() (*routers.Route, error) { return d.load(pattern) }))
	return load.(func() (*routers.Route, error))()
}

func (d *description) load(pattern string) (*routers.Route, error) {
	method, path, _ := strings.Cut(strings.ReplaceAll(pattern, "...}", "}"), " ")
	operation := d.Paths[path][strings.ToLower(method)]
	if operation == nil {
		return nil, fmt.Errorf("it has no %s %s", method, path)
	}
	components := map[string]map[string]json.RawMessage{}
	d.collect(operation, components)
	text, err := json.Marshal(map[string]any{
		"openapi": "3.0.3", "components": components,
		"paths": map[string]any{path: map[string]any{strings.ToLower(method): operation}},
	})
	if err != nil {
		return nil, err
	}
	spec, err := openapi3.NewLoader().LoadFromData(text)
	if err != nil {
		return nil, err
	}
	item := spec.Paths.Value(path)
	return &routers.Route{
		Spec: spec, Path: path, PathItem: item, Method: method, Operation: item.GetOperation(method),
	}, nil
}

// collect adds the components that a part of the description refers to, and theirs.
func (d *description) collect(part json.RawMessage, into map[string]map[string]json.RawMessage) {
	for _, match := range reference().FindAllSubmatch(part, -1) {
		kind, name := string(match[1]), string(match[2])
		if into[kind] == nil {
			into[kind] = map[string]json.RawMessage{}
		}
		if _, known := into[kind][name]; !known {
			into[kind][name] = d.Components[kind][name]
			d.collect(into[kind][name], into)
		}
	}
}
