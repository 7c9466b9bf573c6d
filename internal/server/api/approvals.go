package api

import (
	"context"

	"github.com/signalbox-dev/signalbox/internal/access/apply"
	"github.com/signalbox-dev/signalbox/internal/access/approval"
	"github.com/signalbox-dev/signalbox/internal/resource"
)

// AddApprovals adds the routes that approve, reject and withdraw a staged write.
func (s *Server) AddApprovals(approvals *approval.Service) {
	add := func(verb, summary string, decide func(context.Context, apply.Action) (*resource.Approval, error)) {
		Action(s, resource.KindApproval, verb, summary, func(
			ctx context.Context, action apply.Action, body resource.Decision,
		) (*resource.Approval, error) {
			action.Detail = body.Comment
			return decide(ctx, action)
		})
	}
	add(resource.VerbApprove, "Approve a staged write; the last approval needed applies it", approvals.Approve)
	add(resource.VerbReject, "Reject a staged write", approvals.Reject)
	add(resource.VerbWithdraw, "Withdraw a staged write", approvals.Withdraw)
}
