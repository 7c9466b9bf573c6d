package kyverno

import (
	"context"
	"slices"
	"strings"

	kyvernov1 "github.com/kyverno/kyverno/api/kyverno/v1"
	"github.com/kyverno/kyverno/pkg/engine"
	engineapi "github.com/kyverno/kyverno/pkg/engine/api"
	kyvernoexceptions "github.com/kyverno/kyverno/pkg/exceptions"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/signalbox-dev/signalbox/internal/predict/admission/request"
	"github.com/signalbox-dev/signalbox/internal/predict/worker/watchdog"
	"github.com/signalbox-dev/signalbox/internal/text/lazy"
)

// classicState is the classic engine, set up for one request in one version.
type classicState struct {
	engine  engineapi.Engine
	context *engine.PolicyContext
	loader  *contextLoader
}

func (s *session) newClassicState(match request.Match) (*classicState, error) {
	review, err := s.review(match, true)
	if err != nil {
		return nil, err
	}
	policyContext, err := engine.NewPolicyContextFromAdmissionRequest(
		s.settings.jmespath, *review, s.sender, match.Kind, s.settings)
	if err != nil {
		return nil, err
	}
	if namespace := s.r.Namespace(); namespace != nil {
		policyContext = policyContext.WithNamespaceLabels(namespace.Labels)
	}
	loader := &contextLoader{r: s.r}
	return &classicState{
		engine: engine.NewEngine(s.settings, s.settings.jmespath, client{s.r}, verifiers{loader}, nil,
			loader.forRule, kyvernoexceptions.New(s.exceptions), nil),
		context: policyContext,
		loader:  loader,
	}, nil
}

// isCalled reports whether the conditions of the policy's webhook hold.
func (s *session) isCalled(ctx context.Context, policy *classicPolicy, match request.Match) bool {
	if policy.hasOwnWebhook() {
		return s.meets(ctx, request.Source{Policy: policy.name}, policy.conditions, match)
	}
	// The conditions in Kyverno's ConfigMap are on the shared webhooks of classic policies only.
	source := request.Source{Policy: "Kyverno", Rule: "matchConditions"}
	met, err := s.r.Meets(ctx, s.settings.conditions[policy.failsClosed], match.Kind)
	if s.r.SettleNeeds(source, true) {
		return true
	}
	if err != nil {
		s.r.Deny(source, err.Error())
	}
	return met
}

// meets evaluates the conditions that the API server checks before it calls a webhook.
func (s *session) meets(
	ctx context.Context, source request.Source, conditions request.WebhookConditions, match request.Match,
) bool {
	met, err := s.r.Meets(ctx, conditions, match.Kind)
	if s.r.SettleNeeds(source, true) {
		return false
	}
	if err != nil {
		s.r.Deny(source, err.Error())
	}
	return met
}

func (s *session) validateWithClassic(ctx context.Context, policy *classicPolicy) {
	if !policy.policy.GetSpec().HasValidate() && !policy.verifies() {
		return
	}
	defer watchdog.Step(ctx, policy.name)()
	match, matches := s.sentAs(policy, false)
	if !matches || !s.isCalled(ctx, policy, match) {
		return
	}
	namespace := s.r.StoredNamespace()
	for _, enforced := range []bool{true, false} {
		if !enforced && s.r.MadeBy != nil && policy.hasKind(s.r.MadeBy.Kind.GVK) {
			// The workload has had this policy's warnings.
			continue
		}
		if part := policy.validatingRules(enforced, namespace, match.Kind.Kind); part != nil {
			s.validatePart(ctx, policy, part, match, enforced)
		}
	}
	s.requireVerified(ctx, policy, match)
}

// validatePart runs some of a policy's rules.
func (s *session) validatePart(
	ctx context.Context, policy *classicPolicy, part kyvernov1.PolicyInterface, match request.Match, enforced bool,
) {
	state := s.classicState[match.Kind]
	if state == nil {
		var err error
		if state, err = s.newClassicState(match); err != nil {
			s.r.Violation(request.Source{Policy: policy.name}, enforced, err.Error(), "")
			return
		}
		if s.classicState == nil {
			s.classicState = map[schema.GroupVersionKind]*classicState{}
		}
		s.classicState[match.Kind] = state
	}
	response := state.engine.Validate(ctx, state.context.WithPolicy(part))
	// That an image is not verified follows from what its verification has said.
	response.PolicyResponse.Rules = slices.DeleteFunc(response.PolicyResponse.Rules, func(r engineapi.RuleResponse) bool {
		return r.RuleType() == engineapi.ImageVerify && s.hasSpoken(request.Source{Policy: policy.name, Rule: r.Name()})
	})
	s.report(policy, state, response, enforced)
}

// mutateWithClassic is one of Kyverno's two webhooks, for the policies that fail closed or open.
func (s *session) mutateWithClassic(ctx context.Context, failsClosed bool) {
	s.r.Invoke([2]any{s.Policies, failsClosed}, true, func() {
		defer s.handIn()
		for _, policy := range s.classic {
			if policy.failsClosed != failsClosed || !policy.mutates() {
				continue
			}
			sent, matches := s.sentAs(policy, true)
			if !matches {
				continue
			}
			webhook := any(s.Policies)
			if policy.hasOwnWebhook() {
				webhook = policy
			}
			if s.turnTo(webhook, sent.Kind); s.r.Refused() {
				return
			}
			if s.isCalled(ctx, policy, sent) {
				s.mutateOnce(ctx, policy, sent)
			}
		}
		s.verifyWithClassic(ctx, failsClosed)
	})
}

func (s *session) mutateOnce(ctx context.Context, policy *classicPolicy, match request.Match) {
	defer watchdog.Step(ctx, policy.name)()
	state, err := s.newClassicState(match)
	if err != nil {
		s.r.Deny(request.Source{Policy: policy.name}, err.Error())
		return
	}
	response := state.engine.Mutate(ctx, state.context.WithPolicy(policy.expand(policy.policy.GetSpec().Rules, "")))
	decided := s.report(policy, state, response, true)
	if decided && response.IsSuccessful() && len(response.GetSuccessRules()) > 0 {
		s.patch(policy.name, response.PatchedResource.Object)
	}
}

// report turns the rules' results into findings, and says whether every rule could be decided.
// Only rules that Kyverno runs while the request waits can refuse it.
func (s *session) report(
	policy *classicPolicy, state *classicState, response engineapi.EngineResponse, waits bool,
) (decided bool) {
	needs := state.loader.takeNeeds()
	for rule, what := range needs {
		s.r.Undecided(request.Source{Policy: policy.name, Rule: rule}, waits, what)
	}
	for _, rule := range response.PolicyResponse.Rules {
		if _, undecided := needs[rule.Name()]; undecided {
			continue
		}
		source := request.Source{Policy: policy.name, Rule: rule.Name()}
		alone := response
		alone.PolicyResponse.Rules = []engineapi.RuleResponse{rule}
		switch status := rule.Status(); {
		case status == engineapi.RuleStatusFail && policy.isProbe(rule.Name()):
			s.r.Undecided(source, waits && alone.HasEnforcedFailure(), "the manifest's signature to be verified")
		case status == engineapi.RuleStatusFail:
			blamed := policy.blameClassic(response, rule.Name())
			s.violates(source, waits && alone.HasEnforcedFailure(), rule.Message(), blamed)
		case status == engineapi.RuleStatusError:
			s.r.Violation(source, waits && policy.failsClosed, rule.Message(), "")
		case status == engineapi.RuleStatusWarn:
			s.r.Warn(source, rule.Message())
		}
	}
	return len(needs) == 0
}

var failedPath = lazy.Regexp(`failed at path /(\S*)/`)

// fieldIn reads the path at which a pattern failed, such as spec.containers[0].image.
func fieldIn(message string) string {
	found := failedPath().FindStringSubmatch(message)
	if found == nil {
		return ""
	}
	var field strings.Builder
	for step := range strings.SplitSeq(found[1], "/") {
		if strings.Trim(step, "0123456789") == "" {
			field.WriteString("[" + step + "]")
		} else {
			field.WriteString("." + step)
		}
	}
	return strings.TrimPrefix(field.String(), ".")
}
