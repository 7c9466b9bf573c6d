package train

import (
	"context"
	"errors"
	"time"

	"github.com/signalbox-dev/signalbox/internal/access/apply"
	"github.com/signalbox-dev/signalbox/internal/access/authz"
	"github.com/signalbox-dev/signalbox/internal/platform/github"
	"github.com/signalbox-dev/signalbox/internal/resource"
)

// intake decides for one policy. It asks GitHub first, and then decides in the transaction that
// stores the run and counts its attempt, so that neither can happen without the other or twice.
func (t *Train) intake(ctx context.Context, policy *resource.ReleasePolicy) (time.Duration, error) {
	before, err := loadIntakeState(ctx, t.Apply, policy, t.Apply.Now())
	if err != nil {
		return 0, err
	}
	var open github.OpenChanges
	var needs requirements
	var trouble error
	_, heldBefore := before.blocked(t.Apply.Now())
	if !heldBefore {
		open, needs, trouble = t.readChanges(ctx, before.project.Spec)
	}
	var answer decision
	decideAndStart := func(tx *apply.Tx, policy *resource.ReleasePolicy) error {
		now, err := loadIntakeState(ctx, tx, policy, tx.Now)
		if err != nil {
			return err
		}
		var held bool
		switch answer, held = now.blocked(tx.Now); {
		case held:
		case heldBefore || !now.sameProjects(before):
			// What was read from GitHub, if anything, was read for another state of things.
			return t.wake(ctx, tx.Store, resource.RefOf(policy), 0)
		case trouble != nil:
			answer = needsAction(GitHubUnavailable, "%v", trouble)
			answer.again = github.RetryIn(trouble)
		default:
			if answer = now.decide(needs, open.Changes); len(answer.start) > 0 {
				answer, err = startRun(ctx, tx, policy, answer)
			}
		}
		policy.Status.SetCondition(resource.Condition{
			Type: resource.Ready, Status: answer.ready, Reason: answer.reason, Message: answer.message,
		}, tx.Now)
		return err
	}
	_, err = apply.SetStatus(ctx, t.Apply, component, policy.Metadata.Namespace, policy.Metadata.Name, decideAndStart)
	return answer.again, err
}

func (t *Train) readChanges(
	ctx context.Context, project resource.ProjectSpec,
) (open github.OpenChanges, needs requirements, err error) {
	session, err := t.open(ctx, project, readAccess())
	if err != nil {
		return open, needs, err
	}
	defer session.Close(ctx)
	if open, needs, err = t.readBranch(ctx, session, project); err != nil {
		return open, needs, err
	}
	return open, needs, needs.inspectGreen(ctx, session, open)
}

func loadIntakeState(
	ctx context.Context, reader authz.Reader, policy *resource.ReleasePolicy, now time.Time,
) (s intakeState, err error) {
	s.policy = policy
	if !policy.Spec.Enabled {
		return s, nil
	}
	s.project, err = resource.Find[resource.Project](ctx, reader, policy.Metadata.Namespace, policy.Spec.ProjectRef.Name)
	if s.project == nil {
		return s, err
	}
	s.forbidden = reviewAccess(ctx, reader, policy)
	if s.forbidden != nil && !errors.Is(s.forbidden, resource.ErrForbidden) {
		return s, s.forbidden
	}
	if s.activeRun, err = activeRunOn(ctx, reader, s.project); err != nil {
		return s, err
	}
	if s.approval, err = runAwaitingApproval(ctx, reader, s.project, now); err != nil {
		return s, err
	}
	if policy.Spec.Isolate {
		if s.searching, err = searchingRun(ctx, reader, policy); err != nil {
			return s, err
		}
	}
	if s.onBranch, err = projectsOnBranch(ctx, reader, s.project.Spec); err != nil {
		return s, err
	}
	s.landed, err = lastLanded(ctx, reader, s.onBranch)
	return s, err
}

func accountOf(policy *resource.ReleasePolicy) resource.Subject {
	return resource.Account(policy.Metadata.Namespace, policy.Spec.ServiceAccountName)
}

// reviewAccess asks both questions: the first alone would let an author release more than the
// account may, and the second alone would let anyone borrow a privileged name.
func reviewAccess(ctx context.Context, reader authz.Reader, policy *resource.ReleasePolicy) error {
	if err := authz.ReviewAuthor(ctx, reader, policy); err != nil {
		return err
	}
	project := resource.Ref{Namespace: policy.Metadata.Namespace, Name: policy.Spec.ProjectRef.Name}
	return authz.Review(ctx, reader, accountOf(policy), toRelease(project))
}

func runAwaitingApproval(
	ctx context.Context, reader resource.Reader, project *resource.Project, now time.Time,
) (string, error) {
	pendingRuns := resource.PendingFor(resource.Ref{Kind: resource.KindReleaseRun})
	query := resource.Query{Namespace: project.Metadata.Namespace, Terms: []string{pendingRuns}}
	approvals, err := resource.List[resource.Approval](ctx, reader, query)
	for _, approval := range approvals {
		run := stagedRun(approval)
		ofProject := run != nil && run.Spec.ProjectRef.Name == project.Metadata.Name
		if ofProject && approval.State(now) == resource.ApprovalPending {
			return run.Metadata.Name, nil
		}
	}
	return "", err
}

// stagedRun is the run that an approval would create, or nil.
func stagedRun(approval *resource.Approval) *resource.ReleaseRun {
	if approval.Spec.Target.Kind != resource.KindReleaseRun || approval.Spec.Verb != resource.VerbCreate {
		return nil
	}
	staged, _ := approval.Staged() // What cannot be read cannot be replayed either.
	run, _ := staged.(*resource.ReleaseRun)
	return run
}

// startRun declares the intent, as the policy's account and through the same path as anyone's.
func startRun(ctx context.Context, tx *apply.Tx, policy *resource.ReleasePolicy, start decision) (decision, error) {
	run := &resource.ReleaseRun{Header: resource.Named(policy.Metadata.Namespace, ""), Spec: resource.ReleaseRunSpec{
		ProjectRef: policy.Spec.ProjectRef, IntegrateAllGreen: true, Pins: start.start,
		PolicyRef: &resource.LocalRef{Name: policy.Metadata.Name},
	}}
	input := apply.Input{Subject: accountOf(policy), Source: apply.SourceTrain, Object: run, CreateOnly: true}
	result, err := tx.Apply(ctx, input)
	if resource.IsRefusal(err) {
		return needsAction(RunRefused, "%v", err), nil
	}
	countAttempt(policy, start.set, result.Name)
	if result.Status == resource.Staged {
		return awaitingApproval(result.Name), err
	}
	return runActive(result.Name), err
}
