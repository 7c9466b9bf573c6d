package kyverno

import (
	"slices"

	kyvernov1 "github.com/kyverno/kyverno/api/kyverno/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/signalbox-dev/signalbox/internal/predict/admission/request"
)

// Reaches says in which namespaces each policy applies.
func (p *Policies) Reaches() []request.Reach {
	var reaches []request.Reach
	for _, policy := range p.validating {
		reaches = append(reaches, policy.reach()...)
	}
	for _, policy := range p.mutating {
		reaches = append(reaches, policy.reach()...)
	}
	for _, policy := range p.verifying {
		reaches = append(reaches, policy.reach()...)
	}
	for _, policy := range p.classic {
		reaches = append(reaches, policy.reaches()...)
	}
	if len(p.validating)+len(p.mutating)+len(p.verifying)+len(p.classic) > 0 {
		reaches = append(reaches, request.Reach{Policy: "Kyverno", Covers: p.settings.webhook.CoversNamespace})
	}
	return append(reaches, p.exceptions.reaches()...)
}

func (p *celPolicy[T]) reach() []request.Reach {
	if len(p.variants) == 0 {
		return nil
	}
	return []request.Reach{{Policy: p.name, Covers: p.variants[0].criteria.CoversNamespace}}
}

// reaches takes a namespace that an exception selects to be out of its policies' reach.
func (e *exceptions) reaches() []request.Reach {
	var reaches []request.Reach
	for _, exception := range e.classic {
		for _, filter := range slices.Concat(exception.Spec.Match.Any, exception.Spec.Match.All) {
			for _, exempted := range exception.Spec.Exceptions {
				reaches = append(reaches, selectorReach(exempted.PolicyName, filter.NamespaceSelector, false)...)
			}
		}
	}
	return reaches
}

func (p *classicPolicy) reaches() []request.Reach {
	var reaches []request.Reach
	add := func(resources *kyvernov1.MatchResources, includes bool) {
		if resources == nil {
			return
		}
		reaches = append(reaches, selectorReach(p.name, resources.NamespaceSelector, includes)...)
		for _, filter := range slices.Concat(resources.Any, resources.All) {
			reaches = append(reaches, selectorReach(p.name, filter.NamespaceSelector, includes)...)
		}
	}
	spec := p.policy.GetSpec()
	overrides := spec.ValidationFailureActionOverrides
	for _, rule := range spec.Rules {
		add(&rule.MatchResources, true)
		add(rule.ExcludeResources, false)
		if rule.Validation != nil {
			overrides = slices.Concat(overrides, rule.Validation.FailureActionOverrides)
		}
	}
	for _, override := range overrides {
		reaches = append(reaches, selectorReach(p.name, override.NamespaceSelector, override.Action.Enforce())...)
	}
	return reaches
}

// selectorReach covers the namespaces that a selector selects or, unless includes, all others.
func selectorReach(policy string, selector *metav1.LabelSelector, includes bool) []request.Reach {
	parsed, err := metav1.LabelSelectorAsSelector(selector)
	if selector == nil || err != nil {
		return nil
	}
	covers := func(set map[string]string) bool { return parsed.Matches(labels.Set(set)) == includes }
	return []request.Reach{{Policy: policy, Covers: covers}}
}
