package cluster_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/signalbox-dev/signalbox/internal/predict"
	"github.com/signalbox-dev/signalbox/internal/predict/finding"
	"github.com/signalbox-dev/signalbox/internal/predict/layout"
	"github.com/signalbox-dev/signalbox/internal/predict/report"
)

// refusing is a policy and its binding, which refuse an operation on every ConfigMap.
func refusing(operation string) []string {
	return []string{
		fmt.Sprintf(`{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicy, metadata: {name: no-way},
  spec: {validations: [{expression: "false"}], matchConstraints: {resourceRules: [
    {apiGroups: [""], apiVersions: [v1], operations: [%s], resources: [configmaps]}]}}}`, operation),
		`{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicyBinding, metadata: {name: no-way},
  spec: {policyName: no-way, validationActions: [Deny]}}`,
	}
}

func application(name, finalizers string) string {
	return fmt.Sprintf(`{apiVersion: argoproj.io/v1alpha1, kind: Application,
  metadata: {name: %[1]s, namespace: argocd, finalizers: [%[2]s]}, spec: {project: default, syncPolicy: {automated: {prune: true}},
  destination: {name: in-cluster, namespace: %[1]s}, source: {repoURL: "https://git.example/fleet", path: %[1]s}}}`, name, finalizers)
}

const sharedSettings = "{apiVersion: v1, kind: ConfigMap, metadata: {name: settings, namespace: shared}}"

func checkChange(t *testing.T, clusters predict.Alike, base, head repository) report.Report {
	change := predict.Change{Base: withApplications(base), Head: withApplications(head)}
	return validator().Check(t.Context(), predict.Request{Change: change, Clusters: clusters}).Report
}

func isRefused(checked report.Report) bool {
	return slices.ContainsFunc(findingsOf(checked), func(f finding.Finding) bool {
		return f.Result == finding.Deny && strings.HasSuffix(f.Policy, "/no-way")
	})
}

func TestTheObjectsOfARemovedApplicationAreDeletedOnlyByItsFinalizer(t *testing.T) {
	for finalizers, want := range map[string]bool{"": false, "resources-finalizer.argocd.argoproj.io": true} {
		base := repository{"apps/c.yaml": application("c", finalizers), "c/settings.yaml": sharedSettings}
		checked := checkChange(t, predict.Alike{Load: brokered(t, refusing("DELETE")...)}, base, nil)
		if isRefused(checked) != want || checked.Verdict.Blocks() != want {
			t.Errorf("with the finalizers [%s]: %s, %+v", finalizers, checked.Verdict, findingsOf(checked))
		}
	}
}

func TestAMoveIsNoDeletion(t *testing.T) {
	checked := checkChange(t, predict.Alike{Load: brokered(t, refusing("DELETE")...)},
		repository{"a/settings.yaml": sharedSettings}, repository{"b/settings.yaml": sharedSettings})
	var changes []string
	for _, environment := range checked.Environments {
		for _, change := range environment.Changes {
			changes = append(changes, fmt.Sprint(environment.Name, " ", change.Action, " ", change.To))
		}
	}
	if checked.Verdict.Blocks() || !slices.Contains(changes, "a moved b") {
		t.Errorf("%s, with the changes %q and %+v", checked.Verdict, changes, findingsOf(checked))
	}
}

func TestAnOldObjectUnderANewPolicyBlocksOnlyWhereAClusterAsks(t *testing.T) {
	base := repository{"a/settings.yaml": sharedSettings}
	head := repository{"a/settings.yaml": sharedSettings, "a/more.yaml": "{apiVersion: v1, kind: ServiceAccount, metadata: {name: more}}"}
	for asks, want := range map[bool]report.Verdict{false: report.Warn, true: report.Deny} {
		clusters := predict.Alike{Cluster: layout.Cluster{FailOnRebuild: asks}, Load: brokered(t, refusing("CREATE")...)}
		if checked := checkChange(t, clusters, base, head); checked.Verdict != want || isRefused(checked) != asks {
			t.Errorf("with failOnRebuild %t: %s, %+v", asks, checked.Verdict, findingsOf(checked))
		}
	}
}
