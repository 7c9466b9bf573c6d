package cluster

import (
	"cmp"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/predict/admission"
	"github.com/signalbox-dev/signalbox/internal/predict/admission/request"
)

const rolloutHashLabel = "rollouts-pod-template-hash"

var argoRollouts = request.Source{Policy: "ArgoRollouts"}

// rolloutSpec has the fields of Argo Rollouts' Rollout that bear on its pods.
type rolloutSpec struct {
	Replicas *int32                 `json:"replicas"`
	Paused   bool                   `json:"paused"`
	Selector *metav1.LabelSelector  `json:"selector"`
	Template corev1.PodTemplateSpec `json:"template"`
	Strategy struct {
		BlueGreen *struct{} `json:"blueGreen"`
		Canary    struct {
			MaxSurge           *intstr.IntOrString `json:"maxSurge"`
			MaxUnavailable     *intstr.IntOrString `json:"maxUnavailable"`
			TrafficRouting     *struct{}           `json:"trafficRouting"`
			DynamicStableScale bool                `json:"dynamicStableScale"`
		} `json:"canary"`
	} `json:"strategy"`
}

func controlRollout(s *server, answer *request.Answer, object runtime.Object) *workload {
	rollout := object.(*unstructured.Unstructured)
	var spec, referred rolloutSpec
	err := manifest.Decode(rollout.Object["spec"], &spec)
	if key, refers := admission.WorkloadRefOf(manifest.Object{Content: rollout.Object}, rollout.GetNamespace()); refers {
		entry := s.view.Find(key)
		if entry == nil {
			if s.sync == nil || !s.sync.require(answer, key) {
				answer.Undecided(argoRollouts, false, key.String()+", whose template the Rollout uses")
			}
			return nil
		}
		// A PodTemplate has no spec, and holds its template itself.
		fields := manifest.Map(entry.Source.Content, "spec")
		if fields == nil {
			fields = entry.Source.Content
		}
		wanted := map[string]any{"template": fields["template"], "selector": fields["selector"]}
		err = cmp.Or(err, manifest.Decode(wanted, &referred))
		spec.Template, spec.Selector = referred.Template, cmp.Or(spec.Selector, referred.Selector)
	}
	if err != nil {
		answer.Deny(argoRollouts, "Argo Rollouts cannot read the Rollout: spec."+err.Error())
		return nil
	}
	canary := spec.Strategy.Canary
	w := &workload{template: &spec.Template, replicas: countOf(spec.Replicas), frozen: spec.Paused}
	w.kept = keptOf(w.replicas, canary.MaxSurge, canary.MaxUnavailable)
	w.doubles = spec.Strategy.BlueGreen != nil || canary.TrafficRouting != nil && !canary.DynamicStableScale
	by := ownerOf(rollout, rollout.GetAPIVersion(), rollout.GetKind())
	// Unlike a Deployment, a Rollout does not hand its annotations on.
	by.annotations = nil
	w.children = []runtime.Object{replicaSetOf(by, w, spec.Selector, rolloutHashLabel)}
	return w
}
