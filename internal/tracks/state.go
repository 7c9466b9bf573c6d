package tracks

import (
	"context"
	"time"
)

// recentReleases is how many of the newest releases a State lists.
const recentReleases = 30

// State is where a repository's tracks stand and where they will go.
type State struct {
	Repository string       `json:"repository"`
	Today      Day          `json:"today"`
	Scheme     Scheme       `json:"scheme"`
	Tracks     []TrackState `json:"tracks"`
	// Tainted lists every name that has a taint marker.
	Tainted []string `json:"tainted"`
	// Releases are the newest, and any older one that a track is on or moves to, newest first.
	Releases     []ReleaseState `json:"releases"`
	ReleaseCount int            `json:"releaseCount"`
	Warnings     []string       `json:"warnings"`
}

// TrackState is one track. Digest is empty if its tag does not exist, and Version if it is on no known release.
type TrackState struct {
	Track
	Digest  string `json:"digest,omitempty"`
	Version string `json:"version,omitempty"`
	Tainted bool   `json:"tainted"`
	Held    bool   `json:"held"`
	// HoldDigest and HoldVersion say where the hold marker is.
	HoldDigest  string `json:"holdDigest,omitempty"`
	HoldVersion string `json:"holdVersion,omitempty"`
	// Next is nil if the track is held in place, or has no newer release to wait for.
	Next *NextMove `json:"next,omitempty"`
	// Scheduled is nil too if no schedule promotes the track.
	Scheduled *ScheduledMove `json:"scheduled,omitempty"`
}

// Upcoming is the move that will be made if nobody steps in: the scheduled one, or else the first that is due.
func (t TrackState) Upcoming() *NextMove {
	if t.Scheduled != nil {
		return &t.Scheduled.NextMove
	}
	return t.Next
}

// ReleaseState is one release, with the tracks that are on it.
type ReleaseState struct {
	Version string `json:"version"`
	// Date is nil for a SemVer image whose age no track needed.
	Date    *Day     `json:"date,omitempty"`
	Tainted bool     `json:"tainted"`
	Tracks  []string `json:"tracks,omitempty"`
}

// ReadState reads a repository's tracks as of the day of now, in now's time zone.
func ReadState(ctx context.Context, registry Reader, rules Rules, now time.Time) (State, error) {
	return ReadScheduledState(ctx, registry, rules, now, nil)
}

// ReadScheduledState is ReadState for tracks that a schedule promotes.
func ReadScheduledState(
	ctx context.Context, registry Reader, rules Rules, now time.Time, schedule Schedule,
) (State, error) {
	l, err := readListing(ctx, registry, rules.Scheme, now)
	if err != nil {
		return State{}, err
	}
	plan, err := l.plan(ctx, rules)
	if err == nil {
		_, err = l.taintedImages(ctx)
	}
	if err != nil {
		return State{}, err
	}
	state := State{
		Repository: plan.Repository, Today: l.today, Scheme: l.scheme,
		Tainted: l.taintedNames(), ReleaseCount: len(l.releases), Warnings: plan.Warnings,
	}
	for _, track := range rules.Tracks {
		described, err := l.describe(ctx, track, schedule)
		if err != nil {
			return State{}, err
		}
		state.Tracks = append(state.Tracks, described)
	}
	state.Releases, err = l.releaseStates(ctx, state.Tracks)
	return state, err
}

func (l *listing) describe(ctx context.Context, track Track, schedule Schedule) (TrackState, error) {
	// Planning has read both tags.
	state := TrackState{Track: track, Digest: l.digests[track.Name], HoldDigest: l.digests[track.Name+holdSuffix]}
	state.Held = state.HoldDigest != ""
	current, err := l.locate(ctx, state.Digest, track)
	if err != nil {
		return TrackState{}, err
	}
	hold, err := l.locate(ctx, state.HoldDigest, track)
	if err != nil {
		return TrackState{}, err
	}
	state.Version, state.HoldVersion, state.Tainted = current.tag, hold.tag, len(l.taints[state.Digest]) > 0
	if state.Next, err = l.firstMove(ctx, track, current); err != nil {
		return TrackState{}, err
	}
	if state.Next != nil && state.Held {
		state.Next.Version = hold.tag
	}
	state.Scheduled, err = l.scheduledMove(ctx, state, schedule)
	return state, err
}

// locate returns the newest release that has a digest, or the zero release. It looks
// at least as far as planning does.
func (l *listing) locate(ctx context.Context, digest string, track Track) (release, error) {
	if digest == "" {
		return release{}, nil
	}
	reach := 0
	for i, r := range l.releases {
		if l.digests[r.tag] == digest || l.scheme == CalVer && r.version.date()+Day(track.Days) > l.today {
			reach = i + 1
		}
	}
	found, err := l.find(ctx, l.releases[:min(reach+searchDepth, len(l.releases))], digest)
	if found == nil {
		return release{}, err
	}
	return *found, nil
}

func (l *listing) releaseStates(ctx context.Context, tracks []TrackState) ([]ReleaseState, error) {
	on, mentioned := map[string][]string{}, map[string]bool{}
	for _, track := range tracks {
		on[track.Version] = append(on[track.Version], track.Name)
		mentioned[track.Version] = true
		if track.Next != nil {
			mentioned[track.Next.Version] = true
		}
		if track.Scheduled != nil {
			mentioned[track.Scheduled.Version] = true
		}
	}
	var shown []release
	for i, r := range l.releases {
		if i < recentReleases || mentioned[r.tag] {
			shown = append(shown, r)
		}
	}
	if len(l.taints) > 0 {
		if err := l.readDigests(ctx, tagsOf(shown)); err != nil {
			return nil, err
		}
	}
	states := []ReleaseState{}
	for _, r := range shown {
		digest := l.digests[r.tag]
		state := ReleaseState{Version: r.tag, Tainted: len(l.taints[digest]) > 0, Tracks: on[r.tag]}
		if l.scheme == CalVer {
			state.Date = new(r.version.date())
		} else if created := l.created[digest]; !created.IsZero() {
			state.Date = new(DayOf(created.In(l.zone)))
		}
		states = append(states, state)
	}
	return states, nil
}
