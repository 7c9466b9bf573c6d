package pins

import (
	"regexp"
	"sort"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
)

const byteOrderMark = "\ufeff"

var (
	// lineBreak is what the parser counts lines by.
	lineBreak = regexp.MustCompile("\r\n|[\r\n\u0085\u2028\u2029]")
	// properties are the anchor, the tag and the comments that may come before a scalar.
	properties = regexp.MustCompile(`^(?:[&!]\S*|#[^\r\n]*|\s+)*`)
)

// source is a text that was parsed: a file, or the value of a scalar that holds YAML.
type source struct {
	text   string
	holder *scalar
	// lines are the offsets at which lines start.
	lines []int
}

func newSource(text string, holder *scalar) *source {
	s := &source{text: text, holder: holder, lines: []int{len(text) - len(strings.TrimPrefix(text, byteOrderMark))}}
	for _, at := range lineBreak.FindAllStringIndex(text, -1) {
		s.lines = append(s.lines, at[1])
	}
	return s
}

// scalar is a value where it is written.
type scalar struct {
	value string
	node  *yaml.Node
	in    *source
	// line is the file's, and index tells the scalar from the file's others in any walk.
	line, index int
	// inner and documents are set if the value is YAML itself, as Helm values or a patch may be.
	inner     *source
	documents []*yaml.Node
}

func (s *source) scalar(node *yaml.Node) *scalar {
	found := &scalar{value: node.Value, node: node, in: s, line: node.Line}
	if s.holder != nil {
		found.line += s.holder.line
	}
	if node.Style&yaml.LiteralStyle != 0 || strings.Contains(strings.TrimSpace(node.Value), "\n") {
		if documents, err := parse(node.Value); err == nil {
			found.inner, found.documents = newSource(node.Value, found), documents
		}
	}
	return found
}

// locate returns where in the file an offset of the value is written, were there no escapes or folds before it.
func (s *scalar) locate(offset int) int {
	text := s.in.text
	at := s.in.lines[s.node.Line-1]
	for range s.node.Column - 1 {
		_, width := utf8.DecodeRuneInString(text[at:])
		at += width
	}
	at += len(properties.FindString(text[at:]))
	switch {
	case s.node.Style&(yaml.LiteralStyle|yaml.FoldedStyle) != 0:
		at = s.locateInBlock(at, offset)
	case s.node.Style&(yaml.SingleQuotedStyle|yaml.DoubleQuotedStyle) != 0:
		at += 1 + offset
	default:
		at += offset
	}
	if at = min(at, len(text)); s.in.holder != nil {
		return s.in.holder.locate(at)
	}
	return at
}

// locateInBlock counts back from the end of the line, which spares it knowing the indentation.
func (s *scalar) locateInBlock(header, offset int) int {
	line := sort.SearchInts(s.in.lines, header+1) + strings.Count(s.value[:offset], "\n")
	if line >= len(s.in.lines) {
		return len(s.in.text)
	}
	end := len(s.in.text)
	if next := lineBreak.FindStringIndex(s.in.text[s.in.lines[line]:]); next != nil {
		end = s.in.lines[line] + next[0]
	}
	rest, _, _ := strings.Cut(s.value[offset:], "\n")
	return max(end-len(rest), 0)
}
