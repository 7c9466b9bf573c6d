package report

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"unicode"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/text/lazy"
)

const (
	masked = "(masked)"
	// minEcho is the shortest value that is looked for inside other words, and minWord the shortest that
	// is looked for at all outside its Secret. Shorter ones occur everywhere by chance.
	minEcho, minWord = 6, 4
	// A plain word is hidden in other environments too only from this length: "postgres" is a user's name.
	minDistinctWord = 12
)

// masker hides the values of Secrets in the text and objects of one environment.
type masker struct {
	// echoes are those of the environment's own Secrets, and then those that any environment's must hide.
	echoes []*strings.Replacer
	// inputs are those that may be part of a name.
	inputs *strings.Replacer
	words  map[string]bool
}

func newMasker(own *Secrets, shared *strings.Replacer) *masker {
	m := &masker{words: map[string]bool{}}
	for spelling := range own.spellings {
		if len(spelling) < minEcho && own.hides(spelling) && !slices.Contains([]string{"true", "false", "null"}, spelling) {
			m.words[spelling] = true
		}
	}
	m.echoes = []*strings.Replacer{own.replacer(func(string) bool { return true }), shared}
	m.inputs = own.replacer(func(spelling string) bool { return own.spellings[spelling] })
	return m
}

// replacer hides those of the spellings that are picked and long enough.
func (s *Secrets) replacer(picks func(spelling string) bool) *strings.Replacer {
	// The longest goes first, so that one value inside another leaves no part of the other.
	longestFirst := func(a, b string) int { return cmp.Or(len(b)-len(a), cmp.Compare(a, b)) }
	var pairs []string
	for _, spelling := range slices.SortedFunc(maps.Keys(s.spellings), longestFirst) {
		if len(spelling) >= minEcho && s.hides(spelling) && picks(spelling) {
			pairs = append(pairs, spelling, masked)
		}
	}
	return strings.NewReplacer(pairs...)
}

func isDistinct(spelling string) bool {
	return len(spelling) >= minDistinctWord ||
		strings.ContainsFunc(spelling, unicode.IsLetter) && strings.ContainsFunc(spelling, isNoLetter)
}

func isNoLetter(r rune) bool { return !unicode.IsLetter(r) }

var (
	word = lazy.Regexp(`[^\s"'()\[\]{}<>,;:=/@]+`)
	// embeddedSecret matches text that holds a Secret's manifest, as a last-applied annotation does.
	embeddedSecret = lazy.Regexp(`kind["'\\]*\s*:\s*["'\\]*Secret\b`)
)

// text hides every value in it. Short ones go only where they stand alone, down to this length.
func (m *masker) text(text string, shortest int) string {
	for _, echoes := range m.echoes {
		text = echoes.Replace(text)
	}
	if len(m.words) == 0 {
		return text
	}
	return word().ReplaceAllStringFunc(text, func(each string) string {
		if bare := strings.TrimRight(each, "."); len(bare) >= shortest && m.words[bare] {
			return masked + each[len(bare):]
		}
		return each
	})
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
				result[m.key(key)] = m.copy(item, others[key], changed)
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
		if strings.Contains(typed, "Secret") && embeddedSecret().MatchString(typed) {
			return hide(typed, other, changed)
		}
		return m.text(typed, minWord)
	case int64:
		if m.text(fmt.Sprint(typed), minWord) == masked {
			return masked
		}
	}
	return value
}

// key spares short values, which are as often the names of fields.
func (m *masker) key(key string) string { return m.text(key, minEcho) }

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
	var spellings []string
	for _, value := range valuesOf(secret) {
		spellings = append(spellings, spellingsOf(value)...)
	}
	annotations := manifest.Map(result, "metadata", "annotations")
	for key, text := range manifest.StringMap(result, "metadata", "annotations") {
		if strings.HasSuffix(key, "last-applied-configuration") ||
			slices.ContainsFunc(spellings, func(spelling string) bool { return strings.Contains(text, spelling) }) {
			annotations[key] = masked
		}
	}
}
