package approval

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/signalbox-dev/signalbox/internal/access/apply"
	"github.com/signalbox-dev/signalbox/internal/resource"
)

// MaxComment is how many characters a decision's comment may have.
const MaxComment = 2000

// errQuorate undoes a vote that completes the quorums: that one is stored together with the write.
var errQuorate = errors.New("the request has enough approvals")

// Approve adds the subject's approval to the request that the action names, with the action's
// Detail as its comment. The last one needed replays the request. If that is refused, the request
// fails for good and Approve says why; after mere trouble it waits on, without this approval.
func (s *Service) Approve(ctx context.Context, action apply.Action) (*resource.Approval, error) {
	action.Verb = resource.VerbApprove
	var request *resource.Approval
	var refusal error
	approval, err := s.vote(ctx, s.apply, action, func(tx *apply.Tx, approval *resource.Approval) error {
		if refusal = checkBase(ctx, tx, approval); refusal != nil {
			return fail(tx, approval, refusal)
		}
		if approval.Missing() == 0 {
			request = approval
			return errQuorate
		}
		setState(tx, approval, resource.ApprovalPending, waitMessage(approval))
		return nil
	})
	if errors.Is(err, errQuorate) {
		if approval, refusal = s.replay(ctx, action, request); !resource.IsRefusal(refusal) {
			return approval, refusal
		}
		// If another approver's replay won, this says so and leaves the request as it is.
		approval, err = s.vote(ctx, s.apply, action, func(tx *apply.Tx, approval *resource.Approval) error {
			return fail(tx, approval, refusal)
		})
	}
	if err == nil && refusal != nil {
		// Only the text: that the requester is forbidden is no refusal of the approver.
		return approval, resource.Refusef(resource.ErrConflict, "%s failed, and nothing was written: %s",
			action.Name, refusal.Error())
	}
	return approval, err
}

func (s *Service) vote(
	ctx context.Context, writer apply.Writer, action apply.Action, then func(*apply.Tx, *resource.Approval) error,
) (*resource.Approval, error) {
	return apply.Act(ctx, writer, action, func(tx *apply.Tx, approval *resource.Approval) error {
		if err := checkComment(action.Detail); err != nil {
			return err
		}
		vote := resource.Vote{By: action.Subject, Comment: action.Detail, Time: tx.Now}
		if err := addVote(ctx, tx, approval, vote); err != nil {
			return err
		}
		return then(tx, approval)
	})
}

// fail ends a request because of a refusal, and hands back any other error.
func fail(tx *apply.Tx, approval *resource.Approval, cause error) error {
	if !resource.IsRefusal(cause) {
		return cause
	}
	setState(tx, approval, resource.ApprovalFailed, cause.Error())
	return nil
}

// replay sends the request through the whole path again as its requester. The last vote is
// stored in the transaction of the write, so one of them cannot happen without the other, or twice.
func (s *Service) replay(
	ctx context.Context, action apply.Action, request *resource.Approval,
) (settled *resource.Approval, err error) {
	settle := func(ctx context.Context, tx *apply.Tx, write *apply.Write) (_ resource.Result, err error) {
		settled, err = s.vote(ctx, tx, action, func(tx *apply.Tx, approval *resource.Approval) error {
			if approval.Missing() > 0 {
				return errors.New("the request's approvers changed meanwhile; approve it again")
			}
			setState(tx, approval, resource.ApprovalApplied, "approved by "+voters(approval))
			return checkBase(ctx, tx, approval)
		})
		if err != nil {
			return resource.Result{}, err
		}
		write.Detail = fmt.Sprintf("approval %s, approved by %s", action.Name, voters(settled))
		return apply.WriteNow(ctx, tx, write)
	}
	spec, source := request.Spec, apply.SourceReplay
	object, err := request.Staged()
	switch {
	case err != nil:
	case spec.Verb == resource.VerbDelete:
		deletion := apply.Deletion{Subject: spec.Requester, Source: source, Ref: spec.Target, FinalStep: settle}
		_, err = s.apply.Delete(ctx, deletion)
	default:
		_, err = s.apply.Apply(ctx, apply.Input{Subject: spec.Requester, Source: source, Object: object, FinalStep: settle})
	}
	if err != nil {
		return nil, err
	}
	return settled, nil
}

// checkBase refuses a request whose diff is no longer what it would do.
func checkBase(ctx context.Context, reader resource.Reader, approval *resource.Approval) error {
	spec := &approval.Spec
	var now resource.Metadata
	target, err := reader.Get(ctx, spec.Target)
	if err == nil {
		now = target.Head().Metadata
	} else if !errors.Is(err, resource.ErrNotFound) {
		return err
	}
	if now.UID != spec.BaseUID || now.Generation != spec.BaseGeneration || !now.DeletionTimestamp.IsZero() {
		return resource.Conflictf("%s has changed since the request was made; its requester must apply the change again",
			spec.Target)
	}
	return nil
}

func voters(approval *resource.Approval) string {
	names := make([]string, len(approval.Status.Approvals))
	for i, vote := range approval.Status.Approvals {
		names[i] = vote.By.String()
	}
	return strings.Join(names, ", ")
}

// Reject ends a request on the word of one who could approve it, or who may withdraw it anyway.
func (s *Service) Reject(ctx context.Context, action apply.Action) (*resource.Approval, error) {
	action.Verb, action.Takes = resource.VerbReject, resource.VerbApprove
	return apply.Act(ctx, s.apply, action, func(tx *apply.Tx, approval *resource.Approval) error {
		if err := mayReject(ctx, tx, approval, action.Subject); err != nil {
			return err
		}
		return end(tx, approval, resource.ApprovalRejected, action)
	})
}

// Withdraw takes a request back. Its requester needs no role for that.
func (s *Service) Withdraw(ctx context.Context, action apply.Action) (*resource.Approval, error) {
	action.Verb = resource.VerbWithdraw
	return apply.Act(ctx, s.apply, action, func(tx *apply.Tx, approval *resource.Approval) error {
		return end(tx, approval, resource.ApprovalWithdrawn, action)
	})
}

func end(tx *apply.Tx, approval *resource.Approval, state string, action apply.Action) error {
	if err := errors.Join(checkComment(action.Detail), stillWaits(approval, tx.Now)); err != nil {
		return err
	}
	message := strings.ToLower(state) + " by " + action.Subject.String()
	if action.Detail != "" {
		message += ": " + action.Detail
	}
	setState(tx, approval, state, message)
	return nil
}

func checkComment(comment string) error {
	if utf8.RuneCountInString(comment) > MaxComment {
		return resource.Invalidf("the comment is longer than %d characters; shorten it", MaxComment)
	}
	return nil
}
