package train

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/signalbox-dev/signalbox/internal/platform/github"
	"github.com/signalbox-dev/signalbox/internal/resource"
	"github.com/signalbox-dev/signalbox/internal/text/phrase"
)

// standard is what a project and its branch's rules ask of a change and of the combined commit.
type standard struct {
	project resource.ProjectSpec
	rules   github.BranchRules
	// ownCheck counts only if ownApp reported it.
	ownCheck string
	ownApp   int64
}

func (t *Train) standardOf(project resource.ProjectSpec, rules github.BranchRules) standard {
	return standard{project: project, rules: rules, ownCheck: t.OwnCheck, ownApp: t.GitHub.ID()}
}

// named lists the checks that the project and the rules name. With none, every reported check counts.
func (s standard) named() []string {
	names := slices.Concat(s.project.RequiredChecks, slices.Collect(maps.Keys(s.rules.Checks)))
	return slices.DeleteFunc(names, s.isPublishStatus)
}

func (s standard) isPublishStatus(name string) bool {
	return s.project.Publish != nil && name == s.project.Publish.StatusContext
}

// trusts reports whether a result comes from whoever must report that check.
func (s standard) trusts(result github.CheckResult) bool {
	if result.Name == s.ownCheck {
		return result.App == s.ownApp
	}
	if app, pinned := s.project.CheckApps[result.Name]; pinned {
		return result.App == app
	}
	// GitHub pins commit statuses too, but does not say which App set one.
	app := s.rules.Checks[result.Name]
	return app == 0 || result.App == 0 || result.App == app
}

// tally sorts the checks that count and have not passed.
type tally struct{ failed, pending, missing []string }

func (s standard) tally(results []github.CheckResult, required []string) tally {
	var found tally
	everyCounts, reported := len(s.named()) == 0, map[string]bool{}
	for _, result := range results {
		counts := everyCounts || result.Name == s.ownCheck || slices.Contains(required, result.Name)
		if !counts || !s.trusts(result) || s.isPublishStatus(result.Name) {
			continue
		}
		reported[result.Name] = true
		switch result.State {
		case github.CheckPassed:
		case github.CheckFailed:
			found.failed = append(found.failed, result.Name)
		case github.CheckPending:
			found.pending = append(found.pending, result.Name)
		}
	}
	found.missing = slices.DeleteFunc(distinct(required), func(name string) bool { return reported[name] })
	return found
}

// problem is empty when all have passed.
func (t tally) problem() string {
	switch {
	case len(t.failed) > 0:
		return "is failing " + someOf(t.failed, ", ")
	case len(t.pending) > 0:
		return "is waiting for " + someOf(t.pending, ", ")
	case len(t.missing) > 0:
		return "has no result from " + someOf(t.missing, ", ")
	}
	return ""
}

const mergeabilityUnknown = "is waiting for GitHub to say whether it can merge"

// problem says what keeps a change from being green, or nothing if it is.
func (s standard) problem(change github.OpenChange) string {
	if problem := s.tally(change.Checks, s.named()).problem(); problem != "" {
		return problem
	}
	switch {
	case len(s.named()) == 0 && len(s.othersChecks(change)) == 0:
		// Our own check ends within a second, before other CI has even begun.
		return "has no checks from CI (if " + s.ownCheck + " is enough, name it in the project's requiredChecks)"
	case s.reviewProblem(change) != "":
		return s.reviewProblem(change)
	case change.Conflicting:
		return "conflicts with " + s.project.Branch
	case !change.Mergeable:
		return mergeabilityUnknown
	}
	return ""
}

func (s standard) reviewProblem(change github.OpenChange) string {
	needed := max(s.project.RequiredApprovals, s.rules.Approvals)
	switch {
	case change.ChangesRequested:
		return "has a review that requests changes"
	case change.Approvals < needed:
		return fmt.Sprintf("has %d of %d approving reviews", change.Approvals, needed)
	case change.ReviewRequired:
		return "lacks a required review"
	}
	return ""
}

func (s standard) othersChecks(change github.OpenChange) (names []string) {
	for _, result := range change.Checks {
		if result.App != s.ownApp && s.trusts(result) && !s.isPublishStatus(result.Name) {
			names = append(names, result.Name)
		}
	}
	return names
}

// requiredTogether lists what the combined commit of some changes must pass. With no checks named
// it is all that ran on any of them, so that CI that has yet to start is not mistaken for none.
func (s standard) requiredTogether(changes []github.OpenChange) []string {
	names := s.named()
	if len(names) == 0 {
		for _, change := range changes {
			names = append(names, s.othersChecks(change)...)
		}
	}
	return distinct(append(names, s.ownCheck))
}

// exclusion says why a pull request is not an open change, or nothing if it is one.
func (s standard) exclusion(change github.OpenChange) string {
	switch {
	case change.Draft:
		return "is a draft"
	case change.Fork:
		return "comes from a fork"
	}
	for _, label := range change.Labels {
		if slices.ContainsFunc(s.project.HoldLabels, func(hold string) bool { return strings.EqualFold(hold, label) }) {
			return "has the label " + label
		}
	}
	return ""
}

// openChanges leaves out, besides, what the last run landed: GitHub takes a while to mark that as merged.
func (s standard) openChanges(pulls []github.OpenChange, landed []resource.Change) []github.OpenChange {
	heads := map[resource.Pin]bool{}
	for _, change := range landed {
		heads[change.Pin] = true
	}
	return slices.DeleteFunc(slices.Clone(pulls), func(change github.OpenChange) bool {
		return s.exclusion(change) != "" || heads[pinOf(change)]
	})
}

func pinOf(change github.OpenChange) resource.Pin {
	return resource.Pin{Number: change.Number, Head: change.Head}
}

func distinct(names []string) []string { return slices.Compact(slices.Sorted(slices.Values(names))) }

// someOf joins the first few of a list, and counts the rest.
func someOf(items []string, separator string) string { return phrase.SomeJoined(items, separator, 10) }
