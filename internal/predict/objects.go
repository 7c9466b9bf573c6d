package predict

import (
	"context"

	"github.com/signalbox-dev/signalbox/internal/files/tree"
	"github.com/signalbox-dev/signalbox/internal/predict/admission"
	"github.com/signalbox-dev/signalbox/internal/predict/bundle"
	"github.com/signalbox-dev/signalbox/internal/predict/report"
	"github.com/signalbox-dev/signalbox/internal/predict/trace"
)

// Objects is a request to judge objects that need no rendering, as one environment.
type Objects struct {
	Name        string
	Batch       admission.Batch
	KubeVersion string
	// Policies and Strict are as in Request.
	Policies func(ctx context.Context, cluster string) (bundle.Bundle, error)
	Strict   bool
	Tracer   *trace.Tracer
}

// Evaluate reports on the objects. All trouble is in the report.
func (v Validator) Evaluate(ctx context.Context, request Objects) report.Report {
	r := newRun(ctx, v, Request{
		Head: tree.Of(nil), Policies: request.Policies,
		Cluster: func(string) Cluster { return Cluster{KubeVersion: request.KubeVersion} },
	})
	outcome := r.cluster("").admit(ctx, request.Batch)
	findings := findingsOf(request.Batch, outcome, trace.Cause{}, request.Tracer)
	result := report.NewReport([]report.Environment{{
		Name: request.Name, Verdict: report.VerdictOf(findings, request.Strict), Resources: outcome.Resources, Findings: findings,
	}})
	r.citePolicies(&result, []string{""})
	return result
}
