package snapshot_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/signalbox-dev/signalbox/internal/dev/testenv"
	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/predict/admission"
	"github.com/signalbox-dev/signalbox/internal/predict/admission/snapshot"
)

const gatekeeperObjects = `
{apiVersion: templates.gatekeeper.sh/v1, kind: ConstraintTemplate, metadata: {name: unique},
  spec: {targets: [{rego: "data.inventory.namespace[_][_].Ingress"}]}}
---
{apiVersion: mutations.gatekeeper.sh/v1, kind: Assign, metadata: {name: safe}}
---
{apiVersion: syncset.gatekeeper.sh/v1, kind: SyncSet, metadata: {name: all}, spec: {gvks: [
  {group: networking.k8s.io, version: v1, kind: Ingress}, {version: v1, kind: Secret}, {version: v1, kind: ConfigMap}]}}
---
{apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: shop}, spec: {rules: [{host: shop.example}]}}
---
{apiVersion: apps/v1, kind: Deployment, metadata: {name: controller, labels: {gatekeeper.sh/operation: webhook}},
  spec: {selector: {matchLabels: {a: b}}, template: {metadata: {labels: {a: b}}, spec: {containers: [{name: a, image: a}]}}}}
`

func testGatekeepersKinds(t *testing.T, server *apiServer) {
	var definitions string
	for _, kind := range []admission.GroupKind{admission.TemplateKind, admission.AssignKind, admission.SyncSetKind} {
		definitions += fmt.Sprintf(`---
{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: %[1]s.%[2]s},
  spec: {group: %[2]s, scope: Cluster, names: {kind: %[3]s, plural: %[1]s}, versions: [{name: v1, served: true,
    storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}}
`, strings.ToLower(kind.Kind), kind.Group, kind.Kind)
	}
	if err := server.run(t, definitions, "apply", "-f", "-"); err != nil {
		t.Fatal(err)
	}
	testenv.Eventually(t, "the kinds to be served", func() bool {
		return server.run(t, gatekeeperObjects, "apply", "-f", "-") == nil
	})
	bundled, err := snapshot.Read(t.Context(), server.kubeconfig, "")
	if err != nil {
		t.Fatal(err)
	}
	for ref, want := range map[string]bool{
		"ConstraintTemplate/unique": true, "Assign/safe": true, "SyncSet/all": true, "Ingress/shop": true,
		"Deployment/controller": true, "ConfigMap/unrelated": false, "Secret/limit": false,
	} {
		if slices.ContainsFunc(bundled.Objects, func(object manifest.Object) bool { return object.Ref() == ref }) != want {
			t.Errorf("%s is in the snapshot: %t", ref, !want)
		}
	}
	listing := admission.ListingOf(bundled.Objects)
	for kind, want := range map[admission.GroupKind]bool{
		{Group: "networking.k8s.io", Kind: "Ingress"}: true, admission.GatekeeperConfigKind: true,
		admission.ConfigMapKind: false, admission.SecretKind: false, admission.DeploymentKind: false,
	} {
		if listing.HoldsAll(kind) != want {
			t.Errorf("the snapshot says that it holds each %s: %t", kind.Kind, !want)
		}
	}
}
