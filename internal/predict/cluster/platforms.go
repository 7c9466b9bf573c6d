package cluster

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/signalbox-dev/signalbox/internal/predict/admission"
	"github.com/signalbox-dev/signalbox/internal/text/sorted"
)

// The labels that tell a node's platform. The kubelet still sets the beta ones.
var (
	osLabels           = []string{corev1.LabelOSStable, "beta." + corev1.LabelOSStable}
	architectureLabels = []string{corev1.LabelArchStable, "beta." + corev1.LabelArchStable}
)

// platformsOf returns those of the nodes that a pod may be put on, or none if it does not choose.
func platformsOf(spec corev1.PodSpec) []admission.Platform {
	var always []corev1.NodeSelectorRequirement
	require := func(key, value string) {
		requirement := corev1.NodeSelectorRequirement{Key: key, Operator: corev1.NodeSelectorOpIn, Values: []string{value}}
		always = append(always, requirement)
	}
	for key, value := range spec.NodeSelector {
		require(key, value)
	}
	if spec.OS != nil {
		require(corev1.LabelOSStable, string(spec.OS.Name))
	}
	terms := []corev1.NodeSelectorTerm{{}}
	if spec.Affinity != nil && spec.Affinity.NodeAffinity != nil {
		if required := spec.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution; required != nil {
			terms = required.NodeSelectorTerms
		}
	}
	var platforms []admission.Platform
	for _, term := range terms {
		all := slices.Concat(always, term.MatchExpressions)
		for _, os := range valuesLeft(all, osLabels) {
			for _, architecture := range valuesLeft(all, architectureLabels) {
				platforms = append(platforms, admission.Platform{OS: os, Architecture: architecture})
			}
		}
	}
	if slices.Contains(platforms, admission.Platform{}) {
		return nil
	}
	return platforms
}

// valuesLeft returns the values that all requirements on some labels allow, where "" stands for any.
func valuesLeft(requirements []corev1.NodeSelectorRequirement, labels []string) []string {
	left, isAny := []string{""}, true
	for _, r := range requirements {
		if r.Operator != corev1.NodeSelectorOpIn || !slices.Contains(labels, r.Key) {
			continue
		}
		isOut := func(value string) bool { return !isAny && !slices.Contains(left, value) }
		left, isAny = slices.DeleteFunc(sorted.Distinct(r.Values), isOut), false
	}
	return left
}
