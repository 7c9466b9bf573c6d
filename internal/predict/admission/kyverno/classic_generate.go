package kyverno

import (
	"cmp"

	kyvernov1 "github.com/kyverno/kyverno/api/kyverno/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/signalbox-dev/signalbox/internal/predict/admission/catalog"
)

// generated returns what each of a policy's generate rules makes.
func generated(policy kyvernov1.PolicyInterface) []*kyvernov1.GeneratePattern {
	var patterns []*kyvernov1.GeneratePattern
	for _, rule := range policy.GetSpec().Rules {
		if generation := rule.Generation; generation != nil {
			patterns = append(patterns, &generation.GeneratePattern)
			for i := range generation.ForEachGeneration {
				patterns = append(patterns, &generation.ForEachGeneration[i].GeneratePattern)
			}
		}
	}
	return patterns
}

// placeTargets gives a namespace to whatever a ClusterPolicy generates with none. With no cluster to ask,
// Kyverno takes every kind to be namespaced, and would refuse a rule for one that is not.
func placeTargets(policy kyvernov1.PolicyInterface) {
	for _, pattern := range generated(policy) {
		if policy.IsNamespaced() {
			return
		}
		if pattern.Kind != "" {
			pattern.Namespace = cmp.Or(pattern.Namespace, "default")
		}
		if len(pattern.CloneList.Kinds) > 0 {
			pattern.CloneList.Namespace = cmp.Or(pattern.CloneList.Namespace, "default")
		}
	}
}

// clusterWideKinds returns the cluster-scoped kinds as Kyverno names them. A kind that the policy
// generates and nothing defines is taken to have the scope that the policy implies.
func clusterWideKinds(kinds *catalog.Catalog, policy kyvernov1.PolicyInterface) sets.Set[string] {
	name := func(gvk schema.GroupVersionKind) string { return gvk.GroupVersion().String() + "/" + gvk.Kind }
	wide, served := sets.New[string](), sets.New[string]()
	for _, mapping := range kinds.Served() {
		if served.Insert(name(mapping.GVK)); !mapping.Namespaced {
			wide.Insert(mapping.GVK.Kind, name(mapping.GVK))
		}
	}
	for _, pattern := range generated(policy) {
		var unplaced []string
		if pattern.Namespace == "" {
			unplaced = append(unplaced, pattern.APIVersion+"/"+pattern.Kind)
		}
		if pattern.CloneList.Namespace == "" {
			unplaced = append(unplaced, pattern.CloneList.Kinds...)
		}
		wide = wide.Union(sets.New(unplaced...).Difference(served))
	}
	return wide
}
