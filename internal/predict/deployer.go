package predict

import (
	"slices"
	"strings"

	"github.com/signalbox-dev/signalbox/internal/predict/admission"
	"github.com/signalbox-dev/signalbox/internal/predict/layout"
	"github.com/signalbox-dev/signalbox/internal/predict/layout/flux"
	"github.com/signalbox-dev/signalbox/internal/predict/report"
	"github.com/signalbox-dev/signalbox/internal/predict/trace"
)

// deployerPolicy is the policy of the findings that come from what Argo CD or Flux asks.
const deployerPolicy = "Deployer"

func objections(environment layout.Environment, tracer *trace.Tracer) []report.Finding {
	findings := make([]report.Finding, len(environment.Objections))
	for i, o := range environment.Objections {
		findings[i] = report.Finding{Result: o.Result, Policy: deployerPolicy, Rule: o.Rule, Resource: o.Object.Ref(), Message: o.Message}
		if tracer != nil {
			findings[i].File, findings[i].Line = tracer.Locate(trace.Cause{Object: o.Object, Field: o.Field, Inputs: []string{environment.File}})
		}
	}
	return findings
}

// refuseUnplaced denies the namespaced objects that have no namespace, where the deployer gives them none.
func refuseUnplaced(environment layout.Environment, outcome admission.Outcome) admission.Outcome {
	if environment.Namespace != "" || environment.Unplaced == "" {
		return outcome
	}
	outcome.Resources, outcome.Findings = slices.Clone(outcome.Resources), slices.Clone(outcome.Findings)
	for i, resource := range outcome.Resources {
		object := environment.Objects[i]
		// A kind whose CRD is unknown is only assumed to be namespaced, and is undecided for that already.
		scopeIsKnown := resource.Admitted != nil && *resource.Admitted || !strings.Contains(object.Group(), ".") || flux.Configures(object)
		if object.Namespace() == "" && resource.Namespace != "" && scopeIsKnown {
			outcome.Resources[i].Admitted = new(false)
			outcome.Findings = append(outcome.Findings, admission.Finding{
				Result: admission.Deny, Policy: deployerPolicy, Rule: "namespace", Resource: object.Ref(), Message: environment.Unplaced,
				Field: "metadata.name", Object: i,
			})
		}
	}
	return outcome
}
