package predict

import (
	"context"
	"errors"
	"slices"

	"github.com/signalbox-dev/signalbox/internal/predict/finding"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/predict/admission"
	"github.com/signalbox-dev/signalbox/internal/predict/layout"
	"github.com/signalbox-dev/signalbox/internal/predict/layout/clusterenv"
	"github.com/signalbox-dev/signalbox/internal/predict/report"
	"github.com/signalbox-dev/signalbox/internal/predict/trace"
)

// judge reports on one environment, and compares it with the base where there is one.
func (r *run) judge(ctx context.Context, c pair, head, base owners) report.Environment {
	c.settleByBase()
	subject := c.environment()
	result := report.Environment{Name: subject.Name, Cluster: subject.Cluster, Advisory: r.cluster(subject.Cluster).Advisory}
	if c.head == nil {
		result.Removed, result.Verdict = true, report.Pass
		result.Changes = report.DiffObjects(c.base.Objects, nil, c.base.Namespace)
		return result
	}
	result.Resources, result.Findings = r.evaluate(ctx, subject, c.updated(), head, r.tracer)
	result.Findings = weighEnvironment(subject, result.Findings)
	result.Verdict = report.VerdictOf(result.Findings, r.Strict)
	if r.Before == nil || subject.Err != nil || c.base != nil && c.base.Err != nil {
		return result
	}
	var before []finding.Finding
	if c.base != nil {
		_, before = r.evaluate(ctx, *c.base, nil, base, nil)
	}
	result.Compare(weighEnvironment(subject, before))
	result.Changes = report.DiffObjects(c.previous(), subject.Objects, subject.Namespace)
	return result
}

// evaluate asks an environment's cluster about it. Findings are traced only if there is a tracer.
func (r *run) evaluate(ctx context.Context, environment layout.Environment, previous []manifest.Object, owners owners, tracer *trace.Tracer) ([]admission.Resource, []finding.Finding) {
	if environment.Err != nil {
		return nil, append([]finding.Finding{r.renderTrouble(environment, tracer)}, environment.Objections...)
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
	weighDoubts(outcome, environment.Doubts)
	weighStandIns(outcome, environment, standing.Objects, func(other layout.Environment) []finding.Finding {
		again := batch
		again.Objects = other.Objects
		return refuseUnplaced(other, cluster.admit(ctx, again)).All()
	})
	return outcome.Resources, slices.Concat(
		findingsOf(batch, outcome, trace.Cause{Inputs: environment.ValuesFiles, Environment: environment.Name}, tracer),
		environment.Objections,
		environment.Warnings,
		owners.conflicts(environment, outcome),
	)
}

func (r *run) renderTrouble(environment layout.Environment, tracer *trace.Tracer) finding.Finding {
	if errors.Is(environment.Err, clusterenv.ErrNoChart) {
		// A server names the default chart along with the policies.
		if _, err := r.cluster(environment.Cluster).policies(); err != nil {
			return finding.Trouble(finding.StageBundle, err)
		}
	}
	trouble := finding.Trouble(finding.StageRender, environment.Err)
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
func findingsOf(batch admission.Batch, outcome admission.Outcome, cause trace.Cause, tracer *trace.Tracer) []finding.Finding {
	findings := slices.Clone(outcome.Findings)
	for i, own := range outcome.ByObject {
		for _, found := range own {
			if cause.Object, cause.Field, cause.Message = batch.Objects[i], found.Field, found.Message; tracer != nil {
				found = found.At(tracer.Locate(cause))
			}
			found.Field = ""
			findings = append(findings, found)
		}
	}
	return findings
}
