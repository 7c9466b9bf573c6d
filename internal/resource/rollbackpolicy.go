package resource

import (
	"cmp"
	"strconv"
	"time"
)

// Automated is False from when a rollback policy fires until a release is active and healthy.
const Automated = "Automated"

// RollbackPolicy rolls a target back when its active release turns unhealthy.
type RollbackPolicy struct {
	Header
	Spec   RollbackPolicySpec   `json:"spec"`
	Status RollbackPolicyStatus `json:"status,omitzero"`
}

// RollbackPolicySpec says what to roll back, and how.
type RollbackPolicySpec struct {
	// TargetName cannot change.
	TargetName string `json:"targetName"`
	// Enabled switches the policy on.
	Enabled bool `json:"enabled,omitempty"`
	// Trigger may be left out, as there is only one.
	Trigger RollbackTrigger `json:"trigger,omitzero"`
	// ServiceAccountName is who rolls back; by default the policy's author does.
	ServiceAccountName string           `json:"serviceAccountName,omitempty"`
	RollbackTemplate   RollbackTemplate `json:"rollbackTemplate,omitzero"`
}

// RollbackTrigger is Healthy at False, or RollbackRequired at True, which means the same.
type RollbackTrigger struct {
	ConditionType   string          `json:"conditionType,omitempty"`
	ConditionStatus ConditionStatus `json:"conditionStatus,omitempty"`
}

func (t RollbackTrigger) meansUnhealthy() bool {
	const required = "RollbackRequired"
	t = RollbackTrigger{cmp.Or(t.ConditionType, required), cmp.Or(t.ConditionStatus, True)}
	return t == RollbackTrigger{required, True} || t == RollbackTrigger{Healthy, False}
}

// RollbackTemplate is what a policy's rollbacks start from.
type RollbackTemplate struct {
	Metadata RollbackTemplateMetadata `json:"metadata,omitzero"`
	Spec     RollbackMethod           `json:"spec,omitzero"`
}

// RollbackTemplateMetadata is put on each rollback.
type RollbackTemplateMetadata struct {
	Labels      map[string]string `json:"labels,omitempty"`
	Annotations map[string]string `json:"annotations,omitempty"`
}

// RollbackPolicyStatus remembers the last firing.
type RollbackPolicyStatus struct {
	Status
	LastAutomatedRollbackTime time.Time `json:"lastAutomatedRollbackTime,omitzero"`
	// RolledBack names the latest releases that the policy fired on. It fires on none of them again.
	RolledBack []string `json:"rolledBack,omitempty"`
}

// Validate refuses a template that would fail only when it is needed.
func (p *RollbackPolicy) Validate(problems *Problems) {
	problems.target("spec.targetName", p.Spec.TargetName)
	if p.Spec.ServiceAccountName != "" {
		problems.Name("spec.serviceAccountName", p.Spec.ServiceAccountName)
	}
	if !p.Spec.Trigger.meansUnhealthy() {
		const advice = `write {conditionType: Healthy, conditionStatus: "False"}, or leave it out`
		problems.Addf("spec.trigger", "a policy fires only when the active release turns unhealthy; %s", advice)
	}
	template := p.Spec.RollbackTemplate
	template.Spec.validate(problems, "spec.rollbackTemplate.spec")
	var inner Problems
	metadata := Metadata{
		Name: "rollback", Namespace: DefaultNamespace,
		Labels: template.Metadata.Labels, Annotations: template.Metadata.Annotations,
	}
	if metadata.validate(&inner); inner.Err() != nil {
		problems.Addf("spec.rollbackTemplate", "%v", inner.Err())
	}
}

// Needs names the account and the repository, if the policy does.
func (p *RollbackPolicy) Needs() Needs {
	repositories := p.Spec.RollbackTemplate.Spec.repositories()
	return Needs{ServiceAccounts: []string{p.Spec.ServiceAccountName}, Repositories: repositories}
}

// IndexTerms lets a change of health find the policy.
func (p *RollbackPolicy) IndexTerms() []string { return []string{OfTarget(p.Spec.TargetName)} }

// Columns shows the target and whether the policy is on.
func (p *RollbackPolicy) Columns() []Column {
	return []Column{{"TARGET", p.Spec.TargetName}, {"ENABLED", strconv.FormatBool(p.Spec.Enabled)}}
}
