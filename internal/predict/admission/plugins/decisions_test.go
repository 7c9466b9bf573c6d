package plugins_test

import (
	"testing"

	"github.com/signalbox-dev/signalbox/internal/predict/admission/plugins"
	"github.com/signalbox-dev/signalbox/internal/predict/admission/request/requesttest"
)

var object = requesttest.Object

func TestThePluginsDecisions(t *testing.T) {
	pod := func(spec, container string) string {
		return object("v1 Pod", "a", "spec: {containers: [{name: a, image: a, "+container+"}], "+spec+"}")
	}
	large, privileged := pod("", "resources: {limits: {cpu: 4}}"), pod("", "securityContext: {privileged: true}")
	limits := object("v1 LimitRange", "l", "spec: {limits: [{type: Container, max: {cpu: 2}}]}")
	level := func(mode string) string {
		return object("v1 Namespace", "shop, labels: {pod-security.kubernetes.io/"+mode+": baseline}", "")
	}
	podSecurity, err := plugins.NewPodSecurity(34)
	if err != nil {
		t.Fatal(err)
	}
	// In this order, each would show what the one before has left in the plugins.
	for _, tc := range []struct{ name, bundled, sent, want string }{
		{"a limit", limits, large, "deny LimitRanger"},
		{"no limit", "", large, ""},
		{"a class", object("scheduling.k8s.io/v1 PriorityClass", "high", "value: 9"), pod("priorityClassName: high", ""), ""},
		{"an unknown class", "", pod("priorityClassName: high", ""), "undecided Priority"},
		{"a system class", "", pod("priorityClassName: system-node-critical", ""), ""},
		{"an unknown runtime", "", pod("runtimeClassName: sandbox", ""), "undecided RuntimeClass"},
		{"an enforced level", level("enforce"), privileged, "deny PodSecurity baseline:latest"},
		{"a level that warns", level("warn"), privileged, "warn PodSecurity baseline:latest"},
	} {
		r := requesttest.New(t, requesttest.View(t, tc.bundled), tc.sent, "")
		plugins.Mutate(t.Context(), r)
		plugins.Validate(t.Context(), r)
		if podSecurity.Validate(t.Context(), r); requesttest.Said(r.Answer) != tc.want {
			t.Errorf("%s: got %+v", tc.name, r.Findings)
		}
	}
}
