// Package escape makes other people's text safe to show in a terminal or in GitHub's Markdown.
package escape

import (
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/signalbox-dev/signalbox/internal/text/lazy"
)

// Line returns text as one line of printable characters. Runs of white space become one space.
func Line(text string) string { return Printable(strings.Join(strings.Fields(text), " ")) }

// Printable spells out, as Go escapes, whatever a terminal would obey or a reader could not see:
// control characters, line breaks, and the marks that reverse the direction of text.
func Printable(text string) string {
	text = strings.ToValidUTF8(text, string(utf8.RuneError))
	if !strings.ContainsFunc(text, hidden) {
		return text
	}
	var safe strings.Builder
	for _, r := range text {
		if hidden(r) {
			safe.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			safe.WriteRune(r)
		}
	}
	return safe.String()
}

func hidden(r rune) bool {
	return unicode.IsControl(r) || r > unicode.MaxASCII &&
		unicode.In(r, unicode.Bidi_Control, unicode.Zl, unicode.Zp, unicode.Noncharacter_Code_Point)
}

// Cut returns at most limit characters of text, ending in an ellipsis if any were dropped.
func Cut(text string, limit int) string {
	count, end := 0, 0
	for offset := range text {
		if count++; count == limit {
			end = offset
		} else if count > limit {
			return text[:end] + "…"
		}
	}
	return text
}

// zeroWidth splits what GitHub would link or notify after parsing, which no escape prevents.
const zeroWidth = "&#8203;"

var markup = lazy.Regexp(`(?i)[&<>|@\\*~$` + "`" + `]|\b_+|_+\b|\]\(|#\d|gh-\d|://|www\.`)

var blockStart = lazy.Regexp(`^(?:[-+#=\[]|\d+[.)](?: |$))`)

// Markdown returns text as one line that renders as itself in a paragraph, a list item or a table
// cell: it has no markup, no link and no mention.
func Markdown(text string) string {
	text = markup().ReplaceAllStringFunc(Line(text), defuse)
	return blockStart().ReplaceAllStringFunc(text, func(start string) string {
		mark := len(strings.TrimSuffix(start, " ")) - 1
		return start[:mark] + `\` + start[mark:]
	})
}

func defuse(match string) string {
	switch match {
	case "&":
		return "&amp;"
	case "<":
		return "&lt;"
	case ">":
		return "&gt;"
	case "|":
		return "&#124;"
	case "](":
		return "]&#40;"
	case "@":
		return "@" + zeroWidth
	}
	last := len(match) - 1
	switch {
	case last == 0:
		return `\` + match
	case match[0] == '_':
		return strings.Repeat(`\_`, len(match))
	}
	return match[:last] + zeroWidth + match[last:]
}

// CodeBlock returns text as a fenced block that nothing in it can close.
func CodeBlock(language, text string) string {
	longest, run := 2, 0
	for _, r := range text {
		if run++; r != '`' {
			run = 0
		}
		longest = max(longest, run)
	}
	fence := strings.Repeat("`", longest+1)
	var block strings.Builder
	block.WriteString(fence + language + "\n")
	for line := range strings.Lines(text) {
		block.WriteString(Printable(strings.TrimSuffix(line, "\n")) + "\n")
	}
	return block.String() + fence + "\n"
}
