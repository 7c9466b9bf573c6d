package train

import (
	"context"
	"fmt"
	"time"
	"unicode/utf8"

	"github.com/signalbox-dev/signalbox/internal/access/apply"
	"github.com/signalbox-dev/signalbox/internal/access/authz"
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
		case mayHaveLanded(run):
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

// Retry gives every change set of a policy its attempts back.
func (t *Train) Retry(ctx context.Context, action apply.Action) (*resource.ReleasePolicy, error) {
	action.Verb = resource.VerbRetry
	return apply.Act(ctx, t.Apply, action, func(tx *apply.Tx, policy *resource.ReleasePolicy) error {
		policy.Status.ChangeSets = nil
		return t.wake(ctx, tx.Store, resource.RefOf(policy), 0)
	})
}

// FreezeRequest says why a project is frozen, and for how long.
type FreezeRequest struct {
	Reason string `json:"reason,omitempty"`
	// For is unset for a freeze that lasts until someone resumes the project.
	For resource.Duration `json:"for,omitempty"`
}

// Freeze stops all of a project's releases, the active run included. To shorten a freeze is to
// resume early, and takes that verb too.
func (t *Train) Freeze(ctx context.Context, action apply.Action, request FreezeRequest) (*resource.Project, error) {
	action.Verb, action.Detail = resource.VerbFreeze, request.Reason
	return apply.Act(ctx, t.Apply, action, func(tx *apply.Tx, project *resource.Project) error {
		if utf8.RuneCountInString(request.Reason) > resource.MaxReason {
			return resource.Invalidf("the reason is longer than %d characters; shorten it", resource.MaxReason)
		}
		freeze := &resource.Hold{By: action.Subject.String(), Reason: request.Reason, Since: tx.Now}
		if request.For > 0 {
			freeze.Until = tx.Now.Add(time.Duration(request.For))
		}
		was := project.Status.Freeze
		shortens := was != nil && request.For > 0 && (was.Until.IsZero() || was.Until.After(freeze.Until))
		if shortens {
			if err := authz.Review(ctx, tx, action.Subject, resource.PermissionTo(resource.VerbResume, project)); err != nil {
				return fmt.Errorf("%w; this would end a longer freeze early: project %s is frozen %s", err, action.Name, was)
			}
		}
		project.Status.Freeze = freeze
		return nil
	})
}

// Resume lifts a freeze made by hand, and the pause that follows a rollback. Freeze windows stay.
func (t *Train) Resume(ctx context.Context, action apply.Action) (*resource.Project, error) {
	action.Verb = resource.VerbResume
	return apply.Act(ctx, t.Apply, action, func(_ *apply.Tx, project *resource.Project) error {
		project.Status.Freeze, project.Status.Pause = nil, nil
		return nil
	})
}
