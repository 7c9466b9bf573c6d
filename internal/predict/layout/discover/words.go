package discover

import (
	"bytes"
	"unicode"
)

// hasWord reports whether text has a word that is no part of a longer name.
func hasWord(text []byte, word string) bool {
	inName := func(at int) bool {
		if at < 0 || at >= len(text) {
			return false
		}
		c := rune(text[at])
		return c == '-' || c == '_' || unicode.IsLetter(c) || unicode.IsDigit(c)
	}
	for from := 0; word != ""; from++ {
		at := bytes.Index(text[from:], []byte(word))
		if at < 0 {
			return false
		}
		if from += at; !inName(from-1) && !inName(from+len(word)) {
			return true
		}
	}
	return true
}

// givesKind reports whether text has a kind as a value: of kind itself, or of a key or an argument that
// may lead there. One that only a comment or a sentence mentions makes no object.
func givesKind(text []byte, kind string) bool {
	if !hasWord(text, kind) {
		return false
	}
	for line := range bytes.Lines(text) {
		for rest := line; ; {
			before, after, found := bytes.Cut(rest, []byte(kind))
			if !found {
				break
			}
			last := bytes.TrimRight(before, " ")
			opens := len(last) == 0 || bytes.ContainsAny(last[len(last)-1:], ":\"'`}-=")
			if rest = after; opens && hasWord(line, kind) {
				return true
			}
		}
	}
	return false
}

// givesDefault reports whether text has "default" as the value of a key that ends so, or of its template.
func givesDefault(text []byte, key string) bool {
	const farthest = 60
	for from := 0; ; {
		at := bytes.Index(text[from:], []byte("default"))
		if at < 0 {
			return false
		}
		before := text[max(from+at-farthest, 0) : from+at]
		before = before[bytes.LastIndexAny(before, "\n,")+1:]
		isValue := bytes.HasSuffix(bytes.TrimRight(before, ` "'\`), []byte(":")) ||
			bytes.HasSuffix(before, []byte(`default "`))
		if from += at + 1; isValue && bytes.Contains(before, []byte(key)) {
			return true
		}
	}
}

// namesIn returns the values of keys such as name, releaseName and nameOverride.
func namesIn(texts ...[]byte) map[string]bool {
	names := map[string]bool{}
	for _, text := range texts {
		for found := true; found; {
			if _, text, found = bytes.Cut(text, []byte("ame")); !found {
				break
			}
			rest := bytes.TrimLeft(bytes.TrimPrefix(text, []byte("Override")), `"'`)
			if value, isKey := bytes.CutPrefix(rest, []byte(":")); isKey {
				value = bytes.TrimLeft(value, ` "'`)
				if end := bytes.IndexAny(value, " \"',}\r\n"); end >= 0 {
					value = value[:end]
				}
				names[string(value)] = true
			}
		}
	}
	return names
}
