package predict

import (
	"slices"
	"strings"

	"github.com/signalbox-dev/signalbox/internal/predict/finding"

	"github.com/signalbox-dev/signalbox/internal/predict/admission"
	"github.com/signalbox-dev/signalbox/internal/predict/layout"
	"github.com/signalbox-dev/signalbox/internal/predict/layout/flux"
)

// refuseUnplaced denies the namespaced objects that have no namespace, where the deployer gives them none.
func refuseUnplaced(environment layout.Environment, outcome admission.Outcome) admission.Outcome {
	if environment.Namespace != "" || environment.Unplaced == "" {
		return outcome
	}
	outcome.Resources, outcome.ByObject = slices.Clone(outcome.Resources), slices.Clone(outcome.ByObject)
	for i, resource := range outcome.Resources {
		object := environment.Objects[i]
		// A kind whose CRD is unknown is only assumed to be namespaced, and is undecided for that already.
		scopeIsKnown := resource.Admitted != nil && *resource.Admitted || !strings.Contains(object.Group(), ".") || flux.Configures(object)
		if object.Namespace() == "" && resource.Namespace != "" && scopeIsKnown {
			outcome.Resources[i].Admitted = new(false)
			outcome.ByObject[i] = append(outcome.ByObject[i], finding.Finding{
				Result: finding.Deny, Policy: finding.StageDeployer, Rule: "namespace", Resource: object.Ref(), Message: environment.Unplaced,
				Field: "metadata.name", Namespace: resource.Namespace,
			})
		}
	}
	return outcome
}
