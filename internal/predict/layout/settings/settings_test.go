package settings_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/signalbox-dev/signalbox/internal/files/tree"
	"github.com/signalbox-dev/signalbox/internal/predict/layout"
	"github.com/signalbox-dev/signalbox/internal/predict/layout/settings"
)

func TestBadSettingsNameTheCause(t *testing.T) {
	for text, want := range map[string]string{
		"exlude: [a]":                              `unknown field "exlude"`,
		"environments: [{name: a, clustr: b}]":     `unknown field "environments[0].clustr"`,
		"version: 2":                               "version 2 is not known",
		"- a":                                      "is not a map",
		"exclude: [a]\nexclude: [b]":               "keep one",
		"exclude: [a]\n---\nexclude: [b]":          "earlier document",
		"exclude: ['[']":                           "not a valid pattern",
		"environments: [{cluster: a}]":             "needs a name or a path",
		"environments: [{name: a, values: {}}]":    "need a path",
		"environments: [{path: ../a}]":             "outside the repository",
		"environments: [{name: a, cluster: 1}]":    "cluster must be a string",
		"argocd: {trackingMethod: labels}":         "annotation+label",
		"exclude: [\n":                             "correct the YAML",
		"# " + strings.Repeat("x", 4<<20) + "\n{}": "larger than 4 MiB",
	} {
		if _, err := settings.Parse([]byte(text)); err == nil || !strings.Contains(err.Error(), want) || !strings.HasPrefix(err.Error(), settings.File) {
			t.Errorf("%.60q gave %v, want %q", text, err, want)
		}
	}
	if _, err := settings.Load(tree.Of(map[string]string{".signalbox.yml": "{}"})); err == nil {
		t.Error("a file that ends in .yml was passed over in silence")
	}
}

func FuzzParse(f *testing.F) {
	f.Add("version: 1\nexclude: ['a/**']\nenvironments: [{name: '{a,b}', cluster: c}, {path: d, values: {e: 1}}]")
	f.Add("\uFEFF---\r\nclusters: {a: {labels: {b: c}}}\r\n---\r\n")
	f.Fuzz(func(t *testing.T, text string) {
		parsed, err := settings.Parse([]byte(text))
		if err != nil && (!strings.HasPrefix(err.Error(), settings.File) || parsed.Excludes("a")) {
			t.Errorf("%v names no file, or left settings in force", err)
		}
	})
}

func FuzzDraft(f *testing.F) {
	for _, name := range []string{"prod/web", "no", "1.10", "a: b # c", "[x]*", "line\nbreak", "é"} {
		f.Add(name, name)
	}
	f.Fuzz(func(t *testing.T, name, cluster string) {
		if name == "" || strings.ToValidUTF8(name+" "+cluster, "") != name+" "+cluster {
			t.Skip()
		}
		draft := settings.Draft([]layout.Environment{{Name: name, Cluster: cluster, File: name, Err: errors.New(name)}})
		parsed, err := settings.Parse(draft)
		if got, _, listed := parsed.For(name); err != nil || !listed || got != cluster || parsed.Excludes(name) {
			t.Errorf("%s reads back as cluster %q, listed %t, %v", draft, got, listed, err)
		}
	})
}
