package report

import (
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
)

// maxFields is how many changed fields of one object are named.
const maxFields = 50

// eachDifference visits the deepest places at which two values differ. Items of lists pair up by name.
func eachDifference(path string, before, after any, visit func(path string, before, after any)) {
	old, isOld := members(before)
	current, isCurrent := members(after)
	if !isOld || !isCurrent {
		if !reflect.DeepEqual(before, after) {
			visit(path, before, after)
		}
		return
	}
	steps := slices.AppendSeq(slices.Collect(maps.Keys(old)), maps.Keys(current))
	slices.Sort(steps)
	for _, step := range slices.Compact(steps) {
		eachDifference(path+step, old[step], current[step], visit)
	}
}

// members returns the parts of a map, or of a list of maps, by the step that leads to each.
func members(value any) (map[string]any, bool) {
	parts := map[string]any{}
	switch typed := value.(type) {
	case map[string]any:
		for key, item := range typed {
			if strings.ContainsAny(key, ". /") {
				parts["["+key+"]"] = item
			} else {
				parts["."+key] = item
			}
		}
	case []any:
		for i, item := range typed {
			fields, isMap := item.(map[string]any)
			if !isMap {
				return nil, false
			}
			step := "[" + manifest.String(fields, "name") + "]"
			if step == "[]" || parts[step] != nil {
				step = "[" + strconv.Itoa(i) + "]"
			}
			parts[step] = item
		}
	default:
		return nil, false
	}
	return parts, true
}

// changedFields leaves out containers' images, which are shown with their values.
func changedFields(before, after map[string]any) []string {
	var fields []string
	eachDifference("", before, after, func(path string, _, current any) {
		if _, isText := current.(string); len(fields) < maxFields && (!isText || !isImage(path)) {
			fields = append(fields, strings.TrimPrefix(path, "."))
		}
	})
	return fields
}

func isImage(path string) bool {
	list, _, _ := strings.Cut(path[strings.LastIndex(strings.TrimSuffix(path, ".image"), ".")+1:], "[")
	return strings.HasSuffix(path, "].image") && (list == "containers" || list == "initContainers")
}

func imageChanges(before, after map[string]any) []ImageChange {
	if isSecret(after) || after["kind"] == "CustomResourceDefinition" {
		return nil
	}
	old, current := imagesOf(before), imagesOf(after)
	var changes []ImageChange
	for _, path := range slices.Sorted(maps.Keys(current)) {
		change := ImageChange{Old: old[path], New: current[path]}
		if change.Old != change.New && !slices.Contains(changes, change) {
			changes = append(changes, change)
		}
	}
	return changes
}

func imagesOf(content map[string]any) map[string]string {
	images := map[string]string{}
	var visit func(path string, value any)
	visit = func(path string, value any) {
		if image, isText := value.(string); isText && isImage(path) {
			images[path] = image
		}
		parts, _ := members(value)
		for step, part := range parts {
			visit(path+step, part)
		}
	}
	visit("", content)
	return images
}
