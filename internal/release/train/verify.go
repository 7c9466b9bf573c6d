package train

import (
	"cmp"
	"context"
	"fmt"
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
	results, err := session.CheckResults(ctx, s.run.Status.Commit)
	if err != nil {
		return err
	}
	open, err := session.OpenChanges(ctx, s.project().Branch)
	if err != nil {
		return err
	}
	needs := s.requirementsOf(s.project(), open.Rules)
	if err := unchanged(s.run, needs, open); err != nil {
		return err
	}
	own := slices.IndexFunc(results, func(r github.CheckResult) bool { return r.Name == s.OwnCheck && needs.trusts(r) })
	if own >= 0 && results[own].ID <= s.run.Status.Recheck.Replaces {
		results = slices.Delete(results, own, own+1)
	}
	checks := needs.unmet(results, slices.Concat(s.run.Status.RequiredChecks, needs.namedChecks()))
	if slices.Contains(checks.missing, s.OwnCheck) {
		err := s.Apply.Transact(ctx, func(tx *apply.Tx) error {
			return s.Checks.CheckCommit(ctx, tx.Store, session.Repo(), s.run.Status.Commit, s.project().Branch)
		})
		if err != nil {
			return err
		}
	}
	if err := judgeCombined(s.run, checks); err != nil {
		return err
	}
	return s.rerunIfOld(ctx, session.Repo(), step, results[own])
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

// unchanged ends a run whose branch or changes are no longer what it pinned.
func unchanged(run *resource.ReleaseRun, needs requirements, open github.OpenChanges) error {
	if open.Head != run.Status.Base {
		return branchMoved(run, open.Head)
	}
	heads := map[int]string{}
	for _, change := range run.Status.Changes {
		heads[change.Number] = change.Head
	}
	if err := stillOpen(needs, open.Changes, heads); err != nil {
		return err
	}
	for _, change := range open.Changes {
		if problem := needs.reviewProblem(change); problem != "" && heads[change.Number] != "" {
			return endf(ChangeWithdrawn, "#%d %s", change.Number, problem)
		}
	}
	return nil
}

func branchMoved(run *resource.ReleaseRun, to string) error {
	branch, from := run.Status.Project.Branch, run.Status.Base
	return endf(BranchMoved, "%s moved from %s to %s during the run", branch, short(from), short(to))
}

func judgeCombined(run *resource.ReleaseRun, checks unmetChecks) error {
	message := fmt.Sprintf("the combined commit %s %s", short(run.Status.Commit), checks.problem())
	switch {
	case len(checks.failed) > 0:
		return endf(ChecksFailed, "%s", message)
	case len(checks.missing) > 0:
		advice := "; run CI on pushes to signalbox/train/**, and name in requiredChecks only what runs there"
		return &wait{message: message, again: pollInterval, advice: advice}
	case len(checks.pending) > 0:
		return &wait{message: message, again: pollInterval}
	}
	return nil
}
