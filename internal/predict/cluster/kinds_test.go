package cluster_test

import (
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/signalbox-dev/signalbox/internal/predict/admission"
	"github.com/signalbox-dev/signalbox/internal/predict/cluster"
	"github.com/signalbox-dev/signalbox/internal/predict/finding"
)

const signalDefinition = `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: signals.rail.example.com},
  spec: {group: rail.example.com, scope: Namespaced, names: {kind: Signal, plural: signals}, versions: [{name: v1, served: true, storage: true,
  schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, properties: {aspect: {type: integer}}}}}}}]}}`

const badSignal = "{apiVersion: rail.example.com/v1, kind: Signal, metadata: {name: a}, spec: {aspect: red}}"

func TestADefinitionComesFromTheBundleTheRenderOrANeighbour(t *testing.T) {
	const refusal = "deny Schema validation | spec.aspect"
	bare := compile(t)
	expect(t, create(t, bare, badSignal), "unknown", "undecided Schema api | CustomResourceDefinition of Signal.rail.example.com")
	expect(t, create(t, compile(t, signalDefinition), badSignal), "no", refusal)
	expect(t, create(t, bare, badSignal, signalDefinition), "no yes", refusal)
	batch, definition := byArgo(t, admission.Batch{Objects: parse(t, badSignal)}), parse(t, signalDefinition)[0]
	batch.Sync.Neighbours = []admission.Neighbour{{Key: admission.Scopes{}.Key(definition, ""), After: &definition}}
	expect(t, bare.Judge(t.Context(), batch), "no", refusal)
}

func TestPoliciesSeeAnUnknownKindUnderItsGuessedPlural(t *testing.T) {
	judge := compile(t, nativePolicy(matching("rail.example.com", "signals")+`, validations: [{expression: "object.spec.aspect != 'red'"}]`, "validationActions: [Deny]"))
	expect(t, create(t, judge, badSignal), "no", "undecided Schema api", "deny ValidatingAdmissionPolicy/p")
}

func TestACrossplaneDefinitionGivesItsClaimAPluralAndASchema(t *testing.T) {
	judge := compile(t, `{apiVersion: apiextensions.crossplane.io/v1, kind: CompositeResourceDefinition, metadata: {name: xredis.db.example.com},
  spec: {group: db.example.com, names: {kind: XRedis, plural: xredis}, claimNames: {kind: Redis, plural: redis}, versions: [{name: v1, served: true, referenceable: true,
  schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, properties: {size: {type: integer, default: 1}}}}}}}]}}`,
		nativePolicy(matching("db.example.com", "redis")+`, validations: [{expression: "object.spec.size < 5"}]`, "validationActions: [Deny]"))
	claim := func(name, spec string) string {
		return "{apiVersion: db.example.com/v1, kind: Redis, metadata: {name: " + name + "}, spec: {" + spec + "}}"
	}
	expect(t, create(t, judge, claim("a", "compositionRef: {name: small}"), claim("b", "size: 9"), claim("c", "sise: 1")), "yes no no",
		"deny ValidatingAdmissionPolicy/p", `deny Schema decoding | unknown field "spec.sise"`)
}

func TestRemovedAndDeprecatedAPIs(t *testing.T) {
	expect(t, create(t, compile(t), "{apiVersion: batch/v1beta1, kind: CronJob, metadata: {name: a}}", "{apiVersion: v1, kind: Endpoints, metadata: {name: a}}"),
		"no yes", "deny Schema api | use batch/v1 CronJob", "warn Schema api | deprecated in v1.33")
}

func TestARepeatedKeyWarns(t *testing.T) {
	expect(t, create(t, compile(t), configMap("a", "data: {a: b, a: c}")), "yes", `warn Schema decoding | key "a"`)
}

func TestAnOversizedObjectIsRefused(t *testing.T) {
	expect(t, create(t, compile(t), configMap("a", "data: {a: "+strings.Repeat("x", 4<<20)+"}")), "no", "deny Schema decoding | too large")
}

func TestAPIVersionsListWhatIsServed(t *testing.T) {
	versions := compile(t, signalDefinition).APIVersions()
	for version, want := range map[string]bool{"v1": true, "apps/v1/Deployment": true, "rail.example.com/v1/Signal": true, "batch/v1beta1": false} {
		if slices.Contains(versions, version) != want {
			t.Errorf("%s is listed: %t", version, !want)
		}
	}
}

func TestOneProcessServesOneVersion(t *testing.T) {
	compile(t)
	if _, err := cluster.Compile(t.Context(), "1.35", nil); err == nil {
		t.Error("a second version was accepted, though feature gates are process-wide")
	}
}

func TestEachVersionHasItsOwnAPIsAndGates(t *testing.T) {
	const variable = "SIGNALBOX_TEST_KUBE_VERSION"
	cases := map[string]struct {
		answers  string
		findings []string
	}{
		"1.30": {"no no yes", []string{"warn signalbox kube-version | judged as 1.33", "deny Schema api", "deny Schema decoding | new in Kubernetes 1.34"}},
		"1.33": {"no no yes", []string{"deny Schema api | 1.33 does not serve kind DeviceClass", "deny Schema decoding | hostnameOverride"}},
		"1.35": {"yes no yes", []string{"deny Schema validation | spec.hostnameOverride"}},
		"1.36": {"yes no no", []string{"deny Schema validation | spec.hostnameOverride", "deny Schema validation | 010.0.0.0/8"}},
	}
	version := os.Getenv(variable)
	if version == "" {
		for version := range cases {
			child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
			child.Env = append(os.Environ(), variable+"="+version)
			if output, err := child.CombinedOutput(); err != nil {
				t.Errorf("Kubernetes %s: %v\n%s", version, err, output)
			}
		}
		return
	}
	judge, err := cluster.Compile(t.Context(), version, nil)
	if err != nil {
		t.Fatal(err)
	}
	outcome := create(t, judge, "{apiVersion: resource.k8s.io/v1, kind: DeviceClass, metadata: {name: a}, spec: {}}",
		`{apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {hostnameOverride: "NOT VALID", containers: [{name: a, image: a}]}}`,
		"{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: a}, spec: {ingress: [{from: [{ipBlock: {cidr: 010.0.0.0/8}}]}]}}")
	outcome.ByObject[2] = slices.DeleteFunc(outcome.ByObject[2], func(f finding.Finding) bool { return f.Result == finding.Warn })
	expect(t, outcome, cases[version].answers, cases[version].findings...)
}

func TestAnObjectThatIsGivenTwiceGetsAWarning(t *testing.T) {
	const (
		inDefault = "{apiVersion: v1, kind: ConfigMap, metadata: {name: a, namespace: default}}"
		elsewhere = "{apiVersion: v1, kind: ConfigMap, metadata: {name: a, namespace: other}}"
		hook      = "{apiVersion: v1, kind: ConfigMap, metadata: {name: a, annotations: {helm.sh/hook: pre-install}}}"
	)
	expect(t, create(t, compile(t), configMap("a", ""), elsewhere, hook, inDefault), "yes yes yes yes", "warn signalbox duplicate | the first is in test.yaml:1")
}
