package helm_test

import (
	"os/exec"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/signalbox-dev/signalbox/internal/dev/testenv"
	"github.com/signalbox-dev/signalbox/internal/dev/testenv/workdir"
	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/files/tree"
	"github.com/signalbox-dev/signalbox/internal/predict/render"
	"github.com/signalbox-dev/signalbox/internal/predict/render/helm"
)

func hook(name, event string) string {
	return "---\napiVersion: v1\nkind: Pod\nmetadata: {name: " + name + ", annotations: {helm.sh/hook: " + event + "}}\n"
}

// everything uses each part of Helm that lies outside its template engine.
func everything() files {
	return files{
		"chart/Chart.yaml": chartYAML("web", "1.0.0", `appVersion: "2.0"
kubeVersion: ">=1.25.0-0"
dependencies:
- {name: db, version: 1.x, condition: db.enabled, import-values: [{child: shared, parent: imported}]}
- {name: db, version: 1.x, alias: replica, tags: [extra]}
- {name: lib, version: 1.x}`),
		"chart/values.yaml":        "\uFEFFbig: 10000000\nglobal: {tier: gold}\ndb: {enabled: true}\ntags: {extra: false}\nlist: [1, 2]\ndropped: {a: 1, b: 2}\n",
		"chart/values.schema.json": `{"$schema": "http://json-schema.org/draft-07/schema#", "properties": {"big": {"type": "integer"}, "list": {"$ref": "urn:any"}}}`,
		"chart/.helmignore":        "*.bak\nscratch/\n",
		"chart/conf/a.conf":        "a\r\n", "chart/conf/b.bak": "b", "chart/conf/scratch/c": "c",
		"chart/conf/linked": workdir.Link("../../shared.conf"), "shared.conf": "shared",
		"chart/crds/widget.yaml":  "# A comment\napiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\nmetadata: {name: '{{ not.a.template }}'}\n",
		"chart/templates/.hidden": "{{ broken", "chart/templates/NOTES.txt": "Thanks: [", "chart/templates/empty.yaml": "# nothing\n---\n",
		"chart/templates/hooks.yaml": hook("test", "test") + hook("before", "pre-install") + hook("unknown", "never"),
		"chart/templates/a.yaml": configMap("{{ include \"lib.name\" . }}", `values: {{ toJson .Values | quote }}
  big: "{{ .Values.big }}"
  release: {{ toJson .Release | quote }}
  chart: {{ toJson .Chart | quote }}
  template: {{ .Template.Name }}
  kube: "{{ .Capabilities.KubeVersion.Version }} {{ .Capabilities.KubeVersion.Minor }} {{ semverCompare ">=1.34-0" .Capabilities.KubeVersion.GitVersion }}"
  apis: "{{ .Capabilities.APIVersions.Has "apps/v1" }} {{ .Capabilities.APIVersions.Has "example.com/v1" }}"
  {{- $_ := set .Values.global "scribbled" true }}
  {{- (.Files.Glob "conf/**").AsConfig | nindent 2 }}
  last: |
    kept`) + "---\napiVersion: v1\nkind: Namespace\nmetadata: {name: {{ .Release.Namespace }}}\r\n",
		"chart/charts/db/Chart.yaml":            chartYAML("db", "1.0.0", ""),
		"chart/charts/db/values.yaml":           "shared: {port: 5432}",
		"chart/charts/db/crds/table.json":       `{"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition", "metadata": {"name": "tables"}}`,
		"chart/charts/db/templates/b.yaml":      configMap("{{ .Chart.Name }}", "tier: {{ .Values.global.tier }}"),
		"chart/charts/lib/Chart.yaml":           chartYAML("lib", "1.0.0", "type: library"),
		"chart/charts/lib/templates/_names.tpl": `{{ define "lib.name" }}{{ .Release.Name }}-web{{ end }}`,
	}
}

func contents(objects []manifest.Object) []map[string]any {
	var all []map[string]any
	for _, object := range objects {
		all = append(all, object.Content)
	}
	return all
}

// One engine does every case, twice, to show that a release leaves the shared chart as it was.
func TestOutputEqualsHelmTemplate(t *testing.T) {
	program := testenv.Tool(t, "helm")
	const overrides = "db: {enabled: false}\ntags: {extra: true}\ndropped: {a: null}\nlist: [3]\n"
	dir := workdir.New(t, "repo", everything())
	dir.Write(files{"overrides.yaml": overrides})
	command := func(args ...string) []byte {
		command := exec.CommandContext(t.Context(), program, args...)
		command.Dir, command.Stderr = dir.Path, t.Output()
		output, err := command.Output()
		if err != nil {
			t.Fatalf("helm %v: %v", args, err)
		}
		return output
	}
	command("package", "chart")
	opened, _ := tree.Dir(dir.Path)
	engines := render.Engines{helm.Engine()}
	for name, tc := range map[string]struct {
		chart   string
		flags   []string
		request render.HelmRequest
	}{
		"defaults":   {"chart", []string{"--include-crds"}, render.HelmRequest{}},
		"an archive": {"web-1.0.0.tgz", []string{"--include-crds"}, render.HelmRequest{}},
		"overrides":  {"chart", []string{"--include-crds", "--values=overrides.yaml"}, render.HelmRequest{Values: layers(overrides)}},
		"no hooks":   {"chart", []string{"--no-hooks"}, render.HelmRequest{SkipCRDs: true, SkipHooks: true}},
		"an upgrade": {"chart", []string{"--is-upgrade", "--skip-tests", "--api-versions=example.com/v1"}, render.HelmRequest{
			SkipCRDs: true, IsUpgrade: true, SkipTests: true, APIVersions: []string{"example.com/v1"},
		}},
		"parameters": {"chart", []string{"--set=big=20000000,l[1].a=true", "--set-string=s=1", `--set-json=j={"a":1}`, "--set-literal=t=a,b"}, render.HelmRequest{
			SkipCRDs: true, Parameters: []render.Parameter{
				{Assignment: "big=20000000,l[1].a=true"}, {Flag: render.SetString, Assignment: "s=1"},
				{Flag: render.SetJSON, Assignment: `j={"a":1}`}, {Flag: render.SetLiteral, Assignment: "t=a,b"},
			},
		}},
	} {
		want, err := manifest.Parse("helm", command(slices.Concat([]string{"template", "shop", tc.chart, "--namespace=live", "--kube-version=1.34"}, tc.flags)...))
		if err != nil || len(want) < 3 {
			t.Fatalf("%s: helm gave %v, %v", name, want, err)
		}
		tc.request.Chart.Path, tc.request.ReleaseName, tc.request.Namespace, tc.request.KubeVersion = tc.chart, "shop", "live", "1.34"
		for range 2 {
			output, err := render.Helm.Run(t.Context(), engines, render.Scope{Files: opened}, tc.request)
			if diff := cmp.Diff(contents(want), contents(output.Objects)); err != nil || diff != "" {
				t.Fatalf("%s: %v (-helm +ours)\n%s", name, err, diff)
			}
		}
	}
}

func TestEveryRenderRecordsTheChartsFilesButNotThoseItIgnores(t *testing.T) {
	scope, engines := onDisk(t, everything()), render.Engines{helm.Engine()}
	for range 2 {
		recorded, recorder := scope.Files.Record()
		output, err := render.Helm.Run(t.Context(), engines, render.Scope{Files: recorded}, render.HelmRequest{Chart: render.Source{Path: "chart"}, ReleaseName: "shop"})
		if err != nil || output.Objects[0].Position() != "chart/crds/widget.yaml:2" {
			t.Fatalf("got %v, %v", output.Objects, err)
		}
		if reads := recorder.Reads().Files(); !slices.Contains(reads, "chart/charts/db/values.yaml") || slices.Contains(reads, "chart/conf/b.bak") {
			t.Errorf("the reads are %v", reads)
		}
	}
}
