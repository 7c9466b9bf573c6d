package github

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// CheckState is where a check run or a commit status stands.
type CheckState int

// The states of a check. Whatever is not known to have ended is pending.
const (
	CheckPending CheckState = iota
	CheckPassed
	CheckFailed
	// CheckSkipped tested nothing.
	CheckSkipped
)

// CheckResult is the word that counts of one job, or of one commit status, on a commit.
// Jobs of different workflows may share a name.
type CheckResult struct {
	Name  string
	State CheckState
	// App reported it. It is zero for a status that a person set.
	App int64
	// ID grows with each try of a check run, and Suite is its workflow run. Both are zero for a commit status.
	ID, Suite int64
	// Description and URL are a commit status's, where they were read.
	Description, URL string
}

// IsStatus reports whether the result is a commit status, and no check run.
func (r CheckResult) IsStatus() bool { return r.ID == 0 }

func stateOfRun(status, conclusion string) CheckState {
	if !strings.EqualFold(status, "completed") {
		return CheckPending
	}
	switch strings.ToLower(conclusion) {
	case "success", "neutral":
		return CheckPassed
	case "skipped":
		return CheckSkipped
	}
	return CheckFailed
}

// CheckResults reads all of a commit's check runs and statuses.
func (s *Session) CheckResults(ctx context.Context, commit string) ([]CheckResult, error) {
	runs, err := s.CheckRuns(ctx, commit, "")
	if err != nil {
		return nil, err
	}
	results, err := s.Statuses(ctx, commit)
	if err != nil {
		return nil, err
	}
	for _, run := range runs {
		s.remember(appOfSuite, fmt.Sprint(run.Suite.ID), run.App.ID, 0)
		state := stateOfRun(run.Status, run.Conclusion)
		results = append(results, CheckResult{Name: run.Name, State: state, App: run.App.ID, ID: run.ID, Suite: run.Suite.ID})
	}
	return s.withoutEarlierTries(ctx, commit, results)
}

// appOfSuite is the kind, in the cache, of the App that a check suite belongs to.
const appOfSuite = "app of suite"

// withoutEarlierTries keeps one result for each job, and sorts by name. A re-run stays in its suite.
// A workflow that is triggered again gets a new suite, which only the list of workflow runs tells
// from another workflow's. If the App may not read that list, both count.
func (s *Session) withoutEarlierTries(ctx context.Context, commit string, all []CheckResult) ([]CheckResult, error) {
	results := s.lastTries(all, func(suite int64) string { return fmt.Sprint(suite) })
	if !failureHasNamesake(results) {
		return results, nil
	}
	runs, err := s.WorkflowRuns(ctx, commit)
	if errors.Is(err, ErrNotGranted) {
		return results, nil
	}
	if err != nil {
		return nil, err
	}
	triggers := map[int64]string{}
	for _, run := range runs {
		triggers[run.Suite] = fmt.Sprintln(run.Workflow, run.Event, run.Branch)
	}
	return s.lastTries(results, func(suite int64) string { return cmp.Or(triggers[suite], fmt.Sprint(suite)) }), nil
}

// lastTries keeps the newest try of each job. One that was skipped replaces none that ran, except of
// our own checks, where skipped is a verdict.
func (s *Session) lastTries(results []CheckResult, originOf func(suite int64) string) []CheckResult {
	type job struct {
		name, origin string
		app          int64
	}
	slices.SortStableFunc(results, func(a, b CheckResult) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.App, b.App), cmp.Compare(a.ID, b.ID))
	})
	var kept []CheckResult
	places := map[job]int{}
	for _, result := range results {
		key := job{result.Name, originOf(result.Suite), result.App}
		if result.App == s.app.id && !result.IsStatus() {
			key.origin = "ours"
		}
		switch place, seen := places[key]; {
		case !seen:
			places[key], kept = len(kept), append(kept, result)
		case result.State != CheckSkipped || result.App == s.app.id:
			kept[place] = result
		}
	}
	return kept
}

// failureHasNamesake looks, in sorted results, for a failed check run and a later one of its name and App.
func failureHasNamesake(results []CheckResult) bool {
	for i := 1; i < len(results); i++ {
		earlier, later := results[i-1], results[i]
		if earlier.State == CheckFailed && !earlier.IsStatus() && earlier.Name == later.Name && earlier.App == later.App {
			return true
		}
	}
	return false
}
