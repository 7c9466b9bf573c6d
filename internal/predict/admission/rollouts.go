package admission

import (
	"fmt"
	"strings"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
)

// WorkloadRefOf returns the workload whose template a Rollout in a namespace uses, if it has none itself.
func WorkloadRefOf(object manifest.Object, namespace string) (Key, bool) {
	key := Referred(manifest.Map(object.Content, "spec", "workloadRef"), namespace)
	return key, KindOf(object) == RolloutKind && key.Name != ""
}

// Named is an object that a field names.
type Named struct {
	Key
	Field string
}

// Analysis is one use of analysis templates by a Rollout.
type Analysis struct {
	Field     string
	Templates []Key
	// Arguments are the names of those that the Rollout gives.
	Arguments []string
	// Background says that the Rollout does not wait for it to end.
	Background bool
}

// RolloutNeeds returns the objects without which Argo Rollouts leaves a Rollout in a namespace alone.
func RolloutNeeds(object manifest.Object, namespace string) []Named {
	if KindOf(object) != RolloutKind {
		return nil
	}
	var needs []Named
	strategy := manifest.Map(object.Content, "spec", "strategy")
	add := func(kind GroupKind, steps ...string) {
		if name := manifest.String(strategy, steps...); name != "" {
			needs = append(needs, Named{Key{kind, namespace, name}, "spec.strategy." + strings.Join(steps, ".")})
		}
	}
	add(ServiceKind, "blueGreen", "activeService")
	add(ServiceKind, "blueGreen", "previewService")
	add(ServiceKind, "canary", "stableService")
	add(ServiceKind, "canary", "canaryService")
	add(ServiceKind, "canary", "pingPong", "pingService")
	add(ServiceKind, "canary", "pingPong", "pongService")
	add(IngressKind, "canary", "trafficRouting", "nginx", "stableIngress")
	add(IngressKind, "canary", "trafficRouting", "alb", "ingress")
	add(GroupKind{"networking.istio.io", "VirtualService"}, "canary", "trafficRouting", "istio", "virtualService", "name")
	for _, analysis := range AnalysesOf(object, namespace) {
		for _, template := range analysis.Templates {
			needs = append(needs, Named{template, analysis.Field})
		}
	}
	return needs
}

// AnalysesOf returns those of a Rollout in a namespace.
func AnalysesOf(rollout manifest.Object, namespace string) []Analysis {
	var all []Analysis
	add := func(field string, fields map[string]any) {
		analysis := Analysis{Field: "spec.strategy." + field, Background: field == "canary.analysis"}
		for _, template := range manifest.Maps(fields, "templates") {
			key := Key{GroupKind{RolloutKind.Group, "AnalysisTemplate"}, namespace, manifest.String(template, "templateName")}
			if template["clusterScope"] == true {
				key.Kind, key.Namespace = "ClusterAnalysisTemplate", ""
			}
			analysis.Templates = append(analysis.Templates, key)
		}
		for _, argument := range manifest.Maps(fields, "args") {
			analysis.Arguments = append(analysis.Arguments, manifest.String(argument, "name"))
		}
		if len(analysis.Templates) > 0 {
			all = append(all, analysis)
		}
	}
	strategy := manifest.Map(rollout.Content, "spec", "strategy")
	fields := []string{"blueGreen.prePromotionAnalysis", "blueGreen.postPromotionAnalysis", "canary.analysis"}
	for _, field := range fields {
		add(field, manifest.Map(strategy, strings.Split(field, ".")...))
	}
	for i, step := range manifest.Maps(strategy, "canary", "steps") {
		add(fmt.Sprintf("canary.steps[%d].analysis", i), manifest.Map(step, "analysis"))
	}
	return all
}
