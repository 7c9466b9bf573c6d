// Package policyimpact says what a cluster's policies do to everything that runs there: before a
// change to them merges, to open pull requests once it has, and in an audit.
package policyimpact

import (
	"context"
	"slices"

	"github.com/signalbox-dev/signalbox/internal/predict"
	"github.com/signalbox-dev/signalbox/internal/predict/admission"
	"github.com/signalbox-dev/signalbox/internal/predict/bundle"
	"github.com/signalbox-dev/signalbox/internal/predict/render"
	"github.com/signalbox-dev/signalbox/internal/predict/report"
)

// Compare judges every environment of the request's head under the request's policies and under
// the old ones. Each environment has its verdict under the new policies; the report's verdict is
// about the difference.
func Compare(ctx context.Context, validator predict.Validator, request predict.Request,
	old func(ctx context.Context, cluster string) (bundle.Bundle, error),
) report.Report {
	validator.Runner, request.Base = render.Once(validator.Runner), nil
	after := validator.Check(ctx, request)
	request.Policies = old
	return contrast(validator.Check(ctx, request), after)
}

// contrast marks the findings under the new policies as new, existing or fixed, and counts.
func contrast(before, after report.Report) report.Report {
	earlier := make(map[string][]report.Finding, len(before.Environments))
	for _, environment := range before.Environments {
		earlier[environment.Name] = environment.Findings
	}
	after.Impact = &report.Impact{}
	for i := range after.Environments {
		environment := &after.Environments[i]
		findings, found := earlier[environment.Name]
		if !found {
			// The earlier check ended before it came to environments, and says why.
			for _, other := range before.Environments {
				findings = append(findings, failedStages(other.Findings)...)
			}
		}
		environment.Compare(findings)
		if failed := failedStages(findings); len(failed) > 0 && len(failedStages(environment.Findings)) == 0 {
			failed[0].Message = "under the old policies: " + failed[0].Message
			environment.Findings, environment.Verdict = append(environment.Findings, failed[0]), report.Error
		}
		count(after.Impact, *environment)
	}
	after.Verdict = verdictOf(*after.Impact)
	return after
}

func failedStages(findings []report.Finding) []report.Finding {
	return slices.DeleteFunc(slices.Clone(findings), func(f report.Finding) bool { return f.Result != admission.Error || f.Resource != "" })
}

func count(impact *report.Impact, environment report.Environment) {
	denial := func(f report.Finding) bool { return f.Result == admission.Deny }
	fresh := func(f report.Finding) bool { return f.Status == report.New }
	impact.Environments++
	switch {
	case slices.ContainsFunc(environment.Findings, func(f report.Finding) bool { return denial(f) && fresh(f) }):
		impact.StartRefused++
	case environment.Verdict == report.Error:
	case slices.ContainsFunc(environment.Findings, denial):
		impact.StillRefused++
	case slices.ContainsFunc(environment.Fixed, denial):
		impact.StopRefused++
	case slices.ContainsFunc(environment.Findings, fresh):
		impact.NewlyWarned++
	}
	if environment.Verdict == report.Error {
		impact.Unevaluated++
	}
}

func verdictOf(impact report.Impact) report.Verdict {
	switch {
	case impact.Unevaluated > 0:
		return report.Error
	case impact.StartRefused > 0:
		return report.Deny
	case impact.StillRefused+impact.NewlyWarned > 0:
		return report.Warn
	case impact.Environments == 0:
		return report.Skipped
	}
	return report.Pass
}
