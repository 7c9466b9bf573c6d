package train

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/signalbox-dev/signalbox/internal/platform/github"
	"github.com/signalbox-dev/signalbox/internal/resource"
	"github.com/signalbox-dev/signalbox/internal/text/phrase"
)

// requirements is what a branch's projects and rules ask of a change and of the combined commit.
type requirements struct {
	// project is the one that releases. projects has it and all others on the branch, and each must be satisfied.
	project  resource.ProjectSpec
	projects []resource.ProjectSpec
	rules    github.BranchRules
	// ownCheck counts only if ownApp reported it.
	ownCheck string
	ownApp   int64
	// brokenRules has what inspect found, by the change's number.
	brokenRules map[int][]string
}

// readBranch reads a project's branch from GitHub, and all that is asked of the changes to it.
func (t *Train) readBranch(
	ctx context.Context, session *github.Session, project resource.ProjectSpec,
) (github.OpenChanges, requirements, error) {
	open, err := session.OpenChanges(ctx, project.Branch)
	if err != nil {
		return open, requirements{}, err
	}
	needs := requirements{
		project: project, projects: []resource.ProjectSpec{project}, rules: open.Rules,
		ownCheck: t.OwnCheck, ownApp: t.GitHub.ID(), brokenRules: map[int][]string{},
	}
	onBranch, err := projectsOnBranch(ctx, t.Apply, project)
	for _, other := range onBranch {
		needs.projects = append(needs.projects, other.Spec)
	}
	return open, needs, err
}

const mergeabilityUnknown = "is waiting for GitHub to say whether it can merge"

// problems lists all that keeps a change from being green.
func (r requirements) problems(change github.OpenChange) []string {
	problems := r.unmet(change.Checks, nil).problems()
	if len(problems) == 0 && len(r.namedChecks()) == 0 && len(r.othersChecks(change)) == 0 {
		// Our own check ends within a second, before other CI has even begun.
		advice := "if " + r.ownCheck + " is enough, name it in the project's requiredChecks"
		problems = append(problems, "has no checks from CI ("+advice+")")
	}
	problems = slices.Concat(problems, r.reviewProblems(change), r.brokenRules[change.Number])
	switch {
	case change.Conflicting:
		problems = append(problems, "conflicts with "+r.project.Branch)
	case !change.Mergeable:
		problems = append(problems, mergeabilityUnknown)
	}
	return problems
}

// problem is the first of them, or empty for a green change.
func (r requirements) problem(change github.OpenChange) string { return cmp.Or(r.problems(change)...) }

// exclusion says why a pull request is not an open change, or nothing if it is one.
func (r requirements) exclusion(change github.OpenChange) string {
	switch {
	case change.Draft:
		return "is a draft"
	case change.Fork:
		return "comes from a fork"
	}
	for _, label := range change.Labels {
		isLabel := func(hold string) bool { return strings.EqualFold(hold, label) }
		for _, project := range r.projects {
			if slices.ContainsFunc(project.HoldLabels, isLabel) {
				return "has the label " + label
			}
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

// someOf joins the first few of a list, and counts the rest.
func someOf(items []string, separator string) string { return phrase.SomeJoined(items, separator, 10) }
