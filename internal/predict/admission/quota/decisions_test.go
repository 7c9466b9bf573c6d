package quota_test

import (
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/signalbox-dev/signalbox/internal/predict/admission"
	"github.com/signalbox-dev/signalbox/internal/predict/admission/lookup"
	"github.com/signalbox-dev/signalbox/internal/predict/admission/quota"
	"github.com/signalbox-dev/signalbox/internal/predict/admission/request/requesttest"
)

var object = requesttest.Object

func TestWhatFitsAQuota(t *testing.T) {
	pod := object("v1 Pod", "a", "spec: {containers: [{name: a, image: a, resources: {requests: {cpu: 500m}}}]}")
	data := object("v1 ConfigMap", "a", "")
	for name, tc := range map[string]struct {
		spec, sent, old string
		others          int64
		want            string
	}{
		"the last that fits": {"hard: {cpu: 2}", pod, "", 3, "fits"},
		"one more":           {"hard: {cpu: 2}", pod, "", 4, "refused"},
		"a missing limit":    {"hard: {limits.cpu: 2}", pod, "", 0, "refused"},
		"another scope":      {"hard: {pods: 0}, scopes: [BestEffort]", pod, "", 0, "not counted"},
		"another resource":   {"hard: {cpu: 2}", data, "", 9, "not counted"},
		"a count":            {"hard: {configmaps: 1}", data, "", 1, "refused"},
		"by its other name":  {"hard: {count/configmaps: 2}", data, "", 1, "fits"},
		"an update":          {"hard: {configmaps: 1}", data, data, 5, "not counted"},
		"a delete":           {"hard: {configmaps: 1}", "", data, 5, "not counted"},
	} {
		view := requesttest.View(t, object("v1 ResourceQuota", "q", "spec: {"+tc.spec+"}"))
		written := lookup.Typed[corev1.ResourceQuota](view.All(admission.QuotaKind)...)[0]
		r, got := requesttest.New(t, view, tc.sent, tc.old), "not counted"
		if q, counts := quota.Over(r, written, written.Spec.Hard); counts {
			used := q.Sum(quota.Use{Resource: r.Kind.Resource.GroupResource(), Object: r.GetObject(), Count: tc.others})
			got = map[bool]string{true: "fits", false: "refused"}[q.Check(r, used, "")]
		}
		if got != tc.want {
			t.Errorf("%s: %s, with %+v", name, got, r.Findings)
		}
	}
}
