package manifest

import "reflect"

// SameContent reports whether two objects say the same, wherever each was read.
func SameContent(a, b Object) bool { return reflect.DeepEqual(a.Content, b.Content) }

// HasNull reports whether a map, or a map within it, has a null value. It does not look into lists.
func HasNull(values map[string]any) bool {
	for _, value := range values {
		if nested, _ := value.(map[string]any); value == nil || HasNull(nested) {
			return true
		}
	}
	return false
}

// MapLeaves replaces, in place, each value of one type within maps and lists, and returns the whole.
func MapLeaves[Leaf any](value any, replace func(Leaf) any) any {
	switch typed := value.(type) {
	case map[string]any:
		for key, item := range typed {
			typed[key] = MapLeaves(item, replace)
		}
	case []any:
		for i, item := range typed {
			typed[i] = MapLeaves(item, replace)
		}
	case Leaf:
		return replace(typed)
	}
	return value
}
