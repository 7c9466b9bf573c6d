package gatekeeper

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/open-policy-agent/gatekeeper/v3/pkg/controller/config/process"
	"github.com/open-policy-agent/gatekeeper/v3/pkg/util"

	"github.com/signalbox-dev/signalbox/internal/predict/admission"
	"github.com/signalbox-dev/signalbox/internal/predict/admission/request"
	"github.com/signalbox-dev/signalbox/internal/predict/worker/watchdog"
)

// Validate answers as Gatekeeper's validating webhooks do.
func (p *Policies) Validate(ctx context.Context, r *request.Request) {
	s := p.inForce
	if s.isInstalled && r.IsNamespace() {
		p.checkExemption(ctx, r)
	}
	isOwn := isOwnKind(r)
	if len(s.constraints) == 0 && !isOwn {
		return
	}
	sent, isAsked := p.asks(ctx, r, p.validation)
	if !isAsked {
		return
	}
	if isOwn {
		p.checkPolicy(ctx, r)
	}
	constraints := s.constraints
	if s.settings.excludesRequest(process.Webhook, r) {
		if p.bundled.settings.excludesRequest(process.Webhook, r) {
			return
		}
		// A Config that a release brings exempts nothing from the bundle's constraints.
		constraints = p.bundled.constraints
	}
	original, err := newReview(r, sent, &s.settings)
	if err != nil {
		r.Fail(engine, err)
		return
	}
	if r.SettleNeeds(engine, true) {
		return
	}
	s.judge(ctx, r, original, constraints)
	if s.expansions == nil {
		return
	}
	expanded, err := s.expansions.Expand(original.mutable())
	if err != nil {
		r.Deny(engine, "unable to expand object: "+err.Error())
	}
	for _, each := range expanded {
		s.judge(ctx, r, original.of(each), constraints)
	}
}

// asked is a constraint that applies to a review, with the actions that a violation leads to.
type asked struct {
	*constraint
	actions actions
	answer
}

// judge reports what the constraints, which are in order of their templates, say of one review.
func (s *set) judge(ctx context.Context, r *request.Request, v *review, constraints []*constraint) {
	var applying []asked
	for _, c := range constraints {
		each := asked{constraint: c, actions: v.actionsOf(c)}
		if len(each.actions) == 0 || c.template != nil && !c.template.covers(v.request.Operation) {
			continue
		}
		switch matches, err := v.matches(&c.match); {
		case err != nil:
			each.violations = []string{"unable to match constraints: " + err.Error()}
			each.report(r, v)
		case matches && c.template == nil:
			const needs = "a ConstraintTemplate for its kind, and the policy bundle has none that compiles"
			r.Undecided(c.source, each.actions.has(util.Deny), needs)
		case matches:
			applying = append(applying, each)
		}
	}
	unknown := s.unknownFields(r, v)
	for len(applying) > 0 {
		end := slices.IndexFunc(applying, func(each asked) bool { return each.template != applying[0].template })
		if end < 0 {
			end = len(applying)
		}
		runTemplate(ctx, r, v, applying[:end], unknown)
		applying = applying[end:]
	}
}

// actionsOf returns none for a constraint that is enforced only where no request is refused, as in an audit.
func (v *review) actionsOf(c *constraint) actions {
	switch {
	case v.expanded == nil && c.isBundled && v.inventory.view.Bundle.IsComplete(admission.NamespaceKind):
		// A snapshot has the generated policies themselves.
	case v.expanded == nil && len(c.atPolicy) > 0:
		return slices.Concat(c.atWebhook, c.atPolicy)
	case v.expanded != nil && v.expanded.EnforcementAction != "" && len(c.atWebhook) > 0:
		return actions{v.expanded.EnforcementAction}
	}
	return c.atWebhook
}

// runTemplate runs constraints of one template. unknown has the fields that a provider would set.
func runTemplate(ctx context.Context, r *request.Request, v *review, constraints []asked, unknown []string) {
	var fault *policyError
	for i := range constraints {
		each := &constraints[i]
		var refused *refusal
		switch err := each.run(ctx, v); {
		case err == nil:
		case each.doubts.effect != 0 && ctx.Err() == nil:
			each.doubts.effect = either
		case errors.As(err, &refused):
			r.Deny(each.source, err.Error())
		case !errors.As(err, &fault):
			r.Fail(each.source, err)
		}
		if len(each.violations) > 0 && slices.ContainsFunc(unknown, each.mayRead) {
			each.doubts.add(either, "what an external data provider sets")
		}
	}
	for _, each := range constraints {
		if fault != nil {
			each.answer = answer{violations: []string{fault.Error()}}
		}
		each.report(r, v)
	}
}

func (a *asked) run(ctx context.Context, v *review) (err error) {
	defer watchdog.Step(ctx, a.source.Policy)()
	// Only a deployed template can fail to compile here, and Gatekeeper does not enforce such a one.
	if program, uncompiled := a.template.program(); uncompiled == nil {
		a.answer, err = program.run(ctx, v, a.constraint)
	}
	return err
}

func (a *asked) report(r *request.Request, v *review) {
	denies := a.actions.has(util.Deny)
	if needs := a.needs(); needs != "" {
		r.Undecided(a.source, denies, needs)
		return
	}
	for _, message := range a.violations {
		if v.expanded != nil {
			message = fmt.Sprintf("[Implied by %s] %s", v.expanded.TemplateName, message)
		}
		// Like a policy that only audits, a dry run is told as a warning.
		r.Violation(a.source, denies, message, "")
	}
}
