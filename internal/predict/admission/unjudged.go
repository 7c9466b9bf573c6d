package admission

import (
	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/predict/finding"
)

// Unjudged is the outcome in which no object has an answer.
func Unjudged(objects []manifest.Object, why ...finding.Finding) Outcome {
	outcome := Outcome{
		Resources: make([]Resource, len(objects)), ByObject: make([][]finding.Finding, len(objects)), Findings: why,
	}
	for i, o := range objects {
		outcome.Resources[i] = Resource{APIVersion: o.APIVersion(), Kind: o.Kind(), Namespace: o.Namespace(), Name: o.Name()}
	}
	return outcome
}
