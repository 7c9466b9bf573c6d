package web

import (
	"context"
	"slices"
	"strings"

	"github.com/signalbox-dev/signalbox/internal/access/apply"
	"github.com/signalbox-dev/signalbox/internal/access/approval"
	"github.com/signalbox-dev/signalbox/internal/resource"
)

const settledShown = 50

type approvalsPage struct{ Waiting, Settled []request }

func showApprovals(ctx context.Context, v *visit) (reply, error) {
	all, err := v.approvals(ctx)
	if err != nil {
		return reply{}, err
	}
	waiting, err := v.waiting()
	if err != nil {
		return reply{}, err
	}
	others := slices.DeleteFunc(slices.Clone(waiting), func(r request) bool { return r.ForMe })
	mine := slices.DeleteFunc(slices.Clone(waiting), func(r request) bool { return !r.ForMe })
	data := approvalsPage{Waiting: slices.Concat(mine, others)}
	for _, a := range newest(all, len(all)) {
		if shown := v.requestOf(a); !shown.Waiting && len(data.Settled) < settledShown {
			data.Settled = append(data.Settled, shown)
		}
	}
	answer := page("approvals", "Approvals", data)
	for _, requests := range [][]request{data.Waiting, data.Settled} {
		for i := range requests {
			if err := v.describe(ctx, &requests[i]); err != nil {
				return reply{}, err
			}
			answer.underWay = answer.underWay || requests[i].underWay()
		}
	}
	return answer, nil
}

func (r request) underWay() bool { return r.Waiting || r.Signal.Aspect == busy }

type approvalPage struct {
	Request request
	Choices approval.Choices
	// Plan is set if the request is for a promotion.
	Plan *resource.PromotionPlan
	// Owner is the page of the train, timeline or track set that the request is for, if it is for one.
	Owner, WhyNot string
	Own           bool
}

func showApproval(ctx context.Context, v *visit) (reply, error) {
	a, err := resource.Get[resource.Approval](ctx, v.view, v.namespace(), v.name())
	if err != nil {
		return reply{}, err
	}
	choices, err := v.Approvals.ChoicesOf(ctx, v.grants, a)
	if err != nil {
		return reply{}, err
	}
	data := approvalPage{
		Request: v.requestOf(choices.Request), Choices: choices, Owner: ownerPage(a), WhyNot: refusalText(choices.WhyNot),
		Own: a.Spec.Requester.Is(v.subject),
	}
	if err := v.describe(ctx, &data.Request); err != nil {
		return reply{}, err
	}
	staged, _ := a.Staged() // The diff shows whatever cannot be read.
	if promotion, is := staged.(*resource.Promotion); is && a.Spec.Verb == resource.VerbCreate {
		data.Plan = promotion.Spec.Plan
	}
	answer := page("approval", "Approval "+v.name(), data)
	answer.notice, answer.underWay = v.approvalNotice(data.Request), data.Request.underWay()
	answer.hasFields = choices.Approve || choices.Reject || choices.Withdraw
	return answer, nil
}

func ownerPage(a *resource.Approval) string {
	kind, name, _ := strings.Cut(a.Spec.Scope, "/")
	section, has := map[string]string{
		resource.KindReleaseRun: "trains", resource.KindRollback: "releases", resource.KindPromotion: "tracks",
	}[kind]
	if !has {
		return ""
	}
	return pathTo(section, a.Metadata.Namespace, name)
}

// approvalNotice speaks only of a request that still waits. The page's heading says how any other has ended.
func (v *visit) approvalNotice(r request) signal {
	voted := slices.ContainsFunc(r.Status.Approvals, func(vote resource.Vote) bool { return vote.By.Is(v.subject) })
	switch done := v.param("done"); {
	case r.Waiting && done == resource.Staged:
		return signal{Aspect: amber, Detail: "nothing has changed yet: the request waits for approval"}
	case r.Waiting && done == resource.VerbApprove && voted:
		return signal{Aspect: amber, Detail: "your approval is recorded, but nothing has changed yet: it takes more"}
	}
	return signal{}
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
	return v.done(decision, v.name(), err)
}
