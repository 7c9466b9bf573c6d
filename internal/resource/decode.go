package resource

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"strings"

	kjson "sigs.k8s.io/json"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
)

// The limits of one request to apply or delete.
const (
	MaxRequestBytes = 16 << 20
	MaxDocuments    = 20_000
)

// Decode reads users' YAML or JSON: all of it, or nothing. Unknown and repeated fields are
// errors with their line, and a status is ignored.
func Decode(file string, data []byte) ([]Object, error) {
	documents, unreadable := manifest.Documents(file, data)
	var objects []Object
	for index, document := range documents {
		found, err := decodeDocument(file, data, document)
		if err != nil {
			return nil, Invalidf("decode: document %d: %w", index, err)
		}
		if objects = append(objects, found...); len(objects) > MaxDocuments {
			return nil, Invalidf("decode: document %d: %s has more than %d resources; split it", index, file, MaxDocuments)
		}
	}
	if unreadable != nil {
		return nil, Invalidf("decode: document %d: %w", len(documents), unreadable)
	}
	return objects, nil
}

func decodeDocument(file string, data []byte, document manifest.Document) ([]Object, error) {
	if document.Ambiguity != "" {
		return nil, fmt.Errorf("%s: %s; keep one", file, document.Ambiguity)
	}
	listedAt := ""
	top, _ := document.Value.(map[string]any)
	if array, isArray := document.Value.([]any); isArray {
		listedAt, document.Value = "[%d].%s", map[string]any{"kind": "List", "items": array}
	} else if strings.HasSuffix(manifest.String(top, "kind"), "List") {
		listedAt = "items[%d].%s"
	}
	items, err := document.Objects(file)
	if err != nil {
		return nil, err
	}
	objects := make([]Object, len(items))
	for i, item := range items {
		var path string
		if objects[i], path, err = decodeObject(item); err != nil {
			if listedAt != "" {
				path = fmt.Sprintf(listedAt, i, path)
			}
			return nil, fmt.Errorf("%s: line %d: %w", file, lineOf(data, document.Line, path), err)
		}
	}
	return objects, nil
}

// decodeObject returns, with an error, the path of the field at fault.
func decodeObject(item manifest.Object) (object Object, path string, err error) {
	kind, err := FindKind(item.Kind())
	switch {
	case item.APIVersion() != APIVersion:
		return nil, "apiVersion", fmt.Errorf("unknown apiVersion %q for kind %q; signalbox takes %s",
			item.APIVersion(), item.Kind(), APIVersion)
	case err != nil:
		return nil, "kind", err
	case kind.Name != item.Kind():
		return nil, "kind", fmt.Errorf("unknown kind %q; write it as %s", item.Kind(), kind.Name)
	}
	fields := maps.Clone(item.Content)
	delete(fields, "status")
	encoded, err := json.Marshal(fields)
	if err != nil {
		return nil, "", err
	}
	object = kind.New()
	unknown, err := kjson.UnmarshalStrict(encoded, object, kjson.DisallowUnknownFields)
	if err != nil {
		path, err = explainMismatch(err, kind, fields)
		return nil, path, err
	}
	if len(unknown) > 0 {
		if field := kjson.FieldError(nil); errors.As(unknown[0], &field) {
			path = field.FieldPath()
		}
		return nil, path, fmt.Errorf("%w in a %s; %s", unknown[0], kind.Name, fieldAdvice(reflect.TypeOf(object), path))
	}
	for _, field := range kind.Narrowing {
		if path, blank := blankAt(fields, strings.Split(field, ".")); blank {
			return nil, path[1:], fmt.Errorf("%s has no value; give it one, or leave it out to set no limit", path[1:])
		}
	}
	return object, "", nil
}

// blankAt finds a field that is there with no value, as a template or an unset variable leaves it,
// and returns its path as in ".spec.rules[1].names". The keys lead through every item of a list.
func blankAt(value any, keys []string) (path string, blank bool) {
	if len(keys) == 0 {
		return "", value == nil || value == ""
	}
	switch value := value.(type) {
	case map[string]any:
		if inner, there := value[keys[0]]; there {
			path, blank = blankAt(inner, keys[1:])
			return "." + keys[0] + path, blank
		}
	case []any:
		for i, item := range value {
			if path, blank = blankAt(item, keys); blank {
				return fmt.Sprintf("[%d]%s", i, path), true
			}
		}
	}
	return "", false
}

// explainMismatch words an error about a value's type without the names of Go types.
func explainMismatch(err error, kind *Kind, fields map[string]any) (string, error) {
	path := faultyPath(fields, func(part any) bool {
		encoded, _ := json.Marshal(part)
		again := kjson.UnmarshalCaseSensitivePreserveInts(encoded, kind.New())
		return again != nil && again.Error() == err.Error()
	})
	if mismatch := (*json.UnmarshalTypeError)(nil); errors.As(err, &mismatch) {
		given, _, _ := strings.Cut(mismatch.Value, " ")
		if word, ok := map[string]string{"array": "list", "object": "map", "bool": "boolean"}[given]; ok {
			given = word
		}
		return path, fmt.Errorf("%s is a %s, but must be %s", path, given, describeType(mismatch.Type))
	}
	return path, fmt.Errorf("%s: %w", path, err)
}

func describeType(t reflect.Type) string {
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	switch {
	case t == reflect.TypeFor[Duration]():
		return "a duration such as 90s, 12h or 30d"
	case t.Kind() == reflect.String:
		return "a string; put a number, or a word such as no, in quotes"
	case t.Kind() == reflect.Bool:
		return "true or false, without quotes"
	case t.Kind() == reflect.Slice:
		return "a list"
	case t.Kind() == reflect.Map || t.Kind() == reflect.Struct:
		return "a map"
	default:
		return "a whole number, without quotes"
	}
}
