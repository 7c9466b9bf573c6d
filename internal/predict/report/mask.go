package report

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
)

const (
	masked = "(masked)"
	// minEcho is the shortest Secret value that is looked for in other objects. Shorter ones,
	// such as "true", occur everywhere by chance.
	minEcho = 6
)

// masker hides the values of an environment's Secrets, wherever they occur in its objects.
type masker struct {
	echoes *strings.Replacer
	// embedded matches text that holds a Secret's manifest, as a last-applied annotation does.
	embedded *regexp.Regexp
}

func newMasker(renders ...[]manifest.Object) *masker {
	spellings := map[string]bool{}
	for _, object := range slices.Concat(renders...) {
		eachSecret(object.Content, func(secret map[string]any) {
			for _, spelling := range secretSpellings(secret) {
				if len(spelling) >= minEcho {
					spellings[spelling] = true
				}
			}
		})
	}
	// The longest goes first, so that one value inside another leaves no part of the other.
	longestFirst := func(a, b string) int { return cmp.Or(len(b)-len(a), cmp.Compare(a, b)) }
	var pairs []string
	for _, spelling := range slices.SortedFunc(maps.Keys(spellings), longestFirst) {
		pairs = append(pairs, spelling, masked)
	}
	return &masker{echoes: strings.NewReplacer(pairs...), embedded: regexp.MustCompile(`kind["'\\]*\s*:\s*["'\\]*Secret\b`)}
}

// eachSecret visits an object if it is a Secret, and the Secrets that it holds as templates.
func eachSecret(value any, visit func(map[string]any)) {
	switch typed := value.(type) {
	case map[string]any:
		if isSecret(typed) {
			visit(typed)
		}
		for _, item := range typed {
			eachSecret(item, visit)
		}
	case []any:
		for _, item := range typed {
			eachSecret(item, visit)
		}
	}
}

// isSecret ignores apiVersion and case: a Secret that the cluster refuses still holds a password.
func isSecret(content map[string]any) bool {
	return strings.EqualFold(manifest.String(content, "kind"), "Secret")
}

// holdsValues reports whether a field of a Secret may hold values. A misspelt stringData does.
func holdsValues(field string) bool {
	return !slices.Contains([]string{"apiVersion", "kind", "metadata", "type", "immutable", "name", "namespace", "group"}, field)
}

// secretSpellings returns each value as written, decoded, encoded and quoted, and its lines.
func secretSpellings(secret map[string]any) []string {
	var spellings []string
	for _, field := range []string{"data", "stringData"} {
		for _, value := range manifest.Map(secret, field) {
			written := fmt.Sprint(value)
			plain := written
			if decoded, err := base64.StdEncoding.DecodeString(written); err == nil && field == "data" {
				plain = string(decoded)
			}
			quoted, _ := json.Marshal(plain)
			spellings = append(spellings, written, base64.StdEncoding.EncodeToString([]byte(plain)), string(quoted[1:len(quoted)-1]))
			for line := range strings.Lines(plain) {
				spellings = append(spellings, strings.TrimSpace(line))
			}
		}
	}
	return slices.DeleteFunc(spellings, func(spelling string) bool { return spelling == "" })
}

// mask returns masked copies of an object's two versions, either of which may be nil.
func (m *masker) mask(before, after map[string]any) (old, current map[string]any) {
	if before != nil {
		old, _ = m.copy(before, after, "(masked, old)").(map[string]any)
	}
	if after != nil {
		current, _ = m.copy(after, before, "(masked, new)").(map[string]any)
	}
	return old, current
}

// copy masks value. Where it hides all of something that differs from its counterpart in the other
// version, it says changed instead, so that the diff shows which key changed.
func (m *masker) copy(value, other any, changed string) any {
	switch typed := value.(type) {
	case map[string]any:
		others, _ := other.(map[string]any)
		result := make(map[string]any, len(typed))
		for key, item := range typed {
			if isSecret(typed) && holdsValues(key) {
				result[key] = hideValues(item, others[key], changed)
			} else {
				result[m.echoes.Replace(key)] = m.copy(item, others[key], changed)
			}
		}
		if isSecret(typed) {
			hideEchoingAnnotations(typed, result)
		}
		return result
	case []any:
		others, _ := other.([]any)
		result := make([]any, len(typed))
		for i, item := range typed {
			var counterpart any
			if i < len(others) {
				counterpart = others[i]
			}
			result[i] = m.copy(item, counterpart, changed)
		}
		return result
	case string:
		if m.embedded.MatchString(typed) {
			return hide(typed, other, changed)
		}
		return m.echoes.Replace(typed)
	case int64:
		if text := fmt.Sprint(typed); m.echoes.Replace(text) == masked {
			return masked
		}
	}
	return value
}

func hideValues(value, other any, changed string) any {
	values, ok := value.(map[string]any)
	if !ok {
		return hide(value, other, changed)
	}
	others, _ := other.(map[string]any)
	result := make(map[string]any, len(values))
	for key, item := range values {
		result[key] = hide(item, others[key], changed)
	}
	return result
}

func hide(value, other any, changed string) string {
	if other != nil && !reflect.DeepEqual(value, other) {
		return changed
	}
	return masked
}

// hideEchoingAnnotations masks a Secret's own annotations that repeat a value, however short.
func hideEchoingAnnotations(secret, result map[string]any) {
	spellings := secretSpellings(secret)
	annotations := manifest.Map(result, "metadata", "annotations")
	for key, text := range manifest.StringMap(result, "metadata", "annotations") {
		if strings.HasSuffix(key, "last-applied-configuration") ||
			slices.ContainsFunc(spellings, func(spelling string) bool { return strings.Contains(text, spelling) }) {
			annotations[key] = masked
		}
	}
}
