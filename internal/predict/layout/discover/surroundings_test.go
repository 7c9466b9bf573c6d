package discover_test

import (
	"testing"

	"github.com/signalbox-dev/signalbox/internal/predict/layout"
)

func chartOf(template string) files {
	return files{"chart/Chart.yaml": "apiVersion: v2\nname: probe\nversion: 1.0.0", "chart/templates/a.yaml": template}
}

func TestAChartSeesTheCRDsOfItsOwnCluster(t *testing.T) {
	definition := object("apiextensions.k8s.io/v1", "CustomResourceDefinition", "name: probes.watch.example",
		"spec: {group: watch.example, names: {kind: Probe}, versions: [{name: v1, served: true}]}")
	found := find(t, chartOf(configMap(`'has-{{ .Capabilities.APIVersions.Has "watch.example/v1/Probe" }}'`)).with(files{
		"crds/a.yaml": definition, "clusters/a/all.yaml": kustomization("crds", "path: crds") + release("web", gitChart),
		"clusters/b/all.yaml": release("other", gitChart),
	}))
	found.env("web").sends("ConfigMap/has-true")
	found.env("other").sends("ConfigMap/has-false")
}

func TestAChartSeesOpenShiftWhereItsClusterNeedsThat(t *testing.T) {
	found := find(t, chartOf(configMap(`'has-{{ .Capabilities.APIVersions.Has "security.openshift.io/v1" }}'`)).with(files{
		"routes/a.yaml":       object("route.openshift.io/v1", "Route", "name: shop", "spec: {}"),
		"clusters/a/all.yaml": kustomization("routes", "path: routes") + release("web", gitChart),
		"clusters/b/all.yaml": release("other", gitChart),
	}))
	found.env("web").sends("ConfigMap/has-true")
	found.env("other").sends("ConfigMap/has-false")
}

func TestOnlyFluxAnswersALookup(t *testing.T) {
	repo := chartOf(configMap(`'{{ (lookup "v1" "Secret" "flux-system" "facts").data.name | b64dec }}'`)).with(files{
		"facts/a.yaml": object("v1", "Secret", "name: facts", "stringData: {name: found}"),
	})
	facts := kustomization("facts", "path: facts, targetNamespace: flux-system")
	find(t, repo.with(files{"clusters/a/all.yaml": facts + release("web", gitChart)})).env("web").sends("ConfigMap/found").warns()
	find(t, repo.with(files{"clusters/a/all.yaml": release("web", gitChart)})).undecided("web", "Secret facts")
	web := find(t, repo.with(files{"clusters/a/all.yaml": facts + application("web", "path: chart")})).named("web")
	web.is("cause", layout.CauseOf(web.Err), layout.NeedsInput)
}

func TestAChartThatLacksAValueIsToldFromOneThatIsBroken(t *testing.T) {
	schema := func(text string) files {
		return chartOf("").with(files{"chart/values.schema.json": text, "chart/values.yaml": "a: 1"})
	}
	for name, tc := range map[string]struct {
		repo files
		want layout.Cause
	}{
		"required":           {chartOf(`{{ required "set it" .Values.a }}`), layout.NeedsInput},
		"below nothing":      {chartOf(`{{ .Values.a.b }}`), layout.NeedsInput},
		"a required name":    {schema(`{"required": ["b"]}`), layout.NeedsInput},
		"a wrong type":       {schema(`{"required": ["b"], "properties": {"a": {"type": "string"}}}`), ""},
		"no such function":   {chartOf(`{{ qoute .Values.a }}`), ""},
		"output of no sense": {chartOf(`a: [`), ""},
	} {
		if err := find(t, tc.repo).named("chart").Err; err == nil || layout.CauseOf(err) != tc.want {
			t.Errorf("%s: %v has the cause %q", name, err, layout.CauseOf(err))
		}
	}
	lacking := release("web", gitChart+", valuesFrom: [{kind: Secret, name: live}]")
	find(t, chartOf(`{{ required "set it" .Values.a }}`).with(files{"all.yaml": lacking})).undecided("web", "set it")
}
