package resource

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"slices"
	"strings"
)

// The conditions of a release.
const (
	// Active is True for at most one release of a target.
	Active  = "Active"
	Healthy = "Healthy"
	// ReleaseRejected is True for a release that is known to be bad.
	ReleaseRejected = "Rejected"
)

const (
	// maxTargetName leaves room in a name for the hash.
	maxTargetName   = 245
	nameDigits      = 7
	signatureDigits = 10
)

// Release records what was released. Its name follows from its target and its revisions' names and ids.
type Release struct {
	Header
	Config ReleaseConfig `json:"config"`
	Status ReleaseStatus `json:"status,omitzero"`
}

// ReleaseConfig never changes.
type ReleaseConfig struct {
	// TargetName is what the release is of, such as a service in production.
	TargetName string    `json:"targetName"`
	Revisions  Revisions `json:"revisions"`
}

// ReleaseStatus says what happened to a release.
type ReleaseStatus struct {
	Status
	// Signature is a longer part of the hash in the name.
	Signature string `json:"signature,omitempty"`
	// PreviousRelease was active before this one last was, and SupersededBy after.
	PreviousRelease *Transition `json:"previousRelease,omitempty"`
	SupersededBy    *Transition `json:"supersededBy,omitempty"`
	// History holds the latest activations, oldest first.
	History []Activation `json:"history,omitempty"`
	// DeploymentStatusID is the newest GitHub deployment status that has been taken into account.
	DeploymentStatusID int64 `json:"deploymentStatusID,omitempty"`
	// RolledBackBy names the rollback that left the release, if it has not been activated since.
	RolledBackBy string `json:"rolledBackBy,omitempty"`
	// Taints are those that its rejection asked for.
	Taints []TaintReport `json:"taints,omitempty"`
}

// Signature identifies a target and the names and ids of some revisions, in any order.
// It is the one that gocardless/theatre gives revisions that have nothing but a name and an id.
func (c ReleaseConfig) Signature() string {
	type entry struct {
		Name     string   `json:"name"`
		ID       string   `json:"id"`
		Source   string   `json:"source"`
		Type     string   `json:"type"`
		Metadata struct{} `json:"metadata"`
	}
	hashed := struct {
		TargetName string  `json:"targetName"`
		Revisions  []entry `json:"revisions"`
	}{TargetName: c.TargetName}
	for _, revision := range c.Revisions.sorted() {
		bare := entry{Name: revision.Name, ID: revision.ID}
		hashed.Revisions = append(hashed.Revisions, bare, bare)
	}
	encoded, _ := json.Marshal(hashed) // Strings always encode.
	sum := sha256.Sum256(encoded)
	return hex.EncodeToString(sum[:])[:signatureDigits]
}

// Default sorts the revisions and derives the name, in place of any that was given.
func (r *Release) Default() {
	r.Config.Revisions = r.Config.Revisions.sorted()
	if r.Config.TargetName != "" {
		r.Metadata.Name = r.Config.TargetName + "-" + r.Config.Signature()[:nameDigits]
	}
}

// Inherit keeps the first record of a release, so that a second, such as a retried job's, changes nothing.
func (r *Release) Inherit(previous Object) {
	first, ok := previous.(*Release)
	sameID := func(a, b Revision) bool { return a.Name == b.Name && a.ID == b.ID }
	if !ok || !slices.EqualFunc(r.Config.Revisions, first.Config.Revisions, sameID) {
		return
	}
	r.Config.Revisions = first.Config.Revisions
	if r.Metadata.Labels == nil {
		r.Metadata.Labels = first.Metadata.Labels
	}
	if r.Metadata.Annotations == nil {
		r.Metadata.Annotations = first.Metadata.Annotations
	}
}

// Validate wants a target and some revisions.
func (r *Release) Validate(problems *Problems) {
	problems.target("config.targetName", r.Config.TargetName)
	r.Config.Revisions.validate(problems)
}

func (p *Problems) target(field, name string) {
	if len(name) > maxTargetName {
		p.Addf(field, "is longer than %d characters; shorten it", maxTargetName)
		return
	}
	p.Name(field, name)
}

// AccessName makes a role's names match the target.
func (r *Release) AccessName() string { return r.Config.TargetName }

// AtCommit is the index term of the releases that have a commit of a repository, "owner/name".
func AtCommit(repository, commit string) string {
	return "commit:" + strings.ToLower(repository+"@"+commit)
}

// ActiveOf is the index term of a target's active release.
func ActiveOf(target string) string { return "active:" + target }

// IndexTerms lets a release be found by its target, by its commits, and as active or rejected.
func (r *Release) IndexTerms() []string {
	terms := []string{OfTarget(r.Config.TargetName)}
	for _, revision := range r.Config.Revisions {
		if repository := revision.Repository(); repository != "" {
			terms = append(terms, AtCommit(repository, revision.ID))
		}
	}
	if r.Status.IsTrue(Active) {
		terms = append(terms, Active, ActiveOf(r.Config.TargetName))
	}
	if r.Status.IsTrue(ReleaseRejected) {
		terms = append(terms, ReleaseRejected)
	}
	return terms
}

// Columns shows the target and the two conditions.
func (r *Release) Columns() []Column {
	return []Column{
		{"TARGET", r.Config.TargetName}, {"VERSION", r.Version()},
		{"ACTIVE", string(r.Status.Condition(Active).Status)}, {"HEALTHY", string(r.Status.Condition(Healthy).Status)},
	}
}

// Version is the first tag of any revision, or empty.
func (r *Release) Version() string {
	for _, revision := range r.Config.Revisions {
		if tags := revision.Tags(); len(tags) > 0 {
			return tags[0]
		}
	}
	return ""
}
