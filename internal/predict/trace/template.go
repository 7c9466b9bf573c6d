package trace

import (
	"slices"
	"strings"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
)

// templateOf returns the index of the line at which a template starts on an object's kind, or -1.
func (s *source) templateOf(object manifest.Object) int {
	return slices.IndexFunc(s.lines(), func(line string) bool {
		return strings.TrimSpace(line) == "kind: "+object.Kind() && line[0] == 'k'
	})
}

// findInTemplate follows a field's keys by their indentation, since a template is not yet YAML.
func findInTemplate(lines []string, start int, f field) (line int, literal bool) {
	at, indent := start, -1
	for _, key := range f.keys() {
		next, depth := childLine(lines, at, indent, key)
		if next < 0 {
			return at + 1, false
		}
		at, indent = next, depth
	}
	text, isScalar := f.text()
	_, written, _ := strings.Cut(lines[at], ":")
	written, _, _ = strings.Cut(written, " #")
	return at + 1, isScalar && strings.Trim(written, ` "'`) == text
}

// childLine finds a key directly below the one on a line, and returns its index and indentation.
func childLine(lines []string, parent, parentIndent int, key string) (index, indent int) {
	childIndent := len(lines[parent]) + 80
	for i := parent + 1; i < len(lines) && !strings.HasPrefix(lines[i], "---"); i++ {
		content := strings.TrimLeft(lines[i], " -")
		indent := len(lines[i]) - len(content)
		if content == "" || content[0] == '#' || strings.HasPrefix(content, "{{") {
			continue
		}
		if indent <= parentIndent {
			break
		}
		if childIndent = min(childIndent, indent); indent == childIndent && strings.HasPrefix(content, key+":") {
			return i, indent
		}
	}
	return -1, 0
}
