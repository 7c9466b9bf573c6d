package resource

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode/utf8"
)

// Promoted is a Promotion's condition: Unknown until it ends, then True or False for good.
const Promoted = "Promoted"

// The reasons of Promoted.
const (
	PromotionQueued       = "Queued"
	PromotionAwaitsImage  = "WaitingForImage"
	PromotionRetrying     = "Retrying"
	PromotionMoving       = "Moving"
	PromotionMoved        = "Moved"
	PromotionNothingToDo  = "NothingToMove"
	PromotionDrifted      = "PlanDrifted"
	PromotionImageMissing = "ImageMissing"
	PromotionFailed       = "Failed"
)

// Promotion is one run of a TrackSet's planner. Unless it is for latest alone, or the server's
// own, it waits for approval of its plan.
type Promotion struct {
	Header
	Spec   PromotionSpec   `json:"spec"`
	Status PromotionStatus `json:"status,omitzero"`
}

// PromotionSpec is the request, which never changes.
type PromotionSpec struct {
	TrackSetRef LocalRef `json:"trackSetRef"`
	// Tracks scopes the run; all by default.
	Tracks []string `json:"tracks,omitzero"`
	// Version, for latest alone, is a release whose image the run waits for.
	Version string `json:"version,omitempty"`
	// Reason is for the approver and the record.
	Reason string `json:"reason,omitempty"`
	// Plan is what an approver agrees to. The server fills it in.
	Plan *PromotionPlan `json:"plan,omitempty"`
	// Taint makes it a run that taints an image and moves nothing. Only the server sets it.
	Taint *Taint `json:"taint,omitempty"`
}

// PromotionPlan is what a promotion would write, and the rules that gave it.
type PromotionPlan struct {
	Repository string  `json:"repository"`
	Scheme     string  `json:"scheme"`
	Tracks     []Track `json:"tracks"`
	// Held lists the held tracks that are in place.
	Held []string `json:"held,omitempty"`
	// Moves has the returns to a hold first.
	Moves    []TrackMove `json:"moves,omitempty"`
	Warnings []string    `json:"warnings,omitempty"`
}

// TrackMove points a track at a digest.
type TrackMove struct {
	Track string `json:"track"`
	// Version is empty when the track returns to its hold marker.
	Version string `json:"version,omitempty"`
	Digest  string `json:"digest"`
	// FromVersion and FromDigest say where the track was, as far as that is known.
	FromVersion string `json:"fromVersion,omitempty"`
	FromDigest  string `json:"fromDigest,omitempty"`
}

// String returns the move's line in a plan. Scripts read it, so its wording is fixed.
func (m TrackMove) String() string {
	if m.Version == "" {
		return fmt.Sprintf("%s (held) -> reconcile to %[1]s%s (%s)", m.Track, HoldSuffix, m.Digest)
	}
	return fmt.Sprintf("%s -> %s (%s)", m.Track, m.Version, m.Digest)
}

// PromotionStatus says what was tried and what landed.
type PromotionStatus struct {
	Status
	// Attempted are the moves that were begun and are not known to have landed.
	Attempted []TrackMove `json:"attempted,omitempty"`
	Landed    []TrackMove `json:"landed,omitempty"`
	Warnings  []string    `json:"warnings,omitempty"`
	// Marker is the tag that a taint wrote, and OnTaint the tracks that were on its image.
	Marker  string   `json:"marker,omitempty"`
	OnTaint []string `json:"onTaint,omitempty"`
	// RetryTime is when the registry's rate limit lifts, while the promotion waits for that.
	RetryTime      time.Time `json:"retryTime,omitzero"`
	CompletionTime time.Time `json:"completionTime,omitzero"`
}

// Default names a promotion after its track set.
func (p *Promotion) Default() {
	if p.Metadata.Name == "" && p.Metadata.GenerateName == "" {
		p.Metadata.GenerateName = NamePrefix(p.Spec.TrackSetRef.Name)
	}
}

// Inherit keeps the plan, so that applying the same document again changes nothing.
func (p *Promotion) Inherit(previous Object) {
	if was, ok := previous.(*Promotion); ok && p.Spec.Plan == nil {
		p.Spec.Plan = was.Spec.Plan
	}
}

// Validate checks the request's form. Its tracks are compared with the track set's when it is planned.
func (p *Promotion) Validate(problems *Problems) {
	spec := &p.Spec
	problems.Name("spec.trackSetRef.name", spec.TrackSetRef.Name)
	problems.trackNames("spec.tracks", spec.Tracks)
	switch {
	case spec.Version == "":
	case !p.OnlyLatest():
		problems.Addf("spec.version", "is for a promotion of %s alone; to put a track on a version, hold it", LatestTrack)
	case len(spec.Version) > 128 || !releaseLike().MatchString(spec.Version):
		problems.Addf("spec.version", "%.130q is not a GA version", spec.Version)
	}
	if utf8.RuneCountInString(spec.Reason) > MaxReason {
		problems.Addf("spec.reason", "has more than %d characters", MaxReason)
	}
}

// trackNames checks an optional scope. A list that a template left empty must not mean "all".
func (p *Problems) trackNames(field string, names []string) {
	if names != nil && len(names) == 0 || len(names) > maxTracks {
		p.Addf(field, "needs 1 to %d tracks; or leave it out", maxTracks)
	}
	for _, name := range names {
		if !trackName().MatchString(name) {
			p.Addf(field, "%.130q is not a track's name", name)
		}
	}
}

// OnlyLatest reports whether the promotion can move nothing but latest.
func (p *Promotion) OnlyLatest() bool {
	isOther := func(name string) bool { return name != LatestTrack }
	return len(p.Spec.Tracks) > 0 && !slices.ContainsFunc(p.Spec.Tracks, isOther)
}

// SeeksApproval lets a release pipeline move latest at once, and nothing else. A plan with no
// moves needs no approval, since its run fails if there are any by then.
func (p *Promotion) SeeksApproval() bool {
	return !p.OnlyLatest() && (p.Spec.Plan == nil || len(p.Spec.Plan.Moves) > 0)
}

// AccessName makes a Role's names those of track sets.
func (p *Promotion) AccessName() string { return p.Spec.TrackSetRef.Name }

// Needs names the track set.
func (p *Promotion) Needs() Needs {
	return Needs{References: []Ref{{Kind: KindTrackSet, Name: p.Spec.TrackSetRef.Name}}}
}

// Finished reports whether the promotion has ended, well or not.
func (p *Promotion) Finished() bool { return p.Status.Condition(Promoted).Status != Unknown }

// UnfinishedPromotion is the index term of promotions that have not ended.
const UnfinishedPromotion = "unfinished"

// IndexTerms lets the sweep find what is left to do.
func (p *Promotion) IndexTerms() []string {
	if p.Finished() {
		return nil
	}
	return []string{UnfinishedPromotion}
}

// Columns shows how the promotion went.
func (p *Promotion) Columns() []Column {
	landed := make([]string, len(p.Status.Landed))
	for i, move := range p.Status.Landed {
		landed[i] = move.Track + "=" + cmp.Or(move.Version, move.Track+HoldSuffix)
	}
	return []Column{
		{"TRACKSET", p.Spec.TrackSetRef.Name},
		{"STATE", cmp.Or(p.Status.Condition(Promoted).Reason, PromotionQueued)},
		{"LANDED", cmp.Or(strings.Join(landed, ","), "-")},
	}
}
