package e2e

import (
	"encoding/json"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/signalbox-dev/signalbox/internal/dev/testenv"
	"github.com/signalbox-dev/signalbox/internal/dev/testenv/workdir"
	"github.com/signalbox-dev/signalbox/internal/predict/finding"
	"github.com/signalbox-dev/signalbox/internal/predict/report"
)

// checkCharts checks a repository with one environment for each chart, which has these files.
func checkCharts(t *testing.T, charts map[string]map[string]string, args ...string) (map[string]report.Environment, int) {
	t.Helper()
	files := map[string]string{"cicd.yaml": "deploy:\n  environments:\n"}
	for name, chart := range charts {
		files["cicd.yaml"] += "  - {name: " + name + ", chart: {path: charts/" + name + "}}\n"
		files["prod/"+name+"/values.yaml"] = ""
		files["charts/"+name+"/Chart.yaml"] = "{apiVersion: v2, name: web, version: 1.0.0}"
		for path, content := range chart {
			files["charts/"+name+"/"+path] = content
		}
	}
	result := Command{Dir: workdir.New(t, "gitops-shop", files).Path}.Run(t, append([]string{"check", "--output=json"}, args...)...)
	var judged report.Report
	if err := json.Unmarshal([]byte(result.Stdout), &judged); err != nil {
		t.Fatalf("%v: %+v", err, result)
	}
	environments := map[string]report.Environment{}
	for _, environment := range judged.Environments {
		environments[strings.TrimPrefix(environment.Name, "prod/")] = environment
	}
	return environments, result.Code
}

func TestTheExampleHasADenialAndAWarning(t *testing.T) {
	result := Command{Dir: filepath.Join(testenv.Root(), "examples")}.Run(t, "check", "gitops-shop", "--all", "--policies", "gitops-prod-1/30-policy")
	for _, want := range []string{"prod-1/canary", "Pin the image", "prod-1/canary/release.yaml:4", "prod-1/staging", "One replica", "Passed: prod-1/live"} {
		if result.Code != 1 || !strings.Contains(result.Stdout, want) || result.Stderr != "" {
			t.Fatalf("want exit 1 and %q, got %d:\n%s%s", want, result.Code, result.Stdout, result.Stderr)
		}
	}
}

func TestFault16TheCommandSurvivesBadChartsAndChecksTheRest(t *testing.T) {
	environments, code := checkCharts(t, map[string]map[string]string{
		"loop":   {"templates/a.yaml": "{{ range until 100000 }}{{ range until 100000 }}{{ range until 100000 }}{{ end }}{{ end }}{{ end }}"},
		"memory": {"templates/a.yaml": `{{ repeat 4000000000 "x" }}`},
		"link":   {"templates/a.yaml": workdir.Link("../../../../a.yaml")},
		"sound":  {"templates/a.yaml": "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}"},
	}, "--no-policies")
	if code != 3 || environments["sound"].Verdict != report.Pass {
		t.Errorf("exit %d, and the sound chart has %+v", code, environments["sound"])
	}
	for name, want := range map[string]string{"loop": "processor time", "memory": "of memory", "link": "outside the repository"} {
		if got := environments[name]; got.Verdict != report.Error || !strings.Contains(got.Findings[0].Message, want) {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}

func TestFault17AViolationIsFoundInHooksCRDsAndGatedTemplates(t *testing.T) {
	const policy = `
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: names}
spec:
  matchConstraints:
    resourceRules: [{apiGroups: ["*"], apiVersions: ["*"], operations: [CREATE], resources: ["*"]}]
  validations: [{expression: "!object.metadata.name.startsWith('bad')"}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: names}
spec: {policyName: names, validationActions: [Deny]}
`
	const crd = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: bads.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {plural: bads, kind: Bad}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]
`
	bad := func(annotations string) string {
		return "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: bad, annotations: {" + annotations + "}}\n"
	}
	gated := func(condition string) map[string]string {
		return map[string]string{"templates/a.yaml": "{{ if " + condition + " }}\n" + bad("") + "{{ end }}"}
	}
	policies := workdir.New(t, "policies", map[string]string{"names.yaml": policy, "crd.yaml": crd})
	environments, code := checkCharts(t, map[string]map[string]string{
		"hook":    {"templates/a.yaml": bad("helm.sh/hook: pre-install")},
		"test":    {"templates/tests/a.yaml": bad("helm.sh/hook: test")},
		"crds":    {"crds/a.yaml": strings.NewReplacer("bads", "badges", "Bad", "Badge").Replace(crd)},
		"version": gated(`semverCompare "~1.34" .Capabilities.KubeVersion.Version`),
		"kind":    gated(`.Capabilities.APIVersions.Has "policy/v1/PodDisruptionBudget"`),
		"custom":  gated(`.Capabilities.APIVersions.Has "example.com/v1"`),
		"later":   gated(`semverCompare ">=1.35" .Capabilities.KubeVersion.Version`),
	}, "--policies", policies.Path, "--kube-version=1.34")
	if code != 1 || len(environments) != 7 {
		t.Fatalf("exit %d with %+v", code, environments)
	}
	for name, environment := range environments {
		// Argo CD never runs a test, so its refusal fails no sync.
		want := map[bool]finding.Result{false: finding.Deny, true: finding.Warn}[name == "test"]
		found := slices.ContainsFunc(environment.Findings, func(f finding.Finding) bool {
			return f.Result == want && strings.Contains(f.Policy, "names")
		})
		if found == (name == "later") {
			t.Errorf("%s: got %+v", name, environment)
		}
	}
}
