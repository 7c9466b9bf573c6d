package manifest

import (
	"errors"
	"fmt"
	"path"
	"strings"
)

// ErrNotObject marks well-formed YAML that is not a Kubernetes object.
var ErrNotObject = errors.New("not a Kubernetes object")

// HasExtension reports whether a file's name says that it may hold objects.
func HasExtension(name string) bool {
	switch strings.ToLower(path.Ext(name)) {
	case ".yaml", ".yml", ".json":
		return true
	}
	return false
}

// Parse returns the objects of a YAML or JSON file in order, with lists unpacked.
func Parse(file string, data []byte) ([]Object, error) {
	documents, err := Documents(file, data)
	if err != nil {
		return nil, err
	}
	var objects []Object
	for _, document := range documents {
		found, err := document.Objects(file)
		if err != nil {
			return nil, err
		}
		objects = append(objects, found...)
	}
	return objects, nil
}

// Objects returns the document's object, or its items if it is a list.
func (d Document) Objects(file string) ([]Object, error) {
	content, _ := d.Value.(map[string]any)
	object := Object{Content: content, File: file, Line: d.Line, Ambiguity: d.Ambiguity}
	items, hasItems := content["items"].([]any)
	if object.Kind() == "List" && content["items"] == nil {
		return nil, nil
	}
	if hasItems && strings.HasSuffix(object.Kind(), "List") {
		return d.items(object, items)
	}
	if object.APIVersion() == "" || object.Kind() == "" {
		return nil, fmt.Errorf("%s: %w; give it an apiVersion and a kind, or remove it", object.Position(), ErrNotObject)
	}
	return []Object{object}, nil
}

// IsDamaged tells an object that has lost its apiVersion or its kind from another tool's settings.
func (d Document) IsDamaged() bool {
	content, _ := d.Value.(map[string]any)
	object := Object{Content: content}
	return object.Name() != "" && (object.APIVersion() == "") != (object.Kind() == "")
}

func (d Document) items(list Object, items []any) ([]Object, error) {
	var objects []Object
	for _, item := range items {
		// The items of a typed list, as the API server returns it, do not repeat their kind.
		if content, ok := item.(map[string]any); ok && list.Kind() != "List" && content["kind"] == nil {
			content["apiVersion"], content["kind"] = list.APIVersion(), strings.TrimSuffix(list.Kind(), "List")
		}
		found, err := Document{Value: item, Line: d.Line, Ambiguity: d.Ambiguity}.Objects(list.File)
		if err != nil {
			return nil, err
		}
		objects = append(objects, found...)
	}
	return objects, nil
}
