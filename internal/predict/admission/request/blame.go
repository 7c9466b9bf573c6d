package request

import (
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/signalbox-dev/signalbox/internal/predict/admission/blame"
	"github.com/signalbox-dev/signalbox/internal/predict/finding"
)

// Blame returns the field that fails a validation of a policy which sees the object in some version.
// It is empty if there are no rules. The parameter may be nil.
func (r *Request) Blame(rules *blame.Rules, index int, gvk schema.GroupVersionKind, parameter runtime.Object) string {
	if rules == nil {
		return ""
	}
	versioned, err := r.Versioned(gvk)
	if err != nil || versioned.VersionedObject == nil {
		return finding.WholeObject
	}
	others := map[string]any{"oldObject": contentOf(versioned.VersionedOldObject), "params": contentOf(parameter)}
	return rules.Blame(index, blame.Subject{Name: "object", Value: contentOf(versioned.VersionedObject), Others: others})
}

func contentOf(object runtime.Object) any {
	if object == nil {
		return nil
	}
	// What cannot be converted has no fields to follow. What is unstructured already is not copied.
	content, _ := runtime.DefaultUnstructuredConverter.ToUnstructured(object)
	return content
}

// BlameSchemaRules marks the findings that a custom kind's CEL rules have caused.
func (r *Request) BlameSchemaRules(source Source) {
	for i, found := range r.Findings {
		if found.Policy == source.Policy && found.Result == finding.Deny {
			r.Findings[i].Read = r.Kind.BlameRule(r.GetObject(), found.Field, found.Message)
		}
	}
}
