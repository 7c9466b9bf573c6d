package resource

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/signalbox-dev/signalbox/internal/resource/cronline"
)

// How a project's branch moves.
const (
	// ModeReleaseGated leaves the branch to the train.
	ModeReleaseGated = "release-gated"
	// ModeContinuous leaves it to people, who merge as they go.
	ModeContinuous = "continuous"
)

// The schemes of a version.
const (
	SemVer = "semver"
	// CalVer is YY.MM.DD-N.
	CalVer = "calver"
)

const (
	maxProjectList = 100
	maxRefName     = 200
	// maxEventType is GitHub's limit for a repository_dispatch.
	maxEventType = 100
	longestWait  = Duration(7 * day)
)

// Project is a branch of a repository, and how it is released.
type Project struct {
	Header
	Spec   ProjectSpec   `json:"spec"`
	Status ProjectStatus `json:"status,omitzero"`
}

// ProjectSpec says what is released and what it takes.
type ProjectSpec struct {
	// Repository is "owner/name".
	Repository string `json:"repository"`
	// Branch is the one that releases land on; main by default.
	Branch string `json:"branch,omitempty"`
	// Mode is release-gated, or by default continuous, which the train leaves alone.
	Mode string `json:"mode,omitempty"`
	// RequiredChecks must pass on each change and on their combined commit. With none named, every reported check must.
	RequiredChecks []string `json:"requiredChecks,omitempty"`
	// CheckApps gives, for a check's name, the id of the only GitHub App whose result counts.
	CheckApps map[string]int64 `json:"checkApps,omitempty"`
	// RequiredApprovals is how many approving reviews a change needs, besides what the branch's rules ask.
	RequiredApprovals int `json:"requiredApprovals,omitempty"`
	// HoldLabels keep a pull request out of releases; hold and do-not-merge by default.
	HoldLabels []string `json:"holdLabels,omitzero"`
	// PushRestoresAttempts counts a pushed fix as a new change set.
	PushRestoresAttempts bool `json:"pushRestoresAttempts,omitempty"`
	// CheckTimeout is how long a run waits for checks; 1h by default.
	CheckTimeout Duration `json:"checkTimeout,omitempty"`
	// VersionScheme is semver, the default, or calver (YY.MM.DD-N).
	VersionScheme string `json:"versionScheme,omitempty"`
	// TagPrefix comes before the version in a tag: by default "v" for semver and nothing for calver.
	TagPrefix *string `json:"tagPrefix,omitempty"`
	// Publish, if set, runs a workflow before the branch moves.
	Publish *Publish `json:"publish,omitempty"`
	// TargetName is the project's name in the ledger; by default its own.
	TargetName string `json:"targetName,omitempty"`
	// Environment is the GitHub environment whose deployments set active and healthy; production by default.
	Environment string `json:"environment,omitempty"`
	// TimeZone is that of calver dates and freeze windows; UTC by default.
	TimeZone      string         `json:"timeZone,omitempty"`
	FreezeWindows []FreezeWindow `json:"freezeWindows,omitempty"`
}

// Publish names a workflow's trigger and its answer.
type Publish struct {
	// EventType is that of the repository_dispatch; signalbox-publish by default.
	EventType string `json:"eventType,omitempty"`
	// StatusContext is the commit status that the workflow answers with; signalbox/publish by default.
	StatusContext string `json:"statusContext,omitempty"`
	// Timeout is how long a run waits for that answer; 1h by default.
	Timeout Duration `json:"timeout,omitempty"`
}

// ProjectStatus says what holds a project's releases.
type ProjectStatus struct {
	Status
	// Freeze stops every release.
	Freeze *Hold `json:"freeze,omitempty"`
	// Pause follows a rollback and stops automatic releases.
	Pause *Hold `json:"pause,omitempty"`
	// LastRun is the latest run that landed, and LastVersion its version.
	LastRun     string `json:"lastRun,omitempty"`
	LastVersion string `json:"lastVersion,omitempty"`
}

// Hold says who stopped releases, and why.
type Hold struct {
	By     string    `json:"by"`
	Reason string    `json:"reason,omitempty"`
	Since  time.Time `json:"since"`
	// Until is unset for a hold that lasts until someone resumes the project.
	Until time.Time `json:"until,omitzero"`
}

// DefaultEnvironment is the GitHub environment of a target that names none.
const DefaultEnvironment = "production"

// Default fills in all that a project may leave out.
func (p *Project) Default() {
	spec := &p.Spec
	spec.Branch = cmp.Or(spec.Branch, "main")
	spec.Mode = cmp.Or(spec.Mode, ModeContinuous)
	spec.VersionScheme = cmp.Or(strings.ToLower(spec.VersionScheme), SemVer)
	spec.CheckTimeout = cmp.Or(spec.CheckTimeout, Duration(time.Hour))
	spec.Environment = cmp.Or(spec.Environment, DefaultEnvironment)
	if spec.HoldLabels == nil {
		spec.HoldLabels = []string{"hold", "do-not-merge"}
	}
	if publish := spec.Publish; publish != nil {
		publish.EventType = cmp.Or(publish.EventType, "signalbox-publish")
		publish.StatusContext = cmp.Or(publish.StatusContext, "signalbox/publish")
		publish.Timeout = cmp.Or(publish.Timeout, Duration(time.Hour))
	}
}

// Target is the project's name in the ledger.
func (p *Project) Target() string { return cmp.Or(p.Spec.TargetName, p.Metadata.Name) }

// Prefix is what comes before the version in the project's tags.
func (s *ProjectSpec) Prefix() string {
	switch {
	case s.TagPrefix != nil:
		return *s.TagPrefix
	case s.VersionScheme == CalVer:
		return ""
	}
	return "v"
}

// Location is the project's time zone.
func (s *ProjectSpec) Location() *time.Location {
	if location, err := cronline.Zone(s.TimeZone); err == nil {
		return location
	}
	return time.UTC
}

// Validate refuses what GitHub would, and waits that could never end.
func (p *Project) Validate(problems *Problems) {
	spec := &p.Spec
	problems.Repository("spec.repository", spec.Repository)
	problems.branch("spec.branch", spec.Branch)
	problems.OneOf("spec.mode", spec.Mode, ModeReleaseGated, ModeContinuous)
	problems.OneOf("spec.versionScheme", spec.VersionScheme, SemVer, CalVer)
	if !isRefName(spec.Prefix() + "1") {
		problems.Addf("spec.tagPrefix", "%q cannot start a git tag; use something like v or web/v", spec.Prefix())
	}
	problems.shortList("spec.requiredChecks", spec.RequiredChecks)
	problems.shortList("spec.holdLabels", spec.HoldLabels)
	for _, name := range slices.Sorted(maps.Keys(spec.CheckApps)) {
		if spec.CheckApps[name] <= 0 {
			problems.Addf("spec.checkApps", "%q needs the numeric id of a GitHub App", name)
		}
	}
	if spec.RequiredApprovals < 0 || spec.RequiredApprovals > maxApprovals {
		problems.Addf("spec.requiredApprovals", "must be from 0 to %d", maxApprovals)
	}
	problems.wait("spec.checkTimeout", spec.CheckTimeout)
	if spec.TargetName != "" || len(p.Metadata.Name) > maxTargetName {
		problems.target("spec.targetName", p.Target())
	}
	if _, err := cronline.Zone(cmp.Or(spec.TimeZone, "UTC")); err != nil {
		problems.Addf("spec.timeZone", "%v", err)
	}
	if spec.Publish != nil {
		spec.Publish.validate(problems, spec.RequiredChecks)
	}
	if len(spec.FreezeWindows) > maxProjectList {
		problems.Addf("spec.freezeWindows", "has more than %d entries; remove those that are past", maxProjectList)
	}
	for i, window := range spec.FreezeWindows {
		window.validate(problems, fmt.Sprintf("spec.freezeWindows[%d]", i))
	}
}

func (p *Publish) validate(problems *Problems, requiredChecks []string) {
	if len(p.EventType) > maxEventType {
		problems.Addf("spec.publish.eventType", "is longer than the %d characters that GitHub allows", maxEventType)
	}
	if slices.Contains(requiredChecks, p.StatusContext) {
		const tooLate = "%q is set only after the checks have passed; take it out of spec.requiredChecks"
		problems.Addf("spec.publish.statusContext", tooLate, p.StatusContext)
	}
	problems.wait("spec.publish.timeout", p.Timeout)
}

func (p *Problems) wait(field string, wait Duration) {
	if wait < Duration(time.Second) || wait > longestWait {
		p.Addf(field, "must be from 1s to 7d")
	}
}

func (p *Problems) shortList(field string, list []string) {
	if len(list) > maxProjectList || slices.Contains(list, "") {
		p.Addf(field, "takes up to %d entries, none of them empty", maxProjectList)
	}
}

func (p *Problems) branch(field, name string) {
	if !isRefName(name) || name == "HEAD" || strings.HasPrefix(name, "refs/") {
		p.Addf(field, "%q is not the name of a branch; write it like main or release/1.x", name)
	}
}

// isRefName keeps the rules of git-check-ref-format.
func isRefName(name string) bool {
	for part := range strings.SplitSeq(name, "/") {
		if part == "" || strings.HasPrefix(part, ".") || strings.HasSuffix(part, ".lock") {
			return false
		}
	}
	unusable := func(r rune) bool { return r <= ' ' || r == 0x7f || strings.ContainsRune(`~^:?*[\`, r) }
	return len(name) <= maxRefName && !strings.ContainsFunc(name, unusable) && !strings.HasSuffix(name, ".") &&
		!strings.HasPrefix(name, "-") && !strings.Contains(name, "..") && !strings.Contains(name, "@{")
}

// Needs names the repository.
func (p *Project) Needs() Needs { return Needs{Repositories: []string{p.Spec.Repository}} }

// OfRepository is the index term of a repository's projects, and of what else events there may concern.
func OfRepository(repository string) string { return "repository:" + strings.ToLower(repository) }

// IndexTerms lets an event or a rollback find its projects.
func (p *Project) IndexTerms() []string {
	return []string{OfRepository(p.Spec.Repository), OfTarget(p.Target())}
}

// Columns shows what is released and whether anything holds it.
func (p *Project) Columns() []Column {
	held := "no"
	if p.FrozenAt(time.Now()) != nil {
		held = "frozen"
	} else if p.Status.Pause != nil {
		held = "paused"
	}
	return []Column{
		{"REPOSITORY", p.Spec.Repository}, {"BRANCH", p.Spec.Branch}, {"MODE", p.Spec.Mode},
		{"VERSION", p.Status.LastVersion}, {"HELD", held},
	}
}
