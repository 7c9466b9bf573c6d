package kyverno

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	kyvernov1 "github.com/kyverno/kyverno/api/kyverno/v1"
	"github.com/kyverno/kyverno/pkg/utils/match"
	registrationv1 "k8s.io/api/admissionregistration/v1"

	"github.com/signalbox-dev/signalbox/internal/predict/admission/request"
)

// Kyverno puts many policies behind one webhook. The API server converts a request only if the
// webhook lists no rule for the version as sent, and Kyverno then matches that one version. So a
// policy for one version of a kind misses the others once a neighbour lists them.

// webhookKey is equal for the CEL policies of one kind that share a webhook.
func (p *celPolicy[T]) webhookKey() string {
	if p.hasOwnWebhook {
		return p.namespace + "/" + p.name
	}
	resources := p.variants[0].criteria.GetMatchResources()
	if p.namespace != "" {
		resources.NamespaceSelector = nil
	}
	key, _ := json.Marshal([]any{p.namespace, p.onFailure, resources.NamespaceSelector, resources.ObjectSelector})
	return string(key)
}

// shareWebhooks gives each policy the rules of the webhook that it is behind.
func shareWebhooks[T any](policies []*celPolicy[T]) {
	groups := map[string][]*celPolicy[T]{}
	for _, p := range policies {
		if len(p.variants) > 0 {
			key := p.webhookKey()
			groups[key] = append(groups[key], p)
		}
	}
	for _, group := range groups {
		shared := &registrationv1.MatchResources{MatchPolicy: group[0].variants[0].criteria.GetMatchResources().MatchPolicy}
		for _, p := range group {
			for _, v := range p.variants {
				for _, rule := range v.criteria.GetMatchResources().ResourceRules {
					rule.ResourceNames = nil
					shared.ResourceRules = append(shared.ResourceRules, rule)
				}
			}
		}
		// There is no selector that could be invalid.
		webhook, _ := request.NewCriteria(shared)
		for _, p := range group {
			p.webhook = webhook
		}
	}
}

// sortByWebhook puts policies in the order of their webhooks' names, in which they are called.
func sortByWebhook[T any](policies []*celPolicy[T]) {
	name := func(p *celPolicy[T]) string { return fmt.Sprint(p.onFailure, p.hasOwnWebhook) }
	slices.SortStableFunc(policies, func(a, b *celPolicy[T]) int { return strings.Compare(name(a), name(b)) })
}

// sentAs returns the version in which the policy's webhook would be sent the request.
func (p *celPolicy[T]) sentAs(r *request.Request) request.Match {
	if len(r.Equivalents()) > 0 {
		if sent, called, _ := r.Matches(p.webhook); called {
			return sent
		}
	}
	return request.Match{Resource: r.Kind.Resource, Kind: r.Kind.GVK}
}

// sentAs returns the version in which a classic policy is shown the request, if it is.
func (s *session) sentAs(p *classicPolicy, mutating bool) (request.Match, bool) {
	r := s.r
	if p.policy.IsNamespaced() && p.policy.GetNamespace() != r.GetNamespace() {
		return request.Match{}, false
	}
	if p.hasKind(r.Kind.GVK) {
		return request.Match{Resource: r.Kind.Resource, Kind: r.Kind.GVK}, true
	}
	for _, other := range r.Equivalents() {
		if p.hasKind(other.Kind) {
			return other, p.hasOwnWebhook() || !slices.ContainsFunc(s.classic, func(neighbour *classicPolicy) bool {
				return neighbour.failsClosed == p.failsClosed && !neighbour.hasOwnWebhook() && neighbour.registers(r, mutating)
			})
		}
	}
	return request.Match{}, false
}

func (p *classicPolicy) hasOwnWebhook() bool {
	return p.policy.GetSpec().CustomWebhookMatchConditions()
}

// registers reports whether the policy adds the request's version and operation to its webhook.
func (p *classicPolicy) registers(r *request.Request, mutating bool) bool {
	lists := func(filter kyvernov1.ResourceFilter) bool {
		return match.CheckKind(filter.Kinds, r.Kind.GVK, "", false) &&
			(len(filter.Operations) == 0 || slices.Contains(filter.Operations, kyvernov1.AdmissionOperation(r.GetOperation())))
	}
	return p.hasKind(r.Kind.GVK) && slices.ContainsFunc(p.policy.GetSpec().Rules, func(rule kyvernov1.Rule) bool {
		matched := rule.MatchResources
		bare := kyvernov1.ResourceFilters{{ResourceDescription: matched.ResourceDescription}}
		filters := slices.Concat(matched.Any, matched.All, bare)
		runs := mutating && (rule.HasMutateStandard() || rule.HasVerifyImages()) ||
			!mutating && (rule.HasValidate() || rule.HasVerifyImageChecks())
		return runs && slices.ContainsFunc(filters, lists)
	})
}
