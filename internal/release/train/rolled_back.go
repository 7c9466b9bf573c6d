package train

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/signalbox-dev/signalbox/internal/resource"
)

// noRollbackUndone ends a run that would ship again what a rollback took out of service. A rollback
// leaves the changes on the branch, unless it is a pull request into that branch which lands.
func noRollbackUndone(
	ctx context.Context, reader resource.Reader, onBranch []*resource.Project, run *resource.ReleaseRun,
) error {
	for _, project := range onBranch {
		if project.Status.Pause == nil {
			continue
		}
		name := resource.RollbackOf(project.Status.Pause)
		rollback, err := resource.Find[resource.Rollback](ctx, reader, project.Metadata.Namespace, name)
		if err != nil {
			return err
		}
		pull := pullRequestInto(project, rollback)
		if pull != 0 {
			if reverts, err := isReverted(ctx, reader, onBranch, run, rollback); err != nil {
				return err
			} else if reverts {
				continue
			}
		}
		return endf(Paused, "%s", wouldUndo(project, rollback, pull, run.Metadata.Namespace))
	}
	return nil
}

// pullRequestInto returns the number of a rollback's pull request into a project's branch, or 0.
func pullRequestInto(project *resource.Project, rollback *resource.Rollback) int {
	if rollback == nil || rollback.Spec.PullRequest == nil ||
		!strings.EqualFold(rollback.Status.Repository, project.Spec.Repository) {
		return 0
	}
	if branch := rollback.Spec.PullRequest.Branch; branch != "" && branch != project.Spec.Branch {
		return 0
	}
	return rollback.Status.PullRequest
}

// isReverted reports whether a rollback's pull request has landed, or is among a run's changes. A run
// that has yet to choose its changes is asked again before it relies on the answer.
func isReverted(
	ctx context.Context, reader resource.Reader, onBranch []*resource.Project,
	run *resource.ReleaseRun, rollback *resource.Rollback,
) (bool, error) {
	pull := rollback.Status.PullRequest
	mayTake := len(run.Status.Changes) == 0 && (len(run.Spec.Changes) == 0 || slices.Contains(run.Spec.Changes, pull))
	if mayTake || run.Takes(pull) || rollback.WasMerged() {
		return true, nil
	}
	// The rollback hears of the merge a moment later, or never if it has timed out.
	for _, project := range onBranch {
		ofProject := resource.Query{Terms: []string{resource.OfProject(project.Metadata.Namespace, project.Metadata.Name)}}
		runs, err := resource.List[resource.ReleaseRun](ctx, reader, ofProject)
		if err != nil || slices.ContainsFunc(runs, func(earlier *resource.ReleaseRun) bool {
			return earlier.Status.IsTrue(resource.Landed) && earlier.Takes(pull)
		}) {
			return err == nil, err
		}
	}
	return false, nil
}

func wouldUndo(project *resource.Project, rollback *resource.Rollback, pull int, namespace string) string {
	release := "a release"
	if rollback != nil {
		release = rollback.Status.FromReleaseRef.Name
	}
	advice := "if this run fixes that, first run"
	if pull != 0 {
		advice = fmt.Sprintf("release #%d with it, or first run", pull)
	}
	resume := resumeCommand(resource.RefOf(project), namespace)
	const message = "%s still has the changes of %s, and this run would ship them again (paused %s); %s `%s`"
	return fmt.Sprintf(message, project.Spec.Branch, release, project.Status.Pause, advice, resume)
}
