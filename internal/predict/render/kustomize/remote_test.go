package kustomize_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/files/tree"
	"github.com/signalbox-dev/signalbox/internal/predict/render"
	"github.com/signalbox-dev/signalbox/internal/predict/render/kustomize"
)

// elsewhere has sources by their names in messages.
type elsewhere map[string]map[string]string

func (e elsewhere) Fetch(_ context.Context, source render.Source) (render.Fetched, error) {
	dir := source.Dir()
	if source.Path = ""; e[source.String()] == nil {
		return render.Fetched{}, errors.New("is offline")
	}
	if source.Kind() == render.WebFile {
		dir = "file"
	}
	return render.Fetched{Files: tree.Of(e[source.String()]), Dir: dir}, nil
}

func buildWith(t *testing.T, files map[string]string, others elsewhere, request render.KustomizeRequest) (render.KustomizeOutput, error) {
	t.Helper()
	scope := render.Scope{Files: tree.Of(files), Sources: others}
	return render.Kustomize.Run(t.Context(), render.Engines{kustomize.Engine()}, scope, request)
}

func TestARemoteBaseGivesWhatItsCopyWould(t *testing.T) {
	local := shop()
	local["top/kustomization.yaml"] = "resources: [../prod]"
	want, err := build(t, tree.Of(local), render.KustomizeRequest{Dir: "top"})
	if err != nil {
		t.Fatal(err)
	}
	for written, repository := range map[string]string{
		"https://git.test/a/b.git//prod?ref=v1":            "https://git.test/a/b.git@v1",
		"https://git.test/a/b.git/prod":                    "https://git.test/a/b.git",
		"https://git.test/a/group/b//prod?version=v1":      "https://git.test/a/group/b@v1",
		"https://git.test/a/b/prod":                        "https://git.test/a/b",
		"github.com/a/b/prod?ref=release/1&timeout=9":      "https://github.com/a/b@release/1",
		"git@git.test:a/b/prod?ref=v1":                     "git@git.test:a/b@v1",
		"git::https://git.test/org/team/_git/b/prod?ref=x": "https://git.test/org/team/_git/b@x",
	} {
		files := map[string]string{"top/kustomization.yaml": "resources: ['" + written + "']"}
		got, err := buildWith(t, files, elsewhere{repository: shop()}, render.KustomizeRequest{Dir: "top"})
		if diff := cmp.Diff(contents(want.Objects), contents(got.Objects)); err != nil || diff != "" {
			t.Fatal(written, err, diff)
		}
		if got.Objects[0].File != "" || !slices.Equal(got.Inputs, []string{"top/kustomization.yaml"}) {
			t.Errorf("%s: another repository's files are reported: %s, %s", written, got.Objects[0].File, got.Inputs)
		}
	}
}

func TestRemoteFilesServeAsResourcesPatchesAndData(t *testing.T) {
	others := elsewhere{
		"https://files.test/web.yaml":  {"file": web},
		"https://files.test/size.yaml": {"file": "{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {replicas: 3}}"},
		"https://files.test/a.conf":    {"file": "size 1"},
	}
	output, err := buildWith(t, map[string]string{"kustomization.yaml": `resources: [https://files.test/web.yaml]
patches: [{path: https://files.test/size.yaml}]
configMapGenerator: [{name: settings, files: [https://files.test/a.conf]}]`}, others, render.KustomizeRequest{})
	if err != nil || len(output.Objects) != 3 {
		t.Fatal(output, err)
	}
	settings, deployment := output.Objects[0], output.Objects[2]
	if manifest.String(settings.Content, "data", "a.conf") != "size 1" || deployment.File != "kustomization.yaml" ||
		manifest.Field(deployment.Content, "spec", "replicas") != int64(3) {
		t.Errorf("got %v", output.Objects)
	}
}

func TestARemoteBaseStaysInItsRepository(t *testing.T) {
	for kustomization, want := range map[string]string{
		"resources: [../../own.yaml]":               "outside the repository",
		"resources: [../other.yaml]":                "is not in or below",
		"resources: [gone.yaml]":                    "https://git.test/a/b//base/kustomization.yaml",
		"resources: ['https://git.test/a/c//x']":    "https://git.test/a/c//x is offline",
		"resources: ['https://git.test/a/b//base']": "cycle",
	} {
		others := elsewhere{"https://git.test/a/b": {"base/kustomization.yaml": kustomization, "other.yaml": web}}
		files := map[string]string{"kustomization.yaml": "resources: ['https://git.test/a/b//base']", "own.yaml": web}
		_, err := buildWith(t, files, others, render.KustomizeRequest{Unrestricted: true})
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), ".signalbox") {
			t.Errorf("%s gave %v, want %q", kustomization, err, want)
		}
	}
}

func TestABaseThatNamesItsOwnRepositorySeesTheChange(t *testing.T) {
	files := shop()
	files["top/kustomization.yaml"] = "resources: ['https://git.test/a/b//base?ref=main']"
	itself := render.Itself{Repositories: []string{"git.test/a/b"}, Revisions: []string{"main"}}
	output, err := buildWith(t, files, nil, render.KustomizeRequest{Dir: "top", Itself: itself})
	if err != nil || output.Objects[1].Position() != "base/web.yaml:1" {
		t.Error(output, err)
	}
}

func chart(dir string) map[string]string {
	return map[string]string{
		dir + "Chart.yaml":  "{apiVersion: v2, name: web, version: 1.0.0}",
		dir + "values.yaml": "a: chart\nb: chart\nc: chart\nd: chart",
		dir + "templates/a.yaml": "{apiVersion: v1, kind: ConfigMap, data: {{ toJson .Values }},\n" +
			" metadata: {name: {{ .Release.Name }}, namespace: {{ .Release.Namespace }} } }",
	}
}

// The answers are those of Kustomize 5.8.
func TestAChartsValuesAreLayeredAsKustomizeDoes(t *testing.T) {
	files := chart("app/charts/web/")
	files["app/file.yaml"], files["app/more.yaml"] = "b: file\nc: file\nd: file", "d: more"
	files["app/kustomization.yaml"] = `namePrefix: x-
helmCharts:
- {name: web, releaseName: a, namespace: own, valuesFile: file.yaml, valuesInline: {c: inline}, additionalValuesFiles: [more.yaml]}
- {name: web, releaseName: b, namespace: own, valuesFile: file.yaml, valuesInline: {c: inline, e: inline}, valuesMerge: merge}
- {name: web, releaseName: c, namespace: own, valuesFile: file.yaml, valuesInline: {c: inline}, valuesMerge: replace}`
	output, err := build(t, tree.Of(files), render.KustomizeRequest{Dir: "app"})
	var got []string
	for _, object := range output.Objects {
		got = append(got, fmt.Sprint(object.Name(), " ", object.File, " ", object.Content["data"]))
	}
	want := []string{
		"x-a app/charts/web/templates/a.yaml map[a:chart b:file c:inline d:more]",
		"x-b app/charts/web/templates/a.yaml map[a:chart b:file c:file d:file e:inline]",
		"x-c app/charts/web/templates/a.yaml map[a:chart b:chart c:inline d:chart]",
	}
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Error(err, diff)
	}
}

func TestAChartTakesTheNamespaceOfEachOverlay(t *testing.T) {
	files := map[string]string{
		"kustomization.yaml":        "resources: [a, b]",
		"a/kustomization.yaml":      "namespace: a\nresources: [../middle]",
		"b/kustomization.yaml":      "namespace: b\nresources: [../middle]",
		"middle/kustomization.yaml": "resources: [../base]",
		"base/kustomization.yaml":   "helmCharts: [{name: web, repo: 'https://charts.test', version: 1.0.0, valuesInline: {b: inline}}]",
	}
	others := elsewhere{"https://charts.test/web@1.0.0": chart("")}
	output, err := buildWith(t, files, others, render.KustomizeRequest{})
	if err != nil || len(output.Objects) != 2 {
		t.Fatal(output, err)
	}
	for i, namespace := range []string{"a", "b"} {
		got := output.Objects[i]
		if got.Namespace() != namespace || got.File != "base/kustomization.yaml" || len(got.Annotations()) > 0 ||
			manifest.String(got.Content, "data", "b") != "inline" {
			t.Errorf("got %v in %s", got, namespace)
		}
	}
	_, err = buildWith(t, files, others, render.KustomizeRequest{NoGenerators: true})
	if err == nil || !strings.Contains(err.Error(), "--enable-helm") {
		t.Errorf("under Flux: %v", err)
	}
}

func TestKsopsGivesSecretsThatAreStillEncrypted(t *testing.T) {
	const cipher = "ENC[AES256_GCM,data:eA==,iv:eA==,tag:eA==,type:str]"
	output, err := buildWith(t, map[string]string{
		"kustomization.yaml": "namespace: web\ngenerators: [secrets.yaml]",
		"secrets.yaml": `{apiVersion: viaduct.ai/v1, kind: ksops, metadata: {name: a}, files: [a.enc.yaml], secretFrom: [
  {metadata: {name: b, annotations: {kustomize.config.k8s.io/needs-hash: "true"}}, envs: [b.env]}]}
---
{apiVersion: builtin, kind: ConfigMapGenerator, metadata: {name: c}, literals: [a=b]}`,
		"a.enc.yaml": "{apiVersion: v1, kind: Secret, metadata: {name: a}, data: {key: '" + cipher + "'}, sops: {mac: x}}",
		"b.env":      "key=" + cipher + "\nsops_mac=x\n",
	}, nil, render.KustomizeRequest{})
	if err != nil || len(output.Objects) != 3 || !output.Decrypts {
		t.Fatal(output, err)
	}
	for _, secret := range output.Objects[1:] {
		data := manifest.StringMap(secret.Content, "data")
		if secret.Namespace() != "web" || len(data) != 1 || !strings.HasPrefix(data["key"], "ENC[") || secret.Content["sops"] == nil {
			t.Errorf("got %v", secret)
		}
	}
	if name := output.Objects[2].Name(); !strings.HasPrefix(name, "b-") {
		t.Errorf("%s has no hash", name)
	}
}

func TestKsopsMayMergeIntoAConfigMap(t *testing.T) {
	output, err := buildWith(t, map[string]string{
		"kustomization.yaml": "resources: [a.yaml]\ngenerators: [ksops.yaml]",
		"ksops.yaml":         "{apiVersion: viaduct.ai/v1, kind: ksops, metadata: {name: a}, files: [a.enc.yaml]}",
		"a.yaml":             "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {plain: a}}",
		"a.enc.yaml": `{apiVersion: v1, kind: ConfigMap, metadata: {name: a, annotations: {kustomize.config.k8s.io/behavior: merge}},
  data: {key: 'ENC[AES256_GCM,data:eA==,type:str]'}, sops: {mac: x}}`,
	}, nil, render.KustomizeRequest{})
	if err != nil || len(output.Objects) != 1 {
		t.Fatal(output, err)
	}
	if merged := output.Objects[0]; len(manifest.Map(merged.Content, "data")) != 2 || merged.Content["sops"] == nil {
		t.Errorf("got %v", merged)
	}
}
