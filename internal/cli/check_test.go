package cli_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"

	"github.com/signalbox-dev/signalbox/internal/cli"
	"github.com/signalbox-dev/signalbox/internal/dev/testenv/workdir"
	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/predict/admission/admissiontest"
	"github.com/signalbox-dev/signalbox/internal/predict/bundle"
	"github.com/signalbox-dev/signalbox/internal/predict/render"
	"github.com/signalbox-dev/signalbox/internal/predict/render/helm"
	"github.com/signalbox-dev/signalbox/internal/predict/report"
)

const (
	checkChart    = "{apiVersion: v2, name: web, version: 1.0.0}"
	checkTemplate = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {{ .Release.Name }}\n  labels: {{ toJson (.Values.labels | default dict) }}\n"
	checkPolicy   = "{apiVersion: kyverno.io/v1, kind: ClusterPolicy, metadata: {name: labels}}"
)

type checkResult struct {
	code           int
	stdout, stderr string
}

// runCheck runs a command line, split at spaces, with a stand-in for the admission engine.
func runCheck(t *testing.T, stdin, line string) checkResult {
	t.Helper()
	var stdout, stderr bytes.Buffer
	engines := cli.Engines{Compile: admissiontest.Compile, Runner: render.Engines{helm.Engine()}}
	code := cli.Run(t.Context(), strings.Fields(line), cli.Streams{In: strings.NewReader(stdin), Out: &stdout, Err: &stderr}, engines)
	return checkResult{code, stdout.String(), stderr.String()}
}

func (r checkResult) expect(t *testing.T, code int, texts ...string) {
	t.Helper()
	for _, text := range append(texts, "") {
		if r.code != code || !strings.Contains(r.stdout+r.stderr, text) || strings.Contains(r.stdout+r.stderr, "\x1b") {
			t.Errorf("want exit %d with %q and no escape code, got %d:\n%s%s", code, text, r.code, r.stdout, r.stderr)
			return
		}
	}
}

// verdicts lists the environments of a JSON report.
func (r checkResult) verdicts(t *testing.T) string {
	t.Helper()
	var result report.Report
	if err := json.Unmarshal([]byte(r.stdout), &result); err != nil {
		t.Fatalf("%v:\n%s%s", err, r.stdout, r.stderr)
	}
	text := fmt.Sprint(r.code, " ", result.Verdict)
	for _, environment := range result.Environments {
		text += fmt.Sprintf(" %s=%s", environment.Name, environment.Verdict)
	}
	return text
}

// enterShop makes the working directory a repository with a warning in prod/live, and policies beside it.
func enterShop(t *testing.T) *workdir.Dir {
	t.Helper()
	dir := workdir.New(t, "gitops-shop", map[string]string{
		"cicd.yaml": "deploy: {chart: {path: chart}}", "chart/Chart.yaml": checkChart, "chart/templates/a.yaml": checkTemplate,
		"prod/live/values.yaml": "labels: {result: warn}", "dev/test/values.yaml": "", "../policies/a.yaml": checkPolicy,
	})
	t.Chdir(dir.Path)
	for _, variable := range []string{"SIGNALBOX_SERVER", "SIGNALBOX_TOKEN", "GITHUB_REPOSITORY_OWNER"} {
		t.Setenv(variable, "")
	}
	t.Setenv("SIGNALBOX_CACHE_DIR", t.TempDir())
	return dir
}

func TestCheckEvalAndRenderRefuseWrongUsage(t *testing.T) {
	enterShop(t)
	for line, want := range map[string]string{
		"check": "--no-policies", "check a b --no-policies": "at most 1", "check --no-policies --policies a": "policies",
		"check --no-policies --all --base main": "base", "check --no-policies --base=": "--base is empty",
		"check --no-policies --base main --base-policies a": "base-policies", "check --no-policies --output xml": "sarif",
		"check --no-policies --kube-version new": "1.34", "check --no-policies --namespace-type A": "lower-case",
		"check --no-policies --default-chart oci://host": "--default-chart", "check --no-policies --cluster prd": "has dev, prod",
		"eval --no-policies": "at least 1", "eval -": "--no-policies", "eval - --previous - --no-policies": "twice",
		"render --environment live": "has dev/test, prod/live",
	} {
		if result := runCheck(t, "", line); result.code != 2 || result.stdout != "" || !strings.Contains(result.stderr, want) {
			t.Errorf("%s: got %+v, want %q", line, result, want)
		}
	}
}

func TestCheckExitsByItsVerdict(t *testing.T) {
	dir := enterShop(t)
	for _, tc := range []struct{ values, flags, want string }{
		{"", "--cluster dev", "0 pass dev/test=pass"},
		{"", "--all", "0 warn dev/test=pass prod/live=warn"},
		{"labels: {result: undecided}", "", "0 warn dev/test=warn prod/live=warn"},
		{"labels: {result: undecided}", "--strict", "3 error dev/test=error prod/live=warn"},
		{"labels: {result: deny}", "", "1 deny dev/test=deny prod/live=warn"},
		{"labels: {result: deny}", "--base-policies ../policies", "0 warn dev/test=deny prod/live=warn"},
		{"[", "", "3 error dev/test=error prod/live=warn"},
		{"", "--policies absent", "3 error dev/test=error prod/live=error"},
		{"", "chart/absent", "3 error repository=error"},
		{"", "--base main", "3 error repository=error"},
	} {
		dir.Write(map[string]string{"dev/test/values.yaml": tc.values})
		if got := runCheck(t, "", "check --policies ../policies -o json "+tc.flags).verdicts(t); got != tc.want {
			t.Errorf("%q with %q: got %s, want %s", tc.values, tc.flags, got, tc.want)
		}
	}
}

func TestCheckPassesItsFlagsOnInEveryFormat(t *testing.T) {
	enterShop(t)
	for format, mark := range map[string]string{"table": "RESULT", "json": `"environments"`, "markdown": "| ", "sarif": "2.1.0", "junit": "<testsuites"} {
		runCheck(t, "", "check --policies ../policies --app cart --namespace-type infra --kube-version 1.34 --as deployer --as-group a --output "+format).
			expect(t, 0, mark, "ConfigMap/cart", "deployer", "in infra-cart-live on 1.34 with 1 policies")
	}
}

func TestCheckComparesTheWorkingTreeWithTheMergeBase(t *testing.T) {
	dir := enterShop(t)
	dir.Commit(nil)
	dir.Git("branch", "feature")
	dir.Commit(map[string]string{"prod/live/values.yaml": "moved: on"})
	dir.Git("switch", "feature")
	for _, step := range []struct {
		committed, edited map[string]string
		flags, want       string
	}{
		{flags: "--no-policies", want: "0 skipped"},
		{flags: "--no-policies --cluster dev", want: "0 skipped"},
		{flags: "--policies absent", want: "3 error policies=error"},
		{flags: "--no-policies --base absent", want: "3 error repository=error"},
		{committed: map[string]string{"dev/test/values.yaml": "labels: {fixed: new}"}, flags: "--no-policies", want: "1 deny dev/test=deny"},
		{edited: map[string]string{"dev/test/values.yaml": "", "dev/new/release.yaml": ""}, flags: "--no-policies", want: "0 pass dev/new=pass"},
	} {
		if dir.Write(step.edited); step.committed != nil {
			dir.Commit(step.committed)
		}
		if got := runCheck(t, "", "check --base main -o json "+step.flags).verdicts(t); got != step.want {
			t.Errorf("%+v: got %s", step, got)
		}
	}
}

func TestTheDefaultChartMayBeAnywhere(t *testing.T) {
	dir := enterShop(t)
	dir.Write(map[string]string{"cicd.yaml": workdir.Absent})
	other := workdir.New(t, "charts", map[string]string{"web/Chart.yaml": checkChart, "web/templates/a.yaml": checkTemplate})
	other.Commit(nil)
	runCheck(t, "", "check --no-policies").expect(t, 3, "no chart is named")
	remote := "file://" + other.Path + "//web@main"
	runCheck(t, "", "check --no-policies --offline --default-chart "+remote).expect(t, 3, "--offline")
	t.Chdir("..")
	for _, source := range []string{"chart", "gitops-shop/chart", other.Join("web"), remote, remote + " --offline"} {
		runCheck(t, "", "check gitops-shop --no-policies --default-chart "+source).expect(t, 0, "ConfigMap/shop")
	}
}

func TestTheApplicationsOwnRepositoryMayNameTheChart(t *testing.T) {
	dir := enterShop(t)
	dir.Commit(map[string]string{"cicd.yaml": workdir.Absent})
	application := workdir.New(t, "shop", map[string]string{"cicd.yaml": "deploy: {chart: {path: chart}}"})
	dir.Git("remote", "add", "origin", "file://"+filepath.ToSlash(application.Join("../gitops-shop")))
	runCheck(t, "", "check --no-policies --default-chart chart").expect(t, 0, "could name another chart")
	application.Commit(nil)
	runCheck(t, "", "check --no-policies").expect(t, 0, "ConfigMap/shop")
	runCheck(t, "", "check --no-policies --offline").expect(t, 0, "ConfigMap/shop")
	application.Commit(map[string]string{"cicd.yaml": "deploy: {target: aws-lambda}"})
	runCheck(t, "", "check --no-policies").expect(t, 0, "deploy.target is aws-lambda")
}

func TestAChangeToTheRepositorysOwnPoliciesIsPointedOut(t *testing.T) {
	dir := enterShop(t)
	dir.Commit(map[string]string{"policies/a.yaml": checkPolicy})
	const note = "edits the policies in"
	if result := runCheck(t, "", "check --base HEAD --policies policies --policies ../policies"); strings.Contains(result.stdout, note) {
		t.Errorf("got %+v", result)
	}
	dir.Write(map[string]string{"policies/a.yaml": checkPolicy + " # edited"})
	for _, path := range []string{"policies", "policies/a.yaml"} {
		runCheck(t, "", "check --base HEAD --policies "+path).expect(t, 0, note)
	}
}

func TestCheckTakesPoliciesAndSettingsFromAServer(t *testing.T) {
	dir := enterShop(t)
	dir.Commit(map[string]string{"cicd.yaml": workdir.Absent})
	policies, _ := manifest.Parse("a.yaml", []byte(checkPolicy))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var request bundle.Request
		if json.NewDecoder(r.Body).Decode(&request) != nil || request.Owner != "acme" || r.Header.Get("Authorization") != "Bearer token" {
			w.WriteHeader(http.StatusForbidden)
			return
		}
		response, _ := bundle.Bundle{Objects: policies, KubeVersion: "1.35", DefaultChart: render.Source{Path: "chart"}}.Response()
		_ = json.NewEncoder(w).Encode(response)
	}))
	defer server.Close()
	t.Setenv("SIGNALBOX_SERVER", server.URL)
	runCheck(t, "", "check --token token").expect(t, 3, "--owner")
	runCheck(t, "", "check --token token --owner acme").expect(t, 0, "in app-shop-live on 1.35 with 1 policies")
	dir.Git("remote", "add", "origin", "git@git.test:acme/gitops-cart.git")
	runCheck(t, "", "check --offline --token token --kube-version 1.34").expect(t, 0, "in app-cart-live on 1.34 with 1 policies")
	runCheck(t, "", "check --offline --token wrong").expect(t, 3, "403")
	runCheck(t, "", "check --offline --no-policies --default-chart chart").expect(t, 0, "with 0 policies")
	unnamed := workdir.New(t, "deployments", map[string]string{"prod/live/values.yaml": ""})
	runCheck(t, "", "check --owner acme --token wrong "+unnamed.Path).expect(t, 3, "403")
}

func TestRenderPrintsWhatItCanAndNamesTheRest(t *testing.T) {
	enterShop(t).Write(map[string]string{"dev/test/values.yaml": "["})
	const live = "---\n# Environment: prod/live\n# Source: chart/templates/a.yaml\napiVersion: v1\nkind: ConfigMap\nmetadata:\n  labels:\n    result: warn\n  name: shop\n"
	if got := runCheck(t, "", "render --environment prod/live"); got != (checkResult{stdout: live}) {
		t.Errorf("got %+v", got)
	}
	if got := runCheck(t, "", "render"); got.code != 3 || got.stdout != live || !strings.Contains(got.stderr, "dev/test: could not be rendered: dev/test/values.yaml") {
		t.Errorf("got %+v", got)
	}
}

func TestEval(t *testing.T) {
	object := func(name, labels string) string {
		return "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: " + name + ", labels: {" + labels + "}}\n"
	}
	enterShop(t).Write(map[string]string{
		"in/b.yml": object("b", "result: warn"), "in/sub/c.yaml": object("c", ""), "in/.hidden/d.yaml": "[", "in/README.md": "[",
		"old.yaml": object("c", "fixed: old"), "empty.yaml": "# nothing",
	})
	result := runCheck(t, object("a", "result: deny"), "eval in - --namespace live --policies ../policies -o json")
	var judged report.Report
	if err := json.Unmarshal([]byte(result.stdout), &judged); err != nil || result.code != 1 || len(judged.Environments) != 1 {
		t.Fatalf("got %+v", result)
	}
	var got string
	for _, resource := range judged.Environments[0].Resources {
		got += fmt.Sprintf("%s/%s=%v ", resource.Namespace, resource.Name, *resource.Admitted)
	}
	if warning := judged.Environments[0].Findings[0]; got != "live/b=true live/c=true live/a=false " || warning.File != "in/b.yml" {
		t.Errorf("got %s, and %+v", got, warning)
	}
	runCheck(t, "", "eval in --no-policies --as deployer").expect(t, 0, "deployer [] in default on with 0 policies")
	runCheck(t, "", "eval in --no-policies --previous old.yaml").expect(t, 1, "ConfigMap/c")
	runCheck(t, "", "eval in --policies empty.yaml -o json").expect(t, 3, "no policies", `"admitted": null`)
	runCheck(t, "", "eval in --no-policies --previous absent.yaml").expect(t, 3, "absent.yaml")
	runCheck(t, "", "eval - --no-policies").expect(t, 3, "no Kubernetes object")
	runCheck(t, "a: [", "eval - --no-policies").expect(t, 3, "standard input: line 1")
}

func TestAMissingArgumentIsNamed(t *testing.T) {
	runCheck(t, "", "approvals show").expect(t, 2, "Usage: signalbox approvals show NAME")
}
