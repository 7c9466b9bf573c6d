package resource

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// MaxChanges is the most pull requests that one run takes.
const MaxChanges = 500

// The parts of a SemVer version.
const (
	BumpMajor = "major"
	BumpMinor = "minor"
	BumpPatch = "patch"
)

// The steps of a run, in order. Each is a condition: Unknown once begun, and True once done.
const (
	Assembled      = "Assembled"
	Checked        = "Checked"
	VersionClaimed = "VersionClaimed"
	Published      = "Published"
	Landed         = "Landed"
	Tagged         = "Tagged"
	// Reported follows Succeeded: the pull requests have been told, and the scratch branches are gone.
	Reported = "Reported"
)

// What became of a claimed version. None is ever claimed again.
const (
	VersionReleased = "Released"
	VersionUnused   = "Unused"
	// VersionPublishedNotLanded has artifacts, although the branch never got its commit.
	VersionPublishedNotLanded = "PublishedNotLanded"
	// VersionMaybePublished was handed to the workflow, which failed or never answered.
	VersionMaybePublished = "MaybePublished"
)

// ReleaseRun is one intent to release, and how it went.
type ReleaseRun struct {
	Header
	Spec   ReleaseRunSpec   `json:"spec"`
	Status ReleaseRunStatus `json:"status,omitzero"`
}

// ReleaseRunSpec says what to release. It never changes.
type ReleaseRunSpec struct {
	ProjectRef LocalRef `json:"projectRef"`
	// IntegrateAllGreen takes every green open change. It is the default when no changes are named.
	IntegrateAllGreen bool `json:"integrateAllGreen,omitempty"`
	// Changes are the numbers of the pull requests to take instead.
	Changes []int `json:"changes,omitzero"`
	// Pins, if any, narrow the run to exactly these changes at these commits.
	Pins []Pin `json:"pins,omitempty"`
	// Bump is major, minor or patch. By default the changes' semver: labels decide.
	Bump string `json:"bump,omitempty"`
	// PolicyRef marks an automatic run, which a pause stops.
	PolicyRef *LocalRef `json:"policyRef,omitempty"`
}

// Pin is a pull request at one commit.
type Pin struct {
	Number int    `json:"number"`
	Head   string `json:"head"`
}

// ReleaseRunStatus is all that a run needs to go on after a crash.
type ReleaseRunStatus struct {
	Status
	// Actor created the run. For an automatic one, PolicyAuthor let it act as that account.
	Actor        string `json:"actor,omitempty"`
	PolicyAuthor string `json:"policyAuthor,omitempty"`
	// Project is the project as it was when the run was created.
	Project        ProjectSpec `json:"project,omitzero"`
	StartTime      time.Time   `json:"startTime,omitzero"`
	CompletionTime time.Time   `json:"completionTime,omitzero"`
	CancelledBy    string      `json:"cancelledBy,omitempty"`
	// Base is where the branch was when the changes were pinned.
	Base    string          `json:"base,omitempty"`
	Changes []Change        `json:"changes,omitempty"`
	Skipped []SkippedChange `json:"skipped,omitempty"`
	// RequiredChecks must pass on Commit.
	RequiredChecks []string `json:"requiredChecks,omitempty"`
	// Recheck is the latest time that policy validation was run again on Commit.
	Recheck Recheck `json:"recheck,omitzero"`
	// Commit is Base with the first Merged changes merged into it.
	Commit  string `json:"commit,omitempty"`
	Merged  int    `json:"merged,omitempty"`
	Version string `json:"version,omitempty"`
	// VersionOutcome is Released, Unused, PublishedNotLanded or MaybePublished, once the run has ended.
	VersionOutcome string `json:"versionOutcome,omitempty"`
	// DispatchTime is when the publish event was last about to be sent, and Dispatched that GitHub took it.
	DispatchTime time.Time `json:"dispatchTime,omitzero"`
	Dispatched   bool      `json:"dispatched,omitempty"`
	// ReleaseRef is the run's entry in the ledger, and ReleaseURL its release on GitHub.
	ReleaseRef string `json:"releaseRef,omitempty"`
	ReleaseURL string `json:"releaseURL,omitempty"`
	// Search looks for the change that made the run fail.
	Search *CulpritSearch `json:"search,omitempty"`
}

// CulpritSearch halves a failed run's changes, in the order in which they were merged.
type CulpritSearch struct {
	// Passing is how many of the first changes pass together, and Failing how many do not.
	Passing int `json:"passing"`
	Failing int `json:"failing"`
	// Symptom is how those fail.
	Symptom string `json:"symptom,omitempty"`
	// Commit is the latest that was put to the test, at the time Since.
	Commit string    `json:"commit,omitempty"`
	Since  time.Time `json:"since"`
	// Culprit is the number of the change that was found.
	Culprit int `json:"culprit,omitempty"`
	// Abandoned says why none will be.
	Abandoned string `json:"abandoned,omitempty"`
}

// Active reports whether there is a search, and it goes on.
func (s *CulpritSearch) Active() bool { return s != nil && s.Culprit == 0 && s.Abandoned == "" }

// Recheck asks for a verdict under the policies of the moment.
type Recheck struct {
	// Step waits for it, and Replaces is the last check run that no longer counts.
	Step     string    `json:"step"`
	Replaces int64     `json:"replaces"`
	Time     time.Time `json:"time"`
}

// Change is a pull request that a run took.
type Change struct {
	Pin
	Title  string `json:"title,omitempty"`
	Author string `json:"author,omitempty"`
	// Bump is what its labels ask for.
	Bump string `json:"bump,omitempty"`
	// Merge is the run's base with the changes up to this one merged into it.
	Merge string `json:"merge,omitempty"`
}

// SkippedChange is an open change that a run left out.
type SkippedChange struct {
	Number int    `json:"number"`
	Reason string `json:"reason"`
}

// Default names the run after its project, and sorts its changes.
func (r *ReleaseRun) Default() {
	if r.Metadata.Name == "" && r.Metadata.GenerateName == "" {
		r.Metadata.GenerateName = NamePrefix(r.Spec.ProjectRef.Name)
	}
	slices.Sort(r.Spec.Changes)
	r.Spec.Changes = slices.Compact(r.Spec.Changes)
	r.Spec.IntegrateAllGreen = r.Spec.IntegrateAllGreen || r.Spec.Changes == nil
}

// NamePrefix shortens a name, to start the names of what is made for it.
func NamePrefix(name string) string {
	const longest = 50
	return strings.TrimRight(name[:min(len(name), longest)], ".-") + "-"
}

// Validate wants one way of choosing changes, and a name that a branch can have.
func (r *ReleaseRun) Validate(problems *Problems) {
	spec := &r.Spec
	problems.Name("spec.projectRef.name", spec.ProjectRef.Name)
	if r.Metadata.Name != "" && !isRefName(r.ScratchBranch()) {
		problems.Addf("metadata.name", "cannot end a branch's name; shorten it, and do not end it with .lock")
	}
	if spec.IntegrateAllGreen && len(spec.Changes) > 0 {
		problems.Addf("spec.changes", "name some changes or set integrateAllGreen, not both")
	}
	if !spec.IntegrateAllGreen && len(spec.Changes) == 0 {
		problems.Addf("spec.changes", "is empty; leave it out to take every green change")
	}
	if max(len(spec.Changes), len(spec.Pins)) > MaxChanges {
		problems.Addf("spec.changes", "one run takes at most %d changes; release some first", MaxChanges)
		return
	}
	if len(spec.Changes) > 0 && spec.Changes[0] < 1 {
		problems.Addf("spec.changes", "%d is not a pull request's number", spec.Changes[0])
	}
	for i, pin := range spec.Pins {
		if pin.Number < 1 || pin.Head == "" || len(spec.Changes) > 0 && !slices.Contains(spec.Changes, pin.Number) {
			problems.Addf(fmt.Sprintf("spec.pins[%d]", i), "needs the number of one of the run's changes, and its head commit")
		}
	}
	if spec.Bump != "" {
		problems.OneOf("spec.bump", spec.Bump, BumpMajor, BumpMinor, BumpPatch)
	}
}

// ScratchBranch is where the run's combined commit is checked.
func (r *ReleaseRun) ScratchBranch() string { return "signalbox/train/" + r.Metadata.Name }

// Tag is the git tag of the run's version.
func (r *ReleaseRun) Tag() string { return r.Status.Project.Prefix() + r.Status.Version }

// Active reports whether the run has yet to succeed or fail.
func (r *ReleaseRun) Active() bool { return r.Status.Condition(Succeeded).Status == Unknown }

// AccessName makes the right to create a run the right to release its project.
func (r *ReleaseRun) AccessName() string { return r.Spec.ProjectRef.Name }

// Needs names the project.
func (r *ReleaseRun) Needs() Needs {
	return Needs{References: []Ref{{Kind: KindProject, Name: r.Spec.ProjectRef.Name}}}
}

// IndexTerms lets events and the sweep find the runs with work left, and the ledger those that stranded a version.
func (r *ReleaseRun) IndexTerms() (terms []string) {
	project := r.Status.Project
	if outcome := r.Status.VersionOutcome; outcome == VersionPublishedNotLanded || outcome == VersionMaybePublished {
		terms = append(terms, StrandedOf(project.TargetName))
	} else if r.Spec.PolicyRef != nil && !r.Active() {
		terms = append(terms, PrunableOf(r.Spec.ProjectRef.Name))
	}
	if r.Status.Condition(Reported).Status == Unknown {
		terms = append(terms, Unfinished, OfRepository(project.Repository))
	}
	if r.Active() {
		terms = append(terms, Releasing(project.Repository, project.Branch))
	}
	return terms
}

// RunLanding is the reason of Landed while GitHub is being asked to move the branch.
const RunLanding = "Landing"

// MayHaveLanded reports whether the run has got as far as asking GitHub to move the branch.
func (r *ReleaseRun) MayHaveLanded() bool {
	return r.Status.Condition(Landed).Reason == RunLanding || r.Status.IsTrue(Landed)
}

// Takes reports whether a pull request is among the run's changes.
func (r *ReleaseRun) Takes(pull int) bool {
	return slices.ContainsFunc(r.Status.Changes, func(change Change) bool { return change.Number == pull })
}

// StrandedOf is the index term of a target's runs that published a version, or may have, and did not land it.
func StrandedOf(target string) string { return "stranded:" + target }

// PrunableOf is the index term of a project's automatic runs that have ended and stranded no version.
func PrunableOf(project string) string { return "prunable:" + project }

// Releasing is the index term of the one active run of a branch, whatever its namespace.
func Releasing(repository, branch string) string {
	return "releasing:" + strings.ToLower(repository) + ":" + branch
}

// Columns shows how far the run is.
func (r *ReleaseRun) Columns() []Column {
	return []Column{
		{"PROJECT", r.Spec.ProjectRef.Name}, {"STATE", r.Status.Condition(Succeeded).Reason},
		{"VERSION", r.Status.Version}, {"CHANGES", fmt.Sprint(len(r.Status.Changes))}, {"ACTOR", r.Status.Actor},
	}
}
