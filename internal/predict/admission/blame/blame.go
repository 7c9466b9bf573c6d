// Package blame finds the field of an object that makes a CEL expression false. It follows the parsed
// expression down to the part that fails, and takes the fields that this part reads.
package blame

import (
	"slices"
	"strings"
	"sync"

	"github.com/google/cel-go/common/ast"
	registrationv1 "k8s.io/api/admissionregistration/v1"

	"github.com/signalbox-dev/signalbox/internal/predict/finding"
)

// Any stands for the index of a validation, where an engine does not tell which one has failed.
const Any = -1

// Rules are a policy's expressions. Each is parsed when it is first blamed. They are safe for concurrent use.
type Rules struct {
	validations []func() ast.Expr
	variables   map[string]func() ast.Expr
	// programs holds what has been compiled of their parts, by node.
	programs sync.Map
}

// New returns the rules of a policy.
func New(validations []registrationv1.Validation, variables []registrationv1.Variable) *Rules {
	r := &Rules{variables: map[string]func() ast.Expr{}}
	for _, validation := range validations {
		r.validations = append(r.validations, parseOnce(validation.Expression))
	}
	for _, variable := range variables {
		r.variables[variable.Name] = parseOnce(variable.Expression)
	}
	return r
}

// Subject is what the expressions were evaluated on.
type Subject struct {
	// Name is what they call Value, and Path is where Value is in the object.
	Name  string
	Value any
	Path  []string
	// Others are their other inputs, as far as those are at hand. What needs a missing one is not followed.
	Others map[string]any
}

// Blame returns a finding's Read for the validation at an index, which has failed.
func (r *Rules) Blame(index int, subject Subject) string {
	validations := r.validations
	if index >= 0 && index < len(validations) {
		validations = validations[index : index+1]
	}
	w := r.walk(subject)
	var paths []path
	for _, parsed := range validations {
		// An engine stops at the first that fails, which may be one that cannot be evaluated here.
		holds, known := w.truth(parsed(), w.top)
		if !holds {
			paths = append(paths, w.blame(parsed(), true, w.top)...)
		}
		if known && !holds {
			break
		}
	}
	if w.steps > maxSteps {
		return finding.WholeObject
	}
	return settle(paths)
}

// Fails reports whether the validation at an index is known to be false.
func (r *Rules) Fails(index int, subject Subject) bool {
	w := r.walk(subject)
	holds, known := w.truth(r.validations[index](), w.top)
	return known && !holds
}

// settle picks the one field among those that were read, or else the part of the object that has them all.
func settle(paths []path) string {
	// What is read on the way to another field, or to tell kinds apart, is a guard.
	deepest := slices.DeleteFunc(slices.Clone(paths), func(p path) bool {
		isAbove := func(other path) bool { return len(other) > len(p) && len(shared(p, other)) == len(p) }
		return slices.ContainsFunc(paths, isAbove) || slices.Equal(p, path{"kind"}) || slices.Equal(p, path{"apiVersion"})
	})
	if len(deepest) == 0 {
		return finding.WholeObject
	}
	common := shared(deepest...)
	if len(common) == 0 || slices.Contains([]string{"spec", "template", "jobTemplate"}, common[len(common)-1]) {
		return finding.WholeObject
	}
	return strings.Join(common, ".")
}

// shared is the start that some paths have in common.
func shared(paths ...path) path {
	common := paths[0]
	for _, other := range paths[1:] {
		n := 0
		for n < len(common) && n < len(other) && common[n] == other[n] {
			n++
		}
		common = common[:n]
	}
	return common
}
