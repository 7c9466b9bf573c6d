package train

import (
	"fmt"
	"maps"
	"slices"

	"github.com/signalbox-dev/signalbox/internal/platform/github"
	"github.com/signalbox-dev/signalbox/internal/resource"
	"github.com/signalbox-dev/signalbox/internal/text/sorted"
)

// requiredCheck is a name that must be reported: by one App, or if that is zero by anyone.
type requiredCheck struct {
	name string
	app  int64
}

func (c requiredCheck) isMetBy(result github.CheckResult) bool {
	return result.Name == c.name && (c.app == 0 || c.app == result.App)
}

// namedChecks lists the checks that the projects and the rules name.
func (r requirements) namedChecks() []string {
	names := r.checksOfRules()
	for _, project := range r.projects {
		names = append(names, project.RequiredChecks...)
	}
	return sorted.Distinct(names)
}

// checksOfRules leaves out the publish status, which comes after the checks, and by which a rule can
// keep people from merging by hand.
func (r requirements) checksOfRules() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(r.rules.Checks)), r.isPublishContext)
}

func (r requirements) isPublishContext(name string) bool {
	return r.project.Publish != nil && name == r.project.Publish.StatusContext
}

// isRuledRun reports whether a rule asks for a check run. That counts even if it has the name of the publish
// status, or a project could be rid of any rule's check by giving its status that name.
func (r requirements) isRuledRun(result github.CheckResult) bool {
	apps, ruled := r.rules.Checks[result.Name]
	return ruled && !result.IsStatus() && r.isPublishContext(result.Name) &&
		(len(apps) == 0 || slices.Contains(apps, result.App))
}

// pinned says who must report a check for a project: each App that it or a rule pins the name to.
func (r requirements) pinned(project resource.ProjectSpec, name string) (checks []requiredCheck) {
	if name == r.ownCheck {
		return []requiredCheck{{name, r.ownApp}}
	}
	for _, app := range r.rules.Checks[name] {
		checks = append(checks, requiredCheck{name, app})
	}
	if app, pinned := project.CheckApps[name]; pinned || len(checks) == 0 {
		checks = append(checks, requiredCheck{name, app})
	}
	return checks
}

// trusts reports whether a project takes a result from its reporter.
func (r requirements) trusts(project resource.ProjectSpec, result github.CheckResult) bool {
	return slices.ContainsFunc(r.pinned(project, result.Name), func(c requiredCheck) bool { return c.isMetBy(result) })
}

// required lists the named checks, and some more. Each project is asked by itself, so that one's pin
// cannot hide a failure that another would count.
func (r requirements) required(more []string) (checks []requiredCheck) {
	for _, project := range r.projects {
		names := project.RequiredChecks
		if project.Mode == resource.ModeReleaseGated || len(project.CheckApps) > 0 {
			names = slices.Concat(names, r.checksOfRules(), more)
		}
		for _, name := range names {
			checks = append(checks, r.pinned(project, name)...)
		}
	}
	return checks
}

// countsUnnamed reports whether a result counts because a project and the rules name no checks at all.
func (r requirements) countsUnnamed(result github.CheckResult) bool {
	if len(r.checksOfRules()) > 0 || result.IsStatus() && r.isPublishContext(result.Name) {
		return false
	}
	return slices.ContainsFunc(r.projects, func(project resource.ProjectSpec) bool {
		return project.Mode == resource.ModeReleaseGated && len(project.RequiredChecks) == 0 && r.trusts(project, result)
	})
}

func (r requirements) isOwn(result github.CheckResult) bool {
	return result.Name == r.ownCheck && result.App == r.ownApp
}

// unmetChecks sorts the checks that count and have not passed.
type unmetChecks struct{ failed, pending, missing []string }

func (r requirements) unmet(results []github.CheckResult, more []string) unmetChecks {
	var found unmetChecks
	required, reported := r.required(more), map[requiredCheck]bool{}
	for _, result := range results {
		counts := r.isOwn(result) || r.countsUnnamed(result) || r.isRuledRun(result)
		for _, check := range required {
			if check.isMetBy(result) {
				counts, reported[check] = true, true
			}
		}
		switch {
		case counts && result.State == github.CheckFailed:
			found.failed = append(found.failed, result.Name)
		case counts && result.State == github.CheckPending:
			found.pending = append(found.pending, result.Name)
		}
	}
	for _, check := range required {
		switch {
		case reported[check]:
		case check.app == 0 || check.app == r.ownApp:
			found.missing = append(found.missing, check.name)
		default:
			found.missing = append(found.missing, fmt.Sprintf("%s by App %d", check.name, check.app))
		}
	}
	return unmetChecks{sorted.Distinct(found.failed), sorted.Distinct(found.pending), sorted.Distinct(found.missing)}
}

// problems is empty when all have passed. The gravest comes first.
func (u unmetChecks) problems() (problems []string) {
	add := func(what string, names []string) {
		if len(names) > 0 {
			problems = append(problems, what+someOf(names, ", "))
		}
	}
	add("is failing ", u.failed)
	add("is waiting for ", u.pending)
	add("has no result from ", u.missing)
	return problems
}

// othersChecks names what other CI has reported on a change, if every check counts.
func (r requirements) othersChecks(change github.OpenChange) (names []string) {
	for _, result := range change.Checks {
		if result.App != r.ownApp && r.countsUnnamed(result) {
			names = append(names, result.Name)
		}
	}
	return names
}

// requiredTogether lists what the combined commit of some changes must pass. With no checks named
// it is all that ran on any of them, so that CI that has yet to start is not mistaken for none.
func (r requirements) requiredTogether(changes []github.OpenChange) []string {
	names := append(r.namedChecks(), r.ownCheck)
	for _, change := range changes {
		names = append(names, r.othersChecks(change)...)
	}
	return sorted.Distinct(names)
}
