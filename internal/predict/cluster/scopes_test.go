package cluster_test

import (
	"fmt"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/files/tree"
	"github.com/signalbox-dev/signalbox/internal/predict"
	"github.com/signalbox-dev/signalbox/internal/predict/admission"
	"github.com/signalbox-dev/signalbox/internal/predict/admission/gatekeeper"
	"github.com/signalbox-dev/signalbox/internal/predict/admission/kyverno"
	"github.com/signalbox-dev/signalbox/internal/predict/report"
)

func TestTheEnginesKindsHaveTheScopesOfTheirCRDs(t *testing.T) {
	names := "ClusterPolicy.kyverno.io Policy.kyverno.io PolicyException.kyverno.io CleanupPolicy.kyverno.io ClusterCleanupPolicy.kyverno.io " +
		"PolicyException.policies.kyverno.io ConstraintTemplate.templates.gatekeeper.sh Assign.mutations.gatekeeper.sh Config.config.gatekeeper.sh"
	for _, verb := range strings.Fields("Validating Mutating Generating Deleting ImageValidating") {
		names += fmt.Sprintf(" %[1]sPolicy.policies.kyverno.io Namespaced%[1]sPolicy.policies.kyverno.io", verb)
	}
	judge := compile(t)
	for _, name := range strings.Fields(names) {
		kind := schema.ParseGroupKind(name)
		crd, found := kyverno.Definition(kind)
		if !found {
			crd, found = gatekeeper.Definition(kind)
		}
		if !found {
			t.Fatalf("%s has no CRD", name)
		}
		version := manifest.String(manifest.Maps(crd.Content, "spec", "versions")[0], "name")
		object := manifest.Object{Content: map[string]any{"apiVersion": kind.Group + "/" + version, "kind": kind.Kind}}
		got := judge.Judge(t.Context(), admission.Batch{Objects: []manifest.Object{object}, Sync: &admission.Sync{}})
		if isWide := got.Resources[0].Namespace == ""; isWide != (manifest.String(crd.Content, "spec", "scope") == "Cluster") {
			t.Errorf("%s is taken to be in %q", name, got.Resources[0].Namespace)
		}
	}
}

func TestDatabaseClustersOfOneNameAreTwoObjects(t *testing.T) {
	const database = "{apiVersion: postgresql.cnpg.io/v1, kind: Cluster, metadata: {name: db}}"
	checked := checkChange(t, predict.Alike{}, repository{"a/db.yaml": database}, repository{"a/db.yaml": database, "b/db.yaml": database})
	if found := findingsOf(checked); len(found) != 1 || found[0].Rule != "api" {
		t.Errorf("got %+v", found)
	}
}

func TestWhatIsAppliedByHandMayLeadToItsDeployersNamespace(t *testing.T) {
	head := tree.Of(repository{
		"start/kustomization.yaml": "resources: [sync.yaml]",
		"start/sync.yaml": `{apiVersion: kustomize.toolkit.fluxcd.io/v1, kind: Kustomization, metadata: {name: flux, namespace: flux-system},
  spec: {interval: 5m, prune: true, path: flux, sourceRef: {kind: GitRepository, name: flux-system}}}`,
		"flux/namespace.yaml": namespace("flux-system", ""),
	})
	if checked := validator().Check(t.Context(), predict.Request{Change: predict.Change{Head: head}}); checked.Verdict != report.Pass {
		t.Errorf("%s: %+v", checked.Verdict, findingsOf(checked.Report))
	}
}
