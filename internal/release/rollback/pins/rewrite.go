package pins

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
)

// maxPins is how many pins one file may have.
const maxPins = 1000

// edit is what changes in one scalar.
type edit struct {
	*scalar
	replacements []replacement
}

// rewrite makes edits in a file's bytes, and reads the result to see that no other value has changed.
func rewrite(content []byte, edits []edit) ([]byte, error) {
	text := string(content)
	var inFile []replacement
	wanted := map[int]string{}
	for _, e := range edits {
		wanted[e.index] = replaceAll(e.value, e.replacements)
		for _, r := range e.replacements {
			if len(inFile) == maxPins {
				return nil, fmt.Errorf("it has more than %d pins", maxPins)
			}
			if r.offset = e.locate(r.offset); !strings.HasPrefix(text[r.offset:], r.old) {
				return nil, fmt.Errorf("the pin on line %d is written with escapes or over several lines", e.line)
			}
			if r.old == e.value && e.node.Style == 0 && needsQuotes(r.old, r.new) {
				r.new = `"` + r.new + `"`
			}
			inFile = append(inFile, r)
		}
	}
	var want, got []string
	err := walk(text, func(use field) { want = append(want, cmp.Or(wanted[use.index], use.value)) })
	rewritten := replaceAll(text, inFile)
	if err == nil {
		err = walk(rewritten, func(use field) { got = append(got, use.value) })
	}
	if err != nil || !slices.Equal(got, want) {
		return nil, fmt.Errorf("the pin on line %d cannot be changed without changing more", edits[0].line)
	}
	return []byte(rewritten), nil
}

func replaceAll(text string, replacements []replacement) string {
	var result strings.Builder
	done := 0
	byOffset := func(a, b replacement) int { return a.offset - b.offset }
	for _, r := range slices.SortedFunc(slices.Values(replacements), byOffset) {
		result.WriteString(text[done:max(r.offset, done)] + r.new)
		done = r.offset + len(r.old)
	}
	return result.String() + text[done:]
}

// needsQuotes reports whether Helm would read a value without quotes as another, as it does 1.10 as 1.1,
// or as a number where there was text.
func needsQuotes(old, becomes string) bool {
	read := func(text string) any {
		documents, _ := manifest.Documents("", []byte("value: "+text))
		if len(documents) != 1 {
			return nil
		}
		content, _ := documents[0].Value.(map[string]any)
		return content["value"]
	}
	value := read(becomes)
	_, isText := value.(string)
	_, wasText := read(old).(string)
	return fmt.Sprint(value) != becomes || wasText && !isText
}
