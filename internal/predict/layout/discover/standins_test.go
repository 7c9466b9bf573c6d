package discover_test

import (
	"strings"
	"testing"

	"github.com/signalbox-dev/signalbox/internal/predict/layout"
)

// guesses compares the fields that hold stand-ins.
func (e environment) guesses(want ...string) environment {
	e.t.Helper()
	var got []string
	for _, field := range e.StandIns {
		got = append(got, field.Resource+" "+strings.Join(field.Path, "."))
	}
	return e.is("stand-ins", got, want)
}

func (r result) undecided(name string, parts ...string) result {
	r.Helper()
	found := r.named(name)
	found.is("cause", layout.CauseOf(found.Err), layout.Unknowable)
	return r.fails(name, parts...)
}

func TestAVariableThatLivesInTheClusterIsFollowedThroughAChart(t *testing.T) {
	const from = "postBuild: {substituteFrom: [{kind: ConfigMap, name: live}]}"
	repo := files{
		"clusters/prod/apps.yaml": kustomization("apps", "path: apps, "+from),
		"apps/web.yaml":           release("web", gitChart+", values: {host: 'www.${DOMAIN}', count: '${N}', size: '${SIZE:=big}', own: stand-in-n}"),
		"chart/Chart.yaml":        "apiVersion: v2\nname: probe\nversion: 1.0.0", "chart/values.yaml": "count: 3",
		"chart/templates/a.yaml": object("v1", "ConfigMap", "name: a", `data:
  host: {{ .Values.host | b64enc }}
  count: "{{ add .Values.count 1 }}"
  size: {{ .Values.size }}
  own: {{ .Values.own }}`),
	}
	found := find(t, repo)
	found.env("apps").warns("input?")
	found.env("web").guesses("ConfigMap/a data.count", "ConfigMap/a data.host", "ConfigMap/a data.size").
		has("ConfigMap/a", "data|count", "4").has("ConfigMap/a", "data|size", "big")

	find(t, repo.with(files{"apps/web.yaml": kustomization("web", "path: 'web/${STAGE}'")})).undecided("web", "only the cluster knows")
	broken := find(t, repo.with(files{"apps/web.yaml": kustomization("web", "path: gone, targetNamespace: '${STAGE}'")})).named("web")
	broken.is("cause", layout.CauseOf(broken.Err), layout.Missing)
}

func TestASecretThatAControllerFillsIn(t *testing.T) {
	with := func(spec, from string) result {
		external := object("external-secrets.io/v1", "ExternalSecret", "name: pull, namespace: flux-system", "spec: {"+spec+"}")
		return find(t, probe("chart").with(files{
			"clusters/prod/all.yaml": kustomization("apps", "path: apps"),
			"apps/all.yaml":          external + release("web", gitChart+", valuesFrom: [{kind: Secret, "+from+"}]"),
		}))
	}
	const token = "target: {name: login}, data: [{secretKey: token}]"
	with(token, "name: login, valuesKey: token, targetPath: a").env("web").warns("input?").
		values(`{"a":"stand-in-token","b":"chart","c":"chart","d":"chart"}`).guesses("ConfigMap/probe data.values")
	with(token, "name: login, valuesKey: tokn, targetPath: a").fails("web", "has no key tokn")
	with("dataFrom: [{extract: {key: a}}]", "name: pull").env("web").warns("input?").guesses()
	with(`target: {template: {data: {values.yaml: "a: known\nb: '{{ .b }}'"}}}`, "name: pull").env("web").
		values(`{"a":"known","b":"stand-in-values-yaml","c":"chart","d":"chart"}`)
}

func TestWhatNoDeployerDecryptsIsSentAsItIs(t *testing.T) {
	sealed := object("v1", "ConfigMap", "name: a", "data: {a: "+cipher+"}"+sopsBlock)
	for declaration, want := range map[string][]string{
		kustomization("web", "path: web, decryption: {provider: sops}"): {"ConfigMap/a data.a"},
		kustomization("web", "path: web"):                               nil,
		application("web", "path: web"):                                 nil,
	} {
		web := find(t, files{"web/a.yaml": sealed, "clusters/prod/web.yaml": declaration}).env("web").guesses(want...)
		web.is("has sops", web.Objects[0].Content["sops"] != nil, want == nil)
	}
	unsigned := object("v1", "ConfigMap", "name: a", "data: {a: "+cipher+"}\nsops: {version: none}")
	find(t, files{"dir/a.yaml": unsigned}).env("dir").guesses()
}

func TestAReferenceThatLacksItsHashIsNoUnknown(t *testing.T) {
	find(t, probe("chart").with(files{
		"clusters/prod/apps.yaml": kustomization("apps", "path: apps, targetNamespace: flux-system"),
		"apps/kustomization.yaml": "resources: [web.yaml]\nconfigMapGenerator: [{name: values, literals: ['values.yaml=a: b']}]",
		"apps/web.yaml":           release("web", gitChart+", valuesFrom: [{kind: ConfigMap, name: values}]"),
	})).fails("web", "nameReference")
}

func TestOfNamesakesAClusterTakesTheOneUnderItsName(t *testing.T) {
	repo := files{
		"clusters/prod/apps.yaml": kustomization("apps", "path: apps, postBuild: {substituteFrom: [{kind: ConfigMap, name: vars}]}"),
		"apps/a.yaml":             configMap("'cm-${N}'"), "setup/dev/vars.yaml": data("ConfigMap", "vars", "data: {'N': dev}"),
	}
	vars := data("ConfigMap", "vars", "data: {'N': live}")
	find(t, repo.with(files{"setup/prod/vars.yaml": vars})).env("apps").sends("ConfigMap/cm-live")
	find(t, repo.with(files{"setup/live/vars.yaml": vars})).undecided("apps", "nothing says which")
}
