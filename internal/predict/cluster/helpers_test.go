package cluster_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/predict/admission"
	"github.com/signalbox-dev/signalbox/internal/predict/cluster"
	"github.com/signalbox-dev/signalbox/internal/predict/finding"
)

// One process emulates one version; version_test.go starts others.
const kubeVersion = "1.34"

func parse(t testing.TB, documents ...string) []manifest.Object {
	t.Helper()
	objects, err := manifest.Parse("test.yaml", []byte(strings.Join(documents, "\n---\n")))
	if err != nil {
		t.Fatal(err)
	}
	return objects
}

func compile(t testing.TB, bundled ...string) admission.Judge {
	t.Helper()
	judge, err := cluster.Compile(t.Context(), kubeVersion, parse(t, bundled...))
	if err != nil {
		t.Fatal(err)
	}
	return judge
}

func create(t testing.TB, judge admission.Judge, objects ...string) admission.Outcome {
	t.Helper()
	return judge.Judge(t.Context(), admission.Batch{Objects: parse(t, objects...)})
}

// answers spells the outcome's answers as "yes", "no" and "unknown".
func answers(outcome admission.Outcome) string {
	var words []string
	for _, resource := range outcome.Resources {
		switch {
		case resource.Admitted == nil:
			words = append(words, "unknown")
		case *resource.Admitted:
			words = append(words, "yes")
		default:
			words = append(words, "no")
		}
	}
	return strings.Join(words, " ")
}

// expect checks the answers, and that each finding matches one pattern. A pattern is the start of
// "result policy rule", and after a bar some text of the message.
func expect(t testing.TB, outcome admission.Outcome, wantAnswers string, patterns ...string) {
	t.Helper()
	if got := answers(outcome); got != wantAnswers {
		t.Errorf("admitted: %s, want %s", got, wantAnswers)
	}
	left := outcome.All()
	for _, pattern := range patterns {
		head, text, _ := strings.Cut(pattern, " | ")
		i := slices.IndexFunc(left, func(f finding.Finding) bool {
			return strings.HasPrefix(fmt.Sprint(f.Result, " ", f.Policy, " ", f.Rule), head) && strings.Contains(f.Message, text)
		})
		if i < 0 {
			t.Errorf("no finding like %q", pattern)
			continue
		}
		left = slices.Delete(left, i, i+1)
	}
	for _, finding := range left {
		t.Errorf("unexpected finding %+v", finding)
	}
}

func configMap(name, rest string) string {
	return fmt.Sprintf("{apiVersion: v1, kind: ConfigMap, metadata: {name: %s}, %s}", name, rest)
}

func namespace(name, labels string) string {
	return fmt.Sprintf("{apiVersion: v1, kind: Namespace, metadata: {name: %s, labels: {%s}}}", name, labels)
}

// workload is an apps/v1 object with one container; spec and container hold further fields.
func workload(kind, name, spec, container string) string {
	return fmt.Sprintf(`{apiVersion: apps/v1, kind: %s, metadata: {name: %s}, spec: {selector: {matchLabels: {app: a}},
  template: {metadata: {labels: {app: a}}, spec: {containers: [{name: app, image: "registry.example/app:1", %s}]}}, %s}}`, kind, name, container, spec)
}

func matching(group, resource string) string {
	return fmt.Sprintf(`matchConstraints: {resourceRules: [{apiGroups: [%q], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [%s]}]}`, group, resource)
}

func celPolicy(kind, spec string) string {
	return fmt.Sprintf("{apiVersion: policies.kyverno.io/v1, kind: %s, metadata: {name: p}, spec: {%s}}", kind, spec)
}

// classicPolicy has one rule, named r, for a kind.
func classicPolicy(kind, matches, rule string) string {
	return fmt.Sprintf(`{apiVersion: kyverno.io/v1, kind: %s, metadata: {name: p}, spec: {rules: [{name: r, match: {any: [{resources: {kinds: [%s]}}]}, %s}]}}`, kind, matches, rule)
}

// nativePolicy comes with a binding named b.
func nativePolicy(spec, binding string) string {
	return fmt.Sprintf(`{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicy, metadata: {name: p}, spec: {%s}}
---
{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicyBinding, metadata: {name: b}, spec: {policyName: p, %s}}`, spec, binding)
}
