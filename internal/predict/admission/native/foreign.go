package native

import (
	"cmp"
	"context"
	"slices"
	"strings"

	registrationv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/predict/admission"
	"github.com/signalbox-dev/signalbox/internal/predict/admission/request"
)

// foreign is a webhook or a Gatekeeper constraint: we can tell when it is asked, not what it says.
type foreign struct {
	source     request.Source
	needs      string
	canRefuse  bool
	criteria   *request.Criteria
	conditions request.WebhookConditions
	// constraint is the match of a Gatekeeper constraint, and nil for a webhook.
	constraint map[string]any
}

func compileForeign(ctx context.Context, bundled []manifest.Object) ([]foreign, error) {
	isWebhooks := isKind("ValidatingWebhookConfiguration", "MutatingWebhookConfiguration")
	compiled, err := request.CompileEach(ctx, bundled, func(object manifest.Object) bool {
		// Kyverno's own webhooks serve the policies that we run.
		return object.Group() == admission.GatekeeperGroup || isWebhooks(object) && object.Labels()["webhook.kyverno.io/managed-by"] != "kyverno"
	}, func(object manifest.Object) ([]foreign, error) {
		if isWebhooks(object) {
			return compileWebhooks(object)
		}
		return compileConstraint(object)
	})
	return slices.Concat(compiled...), err
}

func compileWebhooks(object manifest.Object) ([]foreign, error) {
	// A mutating webhook has every field that is read here.
	var configuration registrationv1.ValidatingWebhookConfiguration
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.Content, &configuration); err != nil {
		return nil, err
	}
	var webhooks []foreign
	for _, webhook := range configuration.Webhooks {
		if len(webhook.Rules) == 0 {
			continue
		}
		resources := &registrationv1.MatchResources{NamespaceSelector: webhook.NamespaceSelector, ObjectSelector: webhook.ObjectSelector, MatchPolicy: webhook.MatchPolicy}
		for _, rule := range webhook.Rules {
			resources.ResourceRules = append(resources.ResourceRules, registrationv1.NamedRuleWithOperations{RuleWithOperations: rule})
		}
		criteria, err := request.NewCriteria(resources)
		if err != nil {
			return nil, err
		}
		webhooks = append(webhooks, foreign{
			source: request.Source{Policy: object.Ref(), Rule: webhook.Name}, needs: "the webhook's answer", canRefuse: true,
			criteria: criteria, conditions: request.NewWebhookConditions(webhook.MatchConditions, registrationv1.Fail),
		})
	}
	return webhooks, nil
}

func compileConstraint(object manifest.Object) ([]foreign, error) {
	match := manifest.Map(object.Content, "spec", "match")
	var resources registrationv1.MatchResources
	selectors := map[string]any{"namespaceSelector": match["namespaceSelector"], "objectSelector": match["labelSelector"]}
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(selectors, &resources); err != nil {
		return nil, err
	}
	criteria, err := request.NewCriteria(&resources)
	action := cmp.Or(manifest.String(object.Content, "spec", "enforcementAction"), "deny")
	return []foreign{{
		source: request.Source{Policy: object.Ref()}, needs: "Gatekeeper", canRefuse: action != "warn" && action != "dryrun",
		criteria: criteria, constraint: match,
	}}, err
}

// NameForeign reports each webhook and constraint that the cluster would ask about the request.
func (p *Policies) NameForeign(ctx context.Context, r *request.Request) {
	if r.ConfiguresAdmission() {
		return
	}
	for _, f := range p.foreign {
		match, matches, err := r.Matches(f.criteria)
		if matches && err == nil {
			matches, err = r.Meets(ctx, f.conditions, match.Kind)
		}
		if unsure := r.TakeNeeds() != "" || err != nil; unsure || matches && constraintSelects(f.constraint, r) {
			r.Undecided(f.source, f.canRefuse, f.needs)
		}
	}
}

func constraintSelects(match map[string]any, r *request.Request) bool {
	kinds := manifest.Maps(match, "kinds")
	if len(kinds) > 0 && !slices.ContainsFunc(kinds, func(entry map[string]any) bool {
		return listed(manifest.Strings(entry, "apiGroups"), r.Kind.GVK.Group) && listed(manifest.Strings(entry, "kinds"), r.Kind.GVK.Kind)
	}) {
		return false
	}
	if r.GetNamespace() == "" {
		return true
	}
	excluded := manifest.Strings(match, "excludedNamespaces")
	return listed(manifest.Strings(match, "namespaces"), r.GetNamespace()) && (len(excluded) == 0 || !listed(excluded, r.GetNamespace()))
}

// listed applies Gatekeeper's patterns, which may begin or end with a star. No patterns list all.
func listed(patterns []string, name string) bool {
	return len(patterns) == 0 || slices.ContainsFunc(patterns, func(pattern string) bool {
		prefix, endsOpen := strings.CutSuffix(pattern, "*")
		suffix, beginsOpen := strings.CutPrefix(pattern, "*")
		return pattern == name || endsOpen && strings.HasPrefix(name, prefix) || beginsOpen && strings.HasSuffix(name, suffix) ||
			endsOpen && beginsOpen && strings.Contains(name, strings.Trim(pattern, "*"))
	})
}
