package manifest

// Field returns the value at path, or nil if any step is missing or not a map.
func Field(content map[string]any, path ...string) any {
	var value any = content
	for _, key := range path {
		fields, ok := value.(map[string]any)
		if !ok {
			return nil
		}
		value = fields[key]
	}
	return value
}

// String returns the string at path, or "".
func String(content map[string]any, path ...string) string {
	text, _ := Field(content, path...).(string)
	return text
}

// Map returns the map at path, not a copy, or nil.
func Map(content map[string]any, path ...string) map[string]any {
	fields, _ := Field(content, path...).(map[string]any)
	return fields
}

// Maps returns the maps in the list at path.
func Maps(content map[string]any, path ...string) []map[string]any {
	return listOf[map[string]any](content, path)
}

// Strings returns the strings in the list at path.
func Strings(content map[string]any, path ...string) []string {
	return listOf[string](content, path)
}

func listOf[T any](content map[string]any, path []string) []T {
	list, _ := Field(content, path...).([]any)
	var found []T
	for _, item := range list {
		if typed, ok := item.(T); ok {
			found = append(found, typed)
		}
	}
	return found
}

// StringMap returns a copy of the string entries of the map at path. It is never nil.
func StringMap(content map[string]any, path ...string) map[string]string {
	fields := Map(content, path...)
	found := make(map[string]string, len(fields))
	for key, value := range fields {
		if text, ok := value.(string); ok {
			found[key] = text
		}
	}
	return found
}

// Set puts value at path, making the maps on the way.
func Set(content map[string]any, value any, path ...string) {
	last := len(path) - 1
	for _, key := range path[:last] {
		next, ok := content[key].(map[string]any)
		if !ok || next == nil {
			next = map[string]any{}
			content[key] = next
		}
		content = next
	}
	content[path[last]] = value
}

// CloneMap copies a map of JSON values in depth.
func CloneMap(content map[string]any) map[string]any {
	if content == nil {
		return nil
	}
	clone := make(map[string]any, len(content))
	for key, value := range content {
		clone[key] = cloneValue(value)
	}
	return clone
}

func cloneValue(value any) any {
	switch typed := value.(type) {
	case map[string]any:
		return CloneMap(typed)
	case []any:
		clone := make([]any, len(typed))
		for i, item := range typed {
			clone[i] = cloneValue(item)
		}
		return clone
	default:
		return value
	}
}
