package github

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
)

// CheckState is where a check run or a commit status stands.
type CheckState int

// The states of a check. Whatever is not known to have passed or failed is pending.
const (
	CheckPending CheckState = iota
	CheckPassed
	CheckFailed
)

// CheckResult is the newest word of one check run or commit status on a commit.
type CheckResult struct {
	Name  string
	State CheckState
	// ID grows with each try of a check run, which App reported. Both are zero for a commit status.
	ID, App int64
	// Description and URL are a commit status's, where they were read.
	Description, URL string
}

func resultOfRun(id, app int64, name, status, conclusion string) CheckResult {
	result := CheckResult{Name: name, App: app, ID: id}
	if strings.EqualFold(status, "completed") {
		result.State = CheckFailed
		if slices.Contains([]string{"success", "neutral", "skipped"}, strings.ToLower(conclusion)) {
			result.State = CheckPassed
		}
	}
	return result
}

func resultOfStatus(name, state string) CheckResult {
	result := CheckResult{Name: name}
	switch strings.ToLower(state) {
	case "success":
		result.State = CheckPassed
	case "failure", "error":
		result.State = CheckFailed
	}
	return result
}

// newestResults drops the earlier tries of each App's checks, and sorts by name.
func newestResults(results []CheckResult) []CheckResult {
	slices.SortStableFunc(results, func(a, b CheckResult) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.App, b.App), cmp.Compare(b.ID, a.ID))
	})
	return slices.CompactFunc(results, func(a, b CheckResult) bool { return a.Name == b.Name && a.App == b.App })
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
		results = append(results, resultOfRun(run.ID, run.App.ID, run.Name, run.Status, run.Conclusion))
	}
	return newestResults(results), nil
}

// Statuses reads the newest status of each context on a commit. The combined state is of no
// use, as it is pending when there are none.
func (s *Session) Statuses(ctx context.Context, commit string) ([]CheckResult, error) {
	type page struct {
		Statuses []struct {
			Context, State, Description string
			URL                         string `json:"target_url"`
		}
	}
	path := s.path("commits/%s/status", escapePath(commit))
	results, err := listIn(ctx, s.client, path, func(p page) (results []CheckResult) {
		for _, status := range p.Statuses {
			result := resultOfStatus(status.Context, status.State)
			result.Description, result.URL = status.Description, status.URL
			results = append(results, result)
		}
		return results
	})
	if err != nil {
		return nil, fmt.Errorf("list the statuses of %s@%s: %w", s.repo, commit, err)
	}
	return results, nil
}
