package cluster_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/signalbox-dev/signalbox/internal/predict/admission"
	"github.com/signalbox-dev/signalbox/internal/predict/deployer"
)

func job(annotations, image string) string {
	return fmt.Sprintf(`{apiVersion: batch/v1, kind: Job, metadata: {name: a, annotations: {%s}},
  spec: {template: {spec: {restartPolicy: Never, containers: [{name: a, image: %s}]}}}}`, annotations, image)
}

func change(t *testing.T, before, after string) admission.Batch {
	t.Helper()
	return admission.Batch{Previous: parse(t, before), Objects: parse(t, after)}
}

// syncedBy has a batch sent by a deployer, whose declaration has this spec.
func syncedBy(t testing.TB, tool deployer.Tool, spec string, batch admission.Batch) admission.Batch {
	t.Helper()
	declaration := parse(t, "{apiVersion: v1, kind: Declaration, metadata: {name: a}, spec: {"+spec+"}}")[0]
	settings := deployer.Settings{Tool: tool, Declaration: declaration.Content}
	planned := deployer.Change{Head: &deployer.Release{Settings: settings, Objects: batch.Objects}}
	if batch.Previous != nil {
		planned.Base = &deployer.Release{Settings: settings, Objects: batch.Previous}
	}
	sync := deployer.Plan(planned)
	batch.Previous, batch.Sync = sync.Deployed, &admission.Sync{Plan: sync.Plan}
	return batch
}

func byArgo(t testing.TB, batch admission.Batch) admission.Batch {
	t.Helper()
	return syncedBy(t, deployer.ArgoCD, "syncPolicy: {automated: {prune: true}}", batch)
}

func byFlux(t testing.TB, batch admission.Batch) admission.Batch {
	t.Helper()
	return syncedBy(t, deployer.Kustomization, "prune: true", batch)
}

func TestARefusalSaysWhichRequestItWas(t *testing.T) {
	immutable := change(t, job("", "a"), job("", "b"))
	expect(t, compile(t).Judge(t.Context(), immutable), "no", "deny Schema validation | on update: spec.template")

	// Kyverno lets an old offender be updated, but not created again.
	const rule = `validate: {failureAction: Enforce, pattern: {data: {owner: "?*"}}}`
	judge := compile(t, classicPolicy("ClusterPolicy", "ConfigMap", rule))
	batch := change(t, configMap("a", "data: {a: b}"), configMap("a", "data: {a: c}"))
	expect(t, judge.Judge(t.Context(), batch), "yes")
	expect(t, judge.Judge(t.Context(), byFlux(t, batch)), "yes")
	batch.Previous = nil
	expect(t, judge.Judge(t.Context(), byFlux(t, batch)), "no", "deny ClusterPolicy/p")
}

func TestHooksAndReplacedObjectsAreCreatedAnew(t *testing.T) {
	judge := compile(t)
	for annotation, by := range map[string]func(testing.TB, admission.Batch) admission.Batch{
		"helm.sh/hook: pre-upgrade": byArgo, "argocd.argoproj.io/hook: PreSync": byArgo,
		`argocd.argoproj.io/sync-options: "Force=true, Replace=true"`: byArgo,
		"kustomize.toolkit.fluxcd.io/force: enabled":                  byFlux, "kustomize.toolkit.fluxcd.io/ssa: IfNotPresent": byFlux,
	} {
		expect(t, judge.Judge(t.Context(), by(t, change(t, job(annotation, "a"), job(annotation, "b")))), "yes")
	}
	batch := change(t, job("", "a"), job("", "b"))
	expect(t, judge.Judge(t.Context(), syncedBy(t, deployer.Kustomization, "force: true", batch)), "yes")
	expect(t, judge.Judge(t.Context(), byFlux(t, batch)), "no", "deny Schema validation | on update: spec.template")
}

func TestAnObjectThatWasInvalidIsOnlyCreated(t *testing.T) {
	batch := change(t, job("", `""`), job("", "b"))
	expect(t, compile(t).Judge(t.Context(), batch), "yes")
	expect(t, compile(t).Judge(t.Context(), byArgo(t, batch)), "yes")
}

func TestClientSideApplyHasItsOwnRules(t *testing.T) {
	judge := compile(t)
	recreate := change(t, workload("Deployment", "a", "", ""), workload("Deployment", "a", "strategy: {type: Recreate}", ""))
	expect(t, judge.Judge(t.Context(), byFlux(t, recreate)), "no", "deny Schema | on update: spec.strategy.rollingUpdate")
	expect(t, judge.Judge(t.Context(), byArgo(t, recreate)), "yes")

	large := admission.Batch{Objects: parse(t, configMap("a", "data: {a: "+strings.Repeat("x", 300<<10)+"}"))}
	expect(t, judge.Judge(t.Context(), large), "yes")
	expect(t, judge.Judge(t.Context(), byArgo(t, large)), "no", "deny Schema | metadata.annotations: Too long")
}

func TestACreateByServerSideApplyRefusesRepeatedListKeys(t *testing.T) {
	const twice = "env: [{name: A, value: b}, {name: A, value: c}]"
	batch := admission.Batch{Objects: parse(t, workload("Deployment", "a", "", twice))}
	expect(t, compile(t).Judge(t.Context(), batch), "yes", "warn Schema | hides previous definition")
	expect(t, compile(t).Judge(t.Context(), byFlux(t, batch)), "no", "deny Schema decoding | duplicate entries")
}

func TestAClaimGrowsOnlyIfItsClassAllows(t *testing.T) {
	claim := func(size string) string {
		return "{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: a}, spec: {storageClassName: disk, accessModes: [ReadWriteOnce], resources: {requests: {storage: " + size + "}}}}"
	}
	class := func(expands string) string {
		return "{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: disk}, provisioner: disk.example.com, allowVolumeExpansion: " + expands + "}"
	}
	grown := byArgo(t, change(t, claim("1Gi"), claim("2Gi")))
	expect(t, compile(t, class("true")).Judge(t.Context(), grown), "yes")
	expect(t, compile(t, class("false")).Judge(t.Context(), grown), "no", "deny PersistentVolumeClaimResize | must support resize")
	expect(t, compile(t).Judge(t.Context(), grown), "unknown", "undecided PersistentVolumeClaimResize | StorageClass disk")
}

func TestAnUpdateToAnotherVersionNeedsTheConversionWebhook(t *testing.T) {
	judge := compile(t, strings.Replace(signalDefinition, "versions: [", `conversion: {strategy: Webhook},
  versions: [{name: v2, served: true, storage: false, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}, `, 1))
	signal := func(version, aspect string) string {
		return "{apiVersion: rail.example.com/" + version + ", kind: Signal, metadata: {name: a}, spec: {aspect: " + aspect + "}}"
	}
	expect(t, judge.Judge(t.Context(), change(t, signal("v2", "green"), signal("v2", "red"))), "yes")
	expect(t, judge.Judge(t.Context(), change(t, signal("v1", "1"), signal("v2", "red"))), "unknown", "undecided Schema api | converts Signal from v1 to v2")
	expect(t, judge.Judge(t.Context(), change(t, signal("v2", "red"), signal("v1", "red"))), "no", "undecided Schema api", "deny Schema validation | spec.aspect")
}

func TestLooseningANamespaceWarns(t *testing.T) {
	selected := strings.Replace(matching("", "pods"), "{resourceRules", "{namespaceSelector: {matchLabels: {tier: gold}}, resourceRules", 1) + `, validations: [{expression: "true"}]`
	judge := compile(t, nativePolicy(selected, "validationActions: [Deny]"), celPolicy("ValidatingPolicy", selected),
		strings.Replace(classicPolicy("ClusterPolicy", "Pod", "validate: {deny: {}}"), "kinds: [Pod]", "kinds: [Pod], namespaceSelector: {matchLabels: {tier: gold}}", 1))
	strict := namespace("shop", "tier: gold, pod-security.kubernetes.io/enforce: restricted")
	expect(t, judge.Judge(t.Context(), change(t, strict, namespace("shop", "pod-security.kubernetes.io/enforce: baseline"))), "yes",
		"warn PodSecurity namespace | from restricted to baseline", "warn ValidatingAdmissionPolicy/p | out of the policy's selector",
		"warn ValidatingPolicy/p | out of the policy's selector", "warn ClusterPolicy/p | out of the policy's selector")
	expect(t, judge.Judge(t.Context(), change(t, namespace("shop", ""), strict)), "yes")

	bundled := compile(t, strict)
	expect(t, create(t, bundled, namespace("shop", "team: a")), "yes")
	expect(t, create(t, bundled, namespace("shop", "pod-security.kubernetes.io/enforce: privileged")), "yes", "warn PodSecurity namespace | from restricted to privileged")
}
