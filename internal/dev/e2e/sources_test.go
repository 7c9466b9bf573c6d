package e2e

import (
	"strings"
	"testing"

	"github.com/signalbox-dev/signalbox/internal/dev/testenv/workdir"
	"github.com/signalbox-dev/signalbox/internal/sim/githubtest"
)

func applicationOf(source string) string {
	return "apiVersion: argoproj.io/v1alpha1\nkind: Application\nmetadata: {name: x, namespace: argocd}\n" +
		"spec:\n  project: default\n  destination: {name: prod-1, namespace: shop}\n  " + source + "\n"
}

func TestAPullRequestReadsOnlyTheAllowedPartsOfARepository(t *testing.T) {
	const platform, password = "https://github.com/acme/platform.git", "hunter2-of-the-platform"
	g := startGitOps(t, githubtest.Options{}, Options{Config: `
policyValidation:
  defaultCluster: prod-1
  defaultChart: {repoURL: "` + platform + `", path: chart}
  allowedSources: ["` + platform + `//bases"]
`})
	files := AppFiles()
	files["private/values.yaml"] = "word: " + password
	files["private/kustomization.yaml"] = "configMapGenerator: [{name: a, literals: [a=" + password + "]}]"
	files["bases/web/kustomization.yaml"], files["bases/web/web.yaml"] = "resources: [web.yaml]", layoutPod("shop:latest")
	files["bases/up/kustomization.yaml"] = "resources: [../../private]"
	g.hub.CreateRepo("acme/platform", files)
	const own = "{repoURL: 'https://github.com/acme/gitops-shop.git', targetRevision: HEAD, path: x"
	base := func(dir string) githubtest.Files {
		return githubtest.Files{
			"apps/x.yaml":          applicationOf("source: " + own + "}"),
			"x/kustomization.yaml": "resources: ['" + platform + "//" + dir + "?ref=main']",
		}
	}
	values := githubtest.Files{
		"apps/x.yaml": applicationOf("sources: [{repoURL: '" + platform + "', targetRevision: main, ref: p}, " +
			own + ", helm: {ignoreMissingValueFiles: true, valueFiles: [$p/chart/../private/values.yaml]}}]"),
		"x/Chart.yaml":       "{apiVersion: v2, name: x, version: 1.0.0}",
		"x/templates/a.yaml": "{apiVersion: v1, kind: ConfigMap, metadata: {name: x}, data: {a: {{ .Values.word }} } }",
	}
	flux := func(dir string) githubtest.Files {
		return githubtest.Files{"clusters/prod-1/x.yaml": `apiVersion: source.toolkit.fluxcd.io/v1
kind: GitRepository
metadata: {name: x, namespace: flux-system}
spec: {interval: 1m, url: "` + platform + `", ref: {branch: main}}
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: x, namespace: flux-system}
spec: {interval: 1m, prune: true, targetNamespace: shop, sourceRef: {kind: GitRepository, name: x}, path: ` + dir + "}"}
	}
	for _, change := range []githubtest.Files{values, base("private"), base("bases/up"), flux("private"), flux(".")} {
		pull := g.shop.OpenPull(githubtest.PullOptions{Author: "stranger", Fork: true, Files: change})
		run := g.expect(pull.Head(), 1, "failure", "not an allowed source")
		if shown := run.Output.Summary + onlyComment(t, pull); strings.Contains(shown, password) {
			t.Errorf("the password is shown:\n%s", shown)
		}
	}
	for _, change := range []githubtest.Files{base("bases/web"), flux("bases/web")} {
		g.expect(g.shop.OpenPull(githubtest.PullOptions{Files: change}).Head(), 1, "failure", "pinned-images")
	}
}

func TestTheAppJudgesByTheOperatorsSchemas(t *testing.T) {
	const schema = `{"type": "object", "properties": {"size": {"type": "integer"}}}`
	onServer := workdir.New(t, "schemas", map[string]string{"acme.test/gadget_v1.json": schema})
	g := startGitOps(t, githubtest.Options{}, Options{Config: `
policyValidation:
  defaultCluster: prod-1
  schemas: ["https://github.com/acme/schemas", "` + onServer.Path + `"]
`})
	g.hub.CreateRepo("acme/schemas", githubtest.Files{"acme.test/widget_v1.json": schema})
	for _, kind := range []string{"Widget", "Gadget"} {
		object := "apiVersion: acme.test/v1\nkind: " + kind + "\nmetadata: {name: a}\nsize: large\n"
		pull := g.shop.OpenPull(githubtest.PullOptions{Files: githubtest.Files{"plain/a.yaml": object}})
		g.expect(pull.Head(), 1, "failure", "must be of type integer")
	}
}

func TestWhatTheClusterRunsIsGivenOrFound(t *testing.T) {
	const scaler = `{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {name: a}, spec: {
  minReplicas: 0, maxReplicas: 1, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: a},
  metrics: [{type: External, external: {metric: {name: a}, target: {type: Value, value: 1}}}]}}`
	application := applicationOf("source: {repoURL: 'https://github.com/acme/fleet', path: x}")
	scaling := githubtest.Files{"apps/x.yaml": application, "x/a.yaml": scaler}
	// Only Helm 4 has mustToYaml.
	charting := githubtest.Files{
		"apps/x.yaml": application, "x/Chart.yaml": "{apiVersion: v2, name: x, version: 1.0.0}",
		"x/templates/a.yaml": "{apiVersion: v1, kind: ConfigMap, metadata: {name: {{ mustToYaml \"a\" }} } }",
	}
	talos := githubtest.Files{
		"talos/patch.yaml": "cluster:\n  apiServer:\n    extraArgs:\n      feature-gates: Gone=true,HPAScaleToZero=true",
	}
	argoCD := githubtest.Files{"argocd/Chart.yaml": "dependencies: [{name: argo-cd, version: 7.0.0}]"}
	for name, tc := range map[string]struct {
		files, more githubtest.Files
		flag, want  string
	}{
		"default gates":   {scaling, nil, "--offline", "minReplicas"},
		"a given gate":    {scaling, nil, "--feature-gates=HPAScaleToZero=true", ""},
		"an unknown gate": {scaling, nil, "--feature-gates=Gone=true", "Gone"},
		"a found gate":    {scaling, talos, "--offline", ""},
		"a gate over it":  {scaling, talos, "--feature-gates=HPAScaleToZero=false", "minReplicas"},
		"default Helm":    {charting, nil, "--offline", ""},
		"a given Helm":    {charting, nil, "--helm-version=3", "mustToYaml"},
		"a found Helm":    {charting, argoCD, "--offline", "mustToYaml"},
	} {
		dir := workdir.New(t, "fleet", tc.files)
		dir.Write(tc.more)
		got := Command{Dir: dir.Path}.Run(t, "check", "--no-policies", "--offline", "--kube-version=1.34", tc.flag)
		if (got.Code == 0) != (tc.want == "") || !strings.Contains(got.Stdout, tc.want) {
			t.Errorf("%s: %+v", name, got)
		}
	}
}
