package report_test

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/predict/admission"
	"github.com/signalbox-dev/signalbox/internal/predict/finding"
	"github.com/signalbox-dev/signalbox/internal/predict/report"
)

const commit = "0123456789abcdef0123456789abcdef01234567"

func violation(result finding.Result, rule, message string) finding.Finding {
	return finding.Finding{Result: result, Policy: "ClusterPolicy/baseline", Rule: rule, Resource: "Deployment/shop", Message: message}
}

func environment(name string, findings ...finding.Finding) report.Environment {
	admitted := !report.VerdictOf(findings, false).Blocks()
	return report.Environment{
		Name: name, Cluster: "prod-1", Verdict: report.VerdictOf(findings, false), Findings: findings,
		Resources: []admission.Resource{{APIVersion: "apps/v1", Kind: "Deployment", Namespace: "shop", Name: "shop", Admitted: &admitted}},
	}
}

func objects(t testing.TB, text string) []manifest.Object {
	t.Helper()
	parsed, err := manifest.Parse("objects.yaml", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return parsed
}

func write(t testing.TB, report report.Report, format report.Format, style report.Style) string {
	t.Helper()
	var out bytes.Buffer
	if err := report.Write(&out, format, style); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func seal(environment *report.Environment, rendered ...manifest.Object) {
	var secrets report.Secrets
	secrets.Rendered(rendered...)
	report.NewExit(func() *report.Secrets { return &secrets }).Seal(environment, &secrets)
}

func diff(base, head []manifest.Object) []report.ObjectChange {
	environment := report.Environment{Changes: report.DiffObjects(base, head, "shop")}
	seal(&environment, slices.Concat(base, head)...)
	return environment.Changes
}

// pullRequestReport has one of everything that a change can come to.
func pullRequestReport(t testing.TB) report.Report {
	t.Helper()
	latest := violation(finding.Deny, "no-latest", "Using a mutable image tag such as 'latest' is not allowed.")
	latest.File, latest.Line = "prod-1/live/release.yaml", 3
	immutable := finding.Finding{
		Result: finding.Deny, Policy: "validation", Resource: "Deployment/shop", Operation: finding.Update, Message: "spec.selector: field is immutable",
	}
	limits := violation(finding.Warn, "limits", "Set a memory limit | ask @platform.")
	live := environment("prod-1/live", limits, latest, immutable, violation(finding.Undecided, "signed", "Verifying a signature needs the registry."))
	live.Compare([]finding.Finding{limits, violation(finding.Deny, "privileged", "Privileged mode is disallowed.")})
	live.Changes = report.DiffObjects(
		objects(t, "{apiVersion: v1, kind: Secret, metadata: {name: db}, stringData: {password: old-password, user: shop}}\n---\n"+
			"{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: uploads}}\n---\n"+workload("shop:1.0", 2)),
		objects(t, "{apiVersion: v1, kind: Secret, metadata: {name: db}, stringData: {password: new-password, user: shop}}\n---\n"+workload("shop:1.1", 3)), "shop")
	seal(&live)
	broken := report.Environment{
		Name: "prod-1/canary", Verdict: report.Error,
		Findings: []finding.Finding{finding.Trouble(finding.StageRender, errors.New("values.yaml: line 2: did not find expected key"))},
	}
	result := report.NewReport([]report.Environment{broken, live, environment("prod-1/staging")})
	result.App, result.Notes = "shop", []string{"prod-1/jobs targets Lambda, so it was not checked."}
	result.Sources = []report.PolicySource{{
		Cluster: "prod-1", RepoURL: "https://github.com/acme/gitops-prod-1.git", Path: "30-policy", Revision: "main", Commit: commit,
	}}
	return result
}

func workload(image string, replicas int) string {
	return fmt.Sprintf("{apiVersion: apps/v1, kind: Deployment, metadata: {name: shop}, spec: {replicas: %d, "+
		"template: {spec: {containers: [{name: web, image: 'registry.example/%s'}]}}}}", replicas, image)
}

func impactReport() report.Report {
	stays, noise := violation(finding.Deny, "no-latest", "No 'latest'."), violation(finding.Warn, "labels", "Name a team.")
	starts := environment("prod-1/ingress", violation(finding.Deny, "limits", "Set a memory limit."), noise)
	starts.Compare([]finding.Finding{violation(finding.Warn, "limits", "Set a memory limit."), noise})
	still := environment("prod-1/metrics", stays)
	still.Compare([]finding.Finding{stays})
	result := report.NewReport([]report.Environment{starts, still})
	result.Impact = &report.Impact{
		Environments: 12, StartRefused: 3, StopRefused: 1, StillRefused: 1, Withheld: 10, DetailsURL: "https://signalbox.example/checks/7",
	}
	return result
}
