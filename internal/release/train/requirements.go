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

// requirements is what a project and its branch's rules ask of a change and of the combined commit.
type requirements struct {
	project resource.ProjectSpec
	rules   github.BranchRules
	// ownCheck counts only if ownApp reported it.
	ownCheck string
	ownApp   int64
}

func (t *Train) requirementsOf(project resource.ProjectSpec, rules github.BranchRules) requirements {
	return requirements{project: project, rules: rules, ownCheck: t.OwnCheck, ownApp: t.GitHub.ID()}
}

// namedChecks lists the checks that the project and the rules name. With none, every reported check counts.
func (r requirements) namedChecks() []string {
	names := slices.Concat(r.project.RequiredChecks, slices.Collect(maps.Keys(r.rules.Checks)))
	return slices.DeleteFunc(names, r.isPublishStatus)
}

func (r requirements) isPublishStatus(name string) bool {
	return r.project.Publish != nil && name == r.project.Publish.StatusContext
}

// trusts reports whether a result comes from whoever must report that check.
func (r requirements) trusts(result github.CheckResult) bool {
	if result.Name == r.ownCheck {
		return result.App == r.ownApp
	}
	if app, pinned := r.project.CheckApps[result.Name]; pinned {
		return result.App == app
	}
	// GitHub pins commit statuses too, but does not say which App set one.
	app := r.rules.Checks[result.Name]
	return app == 0 || result.App == 0 || result.App == app
}

// unmetChecks sorts the checks that count and have not passed.
type unmetChecks struct{ failed, pending, missing []string }

func (r requirements) unmet(results []github.CheckResult, required []string) unmetChecks {
	var found unmetChecks
	everyCounts, reported := len(r.namedChecks()) == 0, map[string]bool{}
	for _, result := range results {
		counts := everyCounts || result.Name == r.ownCheck || slices.Contains(required, result.Name)
		if !counts || !r.trusts(result) || r.isPublishStatus(result.Name) {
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
func (t unmetChecks) problem() string {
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
func (r requirements) problem(change github.OpenChange) string {
	if problem := r.unmet(change.Checks, r.namedChecks()).problem(); problem != "" {
		return problem
	}
	switch {
	case len(r.namedChecks()) == 0 && len(r.othersChecks(change)) == 0:
		// Our own check ends within a second, before other CI has even begun.
		return "has no checks from CI (if " + r.ownCheck + " is enough, name it in the project's requiredChecks)"
	case r.reviewProblem(change) != "":
		return r.reviewProblem(change)
	case change.Conflicting:
		return "conflicts with " + r.project.Branch
	case !change.Mergeable:
		return mergeabilityUnknown
	}
	return ""
}

func (r requirements) reviewProblem(change github.OpenChange) string {
	needed := max(r.project.RequiredApprovals, r.rules.Approvals)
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

func (r requirements) othersChecks(change github.OpenChange) (names []string) {
	for _, result := range change.Checks {
		if result.App != r.ownApp && r.trusts(result) && !r.isPublishStatus(result.Name) {
			names = append(names, result.Name)
		}
	}
	return names
}

// requiredTogether lists what the combined commit of some changes must pass. With no checks named
// it is all that ran on any of them, so that CI that has yet to start is not mistaken for none.
func (r requirements) requiredTogether(changes []github.OpenChange) []string {
	names := r.namedChecks()
	if len(names) == 0 {
		for _, change := range changes {
			names = append(names, r.othersChecks(change)...)
		}
	}
	return distinct(append(names, r.ownCheck))
}

// exclusion says why a pull request is not an open change, or nothing if it is one.
func (r requirements) exclusion(change github.OpenChange) string {
	switch {
	case change.Draft:
		return "is a draft"
	case change.Fork:
		return "comes from a fork"
	}
	for _, label := range change.Labels {
		if slices.ContainsFunc(r.project.HoldLabels, func(hold string) bool { return strings.EqualFold(hold, label) }) {
			return "has the label " + label
		}
	}
	return ""
}

// openChanges leaves out, besides, what the last run landed: GitHub takes a while to mark that as merged.
func (r requirements) openChanges(pulls []github.OpenChange, landed []resource.Change) []github.OpenChange {
	heads := map[resource.Pin]bool{}
	for _, change := range landed {
		heads[change.Pin] = true
	}
	return slices.DeleteFunc(slices.Clone(pulls), func(change github.OpenChange) bool {
		return r.exclusion(change) != "" || heads[pinOf(change)]
	})
}

func pinOf(change github.OpenChange) resource.Pin {
	return resource.Pin{Number: change.Number, Head: change.Head}
}

func distinct(names []string) []string { return slices.Compact(slices.Sorted(slices.Values(names))) }

// someOf joins the first few of a list, and counts the rest.
func someOf(items []string, separator string) string { return phrase.SomeJoined(items, separator, 10) }
