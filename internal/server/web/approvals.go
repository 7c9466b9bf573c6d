package web

import (
	"context"
	"slices"

	"github.com/signalbox-dev/signalbox/internal/access/apply"
	"github.com/signalbox-dev/signalbox/internal/resource"
)

const settledShown = 50

// approvals returns those that the visitor may list or approve, or has asked for.
func (v *visit) approvals(ctx context.Context, terms ...string) ([]*resource.Approval, error) {
	approves := len(v.grants.Namespaces(resource.VerbApprove, resource.KindApproval)) > 0
	if !approves && !v.mayList(resource.KindApproval, "") {
		terms = append(terms, resource.RequestedBy(v.subject))
	}
	all, err := resource.List[resource.Approval](ctx, v.Apply, resource.Query{Terms: terms})
	return slices.DeleteFunc(all, func(a *resource.Approval) bool { return !v.grants.AllowsOn(resource.VerbList, a) }), err
}

func (v *visit) isWaiting(a *resource.Approval) bool {
	return a.State(v.Apply.Now()) == resource.ApprovalPending
}

func (v *visit) waitingApprovals(ctx context.Context) ([]*resource.Approval, error) {
	unsettled, err := v.approvals(ctx, resource.PendingApproval)
	return slices.DeleteFunc(unsettled, func(a *resource.Approval) bool { return !v.isWaiting(a) }), err
}

// request is an approval with its state.
type request struct {
	*resource.Approval
	Signal  signal
	Waiting bool
}

func (v *visit) requestOf(a *resource.Approval) request {
	state := a.State(v.Apply.Now())
	shown := signal{dark, state, a.Status.Condition(resource.Approved).Message}
	switch state {
	case resource.ApprovalPending:
		shown.Aspect, shown.Label = amber, "Waiting"
	case resource.ApprovalApplied:
		shown.Aspect = green
	case resource.ApprovalRejected, resource.ApprovalFailed:
		shown.Aspect = red
	}
	return request{a, shown, v.isWaiting(a)}
}

type approvalsPage struct{ Waiting, Settled []request }

func showApprovals(ctx context.Context, v *visit) (reply, error) {
	all, err := v.approvals(ctx)
	var data approvalsPage
	for _, a := range newest(all, len(all)) {
		if shown := v.requestOf(a); shown.Waiting {
			data.Waiting = append(data.Waiting, shown)
		} else if len(data.Settled) < settledShown {
			data.Settled = append(data.Settled, shown)
		}
	}
	return page("approvals", "Approvals", data), err
}

type approvalPage struct {
	Request request
	// Plan is set if the request is for a promotion.
	Plan       *resource.PromotionPlan
	Own, Voted bool
}

func showApproval(ctx context.Context, v *visit) (reply, error) {
	a, err := resource.Get[resource.Approval](ctx, v.view, v.namespace(), v.name())
	if err != nil {
		return reply{}, err
	}
	data := approvalPage{
		Request: v.requestOf(a), Own: a.Spec.Requester.Is(v.subject),
		Voted: slices.ContainsFunc(a.Status.Approvals, func(vote resource.Vote) bool { return vote.By.Is(v.subject) }),
	}
	staged, _ := a.Staged() // The diff shows whatever cannot be read.
	if promotion, is := staged.(*resource.Promotion); is && a.Spec.Verb == resource.VerbCreate {
		data.Plan = promotion.Spec.Plan
	}
	return page("approval", "Approval "+v.name(), data), nil
}

func decide(ctx context.Context, v *visit) (reply, error) {
	decision := v.field("decision")
	act, known := map[string]func(context.Context, apply.Action) (*resource.Approval, error){
		resource.VerbApprove: v.Approvals.Approve, resource.VerbReject: v.Approvals.Reject,
		resource.VerbWithdraw: v.Approvals.Withdraw,
	}[decision]
	if !known {
		return reply{}, resource.Invalidf("the decision must be approve, reject or withdraw")
	}
	action := v.action(v.name())
	action.Detail = v.field("comment")
	_, err := act(ctx, action)
	return v.done(decision, err)
}
