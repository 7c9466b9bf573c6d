package appset

import (
	"maps"
	"slices"
	"strings"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/text/lazy"
)

// unknownKey marks the parameters that stand for all that a generator yields when it runs in a cluster.
const unknownKey = "(unknown)"

func isUnknown(set parameters) bool { return set[unknownKey] != nil }

// unknown returns what is known of such a generator's parameters: its values. The reason may be empty.
func (e *expansion) unknown(spec map[string]any, reason string) parameters {
	if reason != "" && !slices.Contains(e.output.Unknown, reason) {
		e.output.Unknown = append(e.output.Unknown, reason)
	}
	values, _ := e.templates.outline(manifest.Map(spec, "values"), parameters{}).(map[string]any)
	set := e.shape(map[string]any{"values": values})
	set[unknownKey] = "true"
	return set
}

var action = lazy.Regexp(`(?s)\{\{.*?\}\}`)

// outline returns a copy of a value in which what the parameters do not tell is a *.
func (t *templater) outline(value any, set parameters) any {
	switch typed := value.(type) {
	case map[string]any:
		copied := maps.Clone(typed)
		for key, item := range typed {
			copied[key] = t.outline(item, set)
		}
		return copied
	case []any:
		copied := slices.Clone(typed)
		for i, item := range typed {
			copied[i] = t.outline(item, set)
		}
		return copied
	case string:
		if filled, err := t.strict.text(typed, set); err == nil && !strings.Contains(filled, "{{") {
			return filled
		}
		return action().ReplaceAllStringFunc(typed, func(one string) string {
			if filled, err := t.strict.text(one, set); err == nil && !strings.Contains(filled, "{{") {
				return filled
			}
			return "*"
		})
	}
	return value
}
