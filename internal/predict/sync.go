package predict

import (
	"cmp"
	"context"
	"slices"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/predict/admission"
	"github.com/signalbox-dev/signalbox/internal/predict/deployer"
	"github.com/signalbox-dev/signalbox/internal/predict/finding"
	"github.com/signalbox-dev/signalbox/internal/predict/layout"
	"github.com/signalbox-dev/signalbox/internal/predict/neighbours"
	"github.com/signalbox-dev/signalbox/internal/predict/trace"
)

// question is one sync of one environment. With the bundle, it is all that the answer depends on.
type question struct {
	// head is sent, and is nil for an environment that is removed. base, if set, has been deployed.
	head, base *layout.Environment
	// rebuild asks about a cluster that lacks what the base has deployed.
	rebuild bool
	around  *neighbours.Around
}

// answer is what would come of a sync.
type answer struct {
	resources []admission.Resource
	findings  []finding.Finding
	stages    []admission.StageResult
}

// ask puts a sync to its cluster. Findings are traced only if there is a tracer.
func (r *run) ask(ctx context.Context, q question, tracer *trace.Tracer) answer {
	environment := cmp.Or(q.head, q.base)
	cluster := r.cluster(environment.Cluster)
	for _, side := range []**layout.Environment{&q.head, &q.base} {
		if *side != nil {
			*side = new((*side).Given(cluster.bundled().Namespace((*side).Namespace)))
		}
	}
	batch, outcome := r.outcomeOf(ctx, cluster, q)
	if q.head != nil {
		policies, _ := cluster.policies() // admit has reported its failure.
		weighStandIns(outcome, *q.head, policies.Objects, func(twin layout.Environment) []finding.Finding {
			_, other := r.outcomeOf(ctx, cluster, question{&twin, q.base, q.rebuild, q.around})
			return other.All()
		})
		warnOfSharing(q.head, q.around, outcome)
	}
	for i, found := range outcome.Findings {
		if found.Policy == finding.StageDeployer {
			outcome.Findings[i] = atDeclaration(found, environment, tracer)
		}
	}
	cause := trace.Cause{Inputs: environment.ValuesFiles, Environment: environment.Name}
	return answer{outcome.Resources, findingsOf(batch, outcome, cause, tracer), outcome.Stages}
}

func (r *run) outcomeOf(ctx context.Context, cluster *cluster, q question) (admission.Batch, admission.Outcome) {
	environment := cmp.Or(q.head, q.base)
	change := deployer.Change{Head: neighbours.ReleaseOf(q.head), Surroundings: q.around.Surroundings}
	var deployed []manifest.Object
	if q.rebuild {
		deployed = neighbours.ReleaseOf(q.base).Deployed()
	} else {
		change.Base = neighbours.ReleaseOf(q.base)
	}
	sync := deployer.Plan(change)
	batch := admission.Batch{
		Previous: append(deployed, sync.Deployed...), Namespace: environment.Namespace, WarnOnPods: cluster.WarnOnPods,
		User: sender(r.User, environment.User, sync.User, cluster.Deployer),
	}
	if q.head == nil && len(sync.Stages) == 0 {
		return batch, admission.Outcome{}
	}
	// Whoever is named in the tenant's place may be bound anywhere.
	sync.Tenant = sync.Tenant && r.User.Name == ""
	if sync.Tenant || cluster.bundled().ListsBindings() {
		q.around.AddRights(sender(batch.User, admission.User{Name: admission.DefaultUser}))
	}
	batch.Sync = &admission.Sync{
		Plan: sync.Plan, Neighbours: q.around.Neighbours, Rebuild: q.rebuild, Partial: q.around.Partial,
	}
	if q.head == nil {
		return batch, cluster.admit(ctx, batch)
	}
	batch.Objects = q.head.Objects
	outcome := r.consult(ctx, cluster, q.head, batch)
	addObjections(&outcome, q.head, sync.Objections)
	return batch, outcome
}

// atDeclaration traces a finding to the object that declares its environment.
func atDeclaration(found finding.Finding, environment *layout.Environment, tracer *trace.Tracer) finding.Finding {
	found.File = environment.File
	if tracer != nil && len(environment.Inputs) > 0 && environment.Inputs[0].File != "" {
		found = found.At(tracer.Locate(trace.Cause{Object: environment.Inputs[0], Field: found.Field}))
	}
	found.Field, found.Read = "", ""
	return found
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
func findingsOf(
	batch admission.Batch, outcome admission.Outcome, cause trace.Cause, tracer *trace.Tracer,
) []finding.Finding {
	findings := slices.Clone(outcome.Findings)
	for i := range findings {
		findings[i].Field, findings[i].Read = "", ""
	}
	for i, own := range outcome.ByObject {
		for _, found := range own {
			cause.Object, cause.Field, cause.Read, cause.Message = batch.Objects[i], found.Field, found.Read, found.Message
			if tracer != nil && found.File == "" {
				found = found.At(tracer.Locate(cause))
			}
			found.Field, found.Read = "", ""
			findings = append(findings, found)
		}
	}
	return findings
}
