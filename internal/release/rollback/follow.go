package rollback

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/signalbox-dev/signalbox/internal/access/apply"
	"github.com/signalbox-dev/signalbox/internal/platform/github"
	"github.com/signalbox-dev/signalbox/internal/release/ledger"
	"github.com/signalbox-dev/signalbox/internal/resource"
)

const (
	deploymentPoll  = 15 * time.Second
	pullRequestPoll = time.Minute
)

// state is how far a rollback is.
type state struct {
	succeeded       resource.ConditionStatus
	reason, message string
	// again is when to look again, at the latest.
	again time.Duration
	// note stores what was begun on GitHub.
	note func(status *resource.RollbackStatus)
}

func underWay(reason, format string, args ...any) state {
	message := fmt.Sprintf(format, args...)
	return state{succeeded: resource.Unknown, reason: reason, message: message, again: pullRequestPoll}
}

func succeeded(reason, format string, args ...any) state {
	return state{succeeded: resource.True, reason: reason, message: fmt.Sprintf(format, args...)}
}

func failed(reason, format string, args ...any) state {
	return state{succeeded: resource.False, reason: reason, message: fmt.Sprintf(format, args...)}
}

// follow takes a rollback as far as it can go, and says when to look again.
func (s *Service) follow(ctx context.Context, rollback *resource.Rollback) (time.Duration, error) {
	if !rollback.Active() {
		return 0, nil
	}
	now, err := s.advance(ctx, rollback)
	switch {
	case github.RetryIn(err) > 0:
		now = underWay(GitHubUnavailable, "%v", err)
		now.again = github.RetryIn(err)
	case github.Refused(err):
		now = failed(GitHubRefused, "%v", err)
	case errors.Is(err, resource.ErrForbidden):
		now = failed(Forbidden, "%v", err)
	case err != nil:
		return 0, err
	}
	timeout := rollback.Spec.TimeoutOrDefault()
	left := rollback.Status.StartTime.Add(time.Duration(timeout)).Sub(s.options.Apply.Now())
	if now.succeeded == resource.Unknown && left <= 0 {
		now.succeeded, now.reason = resource.False, TimedOut
		now.message = fmt.Sprintf("gave up after %s: %s", timeout, now.message)
	}
	save := func(tx *apply.Tx, stored *resource.Rollback) error {
		if !stored.Active() || stored.Metadata.UID != rollback.Metadata.UID {
			return nil
		}
		return recordState(ctx, tx, stored, now)
	}
	_, err = apply.SetStatus(ctx, s.options.Apply, component, rollback.Metadata.Namespace, rollback.Metadata.Name, save)
	return min(now.again, left), err
}

func (s *Service) advance(ctx context.Context, rollback *resource.Rollback) (state, error) {
	name := rollback.Spec.ToReleaseRef.Name
	to, err := resource.Find[resource.Release](ctx, s.options.Apply, rollback.Metadata.Namespace, name)
	switch {
	case err != nil:
		return state{}, err
	case to == nil:
		return failed(ReleaseMissing, "release %s was deleted", name), nil
	case isBack(rollback, to) && !deployedByRollback(rollback, to):
		return succeeded(ReleaseActivated, "%s is active again", name), nil
	case to.Status.IsTrue(resource.ReleaseRejected) && !isBack(rollback, to):
		return failed(ReleaseRejected, "%s was %s", name, to.Status.Condition(resource.ReleaseRejected).Message), nil
	case s.whyByHand(rollback) != "":
		return awaitActivation(rollback, s.whyByHand(rollback)), nil
	}
	if err := ledger.MayUse(ctx, s.options.Apply, rollback.Status.Actor, to, rollback.Status.Repository); err != nil {
		return state{}, err
	}
	repo, err := github.ParseRepo(rollback.Status.Repository)
	if err != nil {
		return state{}, err
	}
	way, permissions := s.deploy, github.Permissions{"contents": github.Read, "deployments": github.Write}
	if rollback.Spec.PullRequest != nil {
		way, permissions = s.propose, github.Permissions{"contents": github.Write, "pull_requests": github.Write}
	}
	session, err := s.options.GitHub.Open(ctx, repo, permissions)
	if err != nil {
		return state{}, err
	}
	defer session.Close(ctx)
	return way(ctx, session, rollback, to)
}

// isBack reports whether the release is active, and not just because the one that is left failed to replace it.
func isBack(rollback *resource.Rollback, to *resource.Release) bool {
	if !to.Status.IsTrue(resource.Active) {
		return false
	}
	activation := to.LastActivation()
	return activation.FailedRollout == nil || activation.ActivationTime.After(rollback.Status.StartTime)
}

func deployedByRollback(rollback *resource.Rollback, to *resource.Release) bool {
	return rollback.Status.DeploymentID != 0 && rollback.Status.DeploymentID == to.LastActivation().DeploymentID
}

func awaitActivation(rollback *resource.Rollback, why string) state {
	const advice = "deploy %s yourself, as %s, and then run `signalbox release activate %[1]s`"
	return underWay(WaitingForActivation, advice, rollback.Spec.ToReleaseRef.Name, why)
}

// recordState puts a state into a rollback's status.
func recordState(ctx context.Context, tx *apply.Tx, rollback *resource.Rollback, now state) error {
	status := &rollback.Status
	if now.note != nil {
		now.note(status)
	}
	ending := map[resource.ConditionStatus]string{resource.True: "Completed", resource.False: "Failed"}[now.succeeded]
	inProgress := resource.Condition{Type: resource.InProgress, Status: resource.True, Reason: cmp.Or(ending, now.reason)}
	if ending != "" {
		inProgress.Status, status.CompletionTime = resource.False, tx.Now
	}
	status.SetCondition(inProgress, tx.Now)
	status.SetCondition(resource.Condition{
		Type: resource.Succeeded, Status: now.succeeded, Reason: now.reason, Message: now.message,
	}, tx.Now)
	if now.succeeded != resource.True {
		return nil
	}
	return ledger.MarkRolledBack(ctx, tx, rollback)
}
