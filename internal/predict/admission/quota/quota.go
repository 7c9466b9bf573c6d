// Package quota applies a ResourceQuota with the API server's own evaluators.
package quota

import (
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/admission/plugin/resourcequota"
	quotas "k8s.io/apiserver/pkg/quota/v1"
	"k8s.io/apiserver/pkg/quota/v1/generic"
	evaluators "k8s.io/kubernetes/pkg/quota/v1/evaluator/core"
	"k8s.io/utils/clock"

	"github.com/signalbox-dev/signalbox/internal/predict/admission/request"
)

// Use is some number of like objects.
type Use struct {
	Resource schema.GroupResource
	Object   runtime.Object
	Count    int64
}

// Quota is a ResourceQuota, as it bears on the objects of one resource.
type Quota struct {
	corev1.ResourceQuota
	resource  schema.GroupResource
	evaluator quotas.Evaluator
}

// Over returns a quota with the limits that are in force, and whether it counts the request's object.
func Over(r *request.Request, object *corev1.ResourceQuota, hard corev1.ResourceList) (Quota, bool) {
	q := Quota{ResourceQuota: *object, resource: r.Kind.Resource.GroupResource()}
	q.Status.Hard, q.evaluator = hard, evaluatorOf(q.resource)
	if r.GetObject() == nil || !q.evaluator.Handles(r.Attributes) {
		return q, false
	}
	return q, q.counts(r.GetObject())
}

func evaluatorOf(counted schema.GroupResource) quotas.Evaluator {
	var alias corev1.ResourceName
	switch name := corev1.ResourceName(counted.String()); name {
	case corev1.ResourcePods:
		return evaluators.NewPodEvaluator(nil, clock.RealClock{})
	case corev1.ResourceServices:
		return evaluators.NewServiceEvaluator(nil)
	case corev1.ResourcePersistentVolumeClaims:
		return evaluators.NewPersistentVolumeClaimEvaluator(nil)
	case corev1.ResourceConfigMaps, corev1.ResourceSecrets, corev1.ResourceQuotas, corev1.ResourceReplicationControllers:
		alias = name
	}
	return generic.NewObjectCountEvaluator(counted, nil, alias)
}

func (q Quota) counts(object runtime.Object) bool {
	matches, err := q.evaluator.Matches(&q.ResourceQuota, object)
	return err == nil && matches
}

// Sum returns how much of the quota the uses take. Its cost does not depend on their counts.
func (q Quota) Sum(uses ...Use) corev1.ResourceList {
	total := corev1.ResourceList{}
	for _, use := range uses {
		if use.Resource != q.resource || use.Count <= 0 || !q.counts(use.Object) {
			continue
		}
		usage, _ := q.evaluator.Usage(use.Object) // Only an object of another type fails, and it does not match.
		for name, amount := range usage {
			amount = amount.DeepCopy()
			amount.Mul(use.Count)
			amount.Add(total[name])
			total[name] = amount
		}
	}
	return total
}

// Check refuses the request if it does not fit beside what is used. Any context opens the message.
func (q Quota) Check(r *request.Request, used corev1.ResourceList, context string) (fits bool) {
	q.Status.Used = corev1.ResourceList{}
	for name := range q.Status.Hard {
		q.Status.Used[name] = resource.Quantity{}
	}
	q.Status.Used = quotas.Add(q.Status.Used, used)
	_, err := resourcequota.CheckRequest([]corev1.ResourceQuota{q.ResourceQuota}, r.Attributes, q.evaluator, nil)
	if err == nil {
		return true
	}
	reason := request.Reason(err.Error())
	if strings.HasPrefix(reason, "exceeded") {
		reason = context + reason
	}
	r.Deny(request.Source{Policy: resourcequota.PluginName, Rule: q.Name}, reason)
	return false
}
