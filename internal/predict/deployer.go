package predict

import (
	"slices"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/predict/admission"
	"github.com/signalbox-dev/signalbox/internal/predict/deployer"
	"github.com/signalbox-dev/signalbox/internal/predict/finding"
	"github.com/signalbox-dev/signalbox/internal/predict/layout"
	"github.com/signalbox-dev/signalbox/internal/predict/layout/flux"
)

// checksStage is the stage of a sync in which the deployer itself refuses.
const checksStage = "checks"

// scopeOf returns the scope that the cluster has found an object's kind to have. A kind whose CRD is
// unknown has only a guessed one, and is undecided for that already.
func scopeOf(object manifest.Object, resource admission.Resource) deployer.Scope {
	isKnown := resource.Admitted != nil && *resource.Admitted || admission.KindOf(object).IsBuiltIn()
	switch {
	case !isKnown && !flux.Configures(object):
		return ""
	case resource.Namespace == "":
		return deployer.ClusterWide
	}
	return deployer.Namespaced
}

// addObjections adds to an outcome what the deployer itself has against an environment.
func addObjections(outcome *admission.Outcome, environment *layout.Environment, objections []deployer.Objection) {
	isJudged := !slices.ContainsFunc(outcome.Findings, finding.Finding.IsTrouble)
	checks := admission.StageResult{Name: checksStage}
	add := func(into *[]finding.Finding, found finding.Finding) {
		if found.Result == finding.Deny {
			found.Step = checksStage
			step := admission.StepResult{Verb: admission.Resolve, Resource: found.Resource, Namespace: found.Namespace}
			checks.Steps = append(checks.Steps, step)
		}
		if !slices.Contains(*into, found) {
			*into = append(*into, found)
		}
	}
	for _, objection := range objections {
		i, found := objection.Object, objection.Finding
		if i == admission.NoObject {
			add(&outcome.Findings, found)
		} else if objection.Scope == "" || objection.Scope == scopeOf(environment.Objects[i], outcome.Resources[i]) {
			found.Namespace = outcome.Resources[i].Namespace
			add(&outcome.ByObject[i], found)
		}
	}
	for i, object := range environment.Objects {
		isUnplaced := isJudged && environment.Unplaced != "" && environment.Namespace == "" && object.Namespace() == ""
		if isUnplaced && scopeOf(object, outcome.Resources[i]) == deployer.Namespaced {
			outcome.Resources[i].Admitted = new(false)
			add(&outcome.ByObject[i], finding.Finding{
				Result: finding.Deny, Policy: finding.StageDeployer, Rule: "namespace", Message: environment.Unplaced,
				Resource: object.Ref(), Namespace: outcome.Resources[i].Namespace, Field: "metadata.name",
			})
		}
	}
	if checks.Steps = slices.Compact(checks.Steps); len(checks.Steps) > 0 {
		outcome.Stages = slices.Insert(outcome.Stages, 0, checks)
	}
}

// markFailures marks the steps whose refusal still stands once all doubts have been weighed.
func markFailures(stages []admission.StageResult, findings []finding.Finding) []admission.StageResult {
	refused := map[[3]string]bool{}
	for _, found := range findings {
		if found.Result == finding.Deny && !found.Rebuild {
			refused[[3]string{found.Step, found.Resource, found.Namespace}] = true
		}
	}
	for _, stage := range stages {
		for i, step := range stage.Steps {
			stage.Steps[i].Failed = refused[[3]string{stage.Name, step.Resource, step.Namespace}]
		}
	}
	return stages
}
