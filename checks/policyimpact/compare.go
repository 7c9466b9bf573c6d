// Package policyimpact says what a cluster's policies do to everything that runs there: before a
// change to them merges, to open pull requests once it has, and in an audit.
package policyimpact

import (
	"context"
	"slices"

	"github.com/signalbox-dev/signalbox/checks"
	"github.com/signalbox-dev/signalbox/checks/policyvalidation"
	"github.com/signalbox-dev/signalbox/internal/predict/admission"
	"github.com/signalbox-dev/signalbox/internal/predict/bundle"
	"github.com/signalbox-dev/signalbox/internal/predict/render"
)

// Compare judges every environment of the request's head under the request's policies and under
// the old ones. Each environment has its verdict under the new policies; the report's verdict is
// about the difference.
func Compare(ctx context.Context, validator policyvalidation.Validator, request policyvalidation.Request,
	old func(ctx context.Context, cluster string) (bundle.Bundle, error),
) checks.Report {
	validator.Runner, request.Base = render.Once(validator.Runner), nil
	after := validator.Check(ctx, request)
	request.Policies = old
	return contrast(validator.Check(ctx, request), after)
}

// contrast marks the findings under the new policies as new, existing or fixed, and counts.
func contrast(before, after checks.Report) checks.Report {
	earlier := make(map[string][]checks.Finding, len(before.Environments))
	for _, environment := range before.Environments {
		earlier[environment.Name] = environment.Findings
	}
	after.Impact = &checks.Impact{}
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
			environment.Findings, environment.Verdict = append(environment.Findings, failed[0]), checks.Error
		}
		count(after.Impact, *environment)
	}
	after.Verdict = verdictOf(*after.Impact)
	return after
}

func failedStages(findings []checks.Finding) []checks.Finding {
	return slices.DeleteFunc(slices.Clone(findings), func(f checks.Finding) bool { return f.Result != admission.Error || f.Resource != "" })
}

func count(impact *checks.Impact, environment checks.Environment) {
	denial := func(f checks.Finding) bool { return f.Result == admission.Deny }
	fresh := func(f checks.Finding) bool { return f.Status == checks.New }
	impact.Environments++
	switch {
	case slices.ContainsFunc(environment.Findings, func(f checks.Finding) bool { return denial(f) && fresh(f) }):
		impact.StartRefused++
	case environment.Verdict == checks.Error:
	case slices.ContainsFunc(environment.Findings, denial):
		impact.StillRefused++
	case slices.ContainsFunc(environment.Fixed, denial):
		impact.StopRefused++
	case slices.ContainsFunc(environment.Findings, fresh):
		impact.NewlyWarned++
	}
	if environment.Verdict == checks.Error {
		impact.Unevaluated++
	}
}

func verdictOf(impact checks.Impact) checks.Verdict {
	switch {
	case impact.Unevaluated > 0:
		return checks.Error
	case impact.StartRefused > 0:
		return checks.Deny
	case impact.StillRefused+impact.NewlyWarned > 0:
		return checks.Warn
	case impact.Environments == 0:
		return checks.Skipped
	}
	return checks.Pass
}
