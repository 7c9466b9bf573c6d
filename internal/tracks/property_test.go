package tracks_test

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/signalbox-dev/signalbox/internal/platform/oci"
	"github.com/signalbox-dev/signalbox/internal/tracks"
)

// world is a random repository, with its releases oldest first.
type world struct {
	*fakeRegistry
	rules    tracks.Rules
	versions []string
	age      map[string]int
}

func drawWorld(t *rapid.T) world {
	w := world{fakeRegistry: registryOf(""), age: map[string]int{}}
	w.rules.Scheme = rapid.SampledFrom([]tracks.Scheme{tracks.CalVer, tracks.SemVer}).Draw(t, "scheme")
	digests, age := []string{"unknown"}, 60
	for i := range rapid.IntRange(0, 14).Draw(t, "releases") {
		// Some releases are an earlier image under a new name.
		digest := fmt.Sprint("image", rapid.IntRange(max(i-2, 0), i).Draw(t, "image"))
		age -= rapid.IntRange(0, 9).Draw(t, "days since the last")
		version := fmt.Sprintf("%s-%d", today.AddDate(0, 0, -age).Format("06.01.02"), i)
		w.age[version] = age
		if w.rules.Scheme == tracks.SemVer {
			version = fmt.Sprintf("1.%d.0", i)
			if w.created[digest].IsZero() {
				w.created[digest] = today.AddDate(0, 0, -rapid.IntRange(-1, 40).Draw(t, "age"))
			}
			w.age[version] = int(tracks.DayOf(today) - tracks.DayOf(w.created[digest]))
		}
		w.versions, digests, w.tags[version] = append(w.versions, version), append(digests, digest), digest
		if rapid.IntRange(0, 3).Draw(t, "taint") == 3 {
			w.tags[version+"_tainted"] = rapid.SampledFrom([]string{digest, digest, oci.LiftedDigest}).Draw(t, "marker")
		}
	}
	for _, name := range []string{"latest", "standard", "trailing"} {
		w.rules.Tracks = append(w.rules.Tracks, tracks.Track{Name: name, Days: rapid.IntRange(0, 40).Draw(t, "days")})
		if rapid.Bool().Draw(t, "set") {
			w.tags[name] = rapid.SampledFrom(digests).Draw(t, "at")
		}
		if rapid.IntRange(0, 4).Draw(t, "hold") == 4 {
			w.tags[name+"_hold"] = rapid.SampledFrom(digests).Draw(t, "held at")
		}
	}
	return w
}

// rank is the place of the newest release with a digest, or -1.
func (w world) rank(digest string) int {
	for i, version := range slices.Backward(w.versions) {
		if w.tags[version] == digest {
			return i
		}
	}
	return -1
}

// tainted reports whether an image has a marker under any of its names.
func (w world) tainted(digest string) bool {
	return slices.ContainsFunc(w.versions, func(version string) bool { return w.tags[version+"_tainted"] == digest })
}

func (w world) promote(t *rapid.T, daysOn int) tracks.Plan {
	plan, err := tracks.NewPlan(t.Context(), w, w.rules, today.AddDate(0, 0, daysOn))
	if err == nil {
		err = tracks.Promote(t.Context(), w, plan, true, io.Discard).Err
	}
	if err != nil {
		t.Fatal(err)
	}
	return plan
}

func TestPropertyForwardOnlyAndNeverOntoATaint(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		w := drawWorld(t)
		for _, day := range rapid.SliceOfN(rapid.IntRange(-20, 60), 1, 5).Draw(t, "days, in any order") {
			before := maps.Clone(w.tags)
			for _, move := range w.promote(t, day).Moves {
				if w.rank(w.tags[move.Track]) <= w.rank(before[move.Track]) || w.tainted(move.Digest) {
					t.Fatalf("%s, given %v", move, before)
				}
			}
		}
	})
}

func TestPropertyASecondRunChangesNothing(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		w := drawWorld(t)
		w.promote(t, 0)
		if again := w.promote(t, 0).Writes(); len(again) > 0 {
			t.Fatalf("the second run made %v", again)
		}
	})
}

// The planner reads as little as it can. This model reads everything.
func TestPropertyThePlannerAgreesWithAPlainModel(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		w := drawWorld(t)
		want := maps.Clone(w.tags)
		for _, track := range w.rules.Tracks {
			for _, version := range w.versions[w.rank(w.tags[track.Name])+1:] {
				if w.age[version] >= track.Days && !w.tainted(w.tags[version]) {
					want[track.Name] = w.tags[version]
				}
			}
			if hold := w.tags[track.Name+"_hold"]; hold != "" {
				want[track.Name] = hold
			}
		}
		if w.promote(t, 0); !maps.Equal(w.tags, want) {
			t.Fatalf("tags = %v, want %v", w.tags, want)
		}
	})
}

func TestPropertyStateForetellsTheNextMove(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		w := drawWorld(t)
		w.rules.Tracks = w.rules.Tracks[:1]
		state, err := tracks.ReadState(t.Context(), w, w.rules, today)
		if err != nil {
			t.Fatal(err)
		}
		next := state.Tracks[0].Next
		for day := range 120 {
			if writes := w.promote(t, day).Writes(); len(writes) > 0 {
				if next == nil || next.Date != state.Today+tracks.Day(day) || writes[0].Version != "" && writes[0].Version != next.Version {
					t.Fatalf("foretold %+v, but on day %d came %s", next, day, writes[0])
				}
				return
			}
		}
		if next != nil {
			t.Fatalf("foretold %+v, which never came", next)
		}
	})
}

func TestPropertyAScheduledRunTakesTheVersionThatWasForetold(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		w := drawWorld(t)
		w.rules.Tracks = w.rules.Tracks[:1]
		every := tracks.Day(rapid.IntRange(1, 20).Draw(t, "days between runs"))
		schedule := func(_ tracks.Track, from tracks.Day) (time.Time, tracks.Day) {
			day := (from + every - 1) / every * every
			return day.Noon(time.UTC), day
		}
		state, err := tracks.ReadScheduledState(t.Context(), w, w.rules, today, schedule)
		if err != nil {
			t.Fatal(err)
		}
		foretold := state.Tracks[0].Scheduled
		for _, day := schedule(tracks.Track{}, state.Today); day < state.Today+140; day += every {
			if writes := w.promote(t, int(day-state.Today)).Writes(); len(writes) > 0 {
				if foretold == nil || foretold.Date != day || writes[0].Version != "" && writes[0].Version != foretold.Version {
					t.Fatalf("foretold %+v, but on %s came %s", foretold, day, writes[0])
				}
				return
			}
		}
		if foretold != nil {
			t.Fatalf("foretold %+v, which never came", foretold)
		}
	})
}
