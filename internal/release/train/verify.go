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
func (p *pass) check(ctx context.Context) error {
	if err := p.verify(ctx, resource.Checked); err != nil {
		return err
	}
	return p.done(ctx, resource.Checked, "passed "+someOf(p.run.Status.RequiredChecks, ", "), nil)
}

// verify returns nil only if the run could land this moment, for a step that is about to rely on that.
func (p *pass) verify(ctx context.Context, step string) error {
	if err := mayGoOn(ctx, p.Apply, p.run, p.Apply.Now()); err != nil {
		return err
	}
	session, err := p.reader(ctx)
	if err != nil {
		return err
	}
	results, err := session.CheckResults(ctx, p.run.Status.Commit)
	if err != nil {
		return err
	}
	open, err := session.OpenChanges(ctx, p.project().Branch)
	if err != nil {
		return err
	}
	asked := p.standardOf(p.project(), open.Rules)
	if err := unchanged(p.run, asked, open); err != nil {
		return err
	}
	own := slices.IndexFunc(results, func(r github.CheckResult) bool { return r.Name == p.OwnCheck && asked.trusts(r) })
	if own >= 0 && results[own].ID <= p.run.Status.Recheck.Replaces {
		results = slices.Delete(results, own, own+1)
	}
	checks := asked.tally(results, slices.Concat(p.run.Status.RequiredChecks, asked.named()))
	if slices.Contains(checks.missing, p.OwnCheck) {
		err := p.Apply.Transact(ctx, func(tx *apply.Tx) error {
			return p.Checks.CheckCommit(ctx, tx.Store, session.Repo(), p.run.Status.Commit, p.project().Branch)
		})
		if err != nil {
			return err
		}
	}
	if err := judgeCombined(p.run, checks); err != nil {
		return err
	}
	return p.refresh(ctx, session.Repo(), step, results[own])
}

// refresh has our own check run again if its verdict is old, since the cluster's policies may have
// changed while CI or the publish was at work. Once for each step, so that a slow check cannot loop.
func (p *pass) refresh(ctx context.Context, repo github.Repo, step string, verdict github.CheckResult) error {
	status := &p.run.Status
	askedAt := cmp.Or(status.Recheck.Time, status.Condition(resource.Assembled).LastTransitionTime)
	if status.Recheck.Step == step || p.Apply.Now().Sub(askedAt) < verdictLife {
		return nil
	}
	err := p.save(ctx, func(tx *apply.Tx, run *resource.ReleaseRun) error {
		run.Status.Recheck = resource.Recheck{Step: step, Replaces: verdict.ID, Time: tx.Now}
		return p.Checks.Rerun(ctx, tx.Store, repo, run.Status.Commit, p.OwnCheck, nil)
	})
	message := "running " + p.OwnCheck + " again, in case the policies have changed"
	return cmp.Or(err, error(&wait{message: message, again: pollInterval}))
}

// unchanged ends a run whose branch or changes are no longer what it pinned.
func unchanged(run *resource.ReleaseRun, asked standard, open github.OpenChanges) error {
	if open.Head != run.Status.Base {
		return branchMoved(run, open.Head)
	}
	heads := map[int]string{}
	for _, change := range run.Status.Changes {
		heads[change.Number] = change.Head
	}
	if err := stillOpen(asked, open.Changes, heads); err != nil {
		return err
	}
	for _, change := range open.Changes {
		if problem := asked.reviewProblem(change); problem != "" && heads[change.Number] != "" {
			return endf(ChangeWithdrawn, "#%d %s", change.Number, problem)
		}
	}
	return nil
}

func branchMoved(run *resource.ReleaseRun, to string) error {
	branch, from := run.Status.Project.Branch, run.Status.Base
	return endf(BranchMoved, "%s moved from %s to %s during the run", branch, short(from), short(to))
}

func judgeCombined(run *resource.ReleaseRun, checks tally) error {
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
