package resource

import (
	"slices"
	"time"
)

// ConditionStatus is True, False or Unknown.
type ConditionStatus string

// The values of a condition.
const (
	True    ConditionStatus = "True"
	False   ConditionStatus = "False"
	Unknown ConditionStatus = "Unknown"
)

// Ready is the condition that says whether a resource can do its job.
const Ready = "Ready"

// Reasons that the apply path gives Ready.
const (
	// ReferencePending stands while a reference is staged or deleted. No status write can replace it.
	ReferencePending = "ReferencePending"
	// ReferencesResolved follows it, and is where every resource with references starts.
	ReferencesResolved = "ReferencesResolved"
)

// Condition is one observation about a resource.
type Condition struct {
	Type               string          `json:"type"`
	Status             ConditionStatus `json:"status"`
	Reason             string          `json:"reason,omitempty"`
	Message            string          `json:"message,omitempty"`
	LastTransitionTime time.Time       `json:"lastTransitionTime,omitzero"`
}

// Status is what every kind's status has. The server owns it.
type Status struct {
	Conditions []Condition `json:"conditions,omitempty"`
}

// StatusOf returns the shared part of an object's status, not a copy.
func StatusOf(object Object) *Status {
	return statusField(object).Addr().Interface().(interface{ shared() *Status }).shared()
}

func (s *Status) shared() *Status { return s }

// Condition returns the condition of a type, which is Unknown if it was never set.
func (s *Status) Condition(conditionType string) Condition {
	if i := s.find(conditionType); i >= 0 {
		return s.Conditions[i]
	}
	return Condition{Type: conditionType, Status: Unknown}
}

// IsTrue reports whether a condition is True.
func (s *Status) IsTrue(conditionType string) bool { return s.Condition(conditionType).Status == True }

// SetCondition adds or replaces a condition. Its time becomes now only if its status changes.
func (s *Status) SetCondition(condition Condition, now time.Time) {
	condition.LastTransitionTime = now.UTC()
	i := s.find(condition.Type)
	if i < 0 {
		s.Conditions = append(s.Conditions, condition)
		return
	}
	if s.Conditions[i].Status == condition.Status {
		condition.LastTransitionTime = s.Conditions[i].LastTransitionTime
	}
	s.Conditions[i] = condition
}

func (s *Status) find(conditionType string) int {
	return slices.IndexFunc(s.Conditions, func(c Condition) bool { return c.Type == conditionType })
}
