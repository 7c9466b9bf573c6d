package resource

import (
	"bytes"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
)

// maxProbes bounds the search for a faulty value in a huge document.
const maxProbes = 300

// faultyPath narrows a document down to the deepest single value with which it still fails.
// The JSON decoder's own errors leave out list indexes and map keys, or the whole path.
func faultyPath(document map[string]any, fails func(any) bool) string {
	path, value, probes := "", any(document), 0
	enclose := func(inner any) any { return inner }
	try := func(step string, child any, wrap func(any) any) bool {
		outer := enclose
		if probes++; probes > maxProbes || !fails(outer(wrap(child))) {
			return false
		}
		path, value, enclose = path+step, child, func(inner any) any { return outer(wrap(inner)) }
		return true
	}
	for deeper := true; deeper; {
		deeper = false
		switch parent := value.(type) {
		case map[string]any:
			keys := slices.Sorted(maps.Keys(parent))
			deeper = !fails(enclose(map[string]any{})) && slices.ContainsFunc(keys, func(key string) bool {
				return try("."+key, parent[key], func(inner any) any { return map[string]any{key: inner} })
			})
		case []any:
			for i, whole := 0, fails(enclose([]any{})); i < len(parent) && !whole && !deeper; i++ {
				deeper = try(fmt.Sprintf("[%d]", i), parent[i], func(inner any) any { return []any{inner} })
			}
		}
	}
	return strings.TrimPrefix(path, ".")
}

// lineOf finds a path such as "spec.rules[0].verbs" in the document that starts on a line, or
// as much of the path as it can.
func lineOf(data []byte, start int, path string) int {
	text, _ := manifest.Text(data) // It has been read once already.
	for range start - 1 {
		_, text, _ = bytes.Cut(text, []byte("\n"))
	}
	var root yaml.Node
	if yaml.NewDecoder(bytes.NewReader(text)).Decode(&root) != nil || len(root.Content) == 0 {
		return start
	}
	line := 1
	for node := root.Content[0]; path != ""; {
		var marker *yaml.Node
		if marker, node, path = step(node, strings.TrimPrefix(path, ".")); marker == nil {
			break
		}
		line = marker.Line
	}
	return start + line - 1
}

// step takes the first part of a path. It returns the key or item that it names, and its value.
func step(node *yaml.Node, path string) (marker, value *yaml.Node, rest string) {
	if node.Alias != nil {
		node = node.Alias
	}
	if node.Kind == yaml.SequenceNode {
		number, rest, _ := strings.Cut(strings.TrimPrefix(path, "["), "]")
		if i, err := strconv.Atoi(number); err == nil && i >= 0 && i < len(node.Content) {
			return node.Content[i], node.Content[i], rest
		}
		return nil, nil, ""
	}
	for i := 0; i+1 < len(node.Content); i += 2 {
		rest, ok := strings.CutPrefix(path, node.Content[i].Value)
		if ok && (rest == "" || rest[0] == '.' || rest[0] == '[') {
			return node.Content[i], node.Content[i+1], rest
		}
	}
	return nil, nil, ""
}

// fieldAdvice names the fields that exist where an unknown one stands.
func fieldAdvice(t reflect.Type, path string) string {
	for part := range strings.SplitSeq(path, ".") {
		name, _, _ := strings.Cut(part, "[")
		fields := jsonFields(t)
		if t = fields[name]; t == nil && len(fields) > 0 {
			return "the fields there are " + strings.Join(slices.Sorted(maps.Keys(fields)), ", ")
		}
	}
	return "correct or remove it"
}

func jsonFields(t reflect.Type) map[string]reflect.Type {
	for t != nil && (t.Kind() == reflect.Pointer || t.Kind() == reflect.Slice) {
		t = t.Elem()
	}
	fields := map[string]reflect.Type{}
	if t != nil && t.Kind() == reflect.Struct {
		for _, field := range reflect.VisibleFields(t) {
			if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "" && name != "-" {
				fields[name] = field.Type
			}
		}
	}
	return fields
}
