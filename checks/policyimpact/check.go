// Package policyimpact says what a cluster's policies do to everything that runs there: before a
// change to them merges, to open pull requests once it has, and in an audit.
package policyimpact

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/signalbox-dev/signalbox/checks/broker"
	"github.com/signalbox-dev/signalbox/checks/runner"
	"github.com/signalbox-dev/signalbox/internal/files/tree"
	"github.com/signalbox-dev/signalbox/internal/predict"
	"github.com/signalbox-dev/signalbox/internal/predict/finding"
	"github.com/signalbox-dev/signalbox/internal/predict/report"
)

// Name is the check's name on GitHub.
const Name = "policy-impact"

// Check is the check that a change to a cluster's policies gets.
type Check struct{ Fleet }

// Name implements runner.Check.
func (Check) Name() string { return Name }

// Applies says yes to every change for a branch that holds policies, even one that leaves them
// alone: a required check that is never posted blocks for ever.
func (c Check) Applies(_ context.Context, change *runner.Change) (bool, error) {
	locations, err := c.locations(change)
	return len(locations) > 0, err
}

// locations returns the places from which clusters read policies on the change's branch.
func (c Check) locations(change *runner.Change) ([]broker.Location, error) {
	all, err := c.Broker.LocationsIn(change.Repo, change.Base, change.Head, change.Tip)
	if err != nil {
		return nil, err
	}
	var locations []broker.Location
	for _, location := range all {
		if !location.Follows(change.Branch) {
			continue
		}
		before, beforeErr := location.In(change.Tip)
		after, afterErr := location.In(change.Head)
		// A path that cannot be followed is reported when it is read.
		earlier, _ := location.In(change.Base)
		if earlier || before || after || cmp.Or(beforeErr, afterErr) != nil {
			locations = append(locations, location)
		}
	}
	return locations, nil
}

// Run validates the changed policies, and judges every environment on their clusters by old and new.
func (c Check) Run(ctx context.Context, change *runner.Change) (runner.Result, error) {
	locations, err := c.locations(change)
	if err != nil {
		return runner.Result{}, err
	}
	edits := &edits{Fleet: c.Fleet, change: change}
	var changed []*edit
	var reads tree.Reads
	for _, location := range locations {
		edit := edits.at(ctx, location)
		if edit.err != nil {
			return runner.Result{}, edit.err
		}
		if reads = append(reads, edit.Reads...); edit.Changed {
			changed = append(changed, edit)
		}
	}
	if len(changed) == 0 {
		const note = "This change leaves every cluster's policies as they are."
		return runner.Result{Report: report.Report{Verdict: report.Skipped, Notes: []string{note}}, Reads: reads}, nil
	}
	explained := func(result report.Report, read tree.Reads) report.Report {
		return c.Checkers(change.Repo).Explain(ctx, change.Change, predict.Result{Report: result, Reads: read}).Report
	}
	if invalid := invalidPolicies(changed); len(invalid) > 0 {
		result := report.NewReport(invalid)
		result.Notes = []string{"No environment was judged, since no cluster could hold these policies."}
		return runner.Result{Report: explained(result, reads), Reads: reads}, nil
	}
	own := c.judgeHead(ctx, change, edits.compare)
	var others map[string]report.Report
	if slices.ContainsFunc(changed, func(e *edit) bool { return !e.location.Private }) {
		if others, err = c.survey(ctx, change.Repo, edits.compare); err != nil {
			return runner.Result{}, err
		}
	}
	result := explained(summarize(own.Report, others, changed, change.DetailsURL), slices.Concat(reads, own.Reads))
	return runner.Result{Report: result, Withheld: others, Reads: reads}, nil
}

func invalidPolicies(edits []*edit) []report.Environment {
	var invalid []report.Environment
	for _, edit := range edits {
		if at := edit.location; edit.Invalid != nil {
			invalid = append(invalid, report.Environment{
				Name: cmp.Or(at.Name, at.Path), Cluster: at.Name, Advisory: at.Advisory,
				Verdict: report.Error, Findings: []finding.Finding{*edit.Invalid},
			})
		}
	}
	return invalid
}

// summarize lists the changed repository's own environments, and only counts those of the others.
func summarize(own report.Report, others map[string]report.Report, edits []*edit, detailsURL string) report.Report {
	result := report.Report{Environments: own.Environments, Impact: &report.Impact{Advisory: true}}
	for _, part := range append(slices.Collect(maps.Values(others)), own) {
		for _, environment := range part.Environments {
			result.Impact.Count(environment)
			if isHarmed(environment) && !environment.Advisory {
				result.Impact.Advisory = false
			}
		}
	}
	result.Verdict = result.Impact.Verdict().Worse(report.Pass)
	if result.Impact.Withheld = result.Impact.Environments - len(own.Environments); result.Impact.Withheld > 0 {
		result.Impact.DetailsURL = detailsURL
	}
	for _, edit := range edits {
		result.Sources = append(result.Sources, report.PolicySource(edit.After.Source))
		result.Notes = slices.Concat(result.Notes, edit.Notes, edit.After.Notes)
	}
	if result.Impact.Environments == 0 {
		result.Notes = append(result.Notes,
			"The policies are valid. No repository of this installation has an environment on their cluster.")
	}
	return result
}

// isHarmed leaves out an environment that was broken before, which no policy's author can mend.
func isHarmed(environment report.Environment) bool {
	return slices.ContainsFunc(environment.Findings, func(f finding.Finding) bool {
		ours := f.Result == finding.Error && f.Policy == finding.StageEngine
		return ours || f.Status != finding.Existing && report.VerdictOf([]finding.Finding{f}, false).Blocks()
	})
}
