package predict

import (
	"context"
	"slices"

	"github.com/signalbox-dev/signalbox/internal/predict/finding"
	"github.com/signalbox-dev/signalbox/internal/predict/render"
	"github.com/signalbox-dev/signalbox/internal/predict/report"
)

// ComparePolicies judges every environment of the request's head, as merged, under the request's policies
// and under the old ones. Each environment has its verdict under the new policies; the report's verdict is
// about the difference.
func (v Validator) ComparePolicies(ctx context.Context, request Request, old LoadPolicies) Result {
	merge, err := request.Merge()
	if err != nil {
		return Result{Report: report.Unevaluated("repository", finding.StageLayout, err)}
	}
	v.Runner, request.Change = render.Once(v.Runner), merge.Whole()
	v.comparesPolicies = true
	after := v.Check(ctx, request)
	request.Clusters = WithPolicies(request.Clusters, old)
	after.Report = contrast(v.Check(ctx, request).Report, after.Report)
	return after
}

// contrast marks the findings under the new policies as new, existing or fixed, and counts.
func contrast(before, after report.Report) report.Report {
	earlier := make(map[string][]finding.Finding, len(before.Environments))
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
		after.Impact.Count(*environment)
	}
	after.Verdict = after.Impact.Verdict()
	return after
}

func failedStages(findings []finding.Finding) []finding.Finding {
	return slices.DeleteFunc(slices.Clone(findings), func(f finding.Finding) bool { return !f.IsTrouble() })
}
