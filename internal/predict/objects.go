package predict

import (
	"context"
	"slices"

	"github.com/signalbox-dev/signalbox/internal/files/tree"
	"github.com/signalbox-dev/signalbox/internal/predict/admission"
	"github.com/signalbox-dev/signalbox/internal/predict/render"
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
	// Sources, if set, fetches the cluster's schemas.
	Sources render.Sources
}

// Evaluate reports on the objects. All trouble is in the report.
func (v Validator) Evaluate(ctx context.Context, request Objects) report.Report {
	scope := render.Scope{Files: tree.Of(nil), Sources: request.Sources}
	c := v.open(ctx, request.Clusters, "", surroundings{Scope: scope})
	outcome := c.admit(ctx, request.Batch)
	findings := findingsOf(request.Batch, outcome, trace.Cause{}, request.Tracer)
	environment := report.Environment{
		Name: request.Name, Verdict: report.VerdictOf(findings, request.Strict),
		Resources: outcome.Resources, Findings: findings,
	}
	var secrets report.Secrets
	secrets.Rendered(slices.Concat(request.Batch.Objects, request.Batch.Previous)...)
	report.NewExit(func() *report.Secrets { return &secrets }).Seal(&environment, &secrets)
	result := report.NewReport([]report.Environment{environment})
	c.citePolicies(&result)
	return result
}
