package cluster

import (
	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/predict/admission"
)

var autoscalerKind = admission.GroupKind{Group: "autoscaling", Kind: "HorizontalPodAutoscaler"}

// leastReplicas returns the number to which an autoscaler raises a workload whatever its load, or 0.
// Only a quota can tell one replica from many, so without one it is not looked for.
func (s *server) leastReplicas(workload admission.Key) (least int64) {
	if len(s.view.In(admission.QuotaKind, workload.Namespace)) == 0 {
		return 0
	}
	for _, autoscaler := range s.view.In(autoscalerKind, workload.Namespace) {
		spec := manifest.Map(autoscaler.Source.Content, "spec")
		target := manifest.Map(spec, "scaleTargetRef")
		if replicas, _ := spec["minReplicas"].(int64); target["kind"] == workload.Kind && target["name"] == workload.Name {
			least = max(least, replicas)
		}
	}
	return least
}
