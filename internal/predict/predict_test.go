package predict_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/files/tree"
	"github.com/signalbox-dev/signalbox/internal/predict"
	"github.com/signalbox-dev/signalbox/internal/predict/admission"
	"github.com/signalbox-dev/signalbox/internal/predict/admission/admissiontest"
	"github.com/signalbox-dev/signalbox/internal/predict/bundle"
	"github.com/signalbox-dev/signalbox/internal/predict/finding"
	"github.com/signalbox-dev/signalbox/internal/predict/layout"
	"github.com/signalbox-dev/signalbox/internal/predict/render"
	"github.com/signalbox-dev/signalbox/internal/predict/render/helm"
	"github.com/signalbox-dev/signalbox/internal/predict/report"
)

type files = map[string]string

const (
	absent   = "\x00"
	chart    = "{apiVersion: v2, name: web, version: 1.0.0}"
	template = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: shop\n  namespace: {{ .Values.in }}\n  labels: {{ toJson (.Values.labels | default dict) }}\n"
)

// shop has two clusters; prod/canary alone uses the chart "next".
func shop(edits ...files) *tree.Tree {
	all := files{
		"cicd.yaml":        "deploy: {chart: {path: chart}, environments: [{name: canary, chart: {path: next}}]}",
		"chart/Chart.yaml": chart, "chart/templates/a.yaml": template, "next/Chart.yaml": chart, "next/templates/a.yaml": template,
		"prod/base.yaml": "labels: {tier: prod}", "prod/live/values.yaml": "", "prod/live/release.yaml": "", "prod/canary/values.yaml": "", "dev/test/values.yaml": "",
	}
	for _, edit := range edits {
		maps.Copy(all, edit)
	}
	maps.DeleteFunc(all, func(_, content string) bool { return content == absent })
	return tree.Of(all)
}

type judges struct{}

func (judges) Judge(ctx context.Context, kubeVersion string, policies bundle.Bundle) (admission.Judge, error) {
	return admissiontest.Compile(ctx, kubeVersion, policies.Objects)
}

func check(ctx context.Context, request predict.Request) report.Report {
	request.App = "shop"
	return predict.Validator{Runner: render.Engines{helm.Engine()}, Judges: judges{}}.Check(ctx, request).Report
}

// summary gives each environment's verdict and findings on one line.
func summary(report report.Report) string {
	lines := []string{string(report.Verdict)}
	for _, environment := range report.Environments {
		line := environment.Name + " " + string(environment.Verdict)
		if environment.Removed {
			line += " removed"
		}
		for _, finding := range slices.Concat(environment.Findings, environment.Fixed) {
			line += fmt.Sprintf(" [%s]", strings.Join(strings.Fields(fmt.Sprintln(finding.Status, finding.Policy, finding.Operation)), " "))
		}
		lines = append(lines, line)
	}
	return strings.Join(lines, "; ")
}

func TestAChangeIsCheckedWhereItLands(t *testing.T) {
	const denied = "labels: {result: deny}"
	for name, tc := range map[string]struct {
		base, head files
		want       string
	}{
		"another file":            {nil, files{"README.md": "x"}, "skipped"},
		"a release":               {nil, files{"prod/live/release.yaml": denied}, "deny; prod/live deny [new labels]"},
		"a comment in values":     {nil, files{"prod/live/values.yaml": "# x"}, "pass; prod/live pass"},
		"a cluster's base":        {nil, files{"prod/base.yaml": "labels: {result: warn}"}, "warn; prod/canary warn [new labels]; prod/live warn [new labels]"},
		"a new base":              {nil, files{"dev/base.yaml": ""}, "pass; dev/test pass"},
		"a deleted base":          {nil, files{"prod/base.yaml": absent}, "pass; prod/canary pass; prod/live pass"},
		"a chart":                 {nil, files{"next/templates/b.yaml": ""}, "pass; prod/canary pass"},
		"the choice of chart":     {files{"chart/values.yaml": denied}, files{"cicd.yaml": "deploy: {chart: {path: chart}}"}, "deny; prod/canary deny [new labels]"},
		"a twin of the chart":     {nil, files{"cicd.yaml": "deploy: {chart: {path: chart}}"}, "pass; prod/canary pass"},
		"a deleted override":      {files{"prod/live/values.yaml": denied, "prod/live/release.yaml": "labels: null"}, files{"prod/live/release.yaml": absent}, "deny; prod/live deny [new labels]"},
		"a renamed environment":   {nil, files{"dev/test/values.yaml": absent, "dev/qa/values.yaml": denied}, "deny; dev/qa deny [new labels]; dev/test pass removed"},
		"an existing denial":      {files{"prod/live/values.yaml": denied}, files{"prod/live/release.yaml": "a: 1"}, "deny; prod/live deny [existing labels]"},
		"a fix":                   {files{"prod/live/values.yaml": denied}, files{"prod/live/values.yaml": ""}, "pass; prod/live pass [fixed labels]"},
		"an immutable field":      {nil, files{"dev/test/values.yaml": "labels: {fixed: b}"}, "deny; dev/test deny [new labels update]"},
		"trouble beside a denial": {nil, files{"dev/test/values.yaml": "[", "prod/live/values.yaml": denied}, "error; dev/test error [render]; prod/live deny [new labels]"},
		"old trouble elsewhere":   {files{"dev/test/values.yaml": "["}, files{"prod/live/values.yaml": "a: 1"}, "pass; prod/live pass"},
		"old trouble's chart":     {files{"prod/canary/values.yaml": "["}, files{"next/values.yaml": ""}, "error; prod/canary error [render]"},
		"a dependency beside one out of reach": {files{
			"next/Chart.yaml": "{name: next, version: 1.0.0, dependencies: [{name: db, repository: 'oci://registry.test'}, {name: web, repository: 'file://../chart'}]}",
		}, files{"chart/values.yaml": ""}, "error; dev/test pass; prod/canary error [render]; prod/live pass"},
		"a mended render":               {files{"dev/test/values.yaml": "["}, files{"dev/test/values.yaml": ""}, "pass; dev/test pass"},
		"a claim of a cloud":            {nil, files{"cicd.yaml": "deploy: {target: ecs, chart: {path: chart}}"}, "pass; dev/test pass; prod/canary pass; prod/live pass"},
		"a cloud target":                {files{"cicd.yaml": "deploy: {target: ecs}"}, files{"dev/test/values.yaml": denied}, "skipped"},
		"another's object":              {nil, files{"prod/live/values.yaml": "in: app-shop-canary"}, "warn; prod/live warn [new ownership]"},
		"a namesake on another cluster": {nil, files{"dev/test/values.yaml": "in: app-shop-canary"}, "pass; dev/test pass"},
	} {
		if got := summary(check(t.Context(), predict.Request{Change: predict.Change{Base: shop(tc.base), Head: shop(tc.base, tc.head)}})); got != tc.want {
			t.Errorf("%s:\n got %s\nwant %s", name, got, tc.want)
		}
	}
}

func TestCheckingAChangeFindsWhatCheckingEverythingDoes(t *testing.T) {
	values := []string{absent, "", "labels: {result: deny}", "labels: {result: warn}", "labels: null", "["}
	choices := map[string][]string{
		"prod/base.yaml": values, "dev/base.yaml": values, "prod/live/values.yaml": values, "prod/live/release.yaml": values, "dev/canary/values.yaml": values,
		"chart/values.yaml": values, "next/values.yaml": values, "next/templates/a.yaml": {absent, template, "{{ fail \"no\" }}"},
		"cicd.yaml": {"deploy: {chart: {path: chart}}", "deploy: {chart: {path: next}}", "["},
	}
	edits := rapid.Custom(func(t *rapid.T) files {
		edit := files{}
		for _, name := range rapid.SliceOfN(rapid.SampledFrom(slices.Sorted(maps.Keys(choices))), 0, 3).Draw(t, "files") {
			edit[name] = rapid.SampledFrom(choices[name]).Draw(t, name)
		}
		return edit
	})
	outcomes := func(result report.Report) map[string][]finding.Finding {
		all := map[string][]finding.Finding{}
		for _, environment := range result.Environments {
			all[environment.Name] = []finding.Finding{{Message: string(environment.Verdict)}}
			for _, finding := range environment.Findings {
				finding.Status = ""
				all[environment.Name] = append(all[environment.Name], finding)
			}
		}
		return all
	}
	rapid.Check(t, func(t *rapid.T) {
		first, second := edits.Draw(t, "base"), edits.Draw(t, "head")
		base, head := shop(first), shop(first, second)
		before := outcomes(check(t.Context(), predict.Request{Change: predict.Change{Head: base}}))
		changed := outcomes(check(t.Context(), predict.Request{Change: predict.Change{Head: head, Base: base}}))
		for name, want := range outcomes(check(t.Context(), predict.Request{Change: predict.Change{Head: head}})) {
			got, checked := changed[name]
			if !checked {
				got = before[name]
			}
			if !reflect.DeepEqual(got, want) {
				t.Fatalf("%s (checked: %v) has %+v, want %+v", name, checked, got, want)
			}
		}
	})
}

type ownDeployers struct{ predict.Alike }

func (ownDeployers) Settings(_ context.Context, name string) layout.Cluster {
	return layout.Cluster{KubeVersion: "1.35", NamespaceType: "infra", Deployer: admission.User{Name: name + "-deployer"}, Advisory: name == "dev"}
}

func TestEachClusterHasItsOwnSettingsAndPolicies(t *testing.T) {
	result := check(t.Context(), predict.Request{Change: predict.Change{Head: shop(files{"prod/live/values.yaml": "labels: {result: undecided}", "qa/a/values.yaml": ""})},
		Strict: true,
		User:   admission.User{Groups: []string{"extra"}},
		Clusters: ownDeployers{predict.Alike{Load: func(_ context.Context, cluster string) (bundle.Bundle, error) {
			if cluster == "dev" {
				return bundle.Bundle{}, errors.New("no such repository")
			}
			policy := manifest.Object{Content: map[string]any{}}
			manifest.Set(policy.Content, map[string]string{"qa": "broken"}[cluster], "metadata", "name")
			return bundle.New(bundle.Source{Cluster: cluster, Commit: "abc"}, []manifest.Object{policy})
		}}},
	})
	if got, want := summary(result), "error; dev/test error [bundle]; prod/canary pass; prod/live error [labels]; qa/a error [bundle]"; got != want {
		t.Fatalf("got %s", got)
	}
	if dev := result.Environments[0]; !dev.Advisory || len(dev.Resources) != 1 || dev.Resources[0].Admitted != nil {
		t.Errorf("without policies, got %+v", dev)
	}
	if got := result.Environments[2].Findings[0].Message; got != "prod-deployer [extra] in infra-shop-live on 1.35 with 1 policies" {
		t.Errorf("the request was %s", got)
	}
	if len(result.Sources) != 2 || result.Sources[0] != (report.PolicySource{Cluster: "prod", Commit: "abc"}) {
		t.Errorf("the sources are %+v", result.Sources)
	}
}

func TestObjectsThatWereNotJudgedAreNotSaidToShareAnOwner(t *testing.T) {
	report := check(t.Context(), predict.Request{Change: predict.Change{Head: shop()},
		Clusters: predict.Alike{Load: func(context.Context, string) (bundle.Bundle, error) {
			return bundle.Bundle{}, errors.New("no such repository")
		}},
	})
	if got, want := summary(report), "error; dev/test error [bundle]; prod/canary error [bundle]; prod/live error [bundle]"; got != want {
		t.Errorf("got %s", got)
	}
}

func TestAFailedRenderIsTracedToItsLine(t *testing.T) {
	report := check(t.Context(), predict.Request{Change: predict.Change{Base: shop(), Head: shop(files{"next/templates/a.yaml": "\n\n{{ fail \"no\" }}"})}})
	if finding := report.Environments[0].Findings[0]; finding.File != "next/templates/a.yaml" || finding.Line != 3 {
		t.Errorf("got %+v", finding)
	}
}

func TestACheckThatIsCutShortBlocks(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if got := summary(check(ctx, predict.Request{Change: predict.Change{Base: shop(), Head: shop()}})); got != "error; repository error [layout]" {
		t.Errorf("got %s", got)
	}
}

// flood gives every job the same answer.
type flood []byte

func (f flood) Run(context.Context, string, render.Scope, []byte) ([]byte, error) { return f, nil }

func TestARepositoryThatRendersTooMuchIsRefused(t *testing.T) {
	many := files{}
	for i := range 40 {
		many[fmt.Sprintf("dev/env-%d/values.yaml", i)] = ""
	}
	validator := predict.Validator{Runner: make(flood, 30<<20), Judges: judges{}}
	result := validator.Check(t.Context(), predict.Request{Change: predict.Change{App: "shop", Head: shop(many)}})
	if result.Verdict != report.Error || !strings.Contains(result.Environments[0].Findings[0].Message, "more than 256 MiB") {
		t.Errorf("got %s", summary(result.Report))
	}
}
