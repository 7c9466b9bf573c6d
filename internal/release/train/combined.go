package train

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/signalbox-dev/signalbox/internal/access/apply"
	"github.com/signalbox-dev/signalbox/internal/platform/github"
	"github.com/signalbox-dev/signalbox/internal/text/sorted"
)

// combination is a commit that merges some changes into the branch, and its checks.
type combination struct {
	commit  string
	changes []github.OpenChange
	// required names the checks that it must pass, and results has all that were reported.
	required []string
	results  []github.CheckResult
}

// judge returns nil if a combination is green, and otherwise a *wait or a *runEnd.
func (s *submitter) judge(ctx context.Context, repo github.Repo, needs requirements, combined combination) error {
	if !slices.ContainsFunc(combined.results, needs.isOwn) {
		err := s.Apply.Transact(ctx, func(tx *apply.Tx) error {
			return s.Checks.CheckCommit(ctx, tx.Store, repo, combined.commit, s.project().Branch)
		})
		if err != nil {
			return err
		}
	}
	return combined.verdict(needs)
}

func (c combination) verdict(needs requirements) error {
	checks, required := needs.unmet(c.results, c.required), needs.required(c.required)
	checks.pending = sorted.Distinct(append(checks.pending, c.yetToStart(required)...))
	symptom, subject := cmp.Or(checks.problems()...), "the combined commit "+short(c.commit)
	working := slices.ContainsFunc(c.results, func(result github.CheckResult) bool {
		return result.State == github.CheckPending && result.App != needs.ownApp
	})
	waiting := &wait{message: subject + " " + symptom, again: pollInterval}
	if working {
		waiting.symptom = symptom + ", which did not end in time"
	}
	skipped := someOf(c.untested(needs, required), ", ")
	switch {
	case len(checks.failed) > 0:
		return &runEnd{reason: ChecksFailed, message: waiting.message, symptom: symptom}
	case len(checks.missing) > 0:
		waiting.advice = "; run CI on pushes to signalbox/train/**, and name in requiredChecks only what runs there"
		return waiting
	case len(checks.pending) > 0:
		return waiting
	case skipped == "":
		return nil
	case working:
		// A job of the same name in another workflow may yet run.
		return &wait{message: fmt.Sprintf("%s skipped %s so far", subject, skipped), again: pollInterval}
	}
	const advice = "have it run on pushes to signalbox/train/**, or name in requiredChecks only what runs there"
	const untested = "%s ran on the changes but was skipped on %s, so nothing tested what would land; " + advice
	return endf(ChecksSkipped, untested, skipped, subject)
}

// untested names the required checks that ran on a change and were only skipped on the combination.
// Our own check is skipped only when nothing that is deployed differs.
func (c combination) untested(needs requirements, required []requiredCheck) (names []string) {
	for _, check := range required {
		ran := func(result github.CheckResult) bool {
			return check.isMetBy(result) && result.State != github.CheckSkipped
		}
		ranOn := func(change github.OpenChange) bool { return slices.ContainsFunc(change.Checks, ran) }
		if check.app != needs.ownApp && !slices.ContainsFunc(c.results, ran) && slices.ContainsFunc(c.changes, ranOn) {
			names = append(names, check.name)
		}
	}
	return sorted.Distinct(names)
}

// yetToStart names the required checks that an unfinished workflow has still to report. A job that
// needs others has no check run until they end, so meanwhile a job of its name in a quicker workflow
// would pass for it. The changes' heads show which jobs come with it.
func (c combination) yetToStart(required []requiredCheck) (names []string) {
	type job struct {
		name  string
		suite int64
	}
	reported, unfinished := map[job]bool{}, map[string][]int64{}
	for _, result := range c.results {
		reported[job{result.Name, result.Suite}] = true
		if result.State == github.CheckPending && !result.IsStatus() {
			unfinished[result.Name] = append(unfinished[result.Name], result.Suite)
		}
	}
	for _, change := range c.changes {
		requiredIn := map[int64][]string{}
		for _, result := range change.Checks {
			isRequired := slices.ContainsFunc(required, func(check requiredCheck) bool { return check.isMetBy(result) })
			if isRequired && !result.IsStatus() {
				requiredIn[result.Suite] = append(requiredIn[result.Suite], result.Name)
			}
		}
		for _, companion := range change.Checks {
			for _, suite := range unfinished[companion.Name] {
				isReported := func(name string) bool { return reported[job{name, suite}] }
				names = append(names, slices.DeleteFunc(slices.Clone(requiredIn[companion.Suite]), isReported)...)
			}
		}
	}
	return names
}
