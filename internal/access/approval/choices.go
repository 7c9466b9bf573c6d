package approval

import (
	"context"
	"slices"

	"github.com/signalbox-dev/signalbox/internal/access/authz"
	"github.com/signalbox-dev/signalbox/internal/resource"
)

// Choices are the decisions on a request that would be taken from one subject now.
type Choices struct {
	Approve, Reject, Withdraw bool
	// WhyNot is the refusal that an approval would get.
	WhyNot string
	// Outdated says that the target has changed since the request, which can then only fail.
	Outdated bool
	// Request is as today's policies and roles make it: with later quorums, and the votes that still count.
	Request *resource.Approval
}

// ChoicesOf tries each decision without storing it.
func (s *Service) ChoicesOf(ctx context.Context, grants *authz.Grants, approval *resource.Approval) (Choices, error) {
	now, subject := s.apply.Now(), grants.Subject()
	if approval.State(now) != resource.ApprovalPending {
		return Choices{Request: approval}, nil
	}
	current := resource.Clone(approval)
	if err := recount(ctx, s.apply, current); err != nil {
		return Choices{}, err
	}
	trial := resource.Clone(current)
	approving := grants.Review(resource.PermissionTo(resource.VerbApprove, approval))
	rejecting := approving
	if approving == nil {
		approving = addVote(ctx, s.apply, trial, resource.Vote{By: subject, Time: now})
		rejecting = mayReject(ctx, s.apply, approval, subject)
	}
	outdated := checkBase(ctx, s.apply, approval)
	for _, err := range []error{approving, rejecting, outdated} {
		if err != nil && !resource.IsRefusal(err) {
			return Choices{}, err
		}
	}
	choices := Choices{
		Approve: approving == nil && outdated == nil, Reject: rejecting == nil, Outdated: outdated != nil,
		Withdraw: grants.AllowsOn(resource.VerbWithdraw, approval), Request: current,
	}
	if approving != nil {
		choices.WhyNot = approving.Error()
	}
	return choices, nil
}

// WaitingOn returns those of some requests that a subject's approval would bring nearer to their end.
// It reads each namespace's policies once, however many requests there are.
func (s *Service) WaitingOn(
	ctx context.Context, grants *authz.Grants, approvals []*resource.Approval,
) (waiting []*resource.Approval, err error) {
	subject, policies := grants.Subject(), map[string][]*resource.ApprovalPolicy{}
	isOwn := func(vote resource.Vote) bool { return samePerson(vote.By, subject) }
	for _, approval := range approvals {
		voted := slices.ContainsFunc(approval.Status.Approvals, isOwn)
		if voted || samePerson(subject, approval.Spec.Requester) || !grants.AllowsOn(resource.VerbApprove, approval) ||
			approval.State(s.apply.Now()) != resource.ApprovalPending {
			continue
		}
		namespace := approval.Metadata.Namespace
		if _, read := policies[namespace]; !read {
			if policies[namespace], err = policiesOver(ctx, s.apply, namespace); err != nil {
				return nil, err
			}
		}
		later, err := laterQuorums(policies[namespace], approval)
		if err != nil {
			return nil, err
		}
		needs := func(q resource.Quorum) bool { return q.Counts(subject) && approval.Lacks(q) > 0 }
		if slices.ContainsFunc(slices.Concat(approval.Spec.Quorums, later), needs) {
			waiting = append(waiting, approval)
		}
	}
	return waiting, nil
}
