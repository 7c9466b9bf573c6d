package resource

import (
	"cmp"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/bmatcuk/doublestar/v4"
)

// InProgress is True from a rollback's creation to its end.
const InProgress = "InProgress"

// MaxReason is the length of the longest reason for a rollback, a freeze or a change of health.
const MaxReason = 512

// Rollback takes a target back to an earlier release.
type Rollback struct {
	Header
	Spec   RollbackSpec   `json:"spec"`
	Status RollbackStatus `json:"status,omitzero"`
}

// RollbackSpec says where to go back to, why and how. It never changes.
type RollbackSpec struct {
	ToReleaseRef ReleaseRef `json:"toReleaseRef"`
	Reason       string     `json:"reason"`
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

// The deployment options that signalbox reads itself.
const (
	OptionEnvironment = "environment"
	OptionRevision    = "deployment_revision_name"
)

// RollbackMethod says how to roll back: through a GitHub deployment, unless PullRequest is set.
type RollbackMethod struct {
	// DeploymentOptions may name the environment and the deployment_revision_name. The rest goes into the payload.
	DeploymentOptions map[string]any `json:"deploymentOptions,omitempty"`
	PullRequest       *PinRestore    `json:"pullRequest,omitempty"`
	// Timeout is how long the rollback is followed: by default 1h, or 24h for a pull request.
	Timeout Duration `json:"timeout,omitempty"`
}

// PinRestore is a pull request that restores a release's pins.
type PinRestore struct {
	// Repository holds the pins; by default it is that of the release's git revision.
	Repository string `json:"repository,omitempty"`
	// Branch is by default the project's, or else the repository's default branch.
	Branch string `json:"branch,omitempty"`
	// Paths are the files with the pins, as patterns like prod-*/live/release.yaml.
	Paths []string `json:"paths"`
}

// RollbackStatus follows a rollback to its end.
type RollbackStatus struct {
	Status
	// FromReleaseRef was active when the rollback was created.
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
}

// Default names the rollback after its target.
func (r *Rollback) Default() {
	if r.Metadata.Name == "" && r.Metadata.GenerateName == "" {
		r.Metadata.GenerateName = NamePrefix(r.Spec.ToReleaseRef.Target)
	}
}

// Inherit keeps the release that was chosen, so that the same document can be applied again.
func (r *Rollback) Inherit(previous Object) {
	if first, ok := previous.(*Rollback); ok && r.Spec.ToReleaseRef.Name == "" {
		r.Spec.ToReleaseRef.Name = first.Spec.ToReleaseRef.Name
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

func (m RollbackMethod) validate(problems *Problems, field string) {
	if m.Timeout != 0 {
		problems.wait(field+".timeout", m.Timeout)
	}
	for _, option := range []string{OptionEnvironment, OptionRevision} {
		if _, set := m.DeploymentOptions[option]; set && m.Option(option) == "" {
			problems.Addf(field+".deploymentOptions."+option, "must be a name")
		}
	}
	pull := m.PullRequest
	if pull == nil {
		return
	}
	if len(m.DeploymentOptions) > 0 {
		problems.Addf(field+".pullRequest", "set it or deploymentOptions, not both")
	}
	if pull.Repository != "" {
		problems.Repository(field+".pullRequest.repository", pull.Repository)
	}
	if pull.Branch != "" {
		problems.branch(field+".pullRequest.branch", pull.Branch)
	}
	if len(pull.Paths) == 0 {
		const advice = "name the files that hold the pins, such as prod-1/live/release.yaml"
		problems.Addf(field+".pullRequest.paths", "is required; %s", advice)
	}
	problems.shortList(field+".pullRequest.paths", pull.Paths)
	for _, pattern := range pull.Paths {
		if !doublestar.ValidatePattern(pattern) {
			problems.Addf(field+".pullRequest.paths", "%q is not a pattern; close its brackets", pattern)
		}
	}
}

// Option gives a deployment option that is text.
func (m RollbackMethod) Option(name string) string {
	text, _ := m.DeploymentOptions[name].(string)
	return text
}

// TimeoutOrDefault is how long the rollback is followed.
func (m RollbackMethod) TimeoutOrDefault() Duration {
	if m.PullRequest != nil {
		return cmp.Or(m.Timeout, Duration(day))
	}
	return cmp.Or(m.Timeout, Duration(time.Hour))
}

func (m RollbackMethod) repositories() []string {
	if m.PullRequest == nil {
		return nil
	}
	return []string{m.PullRequest.Repository}
}

// Active reports whether the rollback has yet to succeed or fail.
func (r *Rollback) Active() bool { return r.Status.Condition(Succeeded).Status == Unknown }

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
