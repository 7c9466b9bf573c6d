package predict

import (
	"context"
	"errors"
	"slices"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/predict/admission"
	"github.com/signalbox-dev/signalbox/internal/predict/layout"
	"github.com/signalbox-dev/signalbox/internal/predict/layout/clusterenv"
	"github.com/signalbox-dev/signalbox/internal/predict/report"
	"github.com/signalbox-dev/signalbox/internal/predict/trace"
)

// judge reports on one environment, and compares it with the base where there is one.
func (r *run) judge(ctx context.Context, c change, head, base owners) report.Environment {
	subject := c.environment()
	result := report.Environment{Name: subject.Name, Cluster: subject.Cluster, Advisory: r.cluster(subject.Cluster).Advisory}
	if c.head == nil {
		result.Removed, result.Verdict = true, report.Pass
		result.Changes = report.DiffObjects(c.base.Objects, nil, c.base.Namespace)
		return result
	}
	result.Resources, result.Findings = r.evaluate(ctx, subject, c.updated(), head, r.tracer)
	result.Verdict = report.VerdictOf(result.Findings, r.Strict)
	if r.Base == nil || subject.Err != nil || c.base != nil && c.base.Err != nil {
		return result
	}
	var before []report.Finding
	if c.base != nil {
		_, before = r.evaluate(ctx, *c.base, nil, base, nil)
	}
	result.Compare(before)
	result.Changes = report.DiffObjects(c.previous(), subject.Objects, subject.Namespace)
	return result
}

// evaluate asks an environment's cluster about it. Findings are traced only if there is a tracer.
func (r *run) evaluate(ctx context.Context, environment layout.Environment, previous []manifest.Object, owners owners, tracer *trace.Tracer) ([]admission.Resource, []report.Finding) {
	if environment.Err != nil {
		return nil, append([]report.Finding{r.renderTrouble(environment, tracer)}, objections(environment, tracer)...)
	}
	cluster := r.cluster(environment.Cluster)
	standing, _ := cluster.policies() // admit reports its failure.
	environment = environment.Given(standing.Objects)
	batch := admission.Batch{
		Objects: environment.Objects, Previous: previous, Recreate: environment.Recreate, Namespace: environment.Namespace,
		Apply: environment.Apply, User: sender(r.User, environment.User, cluster.Deployer), WarnOnPods: cluster.WarnOnPods,
		Neighbours: environment.Neighbours,
	}
	outcome := refuseUnplaced(environment, cluster.admit(ctx, batch))
	outcome.Findings = weighDoubts(outcome.Findings, environment.Doubts)
	return outcome.Resources, slices.Concat(
		findingsOf(batch, outcome, trace.Cause{Inputs: environment.ValuesFiles, Environment: environment.Name}, tracer),
		objections(environment, tracer),
		renderWarnings(environment),
		owners.conflicts(environment, outcome),
	)
}

func (r *run) renderTrouble(environment layout.Environment, tracer *trace.Tracer) report.Finding {
	if errors.Is(environment.Err, clusterenv.ErrNoChart) {
		// A server names the default chart along with the policies.
		if _, err := r.cluster(environment.Cluster).policies(); err != nil {
			return report.Trouble(report.StageBundle, err)
		}
	}
	trouble := report.Trouble(report.StageRender, environment.Err)
	if tracer != nil {
		trouble.File, trouble.Line = tracer.Mentioned(trouble.Message)
	}
	return trouble
}

// sender picks the first user that has a name. Groups given without a name join that user's.
func sender(asked admission.User, fallbacks ...admission.User) admission.User {
	for _, fallback := range fallbacks {
		if asked.Name == "" {
			asked = admission.User{Name: fallback.Name, Groups: slices.Concat(asked.Groups, fallback.Groups)}
		}
	}
	return asked
}

// findingsOf traces each finding from cause, which says what is known of the whole batch.
func findingsOf(batch admission.Batch, outcome admission.Outcome, cause trace.Cause, tracer *trace.Tracer) []report.Finding {
	findings := make([]report.Finding, len(outcome.Findings))
	for i, found := range outcome.Findings {
		finding := report.Finding{
			Result: found.Result, Policy: found.Policy, Rule: found.Rule, Resource: found.Resource,
			Message: found.Message, Operation: found.Operation,
		}
		if found.Object != admission.NoObject && found.Object < len(outcome.Resources) {
			finding.Namespace = outcome.Resources[found.Object].Namespace
			if tracer != nil {
				cause.Object, cause.Field, cause.Message = batch.Objects[found.Object], found.Field, found.Message
				finding.File, finding.Line = tracer.Locate(cause)
			}
		}
		findings[i] = finding
	}
	return findings
}

func renderWarnings(environment layout.Environment) []report.Finding {
	findings := make([]report.Finding, len(environment.Warnings))
	for i, warning := range environment.Warnings {
		findings[i] = report.Finding{
			Result: admission.Warn, Policy: report.StageRender, Rule: warning.Rule, Message: warning.Message,
			File: warning.File, Line: warning.Line,
		}
		if warning.Undecided {
			findings[i].Result = admission.Undecided
		}
	}
	return findings
}

// Unevaluated is the report of a check that failed at a stage before it had any environment to judge.
func Unevaluated(name, stage string, err error) report.Report {
	return report.NewReport([]report.Environment{{
		Name: name, Verdict: report.Error, Findings: []report.Finding{report.Trouble(stage, err)},
	}})
}
