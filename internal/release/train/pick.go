package train

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/signalbox-dev/signalbox/internal/access/apply"
	"github.com/signalbox-dev/signalbox/internal/platform/github"
	"github.com/signalbox-dev/signalbox/internal/resource"
)

// mergeabilityPatience is how long a new run waits for GitHub to work out what can merge.
const mergeabilityPatience = time.Minute

// pinChanges fixes what the run releases. It trusts nothing that intake, or anyone, saw earlier.
func (s *submitter) pinChanges(ctx context.Context) error {
	if err := mayGoOn(ctx, s.Apply, s.run, s.Apply.Now()); err != nil {
		return err
	}
	session, err := s.reader(ctx)
	if err != nil {
		return err
	}
	open, needs, err := s.readBranch(ctx, session, s.project())
	if err != nil {
		return err
	}
	if err := needs.inspectGreen(ctx, session, open); err != nil {
		return err
	}
	var refusal error
	err = s.save(ctx, func(tx *apply.Tx, run *resource.ReleaseRun) error {
		onBranch, err := projectsOnBranch(ctx, tx, run.Status.Project)
		if err != nil {
			return err
		}
		landed, err := lastLanded(ctx, tx, onBranch)
		if err != nil {
			return err
		}
		var chosen selection
		chosen, refusal = pick(run.Spec, needs, open.Changes, landed, tx.Now.Sub(run.Status.StartTime) < mergeabilityPatience)
		if errors.As(refusal, new(*wait)) {
			return nil
		}
		// Even if the run is refused, so that the pull requests hear why.
		run.Status.Changes, run.Status.Skipped = recordOf(chosen.taken), chosen.skipped
		if refusal == nil {
			run.Status.Base, run.Status.RequiredChecks = open.Head, needs.requiredTogether(chosen.taken)
			setCondition(run, resource.Assembled, resource.Unknown, Merging, "", tx.Now)
			setCondition(run, resource.Succeeded, resource.Unknown, Merging, "merging "+numbersOf(run.Status.Changes), tx.Now)
		}
		return nil
	})
	return cmp.Or(err, refusal)
}

type selection struct {
	taken   []github.OpenChange
	skipped []resource.SkippedChange
}

// pick chooses a run's changes. Those that it names must all be green; otherwise it takes those that are.
func pick(
	spec resource.ReleaseRunSpec, needs requirements, pulls []github.OpenChange, landed []resource.Change, patient bool,
) (selection, error) {
	named := namedBy(spec)
	var chosen selection
	var problems []string
	for _, change := range needs.openChanges(pulls, landed) {
		_, isNamed := named[change.Number]
		reason := needs.problem(change)
		switch {
		case !isNamed && spec.PolicyRef != nil:
			reason = cmp.Or(reason, "was left out by the policy")
		case len(named) > 0 && !isNamed:
			reason = "was not asked for"
		case reason == mergeabilityUnknown && patient:
			return selection{}, &wait{message: fmt.Sprintf("#%d %s", change.Number, reason), again: shortPoll}
		case reason != "":
			problems = append(problems, fmt.Sprintf("#%d %s", change.Number, reason))
		case len(chosen.taken) == resource.MaxChanges:
			reason = "is past the most changes that one run takes"
		}
		if isNamed || reason == "" {
			chosen.taken = append(chosen.taken, change)
		} else {
			chosen.skipped = append(chosen.skipped, resource.SkippedChange{Number: change.Number, Reason: reason})
		}
	}
	switch err := stillOpen(needs, pulls, named); {
	case err != nil:
		return chosen, err
	case len(problems) > 0 && (len(named) > 0 || len(chosen.taken) == 0):
		return chosen, endf(ChangesNotGreen, "%s", someOf(problems, "; "))
	case len(chosen.taken) == 0:
		project := needs.project
		return chosen, endf(NoOpenChanges, "no pull request into %s of %s is ready", project.Branch, project.Repository)
	}
	return chosen, nil
}

// namedBy maps the number of each change that a run names to its head, if that is named too.
func namedBy(spec resource.ReleaseRunSpec) map[int]string {
	named := map[int]string{}
	for _, number := range spec.Changes {
		named[number] = ""
	}
	for _, pin := range spec.Pins {
		named[pin.Number] = pin.Head
	}
	return named
}

// stillOpen ends a run unless each of some changes is an open one, at its head if that is given.
func stillOpen(needs requirements, pulls []github.OpenChange, heads map[int]string) error {
	if refusal := needs.refusal(); refusal != nil {
		return refusal
	}
	byNumber := map[int]github.OpenChange{}
	for _, change := range pulls {
		byNumber[change.Number] = change
	}
	for _, number := range slices.Sorted(maps.Keys(heads)) {
		switch change, open := byNumber[number]; {
		case !open:
			return endf(ChangeWithdrawn, "#%d is not an open pull request into %s", number, needs.project.Branch)
		case needs.exclusion(change) != "":
			return endf(ChangeWithdrawn, "#%d %s", number, needs.exclusion(change))
		case heads[number] != "" && heads[number] != change.Head:
			now, pinned := short(change.Head), short(heads[number])
			return endf(ChangePushed, "#%d was pushed to: its head is %s, not %s", number, now, pinned)
		}
	}
	return nil
}

func recordOf(taken []github.OpenChange) (changes []resource.Change) {
	for _, change := range taken {
		changes = append(changes, resource.Change{
			Pin: pinOf(change), Title: change.Title, Author: change.Author, Bump: bumpOfLabels(change.Labels),
		})
	}
	return changes
}
