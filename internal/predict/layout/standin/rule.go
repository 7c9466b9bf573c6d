package standin

import (
	"slices"
	"strings"
	"unicode"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/predict/admission"
	"github.com/signalbox-dev/signalbox/internal/predict/finding"
)

// words are the names in the part of a policy that decides. It cannot single out a field that it does not name.
type words map[string]bool

// wordsOfRule returns those of the rule that made a denial, if a known policy did.
func wordsOfRule(denial finding.Finding, policies []manifest.Object) (w words, isPolicy bool) {
	w = words{}
	for _, policy := range policies {
		kind, name, _ := strings.Cut(denial.Policy, "/")
		isNamed := name == policy.Name() || name == policy.Namespace()+"/"+policy.Name()
		spec := manifest.Map(policy.Content, "spec")
		switch {
		case policy.Kind() == "ConstraintTemplate" && manifest.String(spec, "crd", "spec", "names", "kind") == kind:
			w.add(spec["targets"])
		case policy.Kind() != kind || !isNamed:
		case policy.Group() == admission.ConstraintGroup:
			isPolicy = true
			w.add(spec)
		default:
			isPolicy = true
			w.addExpressions(spec, denial)
			for _, rule := range manifest.Maps(spec, "rules") {
				if name := manifest.String(rule, "name"); name == denial.Rule || strings.HasSuffix(denial.Rule, "-"+name) {
					w.addRule(rule, denial)
				}
			}
		}
	}
	return w, isPolicy
}

func (w words) addRule(rule map[string]any, denial finding.Finding) {
	w.add([]any{rule["preconditions"], rule["celPreconditions"], rule["context"], rule["verifyImages"]})
	if rule["verifyImages"] != nil {
		w["image"] = true
	}
	for key, part := range manifest.Map(rule, "validate") {
		if key != "message" && key != "cel" {
			w.add(part)
		}
	}
	w.addExpressions(manifest.Map(rule, "validate", "cel"), denial)
}

// addExpressions takes, of a policy in CEL, the validations that can have made the denial, and the
// variables that they use.
func (w words) addExpressions(spec map[string]any, denial finding.Finding) {
	validations := slices.Concat(manifest.Maps(spec, "validations"), manifest.Maps(spec, "expressions"))
	failed := slices.DeleteFunc(slices.Clone(validations), func(validation map[string]any) bool {
		said := manifest.String(validation, "message")
		if said == "" {
			said = manifest.String(validation, "expression")
		}
		return !strings.HasSuffix(denial.Message, strings.TrimSpace(said))
	})
	if len(failed) == 0 {
		failed = slices.DeleteFunc(slices.Clone(validations), func(validation map[string]any) bool {
			return validation["messageExpression"] == nil
		})
	}
	if len(failed) == 0 {
		failed = validations
	}
	for _, each := range slices.Concat(failed, manifest.Maps(spec, "matchConditions")) {
		w.add(each["expression"])
	}
	// A variable can use only those before it.
	for _, variable := range slices.Backward(manifest.Maps(spec, "variables")) {
		if w[manifest.String(variable, "name")] {
			w.add(variable["expression"])
		}
	}
}

func (w words) add(value any) {
	switch typed := value.(type) {
	case map[string]any:
		for key, item := range typed {
			w.add(key)
			w.add(item)
		}
	case []any:
		for _, item := range typed {
			w.add(item)
		}
	case string:
		for _, word := range split(typed) {
			w[word] = true
		}
	}
}

func split(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != '_' })
}

func (w words) has(key string) bool {
	return !slices.ContainsFunc(split(key), func(word string) bool { return !w[word] && !w[word+"s"] })
}

// reads reports whether the rule names a field. One whose denial changes with the stand-in may also
// go through all of a map, such as the labels.
func (w words) reads(path []string, reworded bool) bool {
	keys := slices.DeleteFunc(slices.Clone(path), func(step string) bool { return strings.Trim(step, "0123456789") == "" })
	if len(keys) < 2 {
		return len(keys) == 1 && w.has(keys[0])
	}
	parent, key := keys[len(keys)-2], keys[len(keys)-1]
	switch {
	case slices.Contains([]string{"name", "key", "value"}, key):
		// Too many fields have these names.
		return w.has(key) && w.has(parent)
	case slices.Contains([]string{"labels", "annotations", "data", "stringData", "nodeSelector"}, parent):
		return w.has(parent) && (reworded || w.has(key))
	}
	return w.has(key)
}
