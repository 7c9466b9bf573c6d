package cluster_test

import (
	"maps"
	"testing"

	"github.com/signalbox-dev/signalbox/internal/files/tree"
	"github.com/signalbox-dev/signalbox/internal/predict"
	"github.com/signalbox-dev/signalbox/internal/predict/render"
	"github.com/signalbox-dev/signalbox/internal/predict/render/helm"
	"github.com/signalbox-dev/signalbox/internal/predict/render/kustomize"
	"github.com/signalbox-dev/signalbox/internal/predict/report"
)

func TestWhatNoDeployerNamesBlocksOnlyForItsOwnFaults(t *testing.T) {
	named := func(name, rest string) string {
		return "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: " + name + "\n" + rest
	}
	chart := func(name string) repository {
		return repository{"web/Chart.yaml": "{apiVersion: v2, name: web, version: 1.0.0}", "web/templates/a.yaml": named(name, "")}
	}
	stale := repository{
		"base/kustomization.yaml": "resources: [a.yaml]", "base/a.yaml": named("a", ""),
		"old/kustomization.yaml": "resources: [../base]\npatches: [{path: b.yaml}]", "old/b.yaml": named("gone", ""),
	}
	withFlux := repository{"sources/a.yaml": `{apiVersion: source.toolkit.fluxcd.io/v1, kind: HelmRepository,
  metadata: {name: a, namespace: flux-system}, spec: {url: "https://charts.example"}}`}
	const more = "data: {a: b}"
	checker := predict.Validator{Runner: render.Engines{helm.Engine(), kustomize.Engine()}, Judges: realJudges{}}
	for name, tc := range map[string]struct {
		base, edits repository
		want        report.Verdict
	}{
		"a chart that lacks a name":      {chart("{{ .Values.name }}"), repository{"web/values.yaml": "a: b"}, report.Warn},
		"a chart that loses its name":    {chart("a"), chart("{{ .Values.name }}"), report.Deny},
		"another fault in that chart":    {chart("{{ .Values.name }}"), repository{"web/templates/b.yaml": named("B", "")}, report.Deny},
		"the base of a stale overlay":    {stale, repository{"base/a.yaml": named("a", more)}, report.Warn},
		"the stale overlay":              {stale, repository{"old/b.yaml": named("gone", more)}, report.Error},
		"a variable where there is Flux": {withFlux, repository{"web/a.yaml": named("web-${TEAM}", "")}, report.Warn},
		"a variable where there is none": {nil, repository{"web/a.yaml": named("web-${TEAM}", "")}, report.Deny},
		"a fault beside a variable":      {withFlux, repository{"web/a.yaml": named("web-${TEAM}", "data: {a: 1}")}, report.Deny},
		"a template that parses":         {nil, repository{"skeleton/a.yaml": named("${{ values.name }}", "")}, report.Warn},
		"a manifest that becomes one":    {repository{"web/a.yaml": named("a", "")}, repository{"web/a.yaml": named("'{{ name }}'", "")}, report.Error},
	} {
		head := repository{}
		maps.Copy(head, tc.base)
		maps.Copy(head, tc.edits)
		checked := checker.Check(t.Context(), predict.Request{Change: predict.Change{Base: tree.Of(tc.base), Head: tree.Of(head)}})
		if checked.Verdict != tc.want {
			t.Errorf("%s: %s, want %s: %+v", name, checked.Verdict, tc.want, findingsOf(checked.Report))
		}
	}
}
