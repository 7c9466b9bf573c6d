// Package standin deals with values that only the cluster knows. Whatever uses one is rendered twice,
// with another stand-in each time. The fields that come out differently rest on it, however many
// templates it went through, and a repository's own text never does.
package standin

import (
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/predict/layout"
	"github.com/signalbox-dev/signalbox/internal/predict/render"
)

// Variant is one of the two renderings.
type Variant int

// The first is the one that is shown and judged. An object's content in the second is its twin.
const (
	First Variant = iota
	Second
)

// Prefix starts the variant's stand-ins.
func (v Variant) Prefix() string { return [...]string{"stand-in-", "stand-by-"}[v] }

// Text stands in for the value of this name, and can be a part of any name or address.
func (v Variant) Text(name string) string { return render.ReleaseName(v.Prefix() + name) }

// Encrypted stands in for text that only the deployer can decrypt.
func (v Variant) Encrypted() string { return [...]string{"sops-encrypted", v.Text("encrypted")}[v] }

// Number stands in for one.
func (v Variant) Number() int64 { return 1 + int64(v) }

// Bool stands in for one.
func (v Variant) Bool() bool { return v == Second }

// Made reports whether a value could be the variant's text. It is asked only of what is known to
// rest on an unknown, to tell a stand-in from a default.
func (v Variant) Made(value any) bool {
	text, _ := value.(string)
	return strings.Contains(text, v.Prefix()) || strings.Contains(text, v.Encrypted())
}

// Pair returns the twin of each of the first rendering's objects: nil if it is the same in both, and
// empty if the second lacks it. Names may differ, so objects are matched by their kind and place.
func Pair(first, second []manifest.Object) []map[string]any {
	type place struct {
		kind, file string
		line       int
	}
	others := map[place][]manifest.Object{}
	for _, object := range second {
		at := place{object.Kind(), object.File, object.Line}
		others[at] = append(others[at], object)
	}
	twins := make([]map[string]any, len(first))
	for i, object := range first {
		at := place{object.Kind(), object.File, object.Line}
		if len(others[at]) == 0 {
			twins[i] = map[string]any{}
			continue
		}
		if twin := others[at][0].Content; !reflect.DeepEqual(object.Content, twin) {
			twins[i] = twin
		}
		others[at] = others[at][1:]
	}
	return twins
}

// Guess makes a second rendering out of the first, for when the real one has failed.
func Guess(first []manifest.Object) []manifest.Object {
	other := strings.NewReplacer(First.Prefix(), Second.Prefix(), First.Encrypted(), Second.Encrypted())
	second := make([]manifest.Object, len(first))
	for i, object := range first {
		second[i] = object.Clone()
		manifest.MapLeaves(second[i].Content, func(text string) any { return other.Replace(text) })
	}
	return second
}

// Fields lists where an object differs from its twin.
func Fields(object manifest.Object, twin map[string]any) []layout.StandIn {
	whole := layout.StandIn{Resource: object.Ref(), Namespace: object.Namespace()}
	if len(twin) == 0 {
		return []layout.StandIn{whole}
	}
	var fields []layout.StandIn
	differences(nil, object.Content, twin, func(path []string, _, other any) {
		field := whole
		field.Path, field.Other = path, other
		fields = append(fields, field)
	})
	return fields
}

// differences visits the outermost places at which two values are not of one shape and content.
func differences(path []string, one, other any, visit func(path []string, one, other any)) {
	below := func(step string) []string { return append(slices.Clip(path), step) }
	switch typed := one.(type) {
	case map[string]any:
		if fields, isMap := other.(map[string]any); isMap {
			keys := slices.AppendSeq(slices.Collect(maps.Keys(typed)), maps.Keys(fields))
			slices.Sort(keys)
			for _, key := range slices.Compact(keys) {
				differences(below(key), typed[key], fields[key], visit)
			}
			return
		}
	case []any:
		if items, isList := other.([]any); isList && len(items) == len(typed) {
			for i := range typed {
				differences(below(strconv.Itoa(i)), typed[i], items[i], visit)
			}
			return
		}
	}
	if !reflect.DeepEqual(one, other) {
		visit(path, one, other)
	}
}

// set replaces what is at a path, whose steps exist. Nil removes a map's entry.
func set(content any, path []string, value any) {
	switch typed := content.(type) {
	case map[string]any:
		switch {
		case len(path) > 1:
			set(typed[path[0]], path[1:], value)
		case value == nil:
			delete(typed, path[0])
		default:
			typed[path[0]] = value
		}
	case []any:
		index, err := strconv.Atoi(path[0])
		switch {
		case err != nil || index >= len(typed):
		case len(path) > 1:
			set(typed[index], path[1:], value)
		case value != nil:
			typed[index] = value
		}
	}
}
