package discover_test

import "testing"

func TestArgoCDRendersAKustomizationsChartOnlyWithEnableHelm(t *testing.T) {
	repository := files{
		"web.yaml":               application("web", "path: web"),
		"web/kustomization.yaml": "helmCharts: [{name: probe}]",
	}.with(probe("web/charts/probe"))
	configured := func(data string) result {
		return find(t, repository.with(files{"cm.yaml": object("v1", "ConfigMap", "name: argocd-cm", "data: "+data)}))
	}
	find(t, repository).env("web").warns()
	configured("{kustomize.buildOptions: --enable-helm}").env("web").warns()
	configured("{url: a}").env("web").warns("build-options?")
	configured("{kustomize.buildOptions: --enable-exec}").fails("web", "needs --enable-helm")
}
