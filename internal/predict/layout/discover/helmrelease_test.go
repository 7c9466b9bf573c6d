package discover_test

import (
	"strings"
	"testing"
)

const gitChart = "chart: {spec: {chart: ./chart, " + ownSource + "}}"

func release(name, spec string) string { return fluxObject("helm.toolkit", "HelmRelease", name, spec) }

func TestHelmReleaseValues(t *testing.T) {
	repo := probe("chart").with(files{
		"prod/inputs.yaml": data("ConfigMap", "first", `data: {values.yaml: "a: first\nb: first\nc: first", list: "{x,y}", quoted: "'1'"}`) +
			data("Secret", "second", `stringData: {other: "b: second\nc: second"}`),
		"test/inputs.yaml": data("ConfigMap", "first", `data: {values.yaml: "a: far"}`),
	})
	with := func(fields string) result {
		return find(t, repo.with(files{"prod/db.yaml": release("db", gitChart+", "+fields)}))
	}
	for fields, want := range map[string]string{
		"valuesFrom: [{kind: ConfigMap, name: first}, {kind: Secret, name: second, valuesKey: other}], values: {c: inline}": `{"a":"first","b":"second","c":"inline","d":"chart"}`,
		"valuesFrom: [{kind: ConfigMap, name: first, valuesKey: list, targetPath: a}], values: {a: inline}":                 `{"a":"inline","b":"chart","c":"chart","d":"chart"}`,
		"valuesFrom: [{kind: ConfigMap, name: first, valuesKey: list, targetPath: e.a}], values: {e: {a: inline}}":          `{"a":"chart","b":"chart","c":"chart","d":"chart","e":{"a":["x","y"]}}`,
		"valuesFrom: [{kind: ConfigMap, name: first, valuesKey: absent, optional: true}]":                                   `{"a":"chart","b":"chart","c":"chart","d":"chart"}`,
		"valuesFrom: [{kind: ConfigMap, name: first, valuesKey: list, targetPath: a, literal: true}]":                       `{"a":"{x,y}","b":"chart","c":"chart","d":"chart"}`,
		"valuesFrom: [{kind: ConfigMap, name: first, valuesKey: quoted, targetPath: a}]":                                    `{"a":"1","b":"chart","c":"chart","d":"chart"}`,
		"valuesFrom: [{kind: Secret, name: absent, optional: true}]":                                                        `{"a":"chart","b":"chart","c":"chart","d":"chart"}`,
	} {
		with(fields).env("db").values(want)
	}
	with("valuesFrom: [{kind: Secret, name: absent}]").env("db").warns("input?").reads("chart/templates/probe.yaml")
	with("valuesFrom: [{kind: ConfigMap, name: first, valuesKey: absent}]").fails("db", "no key absent")
	with("chartRef: {kind: HelmChart, name: x}").fails("db", "exactly one")
}

func TestReleaseNames(t *testing.T) {
	long := strings.Repeat("x", 50)
	found := find(t, probe("chart").with(files{"all.yaml": release("own", gitChart) + release("moved", gitChart+", targetNamespace: shop") +
		release("named", gitChart+", targetNamespace: shop, releaseName: other") + release(long, gitChart+", targetNamespace: shop")}))
	for name, want := range map[string]string{
		"own": "flux-system/own", "moved": "shop/shop-moved", "named": "shop/other", long: "shop/shop-" + long[:35] + "-0b1e5e615717",
	} {
		found.env(name).has("ConfigMap/probe", "data|release", want).is("release", found.env(name).Deployer.Helm.Release, want)
	}
}

func TestChartSources(t *testing.T) {
	packed := probe("probe").with(files{"probe/small.yaml": "a: small"})
	served := remotes(map[string]files{"https://charts.example/probe@1.x": packed, "https://charts.example/probe@*": packed, "oci://registry.example/probe@1.2.3": packed})
	const inRepository = "chart: probe, sourceRef: {kind: HelmRepository, name: charts}"
	found := find(t, probe("chart").with(files{
		"sources/all.yaml": fluxSource("HelmRepository", "charts", "url: 'https://charts.example'") + fluxSource("HelmChart", "built", inRepository) +
			fluxSource("OCIRepository", "packed", "url: 'oci://registry.example/probe', ref: {tag: 1.2.3}"),
		"git.yaml": "b: git",
		"all.yaml": release("range", "chart: {spec: {"+inRepository+", version: 1.x, valuesFiles: [small.yaml]}}") +
			release("built", "chartRef: {kind: HelmChart, name: built}") + release("oci", "chartRef: {kind: OCIRepository, name: packed}") +
			release("git", "chart: {spec: {chart: chart, "+ownSource+", valuesFiles: [chart/values.yaml, git.yaml, absent.yaml], ignoreMissingValuesFiles: true}}") +
			release("away", "chart: {spec: {"+inRepository+", version: 9.x}}") + release("lost", "chart: {spec: {chart: a, sourceRef: {kind: HelmRepository, name: lost}}}"),
	}), served).are("away", "built", "git", "lost", "oci", "range").fails("away", "probe@9.x: cannot be reached").fails("lost", "HelmRepository flux-system/lost")
	found.env("range").values(`{"a":"small"}`)
	found.env("built").has("ConfigMap/probe", "data|version", "1.2.3")
	found.env("oci").has("ConfigMap/probe", "data|version", "1.2.3+0123456789ab")
	found.env("git").values(`{"a":"chart","b":"git","c":"chart","d":"chart"}`)
}

func TestPostRenderers(t *testing.T) {
	const renderers = gitChart + `, postRenderers: [{kustomize: {images: [{name: shop, newName: mirror}]}},
  {kustomize: {images: [{name: mirror, newTag: "2"}], patches: [{target: {name: web}, patch: '[{"op": "add", "path": "/spec/paused", "value": true}]'}]}}]`
	repo := probe("chart").with(files{
		"chart/templates/web.yaml":  deployment("web", "shop:1"),
		"chart/templates/hook.yaml": strings.Replace(deployment("hook", "shop:1"), "name: hook", "name: hook, annotations: {helm.sh/hook: pre-install}", 1),
		"clusters/prod/all.yaml":    release("all", renderers) + release("spared", renderers+", postRenderStrategy: nohooks"),
	})
	found := find(t, repo)
	all := found.env("all").has("Deployment/web", imagePath, "mirror:2").has("Deployment/web", "spec|paused", true).has("Deployment/hook", imagePath, "mirror:2")
	all.is("file", all.object("Deployment/web").File, "chart/templates/web.yaml")
	found.env("spared").has("Deployment/web", imagePath, "mirror:2").has("Deployment/hook", imagePath, "shop:1")
	find(t, repo.with(files{"clusters/prod/flux-system/flags.txt": "--feature-gates=UseHelm3Defaults=true"})).env("all").has("Deployment/hook", imagePath, "shop:1")
}

func TestWhatHelmControllerSends(t *testing.T) {
	repo := probe("chart").with(files{
		"chart/crds/crd.yaml":       object("apiextensions.k8s.io/v1", "CustomResourceDefinition", "name: crd", ""),
		"chart/templates/test.yaml": object("v1", "Pod", "name: test, annotations: {helm.sh/hook: test}", ""),
		"all.yaml": release("usual", gitChart) + release("tuned", gitChart+
			", serviceAccountName: dev, targetNamespace: shop, install: {createNamespace: true, crds: Skip}, test: {enable: true}, kubeConfig: {secretRef: {name: edge-kubeconfig}}"),
	})
	found := find(t, repo)
	usual := found.env("usual").sends("CustomResourceDefinition/crd ConfigMap/probe").has("ConfigMap/probe", "metadata|labels", map[string]string{
		"app.kubernetes.io/managed-by": "Helm", "helm.toolkit.fluxcd.io/name": "usual", "helm.toolkit.fluxcd.io/namespace": "flux-system",
	})
	usual.is("user", usual.User.Name, "system:serviceaccount:flux-system:helm-controller")
	tuned := found.env("tuned").sends("Namespace/shop ConfigMap/probe Pod/test")
	tuned.is("user, cluster", []string{tuned.User.Name, tuned.Cluster}, []string{"system:serviceaccount:flux-system:dev", "edge"})
}

func TestWhatOnlyALiveReleaseKnowsIsUndecided(t *testing.T) {
	repo := probe("chart").with(files{"db.yaml": release("db", gitChart)})
	find(t, repo.with(files{"chart/templates/x.yaml": `{{ $_ := lookup "v1" "Secret" "shop" "db" }}`})).env("db").warns("lookup?")
	onUpgrade := func(text string) files {
		return repo.with(files{"chart/templates/x.yaml": "{{ if .Release.IsUpgrade }}\n" + text + "{{ end }}"})
	}
	db := find(t, onUpgrade(configMap("migrate"))).env("db").sends("ConfigMap/probe")
	db.is("the upgrade", refs(db.Upgraded.Objects), "ConfigMap/probe ConfigMap/migrate")
	find(t, onUpgrade(`{{ if not (lookup "v1" "Secret" "shop" "db") }}{{ fail "no password" }}{{ end }}`)).
		env("db").warns("upgrade?")
}

func TestAReleaseIsTakenAsItsKustomizationBuildsIt(t *testing.T) {
	found := find(t, probe("chart").with(files{
		"clusters/prod/db.yaml":   kustomization("db", "path: prod, postBuild: {substitute: {B: variable}}"),
		"base/kustomization.yaml": "resources: [release.yaml]", "base/off.yaml": release("disabled", gitChart),
		"base/release.yaml":       release("db", gitChart+", values: {a: base, b: '${B}'}, valuesFrom: [{kind: ConfigMap, name: values}]"),
		"prod/kustomization.yaml": "namespace: flux-system\nresources: [../base]\npatches: [{path: patch.yaml}]\nconfigurations: [names.yaml]\nconfigMapGenerator: [{name: values, files: [values.yaml]}]",
		"prod/names.yaml":         "nameReference: [{kind: ConfigMap, fieldSpecs: [{kind: HelmRelease, path: spec/valuesFrom/name}]}]",
		"prod/patch.yaml":         release("db", "values: {a: patched}"), "prod/values.yaml": "c: generated",
	})).are("HelmRelease/db", "Kustomization/db")
	found.env("HelmRelease/db").values(`{"a":"patched","b":"variable","c":"generated","d":"chart"}`)
}
