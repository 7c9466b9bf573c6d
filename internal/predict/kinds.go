package predict

import (
	"context"
	"slices"

	"github.com/signalbox-dev/signalbox/internal/predict/admission"
	"github.com/signalbox-dev/signalbox/internal/predict/finding"
)

// put has a judge answer a batch, with the schemas of its custom kinds.
func (c *cluster) put(ctx context.Context, judge admission.Judge, batch admission.Batch) admission.Outcome {
	var err error
	if batch.Schemas, err = c.schemas.Definitions(batch.Objects, batch.Namespace); err != nil {
		return admission.Unjudged(batch.Objects, finding.Trouble(finding.StageBundle, err))
	}
	return onceForEachKind(judge.Judge(ctx, batch))
}

// onceForEachKind leaves one finding for each kind that has no definition, about no single object.
func onceForEachKind(outcome admission.Outcome) admission.Outcome {
	isUnknownKind := func(f finding.Finding) bool {
		return f.Result == finding.Undecided && f.Rule == admission.RuleUnknownKind
	}
	outcome.Findings, outcome.ByObject = slices.Clone(outcome.Findings), slices.Clone(outcome.ByObject)
	for i, own := range outcome.ByObject {
		at := slices.IndexFunc(own, isUnknownKind)
		if at < 0 {
			continue
		}
		f := own[at]
		general := finding.Finding{Result: f.Result, Policy: f.Policy, Rule: f.Rule, Message: f.Message}
		if !slices.ContainsFunc(outcome.Findings, general.Repeats) {
			outcome.Findings = append(outcome.Findings, general)
		}
		outcome.ByObject[i] = slices.DeleteFunc(slices.Clone(own), isUnknownKind)
	}
	return outcome
}
