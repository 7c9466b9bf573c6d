// Package tracks advances floating image tags, such as standard and trailing, to the
// newest release that is old enough. All of its state is in the registry's tags.
package tracks

import (
	"fmt"
	"slices"
	"strings"

	"github.com/signalbox-dev/signalbox/internal/resource"
)

const (
	// Latest is the track that follows releases, and whose moves need no approval.
	Latest = resource.LatestTrack

	holdSuffix  = resource.HoldSuffix
	taintSuffix = resource.TaintSuffix
)

// Track is a floating tag, and the age in days at which a release may have it.
type Track = resource.Track

// Rules say which tags are releases and which are tracks, in the order in which they move.
type Rules struct {
	Scheme Scheme  `json:"scheme"`
	Tracks []Track `json:"tracks"`
}

// Refusal is a request that was turned down before anything changed.
type Refusal string

func (r Refusal) Error() string { return string(r) }

func refusef(format string, args ...any) error { return Refusal(fmt.Sprintf(format, args...)) }

// Validate reports the first thing that is wrong with the rules.
func (r Rules) Validate() error {
	if r.Scheme != CalVer && r.Scheme != SemVer {
		return fmt.Errorf("unknown scheme %q; use %s or %s", r.Scheme, CalVer, SemVer)
	}
	return resource.CheckTracks(r.Tracks)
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
