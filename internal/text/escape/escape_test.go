package escape_test

import (
	"bytes"
	"html"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
	unsafe "github.com/yuin/goldmark/renderer/html"
	"pgregory.net/rapid"

	"github.com/signalbox-dev/signalbox/internal/text/escape"
)

var awkward = []string{
	"a | b", "`code`", "**bold**", "_it_", "snake_case_name", "~~gone~~", "<img src=x>", "<!-- c -->", "</details>", "&amp;",
	"[a](b)", "![a](b)", "[a]: b", "https://example.com", "www.example.com", "a@example.com", "@team", "# title", "- item", "+ item",
	"1. item", "2) item", "> quote", "---", "===", "[ ] task", `back\slash\`, "$x$", "line\nbreak", "\x1b[31m", "\u202eevil", "\xff", "é_x_é",
}

type failer interface{ Fatalf(string, ...any) }

func toHTML(t failer, markdown string) string {
	var out bytes.Buffer
	parser := goldmark.New(goldmark.WithExtensions(extension.GFM), goldmark.WithRendererOptions(unsafe.WithUnsafe()))
	if err := parser.Convert([]byte(markdown), &out); err != nil {
		t.Fatalf("render %q: %v", markdown, err)
	}
	return out.String()
}

// checkStaysText renders text in each place where reports put it, with a real Markdown parser.
func checkStaysText(t failer, text string) {
	want, safe := escape.Line(text), escape.Markdown(text)
	if want == "" {
		return
	}
	for _, place := range []struct{ markdown, before, after string }{
		{safe, "<p>", "</p>\n"},
		{"- " + safe, "<ul>\n<li>", "</li>\n</ul>\n"},
		{"| " + safe + " |\n|---|", "<table>\n<thead>\n<tr>\n<th>", "</th>\n</tr>\n</thead>\n</table>\n"},
	} {
		got := strings.TrimSuffix(strings.TrimPrefix(toHTML(t, place.markdown), place.before), place.after)
		visible := strings.NewReplacer("\u200b", "")
		if strings.Contains(got, "<") || visible.Replace(html.UnescapeString(got)) != visible.Replace(want) {
			t.Fatalf("%q, written as %q, renders as %q", text, place.markdown, got)
		}
	}
}

func FuzzMarkdownStaysText(f *testing.F) {
	for _, text := range awkward {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) { checkStaysText(t, text) })
}

func TestAnyMixOfMarkupStaysText(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		checkStaysText(t, strings.Join(rapid.SliceOfN(rapid.SampledFrom(append([]string{" ", "a"}, awkward...)), 1, 6).Draw(t, "pieces"), ""))
	})
}

func TestMarkdownNotifiesNobodyAndKeepsNames(t *testing.T) {
	got := escape.Markdown("@team fixes #12 and GH-3")
	for _, live := range []string{"@team", "#12", "GH-3"} {
		if strings.Contains(got, live) {
			t.Errorf("%q still holds %q", got, live)
		}
	}
	const plain = "prod-1/live Deployment/shop spec.containers[0].image max_surge"
	if got := escape.Markdown(plain); got != plain {
		t.Errorf("ordinary names became %q", got)
	}
}

func TestLineHoldsNothingThatATerminalObeys(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		line := escape.Line(string(rapid.SliceOf(rapid.Byte()).Draw(t, "bytes")) + rapid.String().Draw(t, "text"))
		if !utf8.ValidString(line) || strings.ContainsFunc(line, func(r rune) bool { return unicode.In(r, unicode.Cc, unicode.Bidi_Control) }) {
			t.Fatalf("got %q", line)
		}
	})
}

func TestCutCountsCharacters(t *testing.T) {
	for text, want := range map[string]string{"": "", "日本語": "日本語", "日本語版": "日本…", "abcd": "ab…"} {
		if got := escape.Cut(text, 3); got != want {
			t.Errorf("Cut(%q, 3) = %q, want %q", text, got, want)
		}
	}
}

func TestCodeBlockCannotBeClosedFromInside(t *testing.T) {
	got := toHTML(t, escape.CodeBlock("diff", "```\n<b>x</b>\r````\n~~~"))
	if strings.Count(got, "<pre>") != 1 || strings.Contains(got, "<b>") || !strings.HasSuffix(got, "~~~\n</code></pre>\n") {
		t.Errorf("got %s", got)
	}
}
