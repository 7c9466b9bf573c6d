package kyverno_test

import (
	"strings"
	"testing"

	"github.com/signalbox-dev/signalbox/internal/predict/admission/kyverno"
	"github.com/signalbox-dev/signalbox/internal/predict/admission/request/requesttest"
)

var object = requesttest.Object

func policyWith(rule string) string {
	const match = "match: {any: [{resources: {kinds: [ConfigMap]}}]}"
	return object("kyverno.io/v1 ClusterPolicy", "p", "spec: {rules: [{name: r, "+match+", "+rule+"}]}")
}

func TestAClassicRulesDecisions(t *testing.T) {
	const enforced = `validate: {failureAction: Enforce, pattern: {data: {owner: "?*"}}}`
	const called = "context: [{name: c, configMap: {name: absent, namespace: shop}}], " +
		`validate: {failureAction: Enforce, pattern: {data: {owner: "{{ c.data.owner }}"}}}`
	owned, stray := object("v1 ConfigMap", "a", "data: {owner: a}"), object("v1 ConfigMap", "a", "data: {a: b}")
	for name, tc := range map[string]struct{ rule, sent, old, want string }{
		"it holds":           {enforced, owned, "", ""},
		"it fails":           {enforced, stray, "", "deny ClusterPolicy/p r"},
		"it is only audited": {strings.Replace(enforced, "Enforce", "Audit", 1), stray, "", "warn ClusterPolicy/p r"},
		"an old offender":    {enforced, stray, stray, ""},
		"a new offender":     {enforced, stray, owned, "deny ClusterPolicy/p r"},
		"a delete":           {enforced, "", stray, ""},
		"an unknown object":  {called, owned, "", "undecided ClusterPolicy/p r"},
	} {
		policies, err := kyverno.Compile(t.Context(), requesttest.Parse(t, policyWith(tc.rule)))
		if err != nil {
			t.Fatal(name, err)
		}
		r := requesttest.New(t, requesttest.View(t, ""), tc.sent, tc.old)
		if policies.Validate(t.Context(), r); requesttest.Said(r.Answer) != tc.want {
			t.Errorf("%s: got %+v", name, r.Findings)
		}
	}
}

func TestWhatARuleGeneratesNeedsANamespaceOnlyIfItsKindHasOne(t *testing.T) {
	const role = "apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, name: a, data: {rules: []}"
	for generate, want := range map[string]string{
		role:                       "",
		role + ", namespace: shop": "deny Kyverno",
		"foreach: [{list: request.object.data, " + role + "}]":                  "",
		"cloneList: {kinds: [rbac.authorization.k8s.io/v1/ClusterRole]}":        "",
		"apiVersion: rail.example/v1, kind: Network, name: a, data: {spec: {}}": "",
		"apiVersion: v1, kind: Secret, name: a, data: {type: Opaque}":           "deny Kyverno",
	} {
		policy := policyWith("generate: {" + generate + "}")
		// It has no say in admission, so no bundle is unusable for it.
		if _, err := kyverno.Compile(t.Context(), requesttest.Parse(t, policy)); err != nil {
			t.Errorf("%s: %v", generate, err)
		}
		r := requesttest.New(t, requesttest.View(t, ""), policy, "")
		if kyverno.CheckPolicy(t.Context(), r); requesttest.Said(r.Answer) != want {
			t.Errorf("%s: got %+v", generate, r.Findings)
		}
	}
}
