package train

import (
	"context"
	"fmt"
	"slices"

	"github.com/signalbox-dev/signalbox/internal/apply"
	"github.com/signalbox-dev/signalbox/internal/github"
	"github.com/signalbox-dev/signalbox/internal/resource"
)

// check waits for the combined commit to be green.
func (p *pass) check(ctx context.Context) error {
	if err := p.verify(ctx); err != nil {
		return err
	}
	return p.done(ctx, resource.Checked, "passed "+someOf(p.run.Status.RequiredChecks, ", "), nil)
}

// verify returns nil only if the run could land this moment.
func (p *pass) verify(ctx context.Context) error {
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
	checks := asked.tally(results, slices.Concat(p.run.Status.RequiredChecks, asked.named()))
	if slices.Contains(checks.missing, p.OwnCheck) {
		err := p.Apply.Transact(ctx, func(tx *apply.Tx) error {
			return p.CheckCommit(ctx, tx.Store, session.Repo(), p.run.Status.Commit, p.project().Branch)
		})
		if err != nil {
			return err
		}
	}
	return judgeCombined(p.run, checks)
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
	return endf(BranchMoved, "%s moved from %s to %s during the run", run.Status.Project.Branch, short(run.Status.Base), short(to))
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
