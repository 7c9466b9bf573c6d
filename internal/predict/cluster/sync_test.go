package cluster_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/fluxcd/pkg/ssa/utils"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/predict/admission"
)

func quotaOf(hard, status string) string {
	return fmt.Sprintf("{apiVersion: v1, kind: ResourceQuota, metadata: {name: q}, spec: {hard: {%s}}, status: {%s}}", hard, status)
}

func sized(replicas, milliCPU int, strategy string) string {
	return workload("Deployment", "a", fmt.Sprintf("replicas: %d, strategy: {%s}", replicas, strategy),
		fmt.Sprintf("resources: {requests: {cpu: %dm}}", milliCPU))
}

// rollsOut does what the controllers do, a pod at a time, and reports whether all new pods come.
func rollsOut(replicas, unavailable, oldSize, newSize, hard int) bool {
	for fresh := range replicas {
		if old := max(replicas-unavailable-fresh, 0); old*oldSize+(fresh+1)*newSize > hard {
			return false
		}
	}
	return true
}

func TestARolloutFitsItsQuotaIfItDoesOnePodAtATime(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	const hard = 2000
	judge := compile(t, quotaOf("requests.cpu: 2", ""))
	for range 150 {
		replicas, unavailable := 1+random.IntN(6), random.IntN(3)
		oldSize, newSize := hard/replicas-random.IntN(200), hard/replicas-random.IntN(300)+50
		strategy := fmt.Sprintf("rollingUpdate: {maxSurge: 1, maxUnavailable: %d}", unavailable)
		batch := byArgo(t, change(t, sized(replicas, oldSize, strategy), sized(replicas, newSize, strategy)))
		findings := judge.Judge(t.Context(), batch).All()
		if want := oldSize == newSize || rollsOut(replicas, unavailable, oldSize, newSize, hard); want != (len(findings) == 0) {
			t.Errorf("%d pods from %dm to %dm, %d unavailable: %+v", replicas, oldSize, newSize, unavailable, findings)
		}
	}
}

func TestASnapshotsUsageIncludesTheBase(t *testing.T) {
	used := quotaOf("requests.cpu: 2", "used: {requests.cpu: 1500m}")
	grown := func(replicas int) admission.Batch {
		return byArgo(t, change(t, sized(2, 500, ""), sized(replicas, 500, "")))
	}
	expect(t, compile(t, used).Judge(t.Context(), grown(3)), "yes")
	expect(t, compile(t, used).Judge(t.Context(), grown(4)), "yes", "deny ResourceQuota q | not all 4 replicas fit")
	expect(t, compile(t, used).Judge(t.Context(), grown(1_000_000_000)), "yes", "deny ResourceQuota q")

	// With no base, only the snapshot can say that the workload is there.
	all := byArgo(t, admission.Batch{Objects: parse(t, sized(3, 500, ""))})
	expect(t, compile(t, used).Judge(t.Context(), all), "yes", "deny ResourceQuota q")
	named := admission.Key{GroupKind: admission.DeploymentKind, Namespace: "default", Name: "a"}
	expect(t, compile(t, used, listing(nil, named)).Judge(t.Context(), all), "yes")
}

func listing(complete []admission.GroupKind, names ...admission.Key) string {
	encoded, _ := json.Marshal(admission.ListingObject(complete, names, nil).Content)
	return string(encoded)
}

func TestOnlyWhatIsKnownToBeAbsentIsMissing(t *testing.T) {
	const account = "{apiVersion: v1, kind: ServiceAccount, metadata: {name: web, annotations: {%s}}}"
	web := strings.Replace(workload("Deployment", "a", "", ""), "containers:", "serviceAccountName: web, containers:", 1)
	kinds := []admission.GroupKind{admission.ServiceAccountKind}
	key := admission.Key{GroupKind: kinds[0], Namespace: "default", Name: "web"}
	alone := byArgo(t, admission.Batch{Objects: parse(t, web)})
	expect(t, compile(t).Judge(t.Context(), alone), "yes")
	expect(t, compile(t, listing(kinds, key)).Judge(t.Context(), alone), "yes")
	expect(t, compile(t, listing(kinds)).Judge(t.Context(), alone), "yes", "deny Missing ServiceAccount | not in the snapshot")
	alone.Sync.Partial = true
	expect(t, compile(t, listing(kinds)).Judge(t.Context(), alone), "yes")

	late := byArgo(t, admission.Batch{Objects: parse(t, web, fmt.Sprintf(account, "argocd.argoproj.io/sync-wave: '1'"))})
	expect(t, compile(t, listing(kinds, key)).Judge(t.Context(), late), "yes yes")
	outcome := compile(t).Judge(t.Context(), late)
	expect(t, outcome, "yes yes", "deny Missing | only in wave 1, and wave 0 needs it before; give it sync-wave 0 or lower")
	step := func(ref string, failed bool) []admission.StepResult {
		return []admission.StepResult{{Verb: admission.Create, Resource: ref, Namespace: "default", Failed: failed}}
	}
	want := []admission.StageResult{
		{Name: "wave 0", Steps: step("Deployment/a", true)}, {Name: "wave 1", Steps: step("ServiceAccount/web", false)},
	}
	if !reflect.DeepEqual(outcome.Stages, want) || outcome.All()[0].Step != "wave 0" {
		t.Errorf("the stages are %+v", outcome.Stages)
	}
}

func TestAChangeCannotLoosenABundledPolicy(t *testing.T) {
	policy := func(expression string) string {
		return nativePolicy(matching("", "configmaps")+`, validations: [{expression: "`+expression+`"}]`, "validationActions: [Deny]")
	}
	late := "{apiVersion: v1, kind: ConfigMap, metadata: {name: a, annotations: {argocd.argoproj.io/sync-wave: '1'}}}"
	batch := byArgo(t, admission.Batch{Objects: parse(t, policy("true"), late)})
	expect(t, compile(t, policy("false")).Judge(t.Context(), batch), "yes yes no", "deny ValidatingAdmissionPolicy/p")
}

func TestDeletesPassKyverno(t *testing.T) {
	deleting := byFlux(t, change(t, configMap("a", "data: {a: b}")+"\n---\n"+configMap("b", ""), configMap("b", "")))
	onDelete := strings.Replace(matching("", "configmaps"), "CREATE, UPDATE", "DELETE", 1)
	for policy, want := range map[string][]string{
		classicPolicy("ClusterPolicy", "ConfigMap", `validate: {failureAction: Enforce, pattern: {data: {owner: "?*"}}}`): nil,
		strings.Replace(classicPolicy("ClusterPolicy", "ConfigMap", "validate: {failureAction: Enforce, deny: {}}"),
			"kinds:", "operations: [DELETE], kinds:", 1): {"deny ClusterPolicy/p | on delete: "},
		celPolicy("ValidatingPolicy", onDelete+`, validations: [{expression: "!has(oldObject.data)"}]`): {"deny ValidatingPolicy/p | on delete: "},
	} {
		expect(t, compile(t, policy).Judge(t.Context(), deleting), "yes", want...)
	}
}

func TestAPolicyThatASnapshotHoldsAndWeCannotReadIsUndecided(t *testing.T) {
	odd := classicPolicy("ClusterPolicy", "Secret", "validate: {fromANewerKyverno: true}")
	sound := nativePolicy(matching("", "configmaps")+`, validations: [{expression: "false"}]`, "validationActions: [Deny]")
	expect(t, create(t, compile(t, odd, sound, listing(nil)), configMap("a", "")), "no",
		"undecided ClusterPolicy/p | fromANewerKyverno", "deny ValidatingAdmissionPolicy/p")
}

func TestAKustomizationsStagesAreThoseOfFluxsLibrary(t *testing.T) {
	var objects []manifest.Object
	for _, served := range compile(t).APIVersions() {
		if i := strings.LastIndexByte(served, '/'); i > 0 && strings.ToLower(served[i+1:]) != served[i+1:] {
			objects = append(objects, manifest.Object{Content: map[string]any{"apiVersion": served[:i], "kind": served[i+1:]}})
		}
	}
	stages := byFlux(t, admission.Batch{Objects: objects}).Sync.Stages
	for at, stage := range stages {
		for _, step := range stage.Steps {
			object := &unstructured.Unstructured{Object: objects[step.Object].Content}
			want := slices.Index([]bool{utils.IsClusterDefinition(object), utils.IsClassDefinition(object), true}, true)
			if at != want || len(stages) != 3 {
				t.Errorf("%s is in stage %d of %d, and not in %d", object.GetKind(), at, len(stages), want)
			}
		}
	}
}

func TestScopesAgreeWithTheAPIServer(t *testing.T) {
	judge := compile(t)
	for _, served := range judge.APIVersions() {
		i := strings.LastIndexByte(served, '/')
		if i < 0 || strings.ToLower(served[i+1:]) == served[i+1:] || strings.HasSuffix(served, "Review") {
			continue
		}
		object := manifest.Object{Content: map[string]any{"apiVersion": served[:i], "kind": served[i+1:]}}
		got := judge.Judge(t.Context(), admission.Batch{Objects: []manifest.Object{object}, Sync: &admission.Sync{}})
		if guess := (admission.Scopes{}).Key(object, ""); guess.Namespace != got.Resources[0].Namespace {
			t.Errorf("%s is taken to be in %q", served, guess.Namespace)
		}
	}
}

// Whatever is done to an object, a sync answers, does not fail, and leaves its input alone.
func TestDamagedObjectsGetAnAnswerInASync(t *testing.T) {
	random := rand.New(rand.NewPCG(7, 8))
	judge := compile(t, quotaOf("pods: 9, services: 9", ""))
	whole := parse(t, namespace("default", ""), job("", "a"), sized(2, 100, ""), workload("StatefulSet", "s", "", ""),
		strings.NewReplacer("apps/v1", "argoproj.io/v1alpha1").Replace(workload("Rollout", "r", "strategy: {canary: {}}", "")),
		"{apiVersion: v1, kind: Service, metadata: {name: a}, spec: {type: NodePort, ports: [{port: 80, nodePort: 30080}]}}")
	for round := range 200 {
		batch := admission.Batch{Objects: cloned(whole), Previous: cloned(whole)}
		for _, side := range [][]manifest.Object{batch.Objects, batch.Previous} {
			damage(random, side[random.IntN(len(side))].Content)
		}
		batch = []func(testing.TB, admission.Batch) admission.Batch{byArgo, byFlux}[round%2](t, batch)
		before := cloned(slices.Concat(batch.Objects, batch.Previous))
		for _, found := range judge.Judge(t.Context(), batch).All() {
			if found.Result == "error" {
				t.Fatalf("%+v for %v", found, before)
			}
		}
		if !reflect.DeepEqual(before, slices.Concat(batch.Objects, batch.Previous)) {
			t.Fatal("judging changed the objects")
		}
	}
}

func BenchmarkReplicas(b *testing.B) {
	judge := compile(b, quotaOf("requests.cpu: 1000", ""))
	for _, replicas := range []int{1, 1000} {
		batch := admission.Batch{Previous: parse(b, sized(replicas, 100, "")), Objects: parse(b, sized(replicas, 200, ""))}
		b.Run(fmt.Sprint(replicas), func(b *testing.B) {
			for b.Loop() {
				judge.Judge(b.Context(), byArgo(b, batch))
			}
		})
	}
}

func TestALateClaimThatNothingNamesMayGetItsPodElsewhere(t *testing.T) {
	judge := compile(t, "{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: late}, provisioner: a.example/b, volumeBindingMode: WaitForFirstConsumer}")
	objects := parse(t, "{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: a}, spec: {storageClassName: late, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}\n---\n"+
		"{apiVersion: v1, kind: ConfigMap, metadata: {name: a, annotations: {argocd.argoproj.io/sync-wave: '1'}}}")
	expect(t, judge.Judge(t.Context(), byArgo(t, admission.Batch{Objects: objects})), "yes yes", "warn Health")
}
