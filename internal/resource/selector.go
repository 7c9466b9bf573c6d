package resource

import (
	"fmt"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"
)

const (
	maxSelectorBytes        = 4096
	maxSelectorRequirements = 32
)

// Selector selects by labels. The zero value selects everything.
type Selector struct {
	text         string
	requirements []Requirement
}

// Requirement says that a label is there with one of Values (any, if there are none), or with Not the opposite.
type Requirement struct {
	Key    string
	Values []string
	Not    bool
}

// ParseSelector reads a Kubernetes label selector, such as "team=web,tier in (a,b),!legacy".
func ParseSelector(text string) (Selector, error) {
	if len(text) > maxSelectorBytes {
		return Selector{}, fmt.Errorf("label selector: longer than %d bytes; shorten it", maxSelectorBytes)
	}
	parsed, err := labels.ParseToRequirements(text)
	if err != nil {
		return Selector{}, fmt.Errorf("label selector %q: %w", text, err)
	}
	if len(parsed) > maxSelectorRequirements {
		return Selector{}, fmt.Errorf("label selector: more than %d requirements; use fewer", maxSelectorRequirements)
	}
	selector := Selector{text: text}
	for _, one := range parsed {
		requirement := Requirement{Key: one.Key(), Values: one.ValuesUnsorted()}
		switch one.Operator() {
		case selection.GreaterThan, selection.LessThan:
			return Selector{}, fmt.Errorf("label selector %q: labels have no order; use =, !=, in, notin or a bare key", text)
		case selection.NotEquals, selection.NotIn, selection.DoesNotExist:
			requirement.Not = true
		default:
		}
		selector.requirements = append(selector.requirements, requirement)
	}
	return selector, nil
}

// Requirements returns what a resource must meet, all of it.
func (s Selector) Requirements() []Requirement { return s.requirements }

// String returns the text that was parsed.
func (s Selector) String() string { return s.text }
