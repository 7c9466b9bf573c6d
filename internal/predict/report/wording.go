package report

import (
	"slices"
	"strings"

	"github.com/signalbox-dev/signalbox/internal/predict/finding"
	"github.com/signalbox-dev/signalbox/internal/text/phrase"
)

// How many characters of a name and of a message are shown. JSON has them whole.
const (
	maxName    = 250
	maxMessage = 1000
)

// outcome is the report in a few words. It holds nobody else's text.
func (r Report) outcome(rows []row) string {
	if r.Impact != nil && r.Impact.Environments > 0 {
		return r.Impact.outcome()
	}
	counts := countResults(rows)
	var denials, unevaluated string
	if n := counts[finding.Deny]; n > 0 {
		denials = phrase.Count(n, "violation") + " the cluster would refuse"
	}
	if n := len(r.unevaluated()); n > 0 {
		unevaluated = "could not evaluate " + phrase.Count(n, "environment")
	}
	switch {
	case denials != "" || unevaluated != "":
		return joinNonEmpty("; ", unevaluated, denials)
	case r.Verdict == Deny:
		return "the cluster would refuse this"
	case r.Verdict.Blocks():
		return "could not evaluate"
	case r.Verdict == Skipped:
		return "skipped, no environment to check"
	case len(rows) > 0:
		if caused := len(slices.DeleteFunc(slices.Clone(rows), row.isBystander)); caused > 0 {
			return "passed with " + phrase.Count(caused, "warning")
		}
		return "passed with no new warning"
	}
	return "passed"
}

// conclusion is the outcome where it follows the verdict's own name.
func (r Report) conclusion(rows []row) string {
	outcome := r.outcome(rows)
	if outcome == "passed" {
		return "the cluster would admit this"
	}
	return strings.TrimPrefix(outcome, "skipped, ")
}

func (i Impact) outcome() string {
	var parts []string
	for _, part := range []struct {
		count  int
		effect string
	}{
		{i.StartRefused, "would start being refused"},
		{i.StopRefused, "would stop being refused"},
		{i.StillRefused, "would stay refused"},
		{i.NewlyWarned, "would get a new warning"},
		{i.Unevaluated, "could not be evaluated"},
	} {
		if part.count > 0 {
			parts = append(parts, phrase.Count(part.count, "environment")+" "+part.effect)
		}
	}
	if len(parts) == 0 {
		return "no effect on " + phrase.Count(i.Environments, "environment")
	}
	return strings.Join(parts, "; ")
}

func (r Report) unevaluated() []string {
	return r.namesWhere(func(e Environment) bool { return e.Verdict.known() == Error })
}

// scope says what was checked, and against what.
func (r Report) scope() string {
	environments, objects := len(r.Environments), 0
	for _, environment := range r.Environments {
		objects += len(environment.Resources)
	}
	scope := "Checked " + phrase.Count(objects, "object") + " in " + phrase.Count(environments, "environment")
	if r.Impact != nil {
		scope = "Compared old and new policies on " + phrase.Count(r.Impact.Environments, "environment")
	} else if environments == 0 {
		return ""
	}
	return joinNonEmpty(" of ", scope, r.App) + "."
}

// describe names the source, with its commit cut to 12 digits.
func (s PolicySource) describe() string {
	place := joinNonEmpty(" ", strings.TrimPrefix(strings.TrimSuffix(s.RepoURL, ".git"), "https://"), s.Path)
	if s.Commit != "" {
		place += " at " + joinNonEmpty(" ", s.Revision, shortCommit(s.Commit))
	}
	return joinNonEmpty(" for ", "Policies", s.Cluster) + ": " + place
}

func shortCommit(commit string) string { return commit[:min(len(commit), 12)] }

// advice says what to do next. Retry is how to run the check again.
func (r Report) advice(rows []row, retry string) []string {
	var advice []string
	has := func(matches func(row) bool) bool { return slices.ContainsFunc(rows, matches) }
	switch {
	case r.Impact != nil && r.Impact.StartRefused > 0:
		advice = append(advice, "Fix those environments first, or bring the rule in as Audit, then "+retry+".")
	case r.Impact == nil && has(func(r row) bool { return r.Result == finding.Deny }):
		advice = append(advice, "Change what is denied. If the policy is at fault, correct it and "+retry+".")
		if has(func(r row) bool { return r.Result == finding.Deny && r.Status == finding.Existing }) {
			advice = append(advice,
				"An existing denial is on the base branch too. It still fails, because the cluster still refuses it.")
		}
	}
	if r.Verdict.known() == Error {
		advice = append(advice, "What could not be evaluated has no verdict. Remove the cause, then "+retry+".")
	}
	if has(func(r row) bool { return r.Result == finding.Undecided }) {
		advice = append(advice,
			"What is undecided was not evaluated: it needs a live cluster or registry, and may yet be refused.")
	}
	return advice
}

// remarks are the notes, and what else a reader should know about whole environments.
func (r Report) remarks() []string {
	var remarks []string
	if names := r.namesWhere(func(e Environment) bool { return e.Advisory && e.Verdict.Blocks() }); names != nil {
		remarks = append(remarks, "The cluster is advisory, so this does not block: "+SomeOf(names)+".")
	}
	if names := r.namesWhere(func(e Environment) bool { return e.Removed }); names != nil {
		remarks = append(remarks, "Removed by this change: "+SomeOf(names)+".")
	}
	if r.Impact != nil && r.Impact.Withheld > 0 {
		remarks = append(remarks, "Other repositories hold "+phrase.Count(r.Impact.Withheld, "environment")+
			". They are only counted here, because a policy's message can quote what it judges.")
	}
	return append(remarks, r.Notes...)
}

// describe names a changed object, and warns where its deletion takes more with it.
func (c changeRow) describe() string {
	text := c.environment + ": " + joinNonEmpty(" in namespace ", c.Resource, c.Namespace)
	switch c.Action {
	case Deleted:
		text += c.takesAlong()
	case Moved:
		text += ", to " + c.To
	}
	return text
}

// SomeOf lists the first few names and counts the rest.
func SomeOf(names []string) string { return phrase.Some(names, 10) }

func joinNonEmpty(separator string, parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), separator)
}

func capitalize(ascii string) string { return strings.ToUpper(ascii[:1]) + ascii[1:] }
