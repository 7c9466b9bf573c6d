package resource

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/signalbox-dev/signalbox/internal/text/lazy"
)

const (
	// LatestTrack follows releases. No schedule moves it unasked, and its moves need no approval.
	LatestTrack = "latest"
	// HoldSuffix makes a track's name that of its hold marker.
	HoldSuffix = "_hold"
	// TaintSuffix makes a release's name that of its taint marker.
	TaintSuffix = "_tainted"

	maxTracks    = 32
	maxTrackDays = 36500
	maxSenders   = 50
)

// The ways in which a registry repository names its GA releases.
const (
	TagsCalVer = "calver"
	TagsSemVer = "semver"
)

var (
	// A tag has at most 128 characters, and the hold marker needs five of them.
	trackName    = lazy.Regexp(`^\w[\w.-]{0,122}$`)
	releaseLike  = lazy.Regexp(`^v?\d+\.\d+\.\d+(-\d+)?$`)
	slackChannel = lazy.Regexp(`^#?[\p{L}\p{N}_.-]{1,80}$`)
)

// TrackSet has the server promote the floating tags of one registry repository.
type TrackSet struct {
	Header
	Spec   TrackSetSpec   `json:"spec"`
	Status TrackSetStatus `json:"status,omitzero"`
}

// TrackSetSpec says which tracks there are and what moves them.
type TrackSetSpec struct {
	// Repository is namespace/name on Docker Hub, or host/path.
	Repository string `json:"repository"`
	// Scheme is calver (YY.MM.DD-N, the default) or semver (aged by the image's creation time).
	Scheme string `json:"scheme,omitempty"`
	// Tracks are by default latest, standard (14 days) and trailing (28 days).
	Tracks []TrackSpec `json:"tracks,omitzero"`
	// Cron says when every track but latest is promoted; "0 6 * * *" by default.
	Cron string `json:"cron,omitempty"`
	// TimeZone is that of Cron; America/New_York by default.
	TimeZone string `json:"timeZone,omitempty"`
	// Suspend stops what schedules and published releases would start.
	Suspend bool `json:"suspend,omitempty"`
	// GitHub names the repository whose releases and dispatches move the tracks.
	GitHub TrackSource `json:"github,omitzero"`
	// SlackChannel replaces the server's channel, if the server has a bot token.
	SlackChannel string `json:"slackChannel,omitempty"`
}

// TrackSpec is a track as it is declared.
type TrackSpec struct {
	Name string `json:"name"`
	// Days is the age at which a release reaches the track. Only the three usual tracks have a default.
	Days *int `json:"days,omitempty"`
}

// Track is a floating tag, and the age in days at which a release may have it.
type Track struct {
	Name string `json:"name"`
	Days int    `json:"days"`
}

// TrackSource is the GitHub repository that an image is released from.
type TrackSource struct {
	// Repository is owner/name. A GA release published there moves latest.
	Repository string `json:"repository"`
	// DispatchSenders are the logins whose signalbox-promote dispatches are heard; nobody's by default.
	DispatchSenders []string `json:"dispatchSenders,omitempty"`
}

// TrackSetStatus says whether the registry can be reached, and when the tracks are promoted.
type TrackSetStatus struct {
	Status
	Clock
}

// DefaultTracks returns latest, standard and trailing.
func DefaultTracks() []Track { return []Track{{LatestTrack, 0}, {"standard", 14}, {"trailing", 28}} }

// CheckTracks reports the first thing that is wrong with a list of tracks.
func CheckTracks(tracks []Track) error {
	if len(tracks) == 0 || len(tracks) > maxTracks {
		return fmt.Errorf("name between 1 and %d tracks", maxTracks)
	}
	for i, track := range tracks {
		if err := track.check(); err != nil {
			return fmt.Errorf("track %.130q: %w", track.Name, err)
		}
		if slices.ContainsFunc(tracks[:i], func(other Track) bool { return other.Name == track.Name }) {
			return fmt.Errorf("track %q is named twice", track.Name)
		}
	}
	return nil
}

func (t Track) check() error {
	switch {
	case !trackName().MatchString(t.Name):
		return errors.New("a name is a tag: up to 123 letters, digits, '_', '.' and '-'")
	case strings.HasSuffix(t.Name, HoldSuffix) || strings.HasSuffix(t.Name, TaintSuffix):
		return errors.New("that is the name of a marker; choose another")
	case releaseLike().MatchString(t.Name):
		return errors.New("that is the name of a release, which moving it would overwrite; choose another")
	case t.Days < 0 || t.Days > maxTrackDays:
		return fmt.Errorf("its age must be between 0 and %d days", maxTrackDays)
	}
	return nil
}

// Default gives the three usual tracks, promoted daily at 06:00 in New York.
func (t *TrackSet) Default() {
	spec := &t.Spec
	spec.Scheme = cmp.Or(spec.Scheme, TagsCalVer)
	spec.Cron = cmp.Or(spec.Cron, "0 6 * * *")
	spec.TimeZone = cmp.Or(spec.TimeZone, "America/New_York")
	declared := spec.Tracks != nil
	for _, usual := range DefaultTracks() {
		i := slices.IndexFunc(spec.Tracks, func(track TrackSpec) bool { return track.Name == usual.Name })
		if !declared {
			spec.Tracks = append(spec.Tracks, TrackSpec{usual.Name, new(usual.Days)})
		} else if i >= 0 && spec.Tracks[i].Days == nil {
			spec.Tracks[i].Days = new(usual.Days)
		}
	}
}

// Tracks returns the tracks with their ages.
func (t *TrackSet) Tracks() []Track {
	tracks := make([]Track, len(t.Spec.Tracks))
	for i, track := range t.Spec.Tracks {
		tracks[i] = Track{track.Name, *cmp.Or(track.Days, new(0))}
	}
	return tracks
}

// Validate refuses names that cannot be tags and times that never come.
func (t *TrackSet) Validate(problems *Problems) {
	spec := &t.Spec
	if _, err := ImageRepository(spec.Repository); problems.Required("spec.repository", spec.Repository) && err != nil {
		problems.Addf("spec.repository", "%v", err)
	}
	problems.OneOf("spec.scheme", spec.Scheme, TagsCalVer, TagsSemVer)
	if i := slices.IndexFunc(spec.Tracks, func(track TrackSpec) bool { return track.Days == nil }); i >= 0 {
		problems.Addf(fmt.Sprintf("spec.tracks[%d].days", i), "is required; 0 follows every release")
	}
	if err := CheckTracks(t.Tracks()); err != nil {
		problems.Addf("spec.tracks", "%v", err)
	}
	t.Timing().validate(problems)
	if spec.SlackChannel != "" && !slackChannel().MatchString(spec.SlackChannel) {
		problems.Addf("spec.slackChannel", "%.100q is not a channel; write its name or its ID", spec.SlackChannel)
	}
	if spec.GitHub.Repository != "" || spec.GitHub.DispatchSenders != nil {
		problems.Repository("spec.github.repository", spec.GitHub.Repository)
	}
	senders := spec.GitHub.DispatchSenders
	notALogin := func(login string) bool { return !githubLogin().MatchString(login) }
	if len(senders) > maxSenders || slices.ContainsFunc(senders, notALogin) {
		problems.Addf("spec.github.dispatchSenders", "takes up to %d GitHub logins, such as github-actions[bot]", maxSenders)
	}
}

// Needs names the registry repository and the GitHub one.
func (t *TrackSet) Needs() Needs {
	return Needs{Registries: []string{t.Registry()}, Repositories: []string{t.Spec.GitHub.Repository}}
}

// Registry is the registry repository as "host/path".
func (t *TrackSet) Registry() string {
	name, _ := ImageRepository(t.Spec.Repository) // Validate reports a bad name.
	return name
}

// FollowsReleasesOf is the index term of the track sets that a GitHub repository moves.
func FollowsReleasesOf(repository string) string { return "follows:" + strings.ToLower(repository) }

// IndexTerms lets an event find its track sets.
func (t *TrackSet) IndexTerms() []string {
	if t.Spec.GitHub.Repository == "" {
		return nil
	}
	return []string{FollowsReleasesOf(t.Spec.GitHub.Repository)}
}

// Timing returns when the tracks are promoted.
func (t *TrackSet) Timing() Timing { return Timing{t.Spec.Cron, t.Spec.TimeZone, t.Spec.Suspend} }

// Clock returns the status's clock, not a copy.
func (t *TrackSet) Clock() *Clock { return &t.Status.Clock }

// Columns shows the tracks and their next run.
func (t *TrackSet) Columns() []Column {
	tracks := make([]string, len(t.Spec.Tracks))
	for i, track := range t.Tracks() {
		tracks[i] = fmt.Sprintf("%s=%dd", track.Name, track.Days)
	}
	return []Column{{"REPOSITORY", t.Spec.Repository}, {"TRACKS", strings.Join(tracks, ",")}, nextRunColumn(t)}
}
