package cluster_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/signalbox-dev/signalbox/internal/predict/admission"
	"github.com/signalbox-dev/signalbox/internal/predict/cluster"
)

func TestEachPolicyKindIsGreenWarnRedAndBroken(t *testing.T) {
	const valid, broken = "has(object.data)", "object.data +"
	validations := func(expression string) string {
		return fmt.Sprintf("%s, validations: [{expression: %q, message: needs data}]", matching("", "configmaps"), expression)
	}
	cel := func(kind string) func(bool, string) string {
		return func(enforced bool, expression string) string {
			return celPolicy(kind, validations(expression)+map[bool]string{true: "", false: ", validationActions: [Audit]"}[enforced])
		}
	}
	classic := func(kind string) func(bool, string) string {
		return func(enforced bool, expression string) string {
			pattern := map[string]string{valid: `{data: {a: "?*"}}`, broken: `{data: {a: "{{ nowhere }}"}}`}[expression]
			action := map[bool]string{true: "Enforce", false: "Audit"}[enforced]
			return classicPolicy(kind, "ConfigMap", fmt.Sprintf("validate: {failureAction: %s, message: needs data, pattern: %s}", action, pattern))
		}
	}
	for kind, policy := range map[string]func(enforced bool, expression string) string{
		"ClusterPolicy": classic("ClusterPolicy"), "Policy": classic("Policy"),
		"ValidatingPolicy": cel("ValidatingPolicy"), "NamespacedValidatingPolicy": cel("NamespacedValidatingPolicy"),
		"ValidatingAdmissionPolicy": func(enforced bool, expression string) string {
			return nativePolicy(validations(expression), map[bool]string{true: "validationActions: [Deny]", false: "validationActions: [Warn, Audit]"}[enforced])
		},
	} {
		t.Run(kind, func(t *testing.T) {
			good, bad := configMap("good", "data: {a: b}"), configMap("bad", "")
			enforcing := compile(t, policy(true, valid))
			expect(t, create(t, enforcing, good), "yes")
			expect(t, create(t, enforcing, good, bad), "yes no", "deny "+kind+"/p | needs data")
			expect(t, create(t, compile(t, policy(false, valid)), bad), "yes", "warn "+kind+"/p | needs data")

			_, err := cluster.Compile(t.Context(), kubeVersion, parse(t, "# a comment\n"+policy(true, broken)))
			if err == nil || !strings.Contains(err.Error(), "test.yaml:2: "+kind+"/p") {
				t.Errorf("a broken policy gave %v, want an error with its file, line and name", err)
			}
		})
	}
}

func TestBundleObjectsThatNoClusterCouldHoldAreRefused(t *testing.T) {
	for cause, bundled := range map[string]string{
		`unknown field "spec.validationAction"`: celPolicy("ValidatingPolicy", matching("", "pods")+", validationAction: [Deny]"),
		`"Block"`:                               celPolicy("ValidatingPolicy", matching("", "pods")+", validationActions: [Block]"),
		`"Enforced"`:                            classicPolicy("ClusterPolicy", "Pod", "validate: {failureAction: Enforced, deny: {}}"),
		"at least one resource rule":            celPolicy("ValidatingPolicy", `validations: [{expression: "true"}]`),
		"neither http nor globalContext":        celPolicy("NamespacedValidatingPolicy", matching("", "pods")+`, validations: [{expression: "http.Get('x').ok"}]`),
		"Syntax error":                          celPolicy("MutatingPolicy", matching("", "pods")+`, mutations: [{patchType: JSONPatch, jsonPatch: {expression: "["}}]`),
		"validationActions":                     nativePolicy(matching("", "pods")+`, validations: [{expression: "true"}]`, ""),
		"LimitRange/l":                          `{apiVersion: v1, kind: LimitRange, metadata: {name: l}, spec: {limits: [{type: Container, max: {cpu: lots}}]}}`,
	} {
		if _, err := cluster.Compile(t.Context(), kubeVersion, parse(t, bundled)); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("got %v, want an error about %s", err, cause)
		}
	}
}

func TestEveryDenialOfAnObjectIsTold(t *testing.T) {
	judge := compile(t,
		nativePolicy(matching("apps", "deployments")+`, validations: [{expression: "false", message: one}, {expression: "false", message: two}]`, "validationActions: [Deny]"),
		classicPolicy("ClusterPolicy", "Pod", `validate: {failureAction: Enforce, pattern: {spec: {containers: [{image: "mirror.example/*"}]}}}`))
	outcome := create(t, judge, workload("Deployment", "a", "", ""))
	expect(t, outcome, "no", "deny ValidatingAdmissionPolicy/p b | one", "deny ValidatingAdmissionPolicy/p b | two", "deny ClusterPolicy/p autogen-r")
	if got := outcome.All()[2]; got.Field != "spec.template.spec.containers[0].image" || got.Resource != "Deployment/a" {
		t.Errorf("the pattern's finding is %+v", got)
	}
}

func TestKyvernoConfigMapReplacesTheDefaultFilters(t *testing.T) {
	judge := compile(t, classicPolicy("ClusterPolicy", "ConfigMap", "validate: {failureAction: Enforce, deny: {}}"),
		`{apiVersion: v1, kind: ConfigMap, metadata: {name: kyverno, namespace: kyverno}, data: {resourceFilters: "[ConfigMap,sandbox,*]"}}`)
	objects := parse(t, configMap("a", ""))
	expect(t, judge.Judge(t.Context(), admission.Batch{Objects: objects, Namespace: "sandbox"}), "yes")
	expect(t, judge.Judge(t.Context(), admission.Batch{Objects: objects, Namespace: "kube-system"}), "no", "deny ClusterPolicy/p")
}

func TestAReleaseCannotLoosenThePoliciesThatJudgeIt(t *testing.T) {
	t.Run("by an exception", func(t *testing.T) {
		judge := compile(t, classicPolicy("ClusterPolicy", "ConfigMap", "validate: {failureAction: Enforce, deny: {}}"))
		exception := `{apiVersion: kyverno.io/v2, kind: PolicyException, metadata: {name: e},
  spec: {exceptions: [{policyName: p, ruleNames: [r]}], match: {any: [{resources: {kinds: [ConfigMap]}}]}}}`
		expect(t, create(t, judge, exception, configMap("a", "")), "yes no", "warn Schema api | deprecated", "warn PolicyException/e | exempts nothing", "deny ClusterPolicy/p")
	})
	t.Run("by new parameters", func(t *testing.T) {
		judge := compile(t, configMap("limit", `data: {max: "1"}`), nativePolicy(
			matching("apps", "deployments")+`, paramKind: {apiVersion: v1, kind: ConfigMap}, validations: [{expression: "object.spec.replicas <= int(params.data.max)"}]`,
			"validationActions: [Deny], paramRef: {name: limit, parameterNotFoundAction: Deny}"))
		expect(t, create(t, judge, configMap("limit", `data: {max: "9"}`), workload("Deployment", "a", "replicas: 2", "")), "yes no", "deny ValidatingAdmissionPolicy/p")
	})
}

func TestAnExceptionStopsExemptingWhenItExpires(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		judge := compile(t, celPolicy("ValidatingPolicy", matching("", "configmaps")+`, validations: [{expression: "false"}]`),
			fmt.Sprintf(`{apiVersion: policies.kyverno.io/v1, kind: PolicyException, metadata: {name: e},
  spec: {policyRefs: [{kind: ValidatingPolicy, name: p}], expiresAt: %q}}`, time.Now().Add(time.Hour).Format(time.RFC3339)))
		expect(t, create(t, judge, configMap("a", "")), "yes")
		time.Sleep(2 * time.Hour)
		expect(t, create(t, judge, configMap("a", "")), "no", "deny ValidatingPolicy/p")
	})
}

func TestTheUserHasTheGroupsOfImpersonation(t *testing.T) {
	judge := compile(t, nativePolicy(matching("", "configmaps")+
		`, validations: [{expression: "false", messageExpression: "request.userInfo.username + ' in ' + request.userInfo.groups.join(' ') + '.'"}]`, "validationActions: [Warn]"))
	for want, user := range map[string]admission.User{
		admission.DefaultUser + " in system:serviceaccounts system:serviceaccounts:argocd system:authenticated.": {},
		"author in team system:authenticated.":        {Name: "author", Groups: []string{"team"}},
		"system:anonymous in system:unauthenticated.": {Name: "system:anonymous"},
	} {
		expect(t, judge.Judge(t.Context(), admission.Batch{Objects: parse(t, configMap("a", "")), User: user}), "yes", "warn | "+want)
	}
}

func TestACancelledRunIsNoVerdict(t *testing.T) {
	judge := compile(t)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	expect(t, judge.Judge(ctx, admission.Batch{Objects: parse(t, configMap("a", ""))}), "unknown", "error signalbox | canceled")
}

func TestARuleThatCanMatchNothingGetsAWarning(t *testing.T) {
	policy := celPolicy("ValidatingPolicy", `matchConstraints: {resourceRules: [{apiGroups: [""], apiVersions: [v1], resources: [pods]}]}, validations: [{expression: "false"}]`)
	const warning = "warn ValidatingPolicy/p | resourceRules[0] has no operations"
	expect(t, create(t, compile(t, policy), workload("Deployment", "a", "", "")), "yes", warning)
	expect(t, create(t, compile(t), policy), "yes", warning)
}

func TestBothVersionsOfAPolicyThatIsGivenTwiceApply(t *testing.T) {
	saying := func(expression string) string {
		return nativePolicy(fmt.Sprintf("%s, validations: [{expression: %q}]", matching("", "configmaps"), expression), "validationActions: [Deny]")
	}
	expect(t, create(t, compile(t, saying("true"), saying("false")), configMap("a", "")), "no", "deny ValidatingAdmissionPolicy/p")
}
