package tracks_test

import (
	"strings"
	"testing"
	"time"

	"github.com/signalbox-dev/signalbox/internal/platform/oci"
	"github.com/signalbox-dev/signalbox/internal/tracks"
)

// Releases that are 58, 28, 27, 14, 13 and 0 days old today.
const (
	calver = "27.02.01-1=a 27.03.03-1=b 27.03.04-1=c 27.03.17-1=d 27.03.18-1=e 27.03.31-1=f "
	semver = "1.2.0=2027-02-01 1.9.0=2027-03-03 v1.10.0=2027-03-17 2.0.0=2027-03-31 "
)

func TestPlan(t *testing.T) {
	for name, tc := range map[string]struct {
		scheme                tracks.Scheme
		tags, writes, warning string
	}{
		"each track takes the newest that is old enough": {tags: calver, writes: "latest=f standard=d trailing=b"},
		"tracks in place stay":                           {tags: calver + "latest=f standard=d trailing=b"},
		"tracks that are ahead stay":                     {tags: calver + "latest=f standard=e trailing=f"},
		"tomorrow's release waits":                       {tags: "27.04.01-1=a"},
		"builds are numbers":                             {tags: "27.03.30-9=a 27.03.30-10=b", writes: "latest=b"},
		"of equal builds the first listed wins":          {tags: "27.03.30-03=a 27.03.30-3=b", writes: "latest=a"},
		"an equal build is not newer":                    {tags: "27.03.30-03=a 27.03.30-3=b latest=b"},
		"other tags are no releases": {
			tags: "27.02.29-1=a 27.3.1-1=b 27.03.01-100=c v27.03.01-1=d 27.03.01-1_lts=e 27.03.+1-1=f", warning: "check the scheme",
		},
		"taints are passed over":              {tags: calver + "27.03.17-1_tainted=x 27.03.31-1_tainted=x", writes: "latest=e standard=c trailing=b"},
		"a taint pulls nothing back":          {tags: calver + "27.03.17-1_tainted=d latest=f standard=d trailing=b"},
		"a hold outranks age":                 {tags: calver + "standard=a standard_hold=a", writes: "latest=f trailing=b"},
		"a hold is restored, even to a taint": {tags: calver + "trailing=f trailing_hold=a 27.02.01-1_tainted=a", writes: "trailing=a latest=f standard=d"},
		"an unknown digest warns":             {tags: calver + "latest=f standard=x trailing=b", writes: "standard=d", warning: "unknown digest x"},
		"a taint holds under another version": {
			tags: "27.03.29-1=b 27.03.30-1=a 27.03.30-2=a 27.03.30-1_tainted=a", writes: "latest=b", warning: "same image as the tainted 27.03.30-1",
		},
		"a taint outlasts its version's tag": {tags: "27.03.30-2=a 27.03.30-1_tainted=a", warning: "passes over 27.03.30-2"},
		"a taint holds for what its version was and is": {
			tags: "27.03.30-1=new 27.03.30-1_tainted=old 27.03.30-2=old 27.03.30-3=new", warning: "passes over 27.03.30-3",
		},
		"any name can carry a taint": {tags: "27.03.30-1=a sha256-a_tainted=a", warning: "the tainted sha256-a"},
		"lifted markers are none": {
			tags: "27.03.30-1=a 27.03.30-1_tainted=" + oci.LiftedDigest + " latest_hold=" + oci.LiftedDigest, writes: "latest=a",
		},
		"semver ages by image": {scheme: tracks.SemVer, tags: semver, writes: "latest=2027-03-31 standard=2027-03-17 trailing=2027-03-03"},
		"semver ignores prereleases and partial versions": {
			scheme: tracks.SemVer, tags: "1.0.0=2027-03-30 2.0.0-rc.1=2027-03-29 3.0=2027-03-28 04.0.0=2027-03-27", writes: "latest=2027-03-30",
		},
		"a late patch to an old line moves nothing back": {
			scheme: tracks.SemVer, tags: semver + "1.2.1=2027-03-01 latest=2027-03-31 standard=2027-03-17 trailing=2027-03-03",
		},
		"a taint holds with or without the v": {
			scheme: tracks.SemVer, tags: semver + "1.10.0_tainted=x v2.0.0_tainted=x", writes: "latest=2027-03-03 standard=2027-03-03 trailing=2027-03-03",
		},
	} {
		t.Run(name, func(t *testing.T) {
			rules := defaultRules(tracks.CalVer)
			if tc.scheme != "" {
				rules.Scheme = tc.scheme
			}
			plan := planOf(t, registryOf(tc.tags), rules)
			warnings := strings.Join(plan.Warnings, "\n")
			if got := brief(plan.Writes()); got != tc.writes || !strings.Contains(warnings, tc.warning) || (warnings == "") != (tc.warning == "") {
				t.Errorf("writes %q with warnings %q; want %q with %q", got, warnings, tc.writes, tc.warning)
			}
		})
	}
}

func TestAnUnreadableTagIsAnError(t *testing.T) {
	for _, tag := range []string{"standard_hold", "trailing", "27.03.03-1"} {
		registry := registryOf(calver + "standard_hold=a trailing=a")
		registry.broken = tag
		if plan, err := tracks.NewPlan(t.Context(), registry, defaultRules(tracks.CalVer), today); err == nil {
			t.Errorf("with %s unreadable, planned %q", tag, brief(plan.Writes()))
		}
	}
}

func TestAnImageWithNoAgeReachesOnlyLatest(t *testing.T) {
	registry, rules := registryOf("1.0.0=undated"), defaultRules(tracks.SemVer)
	if _, err := tracks.NewPlan(t.Context(), registry, rules, today); err == nil || !strings.Contains(err.Error(), "cannot tell the age of acme/app:1.0.0") {
		t.Errorf("error = %v", err)
	}
	rules.Tracks = rules.Tracks[:1]
	if got := brief(planOf(t, registry, rules).Moves); got != "latest=undated" {
		t.Errorf("moves = %q", got)
	}
}

func TestTodayIsTheCallersDate(t *testing.T) {
	for offset, want := range map[int]string{0: "", 13: "latest=a"} {
		plan, err := tracks.NewPlan(t.Context(), registryOf("27.04.01-1=a"), defaultRules(tracks.CalVer), today.In(time.FixedZone("", offset*3600)))
		if got := brief(plan.Moves); got != want || err != nil {
			t.Errorf("at UTC+%d: %q, %v", offset, got, err)
		}
	}
}

func TestStateSaysWhereAndWhenTracksMove(t *testing.T) {
	rules := defaultRules(tracks.CalVer)
	rules.Tracks = append(rules.Tracks, tracks.Track{Name: "lts", Days: 50}, tracks.Track{Name: "pinned"}, tracks.Track{Name: "strayed"})
	registry := registryOf(calver + "latest=f standard=d trailing=b 27.03.03-1_tainted=b 27.03.04-1_tainted=c pinned=a pinned_hold=a strayed=x strayed_hold=d")
	state, err := tracks.ReadState(t.Context(), registry, rules, today)
	var text strings.Builder
	if err != nil || state.WriteText(&text) != nil {
		t.Fatal(err)
	}
	const want = `TRACK     AFTER  VERSION     DIGEST  MARKERS                            NEXT MOVE
latest    0d     27.03.31-1  f       -                                  waits for a newer release
standard  14d    27.03.17-1  d       -                                  27.03.18-1 on 2027-04-01 (tomorrow)
trailing  28d    27.03.03-1  b       tainted                            27.03.17-1 on 2027-04-14 (in 14 days)
lts       50d    unset       -       -                                  27.02.01-1, due now (2027-03-31)
pinned    0d     27.02.01-1  a       held at 27.02.01-1 (pinned_hold)   none while held
strayed   0d     unknown     x       held at 27.03.17-1 (strayed_hold)  back to strayed_hold at the next promotion

tainted: 27.03.03-1, 27.03.04-1
`
	if text.String() != want {
		t.Errorf("state:\n%s\nwant:\n%s", &text, want)
	}
	if newest := state.Releases[0]; len(state.Releases) != 6 || newest.Date.String() != "2027-03-31" || newest.Tracks[0] != "latest" {
		t.Errorf("releases = %+v", state.Releases)
	}
}

func FuzzIsRelease(f *testing.F) {
	for _, seed := range []string{"26.06.01-1", "26.02.30-01", "28.02.29-99", "26.06.01-+1", "v1.2.3", "1.02.3", "1.2.3.4", "1.2.99999999999999999999"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, tag string) {
		date, build, _ := strings.Cut(tag, "-")
		_, err := time.Parse("2006.01.02", "20"+date)
		want := err == nil && len(build) >= 1 && len(build) <= 2 && strings.Trim(build, "0123456789") == ""
		if got := tracks.CalVer.IsRelease(tag); got != want {
			t.Errorf("%q is a CalVer release: %t", tag, got)
		}
		asTrack := tracks.Rules{Scheme: tracks.CalVer, Tracks: []tracks.Track{{Name: tag}}}
		if (want || tracks.SemVer.IsRelease(tag)) && asTrack.Validate() == nil {
			t.Errorf("the release %q can be a track", tag)
		}
	})
}
