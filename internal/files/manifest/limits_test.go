package manifest_test

import (
	"strings"
	"testing"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
)

func TestTooManyValuesAreRefusedBeforeAnyIsBuilt(t *testing.T) {
	many := func(item string) string { return strings.Repeat(item, manifest.MaxDocumentValues) }
	for name, text := range map[string]string{
		"a flow list":    "x: [" + many("0,") + "0]",
		"a block list":   many("-\n") + "-",
		"a map":          many("a: 1\n"),
		"keys alone":     many("? a\n"),
		"JSON":           `{"x":[` + many("0,") + "0]}",
		"a JSON stream":  many("{}"),
		"other breaks":   many("-\u0085"),
		"many documents": strings.Repeat("---\n"+many("-\n")[:manifest.MaxDocumentValues], 9),
	} {
		data := []byte(text)
		var err error
		built := testing.AllocsPerRun(1, func() { _, err = manifest.Documents("big.yaml", data) })
		if err == nil || !strings.HasPrefix(err.Error(), "big.yaml") || !strings.Contains(err.Error(), "values") {
			t.Errorf("%s gave %v", name, err)
		}
		if built > 100 || manifest.WithinLimits("big.yaml", data) == nil {
			t.Errorf("%s took %v allocations, or is within the limits", name, built)
		}
	}
}

func TestAliasesCountAsTheValuesThatTheyRepeat(t *testing.T) {
	text := "a: &a [" + strings.Repeat("0,", 999) + "0]\nb: [" + strings.Repeat("*a,", 510) + "]"
	if err := manifest.WithinLimits("big.yaml", []byte(text)); err == nil {
		t.Error("half a million values passed")
	}
}

func TestARepeatedKeyIsSeenBesideAMerge(t *testing.T) {
	const anchor = "a: &a {size: 1}\n"
	for text, want := range map[string]string{
		"b: {<<: *a, size: 2}":               "",
		"b: {<<   : *a, size: 2}":            "",
		"b: {<<: [*a, *a]}":                  "",
		"b: {<<: *a, size: 2, size: 3}":      `line 2: key "size"`,
		"b: {<<: *a}\nc: [{x: 1, 'x': 2}]":   `line 3: key "x"`,
		"b: 'text with <<: in it'\nb: other": `line 3: key "b"`,
	} {
		documents, err := manifest.Documents("a.yaml", []byte(anchor+text))
		if err != nil {
			t.Fatal(err)
		}
		if got := documents[0].Ambiguity; !strings.Contains(got, want) || want == "" && got != "" {
			t.Errorf("%s: got %q, want %q", text, got, want)
		}
	}
}

func TestWideTextWithNoMarkIsRefusedByName(t *testing.T) {
	for _, text := range []string{"a\x00:\x00 \x001\x00", "\x00#\x00\n\x00a", "\xFF\xFE\x00\x00a\x00\x00\x00"} {
		_, err := manifest.Documents("wide.yaml", []byte(text))
		if err == nil || !strings.Contains(err.Error(), "wide.yaml") || !strings.Contains(err.Error(), "UTF-8") {
			t.Errorf("%q gave %v", text, err)
		}
	}
}
