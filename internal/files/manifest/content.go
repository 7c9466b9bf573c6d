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
