package manifest

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	kjson "sigs.k8s.io/json"
)

// Mapping reads a file that holds one map. One with no content gives an empty map.
func Mapping(file string, data []byte) (map[string]any, error) {
	documents, err := Documents(file, data)
	switch {
	case err != nil:
		return nil, err
	case len(documents) == 0:
		return map[string]any{}, nil
	case len(documents) > 1:
		return nil, fmt.Errorf("%s:%d: a second document starts here; join them", file, documents[1].Line)
	}
	fields, ok := documents[0].Value.(map[string]any)
	if !ok {
		return nil, fmt.Errorf("%s:%d: is not a map; write it as keys and values", file, documents[0].Line)
	}
	return fields, nil
}

// MergePatch applies a JSON merge patch to content: maps merge, null deletes and the rest replaces.
func MergePatch(content, patch map[string]any) {
	for key, value := range patch {
		switch typed := value.(type) {
		case nil:
			delete(content, key)
		case map[string]any:
			if Map(content, key) == nil {
				content[key] = map[string]any{}
			}
			MergePatch(Map(content, key), typed)
		default:
			content[key] = cloneValue(value)
		}
	}
}

// Decode fills a struct from JSON values, by its json tags, and passes over fields that it lacks.
func Decode(value, into any) error {
	data, err := json.Marshal(value)
	if err == nil {
		err = kjson.UnmarshalCaseSensitivePreserveInts(data, into)
	}
	return explainMismatch(err, data)
}

// DecodeStrict is Decode, but refuses fields that the struct lacks.
func DecodeStrict(value, into any) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	unknown, err := kjson.UnmarshalStrict(data, into, kjson.DisallowUnknownFields)
	if err == nil && len(unknown) > 0 {
		return fmt.Errorf("%w; correct or remove it", unknown[0])
	}
	return explainMismatch(err, data)
}

func explainMismatch(err error, data []byte) error {
	var mismatch *json.UnmarshalTypeError
	if !errors.As(err, &mismatch) {
		return err
	}
	want := "a number"
	switch mismatch.Type.Kind() { // The rest are numbers.
	case reflect.String:
		want = "a string, in quotes if it looks like anything else"
	case reflect.Bool:
		want = "true or false"
	case reflect.Slice:
		want = "a list"
	case reflect.Map, reflect.Struct:
		want = "a map"
	}
	// The decoder's path also has the names of embedded Go structs.
	isEmbedded := func(step string) bool { return !bytes.Contains(data, []byte(`"`+step+`":`)) }
	steps := slices.DeleteFunc(strings.Split(mismatch.Field, "."), isEmbedded)
	return fmt.Errorf("%s must be %s", strings.Join(steps, "."), want)
}
