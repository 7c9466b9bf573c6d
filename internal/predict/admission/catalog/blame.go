package catalog

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	registrationv1 "k8s.io/api/admissionregistration/v1"
	structuralschema "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/signalbox-dev/signalbox/internal/predict/admission/blame"
)

// BlameRule returns the field that fails the CEL rule which has made a complaint about a field of a
// custom object. It is empty if no rule there has, so also if the rule names its own fieldPath.
func (k *Kind) BlameRule(object runtime.Object, field, complaint string) string {
	custom, isCustom := object.(*unstructured.Unstructured)
	if !isCustom || k.versions == nil || k.versions.byName[k.GVK.Version] == nil {
		return ""
	}
	version, err := k.versions.byName[k.GVK.Version]()
	if err != nil {
		return ""
	}
	schema, self := descend(version.structural, blame.Subject{Name: "self", Value: custom.Object}, field)
	if schema == nil {
		return ""
	}
	for _, rule := range schema.XValidations {
		rules := blame.New([]registrationv1.Validation{{Expression: rule.Rule}}, nil)
		// The API server says which rule it means only by that rule's message.
		isMeant := strings.Contains(complaint, strings.TrimSpace(cmp.Or(rule.Message, rule.Rule)))
		if rule.FieldPath == "" && (isMeant || rule.MessageExpression != "" && rules.Fails(0, self)) {
			return rules.Blame(0, self)
		}
	}
	return ""
}

// descend follows a path as validation writes it, such as spec.pools[0].limits[cpu]. The schema is nil if it cannot.
func descend(
	schema *structuralschema.Structural, at blame.Subject, field string,
) (*structuralschema.Structural, blame.Subject) {
	for schema != nil && field != "" {
		var step string
		if inside, isSubscript := strings.CutPrefix(field, "["); isSubscript {
			step, field, _ = strings.Cut(inside, "]")
		} else {
			end := strings.IndexAny(field+".", ".[")
			step, field = field[:end], field[end:]
		}
		field = strings.TrimPrefix(field, ".")
		switch value := at.Value.(type) {
		case []any:
			index, err := strconv.Atoi(step)
			if err != nil || index < 0 || index >= len(value) {
				return nil, at
			}
			schema, at.Value, step = schema.Items, value[index], blame.ItemStep(index, value[index])
		case map[string]any:
			schema, at.Value = propertyOf(schema, step), value[step]
		default:
			return nil, at
		}
		at.Path = append(slices.Clip(at.Path), step)
	}
	return schema, at
}

func propertyOf(schema *structuralschema.Structural, name string) *structuralschema.Structural {
	if property, has := schema.Properties[name]; has {
		return &property
	}
	if schema.AdditionalProperties != nil {
		return schema.AdditionalProperties.Structural
	}
	return nil
}
