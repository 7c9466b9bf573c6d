package train

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/signalbox-dev/signalbox/internal/access/apply"
	"github.com/signalbox-dev/signalbox/internal/platform/github"
	"github.com/signalbox-dev/signalbox/internal/resource"
)

// A run merges its changes one after another, so it has made a commit of the first one, of the first
// two, and so on. The search has CI test those, halving the range each time, for the first that fails.
// It runs after the run has ended: it lands nothing, and does not keep the branch from another run.

// beginSearch is part of ending a run that its changes made fail.
func beginSearch(ctx context.Context, tx *apply.Tx, run *resource.ReleaseRun, end *runEnd) error {
	changes := run.Status.Changes
	search := &resource.CulpritSearch{Failing: len(changes), Symptom: end.symptom, Since: tx.Now}
	if end.conflicting > 0 {
		at := slices.IndexFunc(changes, func(change resource.Change) bool { return change.Number == end.conflicting })
		search.Passing, search.Failing = at, at+1
	} else if wanted, err := worthSearching(ctx, tx, run); !wanted {
		return err
	}
	run.Status.Search = search
	return concludeSearch(ctx, tx, run)
}

// worthSearching spends CI on automatic runs alone, and not on a retry whose culprit is known or sought.
func worthSearching(ctx context.Context, reader resource.Reader, run *resource.ReleaseRun) (bool, error) {
	unrecorded := func(change resource.Change) bool { return change.Merge == "" }
	if run.Spec.PolicyRef == nil || slices.ContainsFunc(run.Status.Changes, unrecorded) {
		return false, nil
	}
	policy, err := resource.Find[resource.ReleasePolicy](ctx, reader, run.Metadata.Namespace, run.Spec.PolicyRef.Name)
	if policy == nil || culpritAmong(policy, run.Spec.Pins) > 0 {
		return false, err
	}
	searching, err := searchingRun(ctx, reader, policy)
	return searching == "" && err == nil, err
}

// searchingRun names the run of a policy whose culprit is being sought, if there is one.
func searchingRun(ctx context.Context, reader resource.Reader, policy *resource.ReleasePolicy) (string, error) {
	terms := []string{resource.Unfinished, resource.OfProject(policy.Metadata.Namespace, policy.Spec.ProjectRef.Name)}
	runs, err := resource.List[resource.ReleaseRun](ctx, reader, resource.Query{Terms: terms})
	for _, run := range runs {
		if run.Status.Search.Active() && run.Spec.PolicyRef.Name == policy.Metadata.Name {
			return run.Metadata.Name, nil
		}
	}
	return "", err
}

// concludeSearch names the culprit if only one change is left, and tells the policy.
func concludeSearch(ctx context.Context, tx *apply.Tx, run *resource.ReleaseRun) error {
	search := run.Status.Search
	if search.Failing-search.Passing > 1 {
		return nil
	}
	culprit := run.Status.Changes[search.Passing].Pin
	search.Culprit = culprit.Number
	return amendPolicy(ctx, tx, run, func(policy *resource.ReleasePolicy) {
		earlierHead := func(pin resource.Pin) bool { return pin.Number == culprit.Number }
		others := slices.DeleteFunc(policy.Status.Culprits, earlierHead)
		all := slices.Concat(others, []resource.Pin{culprit})
		policy.Status.Culprits = all[max(len(all)-resource.MaxChanges, 0):]
	})
}

// searchCulprit takes the search as far as it can go now, and says when to look again if it goes on.
func (s *submitter) searchCulprit(ctx context.Context) (time.Duration, error) {
	for s.run.Status.Search.Active() {
		half := (s.run.Status.Search.Passing + s.run.Status.Search.Failing) / 2
		outcome := s.tryFirst(ctx, half)
		left := s.run.Status.Search.Since.Add(time.Duration(s.project().CheckTimeout)).Sub(s.Apply.Now())
		var end *runEnd
		var pause *wait
		var symptom string
		switch {
		case ctx.Err() != nil:
			return 0, ctx.Err()
		case errors.As(outcome, &end):
			symptom = end.symptom
		case errors.As(outcome, &pause) && left > 0:
			return min(pause.again, left), nil
		case pause != nil:
			symptom = pause.symptom
		case github.RetryIn(outcome) > 0 && left > 0:
			return github.RetryIn(outcome), nil
		case outcome != nil && github.RetryIn(outcome) == 0 && !github.Refused(outcome) && !errors.Is(outcome, errNoGitHub):
			return 0, outcome
		}
		err := s.save(ctx, func(tx *apply.Tx, run *resource.ReleaseRun) error {
			switch search := run.Status.Search; {
			case outcome == nil:
				search.Passing = half
			case symptom != "":
				search.Failing, search.Symptom = half, symptom
			default:
				search.Abandoned = outcome.Error()
			}
			run.Status.Search.Since = tx.Now
			return concludeSearch(ctx, tx, run)
		})
		if err != nil {
			return 0, err
		}
	}
	return 0, nil
}

// tryFirst returns nil if the first so many of the run's changes pass together.
func (s *submitter) tryFirst(ctx context.Context, count int) error {
	commit := s.run.Status.Changes[count-1].Merge
	switch {
	case s.run.Terminating():
		return endf(Cancelled, "the run was deleted")
	case commit == s.run.Status.Base:
		return nil
	}
	session, err := s.reader(ctx)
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
	if err := s.putToTest(ctx, commit); err != nil {
		return err
	}
	results, err := session.CheckResults(ctx, commit)
	if err != nil {
		return err
	}
	changes = changes[:count]
	return s.judge(ctx, session.Repo(), needs, combination{commit, changes, needs.requiredTogether(changes), results})
}

func (s *submitter) putToTest(ctx context.Context, commit string) error {
	if s.run.Status.Search.Commit == commit {
		return nil
	}
	session, err := s.writer(ctx)
	if err != nil {
		return err
	}
	if err := session.PushForCI(ctx, s.run.ScratchBranch(), s.run.Status.Base, commit); err != nil {
		return err
	}
	return s.save(ctx, func(tx *apply.Tx, run *resource.ReleaseRun) error {
		run.Status.Search.Commit, run.Status.Search.Since = commit, tx.Now
		return nil
	})
}
