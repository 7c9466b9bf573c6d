package cluster

import (
	"fmt"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/predict/admission"
	"github.com/signalbox-dev/signalbox/internal/predict/admission/catalog"
	"github.com/signalbox-dev/signalbox/internal/predict/admission/request"
	"github.com/signalbox-dev/signalbox/internal/predict/finding"
	"github.com/signalbox-dev/signalbox/internal/predict/kinds"
)

// noteDefinition says what the definition of an object's kind leaves open.
func noteDefinition(answer *request.Answer, kind *catalog.Kind, object manifest.Object) {
	if kind.Unknown {
		const format = "the CustomResourceDefinition of %s, which is in no bundle, render or schema"
		source := request.Source{Policy: schemaStage, Rule: admission.RuleUnknownKind}
		answer.Undecided(source, true, fmt.Sprintf(format, kind.GVK.GroupKind()))
	}
	if !kind.Assumed {
		return
	}
	for _, fault := range kinds.Review(object) {
		switch source := (request.Source{Policy: schemaStage, Rule: fault.Rule}); {
		case fault.Rule != kinds.UnknownField: // The definition refuses the rest itself.
		case fault.Result == finding.Undecided:
			answer.Undecided(source, true, "the cluster's own CustomResourceDefinition, since "+fault.Reason)
		default:
			answer.Violation(source, fault.Result == finding.Deny, fault.Reason, fault.Field)
		}
	}
}
