package kustomize_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/signalbox-dev/signalbox/internal/dev/testenv"
	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/files/tree"
	"github.com/signalbox-dev/signalbox/internal/predict/render"
	"github.com/signalbox-dev/signalbox/internal/predict/render/kustomize"
)

const web = `apiVersion: v1
kind: Service
metadata: {name: web}
spec: {selector: {app: web}, ports: [{port: 80}]}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, annotations: {}}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers: [{name: main, image: "shop:1", envFrom: [{configMapRef: {name: settings}}]}]
`

func build(t *testing.T, files *tree.Tree, request render.KustomizeRequest) (render.KustomizeOutput, error) {
	t.Helper()
	return render.Kustomize.Run(t.Context(), render.Engines{kustomize.Engine()}, render.Scope{Files: files}, request)
}

func shop() map[string]string {
	return map[string]string{
		"base/kustomization.yaml": "resources: [web.yaml]\nconfigMapGenerator: [{name: settings, files: [cache.conf, icon=icon@2x.txt]}]",
		"base/web.yaml":           web, "base/cache.conf": "size 1\r\n", "base/icon@2x.txt": "x",
		"part/kustomization.yaml": "kind: Component\nsecretGenerator: [{name: keys, envs: [keys.env]}]", "part/keys.env": "A=b\n",
		"prod/kustomization.yaml": `namespace: prod
namePrefix: prod-
resources: [../base, space.yaml]
components: [../part]
patches: [{path: size.yaml}]
transformers: [labels.yaml, shared]
replacements: [{source: {kind: Service}, targets: [{select: {kind: Deployment}, fieldPaths: [spec.template.spec.serviceAccountName], options: {create: true}}]}]`,
		"prod/space.yaml":                "{apiVersion: v1, kind: Namespace, metadata: {name: prod}}",
		"prod/size.yaml":                 "{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {replicas: 3, template: {spec: {containers: [{name: main, tty: true}]}}}}",
		"prod/labels.yaml":               "{apiVersion: builtin, kind: LabelTransformer, metadata: {name: a}, labels: {env: prod}, fieldSpecs: [{path: metadata/labels, create: true}]}",
		"prod/shared/kustomization.yaml": "resources: [image.yaml]",
		"prod/shared/image.yaml":         "{apiVersion: builtin, kind: ImageTagTransformer, metadata: {name: a}, imageTag: {name: shop, newTag: '2'}}",
	}
}

func contents(objects []manifest.Object) []map[string]any {
	var all []map[string]any
	for _, object := range objects {
		all = append(all, object.Content)
	}
	return all
}

func TestOutputEqualsKubectl(t *testing.T) {
	kubectl, dir := testenv.Tool(t, "kubectl"), t.TempDir()
	for name, text := range shop() {
		name = filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(name), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(name, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	text, err := exec.CommandContext(t.Context(), kubectl, "kustomize", filepath.Join(dir, "prod")).Output()
	if err != nil {
		t.Fatal(err)
	}
	want, err := manifest.Parse("kubectl", text)
	if err != nil || len(want) != 5 {
		t.Fatal(len(want), err)
	}
	got, err := build(t, tree.Of(shop()), render.KustomizeRequest{Dir: "prod"})
	if diff := cmp.Diff(contents(want), contents(got.Objects)); err != nil || diff != "" {
		t.Error(err, diff)
	}
}

func TestABuildSaysWhatItReadAndWhereObjectsAreFrom(t *testing.T) {
	files := shop()
	files["other/kustomization.yaml"] = "resources: [../base]"
	recorded, recorder := tree.Of(files).Record()
	output, err := build(t, recorded, render.KustomizeRequest{Dir: "prod"})
	if err != nil {
		t.Fatal(err)
	}
	for name := range files {
		if read := slices.Contains(recorder.Reads().Files(), name); read == strings.HasPrefix(name, "other/") {
			t.Errorf("read %s: %t", name, read)
		}
	}
	var positions []string
	for _, object := range output.Objects {
		positions = append(positions, object.Position())
	}
	if diff := cmp.Diff([]string{"prod/space.yaml:1", "base/kustomization.yaml", "part/kustomization.yaml", "base/web.yaml:1", "base/web.yaml:6"}, positions); diff != "" {
		t.Error(diff)
	}
	if base, patch := slices.Index(output.Inputs, "base/kustomization.yaml"), slices.Index(output.Inputs, "prod/size.yaml"); base < 0 || patch < base {
		t.Errorf("the inputs %q are not weakest first", output.Inputs)
	}
}

func TestFault18KustomizeItselfFetchesAndRunsNothing(t *testing.T) {
	var requests atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		requests.Add(1)
		_, _ = w.Write([]byte(web))
	}))
	defer server.Close()
	// With no git on the path, a base that slipped through fails in other words, and reaches no host.
	t.Setenv("PATH", t.TempDir())

	builtin := func(kind, fields string) string {
		return fmt.Sprintf("{apiVersion: builtin, kind: %s, metadata: {name: a}, %s}", kind, fields)
	}
	const noSources = "nothing may be fetched"
	refusals := map[string]string{
		"helmCharts: [{name: a, repo: URL}]":                                                     noSources,
		"helmChartInflationGenerator: [{chartName: a, chartRepoUrl: URL}]":                       noSources,
		"generators: ['" + builtin("HelmChartInflationGenerator", `name: a, repo: "URL"`) + "']": noSources,
		"generators: ['{apiVersion: example.com/v1, kind: Exec, metadata: {name: a}}']":          "plugins are not run",
		"transformers: [function.yaml]":                                                          "plugins are not run",
		"transformers: [../patched]":                                                             "changes the configuration of plugins",
		"validators: ['{apiVersion: example.com/v1, kind: Check, metadata: {name: a}}']":         "plugins are not run",
		"resources: ['file:///nowhere/a']":                                                       "only https, http and ssh",
		"resources: [../../outside]":                                                             "outside the repository",
		"resources: [/outside.yaml]":                                                             "outside the repository",
		"configMapGenerator: [{name: a, files: [../../outside]}]":                                "outside the repository",
		"transformers: ['" + builtin("PatchTransformer", "path: ../../outside.yaml") + "']":      "outside the repository",
	}
	for _, field := range []string{
		"resources: [URL]", "Resources: [URL]", "bases: [URL/a/b.git//c]", "components: [URL/a/b]", "crds: [URL]", "configurations: [URL]", "openapi: {path: URL}",
		"resources: ['git::URL/a/b']", "resources: [git@HOST/a/b]", "resources: ['ssh://git@HOST/a/b']", "resources: [HTTP://HOST/a]",
		"patches: [{path: URL}]", "patchesStrategicMerge: [URL]", "patchesJson6902: [{path: URL, target: {name: a}}]", "replacements: [{path: URL}]",
		"configMapGenerator: [{name: a, files: [URL]}]", "configMapGenerator: [{name: a, files: [key=URL]}]", "secretGenerator: [{name: a, envs: [URL]}]",
		"secretGenerator: [{name: a, env: URL}]", "generators: [URL]", "transformers: [URL]", "validators: [URL]", "transformers: [remote.yaml]", "transformers: [../listed]",
		"transformers: ['" + builtin("PatchJson6902Transformer", `Path: "URL", target: {name: a}`) + "']",
		"transformers: ['" + builtin("PatchStrategicMergeTransformer", `paths: ["URL"]`) + "']",
		"transformers: ['" + builtin("ReplacementTransformer", `replacements: [{path: "URL"}]`) + "']",
		"transformers: ['" + builtin("ValueAddTransformer", `targetFilePath: "URL"`) + "']",
		"generators: ['" + builtin("SecretGenerator", `files: ["key=URL"]`) + "']",
	} {
		refusals[field] = noSources
	}
	fill := strings.NewReplacer("URL", server.URL+"/x", "HOST", server.Listener.Addr().String())
	remote := fill.Replace(builtin("PatchTransformer", `path: "URL"`))
	for nested, want := range refusals {
		files, recorder := tree.Of(map[string]string{
			"top/kustomization.yaml": "resources: [../nested, web.yaml]", "top/web.yaml": web, "nested/kustomization.yaml": fill.Replace(nested), "nested/remote.yaml": remote,
			"nested/function.yaml":      "{apiVersion: example.com/v1, kind: Run, metadata: {name: a, annotations: {config.kubernetes.io/function: 'exec: {path: ./run}'}}}",
			"listed/kustomization.yaml": "resources: [remote.yaml]", "listed/remote.yaml": remote, "patched/local.yaml": builtin("PatchTransformer", "path: remote.yaml"),
			"patched/kustomization.yaml": "resources: [local.yaml]\npatches: [{patch: '" + remote + "'}]",
		}).Record()
		_, err := build(t, files, render.KustomizeRequest{Dir: "top", Unrestricted: true})
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v, want %q", nested, err, want)
		}
		if !slices.Contains(recorder.Reads().Files(), "top/web.yaml") {
			t.Errorf("%s: a change to the rest of the build would go unnoticed", nested)
		}
	}
	for _, edits := range []render.KustomizeEdits{{Components: []string{server.URL + "/a/b"}}, {Patches: []render.KustomizePatch{{Path: server.URL}}}} {
		if _, err := build(t, tree.Of(shop()), render.KustomizeRequest{Dir: "prod", Edits: edits}); err == nil || !strings.Contains(err.Error(), noSources) {
			t.Errorf("%v gave %v", edits, err)
		}
	}
	if requests.Load() != 0 {
		t.Errorf("the server saw %d requests", requests.Load())
	}
}

func TestSymlinksStayInTheTree(t *testing.T) {
	files, err := tree.Snapshot(map[string]tree.File{
		"real/kustomization.yaml": {Data: []byte("resources: [web.yaml]")}, "real/web.yaml": {Data: []byte(web)},
		"good/kustomization.yaml": {Data: []byte("resources: [link]")}, "good/link": {Kind: tree.Symlink, Data: []byte("../real")},
		"bad/kustomization.yaml": {Data: []byte("resources: [link.yaml]")}, "bad/link.yaml": {Kind: tree.Symlink, Data: []byte("../../outside.yaml")},
	})
	if err != nil {
		t.Fatal(err)
	}
	if output, err := build(t, files, render.KustomizeRequest{Dir: "good"}); err != nil || len(output.Objects) != 2 {
		t.Errorf("a symlink inside gave %d objects, %v", len(output.Objects), err)
	}
	if _, err := build(t, files, render.KustomizeRequest{Dir: "bad"}); err == nil || !strings.Contains(err.Error(), "outside the repository") {
		t.Errorf("a symlink outside gave %v", err)
	}
}

func TestErrorsNameTheFileAndQuoteNoValue(t *testing.T) {
	const password = "hunter2"
	secret := "{apiVersion: v1, kind: Secret, metadata: {name: a}, stringData: {key: " + password + "}}"
	for kustomization, want := range map[string]string{
		"resources: [gone.yaml]":                                     "dir/kustomization.yaml: dir/gone.yaml: file does not exist; add it",
		"resources: [bad.yaml]":                                      "dir/bad.yaml: line 2",
		"resources: [nameless.yaml]":                                 "nameless.yaml",
		"resources: [../empty]":                                      "empty has no kustomization.yaml",
		"resources: [../other.yaml]":                                 "is not in or below",
		"resorces: []":                                               `dir/kustomization.yaml: invalid Kustomization: unknown field "resorces"`,
		"kind: Kustomization":                                        "dir/kustomization.yaml is empty",
		"resources: [a.yaml, a.yaml]":                                "already registered",
		"patches: [{patch: '" + secret + "'}]":                       "no resource matches",
		"patches: [{patch: 'key " + password + "'}]":                 "PatchTransformer",
		"secretGenerator: [{name: a, literals: [" + password + "]}]": "dir",
		"secretGenerator: [{name: a, envs: [bad.env]}]":              "dir",
		"resources: [a.yaml]\nsecretGenerator: [{name: a, literals: [k=" + password + "]}]":                                                       "behavior must be merge or replace",
		"resources: [a.yaml]\npatches: [{target: {name: a}, patch: '[{\"op\": \"test\", \"path\": \"/x/y\", \"value\": \"" + password + "\"}]'}]": "/x/y",
	} {
		_, err := build(t, tree.Of(map[string]string{
			"dir/kustomization.yaml": kustomization, "dir/a.yaml": secret, "dir/bad.yaml": "kind: Secret\n\tdata: " + password, "other.yaml": secret, "empty/a.txt": "",
			"dir/nameless.yaml": strings.Replace(secret, "name: a", "", 1), "dir/bad.env": "A=" + password + "\xff\n",
		}), render.KustomizeRequest{Dir: "dir"})
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), password) || strings.Contains(err.Error(), "104 117 110") {
			t.Errorf("%s gave %v, want %q", kustomization, err, want)
		}
	}
}

func TestOneBuildsSchemaDoesNotReachTheNext(t *testing.T) {
	files := shop()
	files["custom/kustomization.yaml"], files["custom/schema.json"] = "openapi: {path: schema.json}\nresources: [../prod]", `{"definitions": {}}`
	var results [][]map[string]any
	for _, dir := range []string{"prod", "custom", "prod"} {
		output, err := build(t, tree.Of(files), render.KustomizeRequest{Dir: dir})
		if err != nil {
			t.Fatal(err)
		}
		results = append(results, contents(output.Objects))
	}
	if cmp.Equal(results[0], results[1]) || !cmp.Equal(results[0], results[2]) {
		t.Errorf("the custom schema had no effect, or outlived its build: %s", cmp.Diff(results[0], results[2]))
	}
}

func TestABaseMayListNothing(t *testing.T) {
	for base, builds := range map[string]bool{"resources: []": true, "kind: Kustomization": false} {
		files := tree.Of(map[string]string{"kustomization.yaml": "resources: [base]", "base/kustomization.yaml": base})
		if _, err := build(t, files, render.KustomizeRequest{Dir: "."}); (err == nil) != builds {
			t.Errorf("%s: %v", base, err)
		}
	}
}
