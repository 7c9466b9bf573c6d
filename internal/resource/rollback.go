package resource

import (
	"cmp"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"
)

// InProgress is True from a rollback's creation to its end.
const InProgress = "InProgress"

// MaxReason is the length of the longest reason for a rollback, a freeze or a change of health.
const MaxReason = 512

// CheckReason refuses a text of an action, such as its "reason", that is longer than MaxReason.
func CheckReason(what, text string) error {
	if utf8.RuneCountInString(text) > MaxReason {
		return Invalidf("the %s is longer than %d characters; shorten it", what, MaxReason)
	}
	return nil
}

// Rollback takes a target back to an earlier release.
type Rollback struct {
	Header
	Spec   RollbackSpec   `json:"spec"`
	Status RollbackStatus `json:"status,omitzero"`
}

// RollbackSpec says where to go back to, why and how. It never changes.
type RollbackSpec struct {
	ToReleaseRef ReleaseRef `json:"toReleaseRef"`
	// From is the release to leave, which the server fills in. The rollback is refused if it would leave another.
	From   string `json:"from,omitempty"`
	Reason string `json:"reason"`
	// InitiatedBy is the caller's word on whose behalf it asks. The status says who did ask.
	InitiatedBy *Initiator `json:"initiatedBy,omitempty"`
	RollbackMethod
}

// ReleaseRef names a release of a target.
type ReleaseRef struct {
	Target string `json:"target"`
	// Name is by default that of the nearest earlier healthy release.
	Name string `json:"name,omitempty"`
}

// Initiator is a person or a system.
type Initiator struct {
	Principal string `json:"principal,omitempty"`
	Type      string `json:"type,omitempty"`
}

// InitiatorSystem is the type of the initiator of an automatic rollback.
const InitiatorSystem = "system"

// RollbackStatus follows a rollback to its end.
type RollbackStatus struct {
	Status
	// FromReleaseRef was active when the rollback was created, or had failed to become so.
	FromReleaseRef ReleaseRef `json:"fromReleaseRef,omitzero"`
	Actor          Subject    `json:"actor,omitzero"`
	Automatic      bool       `json:"automatic,omitempty"`
	StartTime      time.Time  `json:"startTime,omitzero"`
	CompletionTime time.Time  `json:"completionTime,omitzero"`
	// Repository is where the deployment or the pull request is.
	Repository string `json:"repository,omitempty"`
	// AttemptCount counts the deployments made, of which DeploymentID is the latest.
	AttemptCount   int    `json:"attemptCount,omitempty"`
	DeploymentID   int64  `json:"deploymentID,omitempty"`
	DeploymentURL  string `json:"deploymentURL,omitempty"`
	PullRequest    int    `json:"pullRequest,omitempty"`
	PullRequestURL string `json:"pullRequestURL,omitempty"`
	// Taints are those of the images that it leaves.
	Taints []TaintReport `json:"taints,omitempty"`
}

// Default names the rollback after its target.
func (r *Rollback) Default() {
	if r.Metadata.Name == "" && r.Metadata.GenerateName == "" {
		r.Metadata.GenerateName = NamePrefix(r.Spec.ToReleaseRef.Target)
	}
}

// Inherit keeps the releases that were chosen, so that the same document can be applied again.
func (r *Rollback) Inherit(previous Object) {
	if first, ok := previous.(*Rollback); ok {
		r.Spec.From = cmp.Or(r.Spec.From, first.Spec.From)
		r.Spec.ToReleaseRef.Name = cmp.Or(r.Spec.ToReleaseRef.Name, first.Spec.ToReleaseRef.Name)
	}
}

// Validate wants a target, a reason and one method.
func (r *Rollback) Validate(problems *Problems) {
	problems.target("spec.toReleaseRef.target", r.Spec.ToReleaseRef.Target)
	if r.Spec.ToReleaseRef.Name != "" {
		problems.Name("spec.toReleaseRef.name", r.Spec.ToReleaseRef.Name)
	}
	hasReason := problems.Required("spec.reason", strings.TrimSpace(r.Spec.Reason))
	if hasReason && utf8.RuneCountInString(r.Spec.Reason) > MaxReason {
		problems.Addf("spec.reason", "is longer than %d characters; shorten it", MaxReason)
	}
	r.Spec.validate(problems, "spec")
}

// pausedByRollback starts the By of a pause.
const pausedByRollback = "rollback "

// Pause is the hold that the rollback puts on its target's projects.
func (r *Rollback) Pause(now time.Time) *Hold {
	return &Hold{By: pausedByRollback + r.Metadata.Name, Reason: r.Spec.Reason, Since: now}
}

// RollbackOf names the rollback that made a pause.
func RollbackOf(pause *Hold) string { return strings.TrimPrefix(pause.By, pausedByRollback) }

// Active reports whether the rollback has yet to succeed or fail.
func (r *Rollback) Active() bool { return r.Status.Condition(Succeeded).Status == Unknown }

// The reasons of a rollback's Succeeded that others go by.
const (
	RollbackMerged    = "PullRequestMerged"
	RollbackCancelled = "Cancelled"
)

// WasCancelled reports whether someone called the rollback off.
func (r *Rollback) WasCancelled() bool {
	return r.Status.Condition(Succeeded).Reason == RollbackCancelled
}

// WasMerged reports whether the rollback has seen its pull request merged.
func (r *Rollback) WasMerged() bool { return r.Status.Condition(Succeeded).Reason == RollbackMerged }

// AccessName makes a role's names match the target.
func (r *Rollback) AccessName() string { return r.Spec.ToReleaseRef.Target }

// Needs names the release, and the repository of a pull request.
func (r *Rollback) Needs() Needs {
	release := Ref{Kind: KindRelease, Name: r.Spec.ToReleaseRef.Name}
	return Needs{References: []Ref{release}, Repositories: r.Spec.repositories()}
}

// IndexTerms lets a rollback be found by its target and, while it lasts, by events.
func (r *Rollback) IndexTerms() []string {
	terms := []string{OfTarget(r.Spec.ToReleaseRef.Target)}
	if r.Active() {
		terms = append(terms, Unfinished, OfRepository(r.Status.Repository))
	}
	return terms
}

// Columns shows from where to where, and how far it is.
func (r *Rollback) Columns() []Column {
	return []Column{
		{"FROM", r.Status.FromReleaseRef.Name}, {"TO", r.Spec.ToReleaseRef.Name},
		{"STATE", r.Status.Condition(Succeeded).Reason}, {"AUTOMATIC", strconv.FormatBool(r.Status.Automatic)},
	}
}
