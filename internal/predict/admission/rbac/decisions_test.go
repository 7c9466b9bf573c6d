package rbac_test

import (
	"strings"
	"testing"

	"github.com/signalbox-dev/signalbox/internal/predict/admission"
	"github.com/signalbox-dev/signalbox/internal/predict/admission/lookup"
	"github.com/signalbox-dev/signalbox/internal/predict/admission/rbac"
	"github.com/signalbox-dev/signalbox/internal/predict/admission/request"
	"github.com/signalbox-dev/signalbox/internal/predict/admission/request/requesttest"
)

var object = requesttest.Object

func TestWhatABoundAccountMay(t *testing.T) {
	const group = "rbac.authorization.k8s.io/v1 "
	binding := func(kind, role string) string {
		return object(group+"RoleBinding", "b",
			"roleRef: {kind: "+kind+", name: "+role+"}, subjects: [{kind: ServiceAccount, name: deployer, namespace: shop}]")
	}
	role := func(resource string) string {
		return object(group+"Role", "r", "rules: [{apiGroups: [''], resources: ["+resource+"], verbs: [get]}]")
	}
	data, signal := object("v1 ConfigMap", "a", ""), object("rail.example/v1 Signal", "a", "")
	admin := binding("ClusterRole", "admin")
	const forbidden, escalates = "deny RBAC authorization", "deny RBAC escalation"
	for name, tc := range map[string]struct{ bundled, sent, want string }{
		"no binding":               {"", data, forbidden},
		"an aggregated role":       {admin, data, ""},
		"one that only reads":      {binding("ClusterRole", "view"), data, forbidden},
		"outside its namespace":    {binding("ClusterRole", "cluster-admin"), object(group+"ClusterRole", "a", ""), forbidden},
		"a role that is not seen":  {binding("Role", "unseen"), data, "undecided RBAC authorization"},
		"a role that is missing":   {binding("Role", "missing"), data, forbidden},
		"what an operator may add": {admin, signal, "undecided RBAC authorization"},
		"a role within its rights": {admin, role("pods"), ""},
		"a role beyond them":       {admin, role("nodes"), escalates},
		"unless it may escalate":   {binding("ClusterRole", "cluster-admin"), role("nodes"), ""},
		"a binding within them":    {admin, binding("ClusterRole", "view"), ""},
		"a binding beyond them":    {admin, binding("ClusterRole", "cluster-admin"), escalates},
		"a binding to no role":     {admin, binding("Role", "missing"), escalates},
	} {
		view, sent := requesttest.View(t, tc.bundled), requesttest.Parse(t, tc.sent)[0]
		sender := rbac.Sender{Info: requesttest.Sender, View: view}
		sender.IsAbsent = func(key admission.Key) bool { return key.Name == "missing" }
		var answer request.Answer
		sender.Authorize(t.Context(), rbac.Request{
			Key: lookup.KeyOf(view.Kinds, sent, "shop"), Resource: strings.ToLower(sent.Kind()) + "s",
			Verbs: []string{"create"}, Content: sent.Content,
		}, &answer)
		if requesttest.Said(answer) != tc.want {
			t.Errorf("%s: got %+v", name, answer.Findings)
		}
	}
}
