package trace

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// step is a key of a map, or an item of a list.
type step struct {
	key   string
	index int
	// name is the item's, by which it is found in a list that a patch has reordered.
	name string
}

// field is a place in a rendered object, and what is there.
type field struct {
	path  []step
	value any
	// lacks is set where the fault is something that should be below this field and is not.
	lacks bool
}

func (f field) keys() []string {
	var keys []string
	for _, step := range f.path {
		if step.key != "" {
			keys = append(keys, step.key)
		}
	}
	return keys
}

// text returns a scalar as YAML would spell it unquoted.
func (f field) text() (text string, isScalar bool) {
	switch value := f.value.(type) {
	case map[string]any, []any, nil:
		return "", false
	case string:
		return value, true
	}
	return fmt.Sprint(f.value), true
}

func (f field) child(s step, value any) field {
	if item, ok := value.(map[string]any); ok && s.key == "" {
		s.name, _ = item["name"].(string)
	}
	return field{path: append(slices.Clip(f.path), s), value: value}
}

// each visits the fields below f in a fixed order, parents first, until visit returns false.
func (f field) each(visit func(field) bool) bool {
	switch value := f.value.(type) {
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			if child := f.child(step{key: key}, value[key]); !visit(child) || !child.each(visit) {
				return false
			}
		}
	case []any:
		for i, item := range value {
			if child := f.child(step{index: i}, item); !visit(child) || !child.each(visit) {
				return false
			}
		}
	}
	return true
}

// follow goes down a path as far as it exists, and returns the words that are left.
func (f field) follow(words []string) (field, []string) {
	for len(words) > 0 {
		next, used := f.next(words)
		if used == 0 {
			break
		}
		f, words = next, words[used:]
	}
	return f, words
}

func (f field) next(words []string) (next field, used int) {
	switch value := f.value.(type) {
	case map[string]any:
		if item, ok := value[words[0]]; ok {
			return f.child(step{key: words[0]}, item), 1
		}
		// A label's key has dots and slashes of its own.
		for key, item := range value {
			if parts := splitPath(key); len(parts) > 1 && len(parts) <= len(words) && slices.Equal(parts, words[:len(parts)]) {
				return f.child(step{key: key}, item), len(parts)
			}
		}
	case []any:
		if name, byName := strings.CutPrefix(words[0], "name="); byName {
			for i, item := range value {
				if child := f.child(step{index: i}, item); child.path[len(f.path)].name == name {
					return child, 1
				}
			}
		}
		if i, err := strconv.Atoi(words[0]); err == nil && i >= 0 && i < len(value) {
			return f.child(step{index: i}, value[i]), 1
		}
	}
	return f, 0
}

// splitPath reads both spec.containers[0].image and /spec/containers/0/image/.
func splitPath(text string) []string {
	separates := func(r rune) bool { return strings.ContainsRune(`./[]"'\`, r) }
	return strings.FieldsFunc(strings.ReplaceAll(text, "~1", "/"), separates)
}

// sharedSuffix counts the keys that two paths end in alike.
func sharedSuffix(a, b []string) int {
	n := 0
	for n < len(a) && n < len(b) && a[len(a)-1-n] == b[len(b)-1-n] {
		n++
	}
	return n
}
