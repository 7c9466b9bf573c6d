package tracks

import (
	"context"
	"slices"
	"strings"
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
	// Tainted lists every version that has a taint marker.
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
}

// NextMove is the first move that a promotion would make if no tag changed meanwhile.
type NextMove struct {
	Version string `json:"version,omitempty"`
	Date    Day    `json:"date"`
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
	l, err := readListing(ctx, registry, rules.Scheme, now)
	if err != nil {
		return State{}, err
	}
	plan, err := l.plan(ctx, rules)
	if err != nil {
		return State{}, err
	}
	state := State{
		Repository: plan.Repository, Today: l.today, Scheme: l.scheme,
		Tainted: l.taintedVersions(), ReleaseCount: len(l.releases), Warnings: plan.Warnings,
	}
	for _, track := range rules.Tracks {
		described, err := l.describe(ctx, track, plan)
		if err != nil {
			return State{}, err
		}
		state.Tracks = append(state.Tracks, described)
	}
	state.Releases = l.releaseStates(state.Tracks)
	return state, nil
}

func (l *listing) describe(ctx context.Context, track Track, plan Plan) (TrackState, error) {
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
	state.Version, state.Tainted, state.HoldVersion = current.tag, current.tainted, hold.tag
	writes := plan.Writes()
	i := slices.IndexFunc(writes, func(m Move) bool { return m.Track == track.Name })
	switch {
	case i >= 0 && state.Held:
		state.Next = &NextMove{Version: hold.tag, Date: l.today}
	case i >= 0:
		state.Next = &NextMove{Version: writes[i].Version, Date: l.today}
	case !state.Held:
		state.Next, err = l.upcoming(ctx, track, current)
	}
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

// upcoming returns the move of a track that has none today: to the newest of the
// releases above its own that come of age first.
func (l *listing) upcoming(ctx context.Context, track Track, current release) (*NextMove, error) {
	var next *NextMove
	for _, r := range l.releases {
		if current.tag != "" && r.version.compare(current.version) <= 0 {
			break
		}
		if r.tainted {
			continue
		}
		due, err := l.due(ctx, r, track)
		if err != nil {
			return nil, err
		}
		if next == nil || due < next.Date {
			next = &NextMove{Version: r.tag, Date: due}
		}
	}
	return next, nil
}

func (l *listing) taintedVersions() []string {
	versions := []string{}
	for tag := range l.listed {
		if name, marked := strings.CutSuffix(tag, taintSuffix); marked && l.scheme.IsRelease(name) {
			versions = append(versions, name)
		}
	}
	slices.Sort(versions)
	return versions
}

func (l *listing) releaseStates(tracks []TrackState) []ReleaseState {
	on, mentioned := map[string][]string{}, map[string]bool{}
	for _, track := range tracks {
		on[track.Version] = append(on[track.Version], track.Name)
		mentioned[track.Version] = true
		if track.Next != nil {
			mentioned[track.Next.Version] = true
		}
	}
	states := []ReleaseState{}
	for i, r := range l.releases {
		if i >= recentReleases && !mentioned[r.tag] {
			continue
		}
		state := ReleaseState{Version: r.tag, Tainted: r.tainted, Tracks: on[r.tag]}
		if l.scheme == CalVer {
			state.Date = new(r.version.date())
		} else if date, known := l.dates[l.digests[r.tag]]; known {
			state.Date = &date
		}
		states = append(states, state)
	}
	return states
}
