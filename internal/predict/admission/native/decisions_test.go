package native_test

import (
	"testing"

	"github.com/signalbox-dev/signalbox/internal/predict/admission/native"
	"github.com/signalbox-dev/signalbox/internal/predict/admission/request/requesttest"
)

var object = requesttest.Object

func TestAValidatingPolicysDecisions(t *testing.T) {
	const group, kind = "admissionregistration.k8s.io/v1 ", "ValidatingAdmissionPolicy"
	const deny, denied = "validationActions: [Deny]", "deny " + kind + "/p b"
	const withParameters = "paramKind: {apiVersion: v1, kind: ConfigMap}"
	parameters := func(name string) string {
		return deny + ", paramRef: {name: " + name + ", namespace: shop, parameterNotFoundAction: Deny}"
	}
	for name, tc := range map[string]struct{ expression, policy, binding, want string }{
		"it holds":           {"true", "", deny, ""},
		"it fails":           {"false", "", deny, denied},
		"it is only audited": {"false", "", "validationActions: [Audit]", "warn " + kind + "/p b"},
		"another namespace":  {"false", "", deny + ", matchResources: {namespaceSelector: {matchLabels: {a: b}}}", ""},
		"an error":           {"object.data.absent == ''", "", deny, denied},
		"an ignored error":   {"object.data.absent == ''", "failurePolicy: Ignore", deny, "warn " + kind + "/p b"},
		"parameters":         {"params.data.a == 'b'", withParameters, parameters("limits"), ""},
		"missing parameters": {"true", withParameters, parameters("absent"), denied},
		"the authorizer":     {"authorizer.path('/').check('get').allowed()", "", deny, "undecided " + kind + "/p b"},
	} {
		bundled := object("v1 ConfigMap", "limits", "data: {a: b}") +
			object(group+kind+"Binding", "b", "spec: {policyName: p, "+tc.binding+"}") +
			object(group+kind, "p", `spec: {validations: [{expression: "`+tc.expression+`"}], matchConstraints: {resourceRules:
  [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [configmaps]}]}, `+tc.policy+"}")
		view := requesttest.View(t, bundled)
		policies, err := native.Compile(t.Context(), view.Kinds, requesttest.Parse(t, bundled))
		if err != nil {
			t.Fatal(name, err)
		}
		r := requesttest.New(t, view, object("v1 ConfigMap", "a", "data: {a: b}"), "")
		if policies.Validate(t.Context(), r); requesttest.Said(r.Answer) != tc.want {
			t.Errorf("%s: got %+v", name, r.Findings)
		}
	}
}
