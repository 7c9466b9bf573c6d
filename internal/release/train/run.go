package train

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/signalbox-dev/signalbox/internal/access/apply"
	"github.com/signalbox-dev/signalbox/internal/resource"
)

// runEnd is the error by which a step ends its run.
type runEnd struct {
	reason, message string
	// symptom, such as "is failing ci", is set if one of the run's changes is to blame.
	symptom string
	// conflicting is the number of that change, if it did not merge.
	conflicting int
}

func (e *runEnd) Error() string { return e.message }

func endf(reason, format string, args ...any) *runEnd {
	return &runEnd{reason: reason, message: fmt.Sprintf(format, args...)}
}

// admitRun is the apply path's check of a new run.
func admitRun(ctx context.Context, tx *apply.Tx, change apply.Change[resource.ReleaseRun]) error {
	if change.Previous != nil {
		return nil
	}
	run := change.Object
	run.Status.Actor = change.Subject.String()
	setCondition(run, resource.Succeeded, resource.Unknown, Starting, "", tx.Now)
	if ref := run.Spec.PolicyRef; ref != nil {
		policy, err := resource.Find[resource.ReleasePolicy](ctx, tx, run.Metadata.Namespace, ref.Name)
		if err != nil {
			return err
		}
		if policy == nil || accountOf(policy).String() != run.Status.Actor || policy.Spec.ProjectRef != run.Spec.ProjectRef {
			return resource.Invalidf("spec.policyRef: only the runs that a policy starts may name it; leave it out")
		}
		// A run that waited for approval may have waited for days.
		if err := reviewAccess(ctx, tx, policy); err != nil {
			return err
		}
		run.Status.PolicyAuthor = policy.Metadata.Author.String()
	}
	err := takeBranch(ctx, tx, run)
	if errors.As(err, new(*runEnd)) {
		return resource.Conflictf("%w", err)
	}
	return err
}

// takeBranch makes a run the one active run of its project's branch. If the project itself still
// waits for approval it does nothing, and the submitter calls it again.
func takeBranch(ctx context.Context, tx *apply.Tx, run *resource.ReleaseRun) error {
	project, err := resource.Find[resource.Project](ctx, tx, run.Metadata.Namespace, run.Spec.ProjectRef.Name)
	if project == nil {
		return err
	}
	if err := mayRun(ctx, tx, project, run, tx.Now); err != nil {
		return err
	}
	if other, err := activeRunOn(ctx, tx, project); other != "" {
		branch := project.Spec.Branch + " of " + project.Spec.Repository
		return endf(RunActive, "run %s is still active on %s; wait for it, or cancel it", other, branch)
	} else if err != nil {
		return err
	}
	run.Status.Project, run.Status.StartTime = project.Spec, tx.Now
	run.Status.Project.TargetName, run.Status.Project.FreezeWindows = project.Target(), nil
	return nil
}

// mayRun ends a run that its project, or another of the same branch, does not allow now.
func mayRun(
	ctx context.Context, reader resource.Reader, project *resource.Project, run *resource.ReleaseRun, now time.Time,
) error {
	if project.Spec.Mode != resource.ModeReleaseGated {
		return endf(NotReleaseGated, "%s", notGated(project))
	}
	onBranch, err := projectsOnBranch(ctx, reader, project.Spec)
	if err != nil {
		return err
	}
	for _, hold := range holdsOf(onBranch, now) {
		if hold.Kind != resource.HoldPause || run.Spec.PolicyRef != nil {
			reason, message := explainHold(hold, run.Metadata.Namespace)
			return endf(reason, "%s", message)
		}
	}
	if err := noRollbackUndone(ctx, reader, onBranch, run); err != nil {
		return err
	}
	return noApprovalBypassed(ctx, reader, project, onBranch)
}

// mayGoOn ends a run whose project has since been frozen, paused, removed or pointed elsewhere.
func mayGoOn(ctx context.Context, reader resource.Reader, run *resource.ReleaseRun, now time.Time) error {
	project, err := resource.Find[resource.Project](ctx, reader, run.Metadata.Namespace, run.Spec.ProjectRef.Name)
	switch was := run.Status.Project; {
	case err != nil:
		return err
	case project == nil:
		return endf(ProjectChanged, "project %s was deleted", run.Spec.ProjectRef.Name)
	case !strings.EqualFold(project.Spec.Repository, was.Repository) || project.Spec.Branch != was.Branch:
		return endf(ProjectChanged, "project %s now names another repository or branch", run.Spec.ProjectRef.Name)
	}
	return mayRun(ctx, reader, project, run, now)
}

func setCondition(
	run *resource.ReleaseRun, condition string, status resource.ConditionStatus, reason, message string, now time.Time,
) {
	run.Status.SetCondition(resource.Condition{Type: condition, Status: status, Reason: reason, Message: message}, now)
}

// finish gives a run its last word, which frees its branch for the next.
func finish(ctx context.Context, tx *apply.Tx, run *resource.ReleaseRun, end *runEnd) error {
	status := &run.Status
	status.CompletionTime, status.VersionOutcome = tx.Now, versionOutcome(run)
	if end.reason == Released {
		setCondition(run, resource.Succeeded, resource.True, Released, end.message, tx.Now)
		return nil
	}
	for _, step := range steps() {
		if begun := status.Condition(step.condition); begun.Status == resource.Unknown && begun.Reason != "" {
			setCondition(run, step.condition, resource.False, end.reason, "", tx.Now)
		}
	}
	setCondition(run, resource.Succeeded, resource.False, end.reason, end.message+versionNote(run), tx.Now)
	if len(status.Changes) == 0 {
		setCondition(run, resource.Reported, resource.True, "NothingToReport", "", tx.Now)
	}
	if end.symptom != "" {
		if err := beginSearch(ctx, tx, run, end); err != nil {
			return err
		}
	}
	return amendAttempt(ctx, tx, run, func(set *resource.ChangeSet) {
		switch end.reason {
		case Cancelled:
			set.Stopped = end.message
		case Frozen, Paused:
			// That was no fault of the changes.
			set.Attempts--
		}
	})
}

func versionOutcome(run *resource.ReleaseRun) string {
	switch status := &run.Status; {
	case status.Version == "":
		return ""
	case status.IsTrue(resource.Landed):
		return resource.VersionReleased
	case status.DispatchTime.IsZero():
		return resource.VersionUnused
	case status.IsTrue(resource.Published):
		return resource.VersionPublishedNotLanded
	}
	return resource.VersionMaybePublished
}

func versionNote(run *resource.ReleaseRun) string {
	note, noted := map[string]string{
		resource.VersionReleased:           "landed all the same",
		resource.VersionPublishedNotLanded: "was published but did not land, and will not be used again",
		resource.VersionMaybePublished:     "may have been published, and will not be used again",
	}[run.Status.VersionOutcome]
	if !noted {
		return ""
	}
	return fmt.Sprintf(". Version %s %s", run.Status.Version, note)
}
