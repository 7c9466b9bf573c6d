package plugins

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apiserver/pkg/admission/plugin/resourcequota"
	quota "k8s.io/apiserver/pkg/quota/v1"
	evaluators "k8s.io/kubernetes/pkg/quota/v1/evaluator/core"
	"k8s.io/utils/clock"

	"github.com/signalbox-dev/signalbox/internal/predict/admission/request"
)

// unusedQuotas takes nothing to be used, since usage changes by the minute: only what a quota
// refuses whatever its usage is refused. A quota binds once its controller has written its status,
// which afterRelease takes to have happened.
func unusedQuotas(quotas []*corev1.ResourceQuota, afterRelease bool) []*corev1.ResourceQuota {
	for _, q := range quotas {
		if afterRelease {
			q.Status.Hard = q.Spec.Hard
		}
		q.Status.Used = corev1.ResourceList{}
		for name := range q.Status.Hard {
			q.Status.Used[name] = resource.Quantity{}
		}
	}
	return quotas
}

// Quota refuses an object that lacks the requests or limits a quota demands, or alone exceeds it.
func (c *Chain) Quota(_ context.Context, r *request.Request) {
	var evaluator quota.Evaluator
	switch r.Kind.Resource {
	case corev1.SchemeGroupVersion.WithResource("pods"):
		evaluator = evaluators.NewPodEvaluator(nil, clock.RealClock{})
	case corev1.SchemeGroupVersion.WithResource("services"):
		evaluator = evaluators.NewServiceEvaluator(nil)
	case corev1.SchemeGroupVersion.WithResource("persistentvolumeclaims"):
		evaluator = evaluators.NewPersistentVolumeClaimEvaluator(nil)
	default:
		return
	}
	for _, q := range c.state.quotas {
		if q.Namespace != r.GetNamespace() {
			continue
		}
		if _, err := resourcequota.CheckRequest([]corev1.ResourceQuota{*q}, r.Attributes, evaluator, nil); err != nil {
			r.Deny(request.Source{Policy: resourcequota.PluginName, Rule: q.Name}, reason(err.Error()))
		}
	}
}
