package resource

import (
	"time"
)

// Transition is one side of a change of active release.
type Transition struct {
	ReleaseRef     string    `json:"releaseRef"`
	TransitionTime time.Time `json:"transitionTime"`
}

// Activation is one period as the active release.
type Activation struct {
	// ID counts the activations of the target.
	ID int64  `json:"id"`
	By string `json:"by"`
	// DeploymentID is the GitHub deployment that did it, if one did, and DeploymentStatusID its status.
	DeploymentID       int64     `json:"deploymentID,omitempty"`
	DeploymentStatusID int64     `json:"deploymentStatusID,omitempty"`
	ActivationTime     time.Time `json:"activationTime"`
	DeactivationTime   time.Time `json:"deactivationTime,omitzero"`
	// Healthy is the last that was said of the release during it.
	Healthy ConditionStatus `json:"healthy"`
	// RolledBackBy names the rollback that ended it.
	RolledBackBy string `json:"rolledBackBy,omitempty"`
	// FailedRollout is the newer release that last failed to replace this one. A rollback leaves that one.
	FailedRollout *FailedRollout `json:"failedRollout,omitempty"`
}

// FailedRollout is a release that turned unhealthy without becoming active.
type FailedRollout struct {
	ReleaseRef string `json:"releaseRef"`
	// DeploymentStatusID is the GitHub deployment status that said so, if one did.
	DeploymentStatusID int64 `json:"deploymentStatusID,omitempty"`
}

// WasRolledBack reports whether a rollback has left the release since it was last activated.
func (r *Release) WasRolledBack() bool {
	return r.Status.RolledBackBy != "" || r.LastActivation() != nil && r.LastActivation().RolledBackBy != ""
}

// LastActivation returns the latest entry of the history, not a copy, or nil.
func (r *Release) LastActivation() *Activation {
	if len(r.Status.History) == 0 {
		return nil
	}
	return &r.Status.History[len(r.Status.History)-1]
}
