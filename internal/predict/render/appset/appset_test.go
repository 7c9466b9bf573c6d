package appset_test

import (
	"context"
	"strings"
	"testing"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/files/tree"
	"github.com/signalbox-dev/signalbox/internal/predict/render"
	"github.com/signalbox-dev/signalbox/internal/predict/render/appset"
)

// generate sums up a set whose Applications have this text as their name and path: a ? marks a path
// that may be deployed, and a ! a problem.
func generate(t *testing.T, text, fields string) string {
	t.Helper()
	spec, err := manifest.Mapping("set", []byte(fields+"\ntemplate: {metadata: {name: '"+text+"'}, spec: {source: {path: '"+text+"'}}}"))
	if err != nil {
		t.Fatal(err)
	}
	files := tree.Of(map[string]string{
		"apps/web/app.json": `{"tier": "front"}`, "apps/db/app.json": `[{"tier": "a"}, {"tier": "b"}]`, "apps/.old/x": "", "apps/web/deep/x": "",
	})
	sources := render.SourcesFunc(func(context.Context, render.Source) (render.Fetched, error) { return render.Fetched{Files: files}, nil })
	output, err := render.ApplicationSet.Run(t.Context(), render.Engines{appset.Engine()}, render.Scope{Sources: sources}, render.ApplicationSetRequest{
		Spec: spec, Clusters: []render.ArgoCluster{{Name: "east", Server: "https://east", Labels: map[string]string{"tier": "prod"}}},
	})
	if err != nil {
		t.Fatal(err)
	}
	var said []string
	for _, application := range output.Applications {
		said = append(said, manifest.String(application, "spec", "source", "path"))
	}
	for _, possible := range output.Possible {
		said = append(said, "?"+manifest.String(possible, "source", "path"))
	}
	for range output.Problems {
		said = append(said, "!")
	}
	return strings.Join(said, " ")
}

func TestWhatEachGeneratorYields(t *testing.T) {
	const (
		list      = "{list: {elements: [{a: one}, {a: two}]}}"
		dirs      = "{git: {repoURL: r, directories: [{path: 'apps/*'}]}}"
		pulls     = "{pullRequest: {values: {root: apps}}}"
		noCluster = "{clusters: {selector: {matchLabels: {tier: edge}}, values: {dir: base}}}"
		inGo      = "\ngoTemplate: true"
	)
	for name, tc := range map[string]struct{ text, generators, more, want string }{
		"a list":                             {"{{a}}", list, "", "one two"},
		"an unknown parameter is left":       {"{{a}}{{b}}", list, "", "one{{b}} two{{b}}"},
		"or fails on request":                {"{{.b}}", list, inGo + "\ngoTemplateOptions: [missingkey=error]", "!"},
		"a selector":                         {"{{a}}", "{list: {elements: [{a: one}, {a: two}]}, selector: {matchLabels: {a: two}}}", "", "two"},
		"one name twice":                     {"same", list, "", "same !"},
		"directories, but no hidden or deep": {"{{path}}", dirs, "", "apps/db apps/web"},
		"an exclusion wins":                  {"{{path}}", "{git: {repoURL: r, directories: [{path: apps/db, exclude: true}, {path: 'apps/*'}]}}", "", "apps/web"},
		"a file's * crosses directories":     {"{{tier}}", "{git: {repoURL: r, files: [{path: '*.json'}]}}", "", "a b front"},
		"all clusters hold the local one":    {"{{name}}", "{clusters: {}}", "", "east in-cluster"},
		"a selector leaves it out":           {"{{name}}", "{clusters: {selector: {matchLabels: {tier: prod}}}}", "", "east"},
		"a matrix":                           {"{{a}}/{{path.basename}}", "{matrix: {generators: [" + list + ", " + dirs + "]}}", "", "one/db one/web two/db two/web"},
		"a merge":                            {"{{a}}{{b}}", "{merge: {mergeKeys: [a], generators: [" + list + ", {list: {elements: [{a: two, b: '+'}]}}]}}", "", "one{{b}} two+"},
		"a patch needs no Go templates":      {"{{a}}", list, "\ntemplatePatch: '{spec: {source: {path: \"x/{{a}}\"}}}'", "x/one x/two"},
		"a live service":                     {"{{values.root}}/{{branch}}", pulls, "", "?apps/*"},
		"a live service in Go":               {"{{.values.root}}/{{ .branch | lower }}", pulls, inGo, "?apps/*"},
		"beside a list":                      {"{{a}}", pulls + ", " + list, "", "one two ?*"},
		"in a matrix":                        {"{{path}}/{{name}}", "{matrix: {generators: [" + noCluster + ", " + dirs + "]}}", "", "?apps/db/* ?apps/web/*"},
		"as the base of a merge":             {"{{values.dir}}", "{merge: {mergeKeys: [name], generators: [" + noCluster + ", {list: {elements: [{name: a, values.dir: own}]}}]}}", "", "?base ?own"},
		"an empty generator":                 {"{{a}}", "{}", "", "?*"},
		"a misspelt generator":               {"{{a}}", "{lsit: {}}", "", "!"},
	} {
		if got := generate(t, tc.text, "generators: ["+tc.generators+"]"+tc.more); got != tc.want {
			t.Errorf("%s: got %q, want %q", name, got, tc.want)
		}
	}
}
