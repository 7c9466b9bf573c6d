package train

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/signalbox-dev/signalbox/internal/access/apply"
	"github.com/signalbox-dev/signalbox/internal/platform/github"
	"github.com/signalbox-dev/signalbox/internal/resource"
)

// verdictLife is how long a verdict of our own check is taken to hold.
const verdictLife = time.Minute

// check waits for the combined commit to be green.
func (s *submitter) check(ctx context.Context) error {
	if err := s.verify(ctx, resource.Checked); err != nil {
		return err
	}
	return s.done(ctx, resource.Checked, "passed "+someOf(s.run.Status.RequiredChecks, ", "), nil)
}

// verify returns nil only if the run could land this moment, for a step that is about to rely on that.
func (s *submitter) verify(ctx context.Context, step string) error {
	if err := mayGoOn(ctx, s.Apply, s.run, s.Apply.Now()); err != nil {
		return err
	}
	session, err := s.reader(ctx)
	if err != nil {
		return err
	}
	status := &s.run.Status
	results, err := session.CheckResults(ctx, status.Commit)
	if err != nil {
		return err
	}
	open, needs, err := s.readBranch(ctx, session, s.project())
	if err != nil {
		return err
	}
	changes, err := stillAsPinned(s.run, needs, open)
	if err != nil {
		return err
	}
	if err := stillGreen(needs, changes); err != nil {
		return err
	}
	results = slices.DeleteFunc(results, func(result github.CheckResult) bool {
		return needs.isOwn(result) && result.ID <= status.Recheck.Replaces
	})
	combined := combination{status.Commit, changes, status.RequiredChecks, results}
	if err := s.judge(ctx, session.Repo(), needs, combined); err != nil {
		return err
	}
	// The rules that take further requests are left until nothing else is in the way.
	if err := needs.inspect(ctx, session, status.Base, changes); err != nil {
		return err
	}
	if err := stillGreen(needs, changes); err != nil {
		return err
	}
	if err := needs.inspectMerges(ctx, session, status.Base, status.Commit); err != nil {
		return err
	}
	return s.rerunIfOld(ctx, session.Repo(), step, results[slices.IndexFunc(results, needs.isOwn)])
}

// rerunIfOld has our own check run again if its verdict is old, since the cluster's policies may have
// changed while CI or the publish was at work. Once for each step, so that a slow check cannot loop.
func (s *submitter) rerunIfOld(ctx context.Context, repo github.Repo, step string, verdict github.CheckResult) error {
	status := &s.run.Status
	askedAt := cmp.Or(status.Recheck.Time, status.Condition(resource.Assembled).LastTransitionTime)
	if status.Recheck.Step == step || s.Apply.Now().Sub(askedAt) < verdictLife {
		return nil
	}
	err := s.save(ctx, func(tx *apply.Tx, run *resource.ReleaseRun) error {
		run.Status.Recheck = resource.Recheck{Step: step, Replaces: verdict.ID, Time: tx.Now}
		return s.Checks.Rerun(ctx, tx.Store, repo, run.Status.Commit, s.OwnCheck, nil)
	})
	message := "running " + s.OwnCheck + " again, in case the policies have changed"
	return cmp.Or(err, error(&wait{message: message, again: pollInterval}))
}

// stillAsPinned gives a run's changes as they are now, or ends the run if they or the branch are no
// longer what it pinned.
func stillAsPinned(
	run *resource.ReleaseRun, needs requirements, open github.OpenChanges,
) ([]github.OpenChange, error) {
	if open.Head != run.Status.Base {
		return nil, branchMoved(run, open.Head)
	}
	heads := map[int]string{}
	for _, change := range run.Status.Changes {
		heads[change.Number] = change.Head
	}
	notTaken := func(change github.OpenChange) bool { return heads[change.Number] == "" }
	return slices.DeleteFunc(slices.Clone(open.Changes), notTaken), stillOpen(needs, open.Changes, heads)
}

// stillGreen ends a run if a change has lost a review, failed a check or broken a rule since it was
// taken. A check that is only being run again on its head is no reason to.
func stillGreen(needs requirements, changes []github.OpenChange) error {
	for _, change := range changes {
		failed := unmetChecks{failed: needs.unmet(change.Checks, nil).failed}
		problems := slices.Concat(failed.problems(), needs.reviewProblems(change), needs.brokenRules[change.Number])
		if len(problems) > 0 {
			return endf(ChangeWithdrawn, "#%d %s", change.Number, problems[0])
		}
	}
	return nil
}

func branchMoved(run *resource.ReleaseRun, to string) error {
	branch, from := run.Status.Project.Branch, run.Status.Base
	return endf(BranchMoved, "%s moved from %s to %s during the run", branch, short(from), short(to))
}
