package resource

import "strconv"

const (
	defaultMaxAttempts = 3
	mostAttempts       = 100
)

// ReleasePolicy starts a project's releases by itself.
type ReleasePolicy struct {
	Header
	Spec   ReleasePolicySpec   `json:"spec"`
	Status ReleasePolicyStatus `json:"status,omitzero"`
}

// ReleasePolicySpec says what to release, and as whom.
type ReleasePolicySpec struct {
	// ProjectRef cannot change.
	ProjectRef LocalRef `json:"projectRef"`
	// ServiceAccountName is who the runs are attributed to. It cannot change.
	ServiceAccountName string `json:"serviceAccountName"`
	// Enabled switches the policy on.
	Enabled bool `json:"enabled,omitempty"`
	// MaxAttempts is how many runs one set of changes gets; 3 by default.
	MaxAttempts *int `json:"maxAttempts,omitempty"`
	// Isolate releases the other changes without a culprit, or one that fails a check or conflicts with the branch.
	Isolate bool `json:"isolate,omitempty"`
}

// ReleasePolicyStatus holds the budget, which outlives the runs that spent it.
type ReleasePolicyStatus struct {
	Status
	// ChangeSets are those tried of late, the latest last.
	ChangeSets []ChangeSet `json:"changeSets,omitempty"`
	// Culprits are the changes that made a run fail of late, each at the head that did.
	Culprits []Pin `json:"culprits,omitempty"`
}

// ChangeSet counts the attempts at one set of changes.
type ChangeSet struct {
	// Hash is that of the sorted numbers and, if the project counts pushes, their heads.
	Hash     string `json:"hash"`
	Attempts int    `json:"attempts"`
	// Run names the latest attempt.
	Run string `json:"run"`
	// Stopped says who cancelled or rejected an attempt. The set gets no other until a retry.
	Stopped string `json:"stopped,omitempty"`
}

// Default allows three attempts.
func (p *ReleasePolicy) Default() {
	if p.Spec.MaxAttempts == nil {
		p.Spec.MaxAttempts = new(defaultMaxAttempts)
	}
}

// Validate wants a project, an account and at least one attempt.
func (p *ReleasePolicy) Validate(problems *Problems) {
	problems.Name("spec.projectRef.name", p.Spec.ProjectRef.Name)
	problems.Name("spec.serviceAccountName", p.Spec.ServiceAccountName)
	if attempts := *p.Spec.MaxAttempts; attempts < 1 || attempts > mostAttempts {
		problems.Addf("spec.maxAttempts", "must be from 1 to %d; to stop releases set enabled: false", mostAttempts)
	}
}

// Needs names the project, and the account that the author must be allowed to act as.
func (p *ReleasePolicy) Needs() Needs {
	return Needs{
		References:      []Ref{{Kind: KindProject, Name: p.Spec.ProjectRef.Name}},
		ServiceAccounts: []string{p.Spec.ServiceAccountName},
	}
}

// Columns shows what the policy releases and as whom.
func (p *ReleasePolicy) Columns() []Column {
	return []Column{
		{"PROJECT", p.Spec.ProjectRef.Name}, {"ACCOUNT", p.Spec.ServiceAccountName},
		{"ENABLED", strconv.FormatBool(p.Spec.Enabled)},
	}
}
