package helm_test

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/signalbox-dev/signalbox/internal/dev/testenv/workdir"
	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/files/tree"
	"github.com/signalbox-dev/signalbox/internal/predict/render"
	"github.com/signalbox-dev/signalbox/internal/predict/render/helm"
)

type files = map[string]string

func chartYAML(name, version, more string) string {
	return fmt.Sprintf("apiVersion: v2\nname: %s\nversion: %s\n%s", name, version, more)
}

func configMap(name, data string) string {
	return fmt.Sprintf("apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: %s\ndata:\n  %s\n", name, data)
}

// simple is a chart in the directory "chart" that prints its values.
func simple(more files) files {
	all := files{"chart/Chart.yaml": chartYAML("web", "1.0.0", ""), "chart/templates/a.yaml": configMap("a", "values: {{ toJson .Values | quote }}")}
	maps.Copy(all, more)
	return all
}

func run(t *testing.T, scope render.Scope, request render.HelmRequest) (render.Output, error) {
	t.Helper()
	request.ReleaseName, request.Namespace = "shop", "live"
	if request.Chart == (render.Source{}) {
		request.Chart.Path = "chart"
	}
	return render.Helm.Run(t.Context(), render.Engines{helm.Engine()}, scope, request)
}

func onDisk(t *testing.T, content files) render.Scope {
	t.Helper()
	opened, err := tree.Dir(workdir.New(t, "repo", content).Path)
	if err != nil {
		t.Fatal(err)
	}
	return render.Scope{Files: opened}
}

func layers(texts ...string) []render.Values {
	var values []render.Values
	for _, text := range texts {
		values = append(values, render.Values{File: "live/values.yaml", Data: []byte(text)})
	}
	return values
}

func TestValuesAsPeopleSaveThem(t *testing.T) {
	for name, text := range map[string]string{
		"clean":             "a:\n  b: 1\n  c: |\n    x\n",
		"CRLF":              "a:\r\n  b: 1\r\n  c: |\r\n    x\r\n",
		"BOM":               "\uFEFFa:\n  b: 1\n  c: \"x\\n\"\n",
		"anchors":           "a:\n  <<: &shared {b: 0, c: \"x\\n\"}\n  b: 1\n",
		"several documents": "---\n# first\na: {b: 0, c: \"x\\n\"}\n---\n---\na: {b: 1}\n...\n",
		"JSON":              `{"a": {"b": 1, "c": "x\n"}}`,
	} {
		output, err := run(t, render.Scope{Files: tree.Of(simple(nil))}, render.HelmRequest{Values: layers("", text)})
		if err != nil {
			t.Errorf("%s: %v", name, err)
		} else if got := manifest.String(output.Objects[0].Content, "data", "values"); got != `{"a":{"b":1,"c":"x\n"}}` {
			t.Errorf("%s: got %s", name, got)
		}
	}
}

func TestFailuresNameTheirCause(t *testing.T) {
	depends := func(dependency string) files {
		return files{"chart/Chart.yaml": chartYAML("web", "1.0.0", "dependencies: [{name: db, version: 1.x, "+dependency+"}]"), "db/Chart.yaml": chartYAML("db", "2.0.0", "")}
	}
	for want, tc := range map[string]struct {
		files   files
		request render.HelmRequest
	}{
		"there is no elsewhere":                 {request: render.HelmRequest{Chart: render.Source{Path: "elsewhere"}}},
		"Chart.yaml file is missing":            {request: render.HelmRequest{Chart: render.Source{Path: "chart/templates"}}},
		"live/values.yaml: line 3":              {request: render.HelmRequest{Values: layers("a: 1\n---\nb: [hunter2\n")}},
		"live/values.yaml:1: Helm values must":  {request: render.HelmRequest{Values: layers("- hunter2")}},
		`parameter "a[x]"`:                      {request: render.HelmRequest{Parameters: []render.Parameter{{Assignment: "a[x]=hunter2"}}}},
		"is a library":                          {files: files{"chart/Chart.yaml": chartYAML("web", "1.0.0", "type: library")}},
		"requires kubeVersion <1.20.0":          {files: files{"chart/Chart.yaml": chartYAML("web", "1.0.0", "kubeVersion: <1.20.0")}},
		"templates/a.yaml:1:3): set a tag":      {files: files{"chart/templates/a.yaml": `{{ required "set a tag" .Values.tag }}`}},
		"YAML parse error on chart/templates/a": {files: files{"chart/templates/a.yaml": "a: [\n"}},
		"output of chart/templates/a.yaml":      {files: files{"chart/templates/a.yaml": "a: 1\n"}},
		"nested reference name":                 {files: files{"chart/templates/a.yaml": `{{ define "a" }}{{ include "a" . }}{{ end }}{{ include "a" . }}`}},
		"missing property 'tag'":                {files: files{"chart/values.schema.json": `{"required": ["tag"]}`}},
		"web/charts/db/values.schema.json":      {files: files{"chart/charts/db/Chart.yaml": chartYAML("db", "1.0.0", ""), "chart/charts/db/values.schema.json": `{"required": ["tag"]}`}},
		"dependency db: it is not in charts/":   {files: depends("")},
		"found db 2.0.0, where db 1.x is":       {files: depends("repository: file://../db")},
		"nothing may be fetched here":           {files: depends("repository: https://charts.test")},
		"list it in .helmignore":                {files: files{"chart/big": strings.Repeat("x", 6<<20)}},
	} {
		_, err := run(t, render.Scope{Files: tree.Of(simple(tc.files))}, tc.request)
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestFault16AChartReadsNothingOutsideItsTree(t *testing.T) {
	var requests atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		requests.Add(1)
		_, _ = w.Write([]byte("{}"))
	}))
	defer server.Close()
	outside := workdir.New(t, "outside", files{"schema.json": "{}", "b.yaml": configMap("b", "a: b"), "Chart.yaml": chartYAML("db", "1.0.0", "")})
	dependsOn := func(repository string) string {
		return chartYAML("web", "1.0.0", "dependencies: [{name: db, version: 1.0.0, repository: '"+repository+"'}]")
	}
	for name, content := range map[string]files{
		"a URL in $ref":           {"chart/values.schema.json": `{"$ref": "` + server.URL + `"}`},
		"a URL in $schema":        {"chart/values.schema.json": `{"$schema": "` + server.URL + `"}`},
		"a file in $ref":          {"chart/values.schema.json": `{"$ref": "file://` + outside.Join("schema.json") + `"}`},
		"a subchart's $ref":       {"chart/charts/db/Chart.yaml": chartYAML("db", "1.0.0", ""), "chart/charts/db/values.schema.json": `{"$ref": "` + server.URL + `"}`},
		"an absolute symlink":     {"chart/templates/b.yaml": workdir.Link(outside.Join("b.yaml"))},
		"a relative symlink":      {"chart/files": workdir.Link("../../..")},
		"an absolute dependency":  {"chart/Chart.yaml": dependsOn("file://" + outside.Path)},
		"a dependency further up": {"chart/Chart.yaml": dependsOn("file://../../db")},
	} {
		if _, err := run(t, onDisk(t, simple(content)), render.HelmRequest{}); err == nil || !strings.Contains(err.Error(), "outside") {
			t.Errorf("%s: got %v", name, err)
		}
	}
	if _, err := run(t, onDisk(t, simple(files{"chart/a": workdir.Link("."), "chart/b": workdir.Link(".")})), render.HelmRequest{}); err == nil {
		t.Error("a chart that holds itself was rendered")
	}
	template := configMap("a", `got: "{{ .Files.Get "../near" }}{{ getHostByName "localhost" }}"`)
	output, err := run(t, onDisk(t, simple(files{"near": "text", "chart/templates/a.yaml": template})), render.HelmRequest{})
	if err != nil || manifest.String(output.Objects[0].Content, "data", "got") != "" {
		t.Errorf("functions that reach out gave %v, %v", output.Objects, err)
	}
	if requests.Load() > 0 {
		t.Errorf("the server got %d requests", requests.Load())
	}
}

func TestASchemaReadsWhatItRefersToFromTheSources(t *testing.T) {
	scope := render.Scope{Files: tree.Of(simple(files{"chart/values.schema.json": `{"$ref": "https://files.test/a.json"}`}))}
	engine := render.Engines{helm.Engine()}
	for schema, want := range map[string]string{`{}`: "<nil>", `{"required": ["size"]}`: "size", "<html>": "not JSON"} {
		scope.Sources = render.SourcesFunc(func(context.Context, render.Source) (render.Fetched, error) {
			return render.Fetched{Files: tree.Of(files{"file": schema}), Dir: "file"}, nil
		})
		request := render.HelmRequest{Chart: render.Source{Path: "chart"}, ReleaseName: "a"}
		if _, err := render.Helm.Run(t.Context(), engine, scope, request); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s gave %v", schema, err)
		}
	}
}

func TestWarnings(t *testing.T) {
	for name, tc := range map[string]struct{ defaults, values, data, want string }{
		"lookup":                       {data: `a: "{{ lookup "v1" "Secret" "live" "db" }}"`, want: "lookup for Secret/db"},
		"a lookup that is not run":     {data: `a: "{{ if false }}{{ lookup "v1" "Secret" "" "" }}{{ end }}"`},
		"a null default that shows":    {defaults: "env: {A: null}", data: `a: "{{ keys .Values.env }}"`, want: "(env.A)"},
		"a null over a null":           {defaults: "env: {A: null}", values: "env: {A: null}", data: `a: "{{ keys .Values.env }}"`},
		"a null default that is idle":  {defaults: "tag:", data: `a: "{{ .Values.tag | default "1" }}"`},
		"a null that is only printed":  {defaults: "env: {A: null, B: b}", data: "{{ toJson .Values.env }}"},
		"a null beside a random value": {defaults: "tag:", data: "a: x{{ randAlphaNum 20 }}"},
	} {
		chart := simple(files{"chart/values.yaml": tc.defaults, "chart/templates/a.yaml": configMap("a", tc.data)})
		output, err := run(t, render.Scope{Files: tree.Of(chart)}, render.HelmRequest{Values: layers(tc.values)})
		if got := fmt.Sprint(output.Warnings); err != nil || !strings.Contains(got, tc.want) || tc.want == "" && len(output.Warnings) > 0 {
			t.Errorf("%s: got %s, %v", name, got, err)
		}
	}
}

func TestEachVersionOfHelmTreatsNullsInItsOwnWay(t *testing.T) {
	chart := tree.Of(simple(files{
		"chart/values.yaml":      "env: {A: null}\n---\nsecond: 1",
		"chart/templates/a.yaml": configMap("a", `a: "{{ keys .Values.env }} {{ .Values.second }} {{ lookup "v1" "Secret" "" "db" }}"`),
	}))
	for version, want := range map[render.HelmVersion]string{render.Helm3: "[A]  map[]", render.Helm4: "[] 1 map[]"} {
		output, err := run(t, render.Scope{Files: chart}, render.HelmRequest{HelmVersion: version})
		if err != nil {
			t.Fatal(err)
		}
		got := output.Objects[0]
		if manifest.String(got.Content, "data", "a") != want || got.File != "chart/templates/a.yaml" {
			t.Errorf("Helm %d gave %v, want %s", version, got, want)
		}
		if len(output.Warnings) != 1 || output.Warnings[0].Rule != render.RuleLookup {
			t.Errorf("Helm %d warned of %v, want only the lookup", version, output.Warnings)
		}
	}
}

func TestOnlyAChartThatIsBuiltInTurnGetsNestedDependencies(t *testing.T) {
	needs := func(name string) string {
		return "dependencies: [{name: " + name + ", version: 1.0.0, repository: 'file://../" + name + "'}]"
	}
	content := simple(files{
		"chart/Chart.yaml":  chartYAML("web", "1.0.0", needs("middle")),
		"middle/Chart.yaml": chartYAML("middle", "1.0.0", needs("last")),
		"last/Chart.yaml":   chartYAML("last", "1.0.0", ""), "last/templates/b.yaml": configMap("b", "a: b"),
	})
	for inTurn, want := range map[bool]int{false: 1, true: 2} {
		output, err := run(t, render.Scope{Files: tree.Of(content)}, render.HelmRequest{BuildInTurn: inTurn})
		if err != nil || len(output.Objects) != want {
			t.Errorf("in turn %t: %d objects, %v", inTurn, len(output.Objects), err)
		}
	}
	content["last/Chart.yaml"] = chartYAML("last", "1.0.0", needs("middle"))
	_, err := run(t, render.Scope{Files: tree.Of(content)}, render.HelmRequest{BuildInTurn: true})
	if err == nil || !strings.Contains(err.Error(), "depends on itself") {
		t.Errorf("a circle gave %v", err)
	}
}

func TestEveryFileThatHelmParsesIsHeldToTheLimits(t *testing.T) {
	flood := "x: [" + strings.Repeat("0,", manifest.MaxDocumentValues) + "0]"
	for _, name := range []string{"values.yaml", "Chart.lock", "charts/db/values.yaml", "templates/b.yaml", "crds/c.yaml", ""} {
		content, request := simple(files{"chart/" + name: flood}), render.HelmRequest{}
		if name == "" {
			content, request.Values = simple(nil), layers(flood)
		}
		_, err := run(t, render.Scope{Files: tree.Of(content)}, request)
		if err == nil || !strings.Contains(err.Error(), name+":1: the document has more than") {
			t.Errorf("%q gave %v", name, err)
		}
	}
}

func TestTheClusterIsAskedForItsAPIsOnlyByChartsThatUseThem(t *testing.T) {
	const has = `{{ .Capabilities.APIVersions.Has "example.com/v1/Widget" }}`
	for _, tc := range []struct{ template, values, want string }{{has, "", "true"}, {"{{ tpl .Values.t . }}", "t: '" + has + "'", "true"}, {"no", "", "no"}} {
		asked := false
		scope := render.Scope{
			Files:      tree.Of(simple(files{"chart/templates/a.yaml": configMap("a", "a: '"+tc.template+"'")})),
			ServedAPIs: func(context.Context) ([]string, error) { asked = true; return []string{"example.com/v1/Widget"}, nil },
		}
		output, err := run(t, scope, render.HelmRequest{Values: layers(tc.values)})
		if err != nil || manifest.String(output.Objects[0].Content, "data", "a") != tc.want || asked != (tc.want == "true") {
			t.Errorf("%s: asked %v, and got %v, %v", tc.template, asked, output.Objects, err)
		}
	}
}

func TestDependenciesAreFetchedAtTheirLockedVersions(t *testing.T) {
	var asked []string
	scope := render.Scope{
		Files: tree.Of(files{
			"chart/Chart.yaml": chartYAML("web", "1.0.0", `dependencies:
- {name: db, version: 1.x, repository: "https://charts.test"}
- {name: db, version: 1.x, repository: "https://charts.test", alias: twin}
- {name: db, version: 2.x, repository: "oci://registry.test", alias: next}
- {name: near, version: 1.x, repository: "file://../near", alias: close}`),
			"chart/Chart.lock":      "dependencies: [{name: db, version: 1.2.0}]",
			"near/Chart.yaml":       chartYAML("near", "1.0.0", ""),
			"near/templates/a.yaml": configMap("{{ .Chart.Name }}", ""),
		}),
		Sources: render.SourcesFunc(func(_ context.Context, source render.Source) (render.Fetched, error) {
			asked = append(asked, source.String())
			version := strings.Replace(source.TargetRevision, "x", "5.0", 1)
			chart := files{"db/Chart.yaml": chartYAML("db", version, ""), "db/templates/a.yaml": configMap("{{ .Chart.Name }}-{{ .Chart.Version }}", "")}
			return render.Fetched{Files: tree.Of(chart), Dir: "db", Version: version}, nil
		}),
	}
	output, err := run(t, scope, render.HelmRequest{})
	var got []string
	for _, object := range output.Objects {
		got = append(got, object.Name()+" "+object.File)
	}
	if want := []string{"close near/templates/a.yaml", "db-1.2.0 ", "next-2.5.0 ", "twin-1.2.0 "}; err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q, %v", got, err)
	}
	if want := []string{"https://charts.test/db@1.2.0", "oci://registry.test/db@2.x"}; !slices.Equal(asked, want) {
		t.Errorf("fetched %v", asked)
	}
	if want := []string{"oci://registry.test/db@2.x came to version 2.5.0."}; !slices.Equal(output.Notes, want) {
		t.Errorf("the notes are %q", output.Notes)
	}
}

func TestAChartsOwnValuesAndVersionCanBeReplaced(t *testing.T) {
	chart := simple(files{"chart/values.yaml": "a: 1", "chart/templates/a.yaml": configMap("v{{ .Chart.Version }}-{{ keys .Values | first }}", "")})
	output, err := run(t, render.Scope{Files: tree.Of(chart)}, render.HelmRequest{ChartValues: layers("b: 1"), ChartVersion: "2.0.0"})
	if err != nil || output.Objects[0].Name() != "v2.0.0-b" {
		t.Errorf("got %v, %v", output.Objects, err)
	}
}
