package approval

import (
	"context"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/signalbox-dev/signalbox/internal/access/authz"
	"github.com/signalbox-dev/signalbox/internal/resource"
)

// addVote records an approval, by today's policies and among the earlier ones that still count.
func addVote(ctx context.Context, reader authz.Reader, approval *resource.Approval, vote resource.Vote) error {
	if err := stillWaits(approval, vote.Time); err != nil {
		return err
	}
	if samePerson(vote.By, approval.Spec.Requester) {
		return resource.Forbiddenf("%s may not approve its own request; ask another approver", vote.By)
	}
	if err := recount(ctx, reader, approval); err != nil {
		return err
	}
	votes := approval.Status.Approvals
	if slices.ContainsFunc(votes, func(earlier resource.Vote) bool { return samePerson(earlier.By, vote.By) }) {
		// A policy or a team may have changed so that the votes are now enough.
		if approval.Missing() == 0 {
			return nil
		}
		return resource.Conflictf("%s has approved %s already; %s from others",
			vote.By, approval.Metadata.Name, waitMessage(approval))
	}
	counts, err := weigh(ctx, reader, approval, &vote)
	if err != nil {
		return err
	}
	if !counts {
		return notAnApprover(vote.By, approval)
	}
	approval.Status.Approvals = append(approval.Status.Approvals, vote)
	return nil
}

func stillWaits(approval *resource.Approval, now time.Time) error {
	switch state := approval.State(now); state {
	case resource.ApprovalPending:
		return nil
	case resource.ApprovalExpired, resource.ApprovalFailed:
		return resource.Conflictf("%s has %s; its requester must apply the change again",
			approval.Metadata.Name, strings.ToLower(state))
	default:
		return resource.Conflictf("%s was already %s", approval.Metadata.Name, strings.ToLower(state))
	}
}

// samePerson takes a workflow run for the user who started it, too, and sees through a change of name.
func samePerson(a, b resource.Subject) bool {
	same := func(a, b string) bool { return a != "" && strings.EqualFold(a, b) }
	person := func(s resource.Subject) (login, id string) {
		if s.Kind == resource.SubjectUser {
			return s.Name, s.UID
		}
		return s.Actor, s.ActorID
	}
	loginA, idA := person(a)
	loginB, idB := person(b)
	return a.String() == b.String() || a.Kind == b.Kind && same(a.UID, b.UID) || same(loginA, loginB) || same(idA, idB)
}

// recount brings a request's quorums up to date, and drops the votes that no longer count.
func recount(ctx context.Context, reader authz.Reader, approval *resource.Approval) error {
	policies, err := policiesOver(ctx, reader, approval.Metadata.Namespace)
	if err != nil {
		return err
	}
	if approval.Status.LaterQuorums, err = laterQuorums(policies, approval); err != nil {
		return err
	}
	var votes []resource.Vote
	for _, earlier := range approval.Status.Approvals {
		counts, err := weigh(ctx, reader, approval, &earlier)
		if err != nil {
			return err
		}
		if counts {
			votes = append(votes, earlier)
		}
	}
	approval.Status.Approvals = votes
	return nil
}

// laterQuorums keep a request from slipping under a policy that came after it.
func laterQuorums(policies []*resource.ApprovalPolicy, approval *resource.Approval) ([]resource.Quorum, error) {
	staged, err := approval.Staged()
	if err != nil {
		return nil, err
	}
	demanded := demandOf(policies, approval.Spec.Verb, staged, nil).quorums
	return slices.DeleteFunc(demanded, func(later resource.Quorum) bool {
		same := func(first resource.Quorum) bool { return reflect.DeepEqual(first, later) }
		return later.Policy == "" || slices.ContainsFunc(approval.Spec.Quorums, same)
	}), nil
}

// weigh reports whether a vote counts now, and notes the teams through which it does.
func weigh(ctx context.Context, reader authz.Reader, approval *resource.Approval, vote *resource.Vote) (bool, error) {
	grants, err := authz.GrantsOf(ctx, reader, vote.By)
	if err != nil {
		return false, err
	}
	vote.Teams = slices.DeleteFunc(slices.Clone(grants.Subject().Teams), func(team string) bool {
		return !slices.ContainsFunc(approval.Approvers(), func(r resource.SubjectRef) bool {
			return r.Kind == resource.SubjectTeam && strings.EqualFold(r.Name, team)
		})
	})
	named := slices.ContainsFunc(approval.Quorums(), func(q resource.Quorum) bool { return q.Counts(vote.Voter()) })
	return named && grants.AllowsOn(resource.VerbApprove, approval), nil
}

func notAnApprover(subject resource.Subject, approval *resource.Approval) error {
	return resource.Forbiddenf("%s is not among the approvers of %s; ask one of %s",
		subject, approval.Metadata.Name, resource.JoinSubjects(approval.Approvers()))
}

func mayReject(ctx context.Context, reader authz.Reader, approval *resource.Approval, subject resource.Subject) error {
	grants, err := authz.GrantsOf(ctx, reader, subject)
	if err != nil || grants.AllowsOn(resource.VerbWithdraw, approval) {
		return err
	}
	if !slices.ContainsFunc(approval.Quorums(), func(q resource.Quorum) bool { return q.Counts(grants.Subject()) }) {
		return notAnApprover(subject, approval)
	}
	return nil
}
