package cluster

import (
	"cmp"
	"slices"

	"github.com/signalbox-dev/signalbox/internal/predict/admission"
	"github.com/signalbox-dev/signalbox/internal/predict/finding"
)

// maxListedSteps is how many steps that pass are listed of one sync.
const maxListedSteps = 100

// tell writes into an outcome how each step has fared.
func (s *syncing) tell(outcome *admission.Outcome, warnOnPods bool) {
	for i := range outcome.Resources {
		outcome.Resources[i].Admitted = new(true)
	}
	var last *admission.Stage
	listed := 0
	for _, a := range s.attempts {
		findings := a.told(warnOnPods)
		failed := slices.ContainsFunc(findings, func(f finding.Finding) bool { return f.Result == finding.Deny })
		into := &outcome.Findings
		if a.Object != admission.NoObject {
			resource := &outcome.Resources[a.Object]
			resource.Admitted, into = both(resource.Admitted, a.admitted()), &outcome.ByObject[a.Object]
		}
		for _, found := range findings {
			if !slices.ContainsFunc(*into, func(f finding.Finding) bool { return isRepeat(f, found) }) {
				*into = append(*into, found)
			}
		}
		if a.Verb == admission.Try || (a.Verb.OnlyAsks() || a.Doubt != "") && !failed {
			continue
		}
		if a.stage != last {
			last, outcome.Stages = a.stage, append(outcome.Stages, admission.StageResult{Name: a.stage.Name})
		}
		switch stage := &outcome.Stages[len(outcome.Stages)-1]; {
		case !failed && a.verb == "":
			stage.Unchanged++
		case !failed && listed >= maxListedSteps:
			stage.More++
		default:
			listed++
			stage.Steps = append(stage.Steps, a.result(failed))
		}
	}
}

func isRepeat(a, b finding.Finding) bool {
	return a.Repeats(b) && a.Result == b.Result && a.Policy == b.Policy && a.Rule == b.Rule && a.Namespace == b.Namespace
}

// told returns an attempt's findings as they bear on the merge.
func (a *attempt) told(warnOnPods bool) []finding.Finding {
	var told []finding.Finding
	for _, found := range a.findings(warnOnPods) {
		// Of what a deployer makes on the side, the change can mend only a refusal.
		if a.Object == admission.NoObject && a.Verb != admission.Delete && found.Result != finding.Deny {
			continue
		}
		if a.Doubt != "" {
			found = found.Doubted(a.Doubt)
		}
		if found.Resource, found.Namespace = a.entry.Source.Ref(), a.entry.Namespace; found.Result == finding.Deny {
			found.Step = a.stage.Name
		}
		told = append(told, found)
	}
	return told
}

func (a *attempt) result(failed bool) admission.StepResult {
	verb := cmp.Or(a.verb, a.Verb)
	if verb == admission.Ensure {
		verb = admission.Create
	} else if verb.OnlyAsks() {
		verb = admission.Resolve
	}
	return admission.StepResult{Verb: verb, Resource: a.entry.Source.Ref(), Namespace: a.entry.Namespace, Failed: failed}
}
