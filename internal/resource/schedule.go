package resource

import (
	"cmp"
	"encoding/json"
	"strings"
	"time"
	"unicode/utf8"
)

// What a Schedule can fire. Each is also the name of its field in the spec.
const (
	FireDispatch = "dispatch"
	FirePromote  = "promote"
	FireRecheck  = "recheck"
	FireAudit    = "audit"
)

// DispatchStampKey is the key of a scheduled dispatch's payload under which the firing is described.
const DispatchStampKey = "signalbox"

// GitHub's limits, less the room that the stamp takes.
const (
	maxPayloadKeys  = 9
	maxPayloadBytes = 60 << 10
)

// Schedule fires something once at each time of a cron line.
type Schedule struct {
	Header
	Spec   ScheduleSpec   `json:"spec"`
	Status ScheduleStatus `json:"status,omitzero"`
}

// ScheduleSpec says when to fire, and has exactly one of Dispatch, Promote, Recheck and Audit.
type ScheduleSpec struct {
	// Cron has five fields, or is a word such as @daily.
	Cron string `json:"cron"`
	// TimeZone is a name such as Europe/Berlin; UTC by default.
	TimeZone string `json:"timeZone,omitempty"`
	// Suspend stops the schedule. Times that pass meanwhile are not made up.
	Suspend bool `json:"suspend,omitempty"`

	Dispatch *ScheduledDispatch  `json:"dispatch,omitempty"`
	Promote  *ScheduledPromotion `json:"promote,omitempty"`
	Recheck  *ScheduledRecheck   `json:"recheck,omitempty"`
	Audit    *ScheduledAudit     `json:"audit,omitempty"`
}

// ScheduledDispatch sends a repository_dispatch.
type ScheduledDispatch struct {
	// Repository is owner/name.
	Repository string `json:"repository"`
	EventType  string `json:"eventType"`
	// Payload has up to 9 keys, to which "signalbox" is added with the firing's id.
	Payload map[string]json.RawMessage `json:"payload,omitempty"`
}

// ScheduledPromotion promotes a track set with no approval.
type ScheduledPromotion struct {
	TrackSetRef LocalRef `json:"trackSetRef"`
	// Tracks are by default all but latest.
	Tracks []string `json:"tracks,omitzero"`
}

// ScheduledRecheck checks a repository's open pull requests again.
type ScheduledRecheck struct {
	// Repository is owner/name.
	Repository string `json:"repository"`
}

// ScheduledAudit judges everything that an owner's repositories deploy to a cluster.
type ScheduledAudit struct {
	Owner   string `json:"owner"`
	Cluster string `json:"cluster"`
}

// ScheduleStatus says when the schedule is due, and how it last went.
type ScheduleStatus struct {
	Status
	Clock
	LastRun *ScheduleRun `json:"lastRun,omitempty"`
}

// ScheduleRun is how one firing ended.
type ScheduleRun struct {
	ID             string    `json:"id"`
	ScheduleTime   time.Time `json:"scheduleTime"`
	CompletionTime time.Time `json:"completionTime"`
	Succeeded      bool      `json:"succeeded"`
	Message        string    `json:"message,omitempty"`
}

// Default sets the time zone.
func (s *Schedule) Default() { s.Spec.TimeZone = cmp.Or(s.Spec.TimeZone, "UTC") }

// Fires returns the name of what the schedule fires. For an invalid one it lists all that are set.
func (s *Schedule) Fires() string {
	var set []string
	add := func(name string, isSet bool) {
		if isSet {
			set = append(set, name)
		}
	}
	add(FireDispatch, s.Spec.Dispatch != nil)
	add(FirePromote, s.Spec.Promote != nil)
	add(FireRecheck, s.Spec.Recheck != nil)
	add(FireAudit, s.Spec.Audit != nil)
	return strings.Join(set, ",")
}

// Validate refuses times that never come and dispatches that GitHub would.
func (s *Schedule) Validate(problems *Problems) {
	s.Timing().validate(problems)
	switch spec := &s.Spec; s.Fires() {
	case FireDispatch:
		spec.Dispatch.validate(problems)
	case FirePromote:
		problems.Name("spec.promote.trackSetRef.name", spec.Promote.TrackSetRef.Name)
		problems.trackNames("spec.promote.tracks", spec.Promote.Tracks)
	case FireRecheck:
		problems.Repository("spec.recheck.repository", spec.Recheck.Repository)
	case FireAudit:
		if problems.Required("spec.audit.owner", spec.Audit.Owner) && !repositoryName().MatchString(spec.Audit.Owner+"/x") {
			problems.Addf("spec.audit.owner", "%.100q is not a GitHub user or organisation", spec.Audit.Owner)
		}
		problems.Name("spec.audit.cluster", spec.Audit.Cluster)
	default:
		problems.Addf("spec", "needs exactly one of %s, %s, %s and %s", FireDispatch, FirePromote, FireRecheck, FireAudit)
	}
}

func (d *ScheduledDispatch) validate(problems *Problems) {
	problems.Repository("spec.dispatch.repository", d.Repository)
	if problems.Required("spec.dispatch.eventType", d.EventType) && utf8.RuneCountInString(d.EventType) > maxEventType {
		problems.Addf("spec.dispatch.eventType", "has more than the %d characters that GitHub takes", maxEventType)
	}
	_, stamped := d.Payload[DispatchStampKey]
	switch encoded, _ := json.Marshal(d.Payload); {
	case stamped:
		problems.Addf("spec.dispatch.payload", "the key %q is the server's; choose another", DispatchStampKey)
	case len(d.Payload) > maxPayloadKeys:
		problems.Addf("spec.dispatch.payload", "has more than %d keys (GitHub takes 10, and one is the server's); nest some",
			maxPayloadKeys)
	case len(encoded) > maxPayloadBytes:
		problems.Addf("spec.dispatch.payload", "is larger than %d KiB (GitHub takes less than 64); shorten it",
			maxPayloadBytes>>10)
	}
}

// Needs names what is fired at. Promoting with no approval is the track set's own power, so it
// takes the right to change the track set.
func (s *Schedule) Needs() Needs {
	switch spec := &s.Spec; s.Fires() {
	case FireDispatch:
		return Needs{Repositories: []string{spec.Dispatch.Repository}}
	case FirePromote:
		set := Ref{Kind: KindTrackSet, Name: spec.Promote.TrackSetRef.Name}
		return Needs{References: []Ref{set}, Permissions: []Permission{set.Do(VerbUpdate)}}
	case FireRecheck:
		return Needs{Repositories: []string{spec.Recheck.Repository}}
	case FireAudit:
		return Needs{
			Permissions: []Permission{
				{Verb: VerbGet, Kind: KindPolicyBundle, Name: spec.Audit.Owner + "/" + spec.Audit.Cluster},
			},
		}
	}
	return Needs{}
}

// Timing returns when the schedule fires.
func (s *Schedule) Timing() Timing { return Timing{s.Spec.Cron, s.Spec.TimeZone, s.Spec.Suspend} }

// Clock returns the status's clock, not a copy.
func (s *Schedule) Clock() *Clock { return &s.Status.Clock }

// Columns shows what is fired and when.
func (s *Schedule) Columns() []Column {
	return []Column{{"CRON", s.Spec.Cron}, {"FIRES", s.Fires()}, nextRunColumn(s)}
}
