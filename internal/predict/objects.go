package predict

import (
	"context"

	"github.com/signalbox-dev/signalbox/internal/predict/admission"
	"github.com/signalbox-dev/signalbox/internal/predict/report"
	"github.com/signalbox-dev/signalbox/internal/predict/trace"
)

// Objects is a request to judge objects that need no rendering, as one environment.
type Objects struct {
	Name  string
	Batch admission.Batch
	// Clusters and Strict are as in Request.
	Clusters Clusters
	Strict   bool
	Tracer   *trace.Tracer
}

// Evaluate reports on the objects. All trouble is in the report.
func (v Validator) Evaluate(ctx context.Context, request Objects) report.Report {
	c := v.open(ctx, request.Clusters, "")
	outcome := c.admit(ctx, request.Batch)
	findings := findingsOf(request.Batch, outcome, trace.Cause{}, request.Tracer)
	result := report.NewReport([]report.Environment{{
		Name: request.Name, Verdict: report.VerdictOf(findings, request.Strict), Resources: outcome.Resources, Findings: findings,
	}})
	c.citePolicies(&result)
	return result
}
