package train

import (
	"context"

	"github.com/signalbox-dev/signalbox/internal/access/apply"
	"github.com/signalbox-dev/signalbox/internal/resource"
)

// Cancel ends a run, unless it has begun to move the branch. Its changes get no other automatic attempt until a retry.
func (t *Train) Cancel(ctx context.Context, action apply.Action) (*resource.ReleaseRun, error) {
	action.Verb = resource.VerbCancel
	return apply.Act(ctx, t.Apply, action, func(tx *apply.Tx, run *resource.ReleaseRun) error {
		switch end := run.Status.Condition(resource.Succeeded); {
		case end.Reason == Cancelled:
			return nil
		case !run.Active():
			return resource.Conflictf("run %s has already ended: %s", action.Name, end.Reason)
		case run.MayHaveLanded():
			branch := run.Status.Project.Branch
			return resource.Conflictf("run %s is already moving %s; roll the release back instead", action.Name, branch)
		}
		return cancel(ctx, tx, run, action.Subject)
	})
}

func cancel(ctx context.Context, tx *apply.Tx, run *resource.ReleaseRun, by resource.Subject) error {
	run.Status.CancelledBy = by.String()
	return finish(ctx, tx, run, endf(Cancelled, "cancelled by %s", by))
}

// Retry gives every change set of a policy its attempts back, and forgets its culprits.
func (t *Train) Retry(ctx context.Context, action apply.Action) (*resource.ReleasePolicy, error) {
	action.Verb = resource.VerbRetry
	return apply.Act(ctx, t.Apply, action, func(tx *apply.Tx, policy *resource.ReleasePolicy) error {
		policy.Status.ChangeSets, policy.Status.Culprits = nil, nil
		return t.wake(ctx, tx.Store, resource.RefOf(policy), 0)
	})
}
