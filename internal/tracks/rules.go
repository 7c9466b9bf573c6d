// Package tracks advances floating image tags, such as standard and trailing, to the
// newest release that is old enough. All of its state is in the registry's tags.
package tracks

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
)

const (
	// Latest is the track that follows releases, and whose moves need no approval.
	Latest = "latest"

	holdSuffix  = "_hold"
	taintSuffix = "_tainted"
	maxTracks   = 32
	maxDays     = 36500
)

// A tag has at most 128 characters, and the hold marker needs five of them.
var trackNamePattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^\w[\w.-]{0,122}$`) })

// Track is a floating tag, and the age in days at which a release may have it.
type Track struct {
	Name string `json:"name"`
	Days int    `json:"days"`
}

// Rules say which tags are releases and which are tracks, in the order in which they move.
type Rules struct {
	Scheme Scheme  `json:"scheme"`
	Tracks []Track `json:"tracks"`
}

// DefaultTracks returns latest, standard and trailing.
func DefaultTracks() []Track { return []Track{{Latest, 0}, {"standard", 14}, {"trailing", 28}} }

// Refusal is a request that was turned down before anything changed.
type Refusal string

func (r Refusal) Error() string { return string(r) }

func refusef(format string, args ...any) error { return Refusal(fmt.Sprintf(format, args...)) }

// Validate reports the first thing that is wrong with the rules.
func (r Rules) Validate() error {
	if r.Scheme != CalVer && r.Scheme != SemVer {
		return fmt.Errorf("unknown scheme %q; use %s or %s", r.Scheme, CalVer, SemVer)
	}
	if len(r.Tracks) == 0 || len(r.Tracks) > maxTracks {
		return fmt.Errorf("name between 1 and %d tracks", maxTracks)
	}
	for i, track := range r.Tracks {
		if err := track.validate(); err != nil {
			return fmt.Errorf("track %q: %w", track.Name, err)
		}
		if (Rules{Tracks: r.Tracks[:i]}).has(track.Name) {
			return fmt.Errorf("track %q is named twice", track.Name)
		}
	}
	return nil
}

func (t Track) validate() error {
	switch {
	case !trackNamePattern().MatchString(t.Name):
		return errors.New("a name is a tag: up to 123 letters, digits, '_', '.' and '-'")
	case strings.HasSuffix(t.Name, holdSuffix) || strings.HasSuffix(t.Name, taintSuffix):
		return errors.New("that is the name of a marker; choose another")
	case CalVer.IsRelease(t.Name) || SemVer.IsRelease(t.Name):
		return errors.New("that is the name of a release, which moving it would overwrite; choose another")
	case t.Days < 0 || t.Days > maxDays:
		return fmt.Errorf("its age must be between 0 and %d days", maxDays)
	}
	return nil
}

// Select narrows the rules to some tracks, keeping their order. Names are trimmed, and none means all.
func (r Rules) Select(names []string) (Rules, error) {
	var wanted, unknown []string
	for _, name := range names {
		if name = strings.TrimSpace(name); r.has(name) {
			wanted = append(wanted, name)
		} else if name != "" {
			unknown = append(unknown, name)
		}
	}
	if len(unknown) > 0 {
		slices.Sort(unknown)
		return Rules{}, refusef("unknown track(s): %s", strings.Join(slices.Compact(unknown), ", "))
	}
	if len(wanted) > 0 {
		r.Tracks = slices.DeleteFunc(slices.Clone(r.Tracks), func(t Track) bool { return !slices.Contains(wanted, t.Name) })
	}
	return r, nil
}

// Names returns the tracks' names.
func (r Rules) Names() []string {
	names := make([]string, len(r.Tracks))
	for i, track := range r.Tracks {
		names[i] = track.Name
	}
	return names
}

// Equal reports whether two sets of rules are the same.
func (r Rules) Equal(other Rules) bool {
	return r.Scheme == other.Scheme && slices.Equal(r.Tracks, other.Tracks)
}

func (r Rules) has(name string) bool { return slices.Contains(r.Names(), name) }
