package web

import (
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/signalbox-dev/signalbox/internal/resource"
	"github.com/signalbox-dev/signalbox/internal/tracks"
)

func TestWording(t *testing.T) {
	now, digits := time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC), strings.Repeat("ab", 32)
	for _, test := range [][2]string{
		{words("WaitingForChecks"), "Waiting for checks"},
		{words("GitHubUnavailable"), "GitHub unavailable"},
		{sentence("forbidden: no"), "Forbidden: no"},
		{sentence("user:author may not"), "user:author may not"},
		{sentence("shop-x7 is running"), "shop-x7 is running"},
		{short(digits[:40]), "abababa"},
		{short("sha256:" + digits), "sha256:abababababab"},
		{short("1.2.3-a-long-version"), "1.2.3-a-long-version"},
		{relative(now.Add(-90*time.Second), now), "1 minute ago"},
		{relative(now.Add(7*24*time.Hour-time.Minute), now), "in 7 days"},
		{relative(now.AddDate(-1, 0, 0), now), "on 2025-03-01"},
		{verdictSignal("one from a newer server").Aspect, red},
	} {
		if test[0] != test[1] {
			t.Errorf("got %q, want %q", test[0], test[1])
		}
	}
}

func TestADiffKeepsLinesThatLookLikeItsHeader(t *testing.T) {
	want := []diffLine{{"hunk", "@@ -1,2 +1,2 @@"}, {"removed", "--- a comment"}, {"added", "+new"}, {"same", ""}}
	if diff := cmp.Diff(want, diffLines("--- old\n+++ new\n@@ -1,2 +1,2 @@\n--- a comment\n+new\n\n")); diff != "" {
		t.Error(diff)
	}
}

func TestATracksLineRunsToItsNextMove(t *testing.T) {
	state := tracks.State{Releases: []tracks.ReleaseState{{Version: "4"}, {Version: "3"}, {Version: "2"}, {Version: "1"}}, Tracks: []tracks.TrackState{
		{Version: "1", Next: &tracks.NextMove{Version: "3"}},
		{Version: "4", Next: &tracks.NextMove{Version: "3"}},
		{Next: &tracks.NextMove{Version: "2"}},
		{Version: "2"},
	}}
	var drawn []string
	for _, row := range drawStream(state) {
		var line strings.Builder
		for _, lane := range row.Lanes {
			switch {
			case lane.Here:
				line.WriteString("@")
			case lane.Next:
				line.WriteString("o")
			case lane.Up || lane.Down:
				line.WriteString("|")
			default:
				line.WriteString(".")
			}
		}
		drawn = append(drawn, line.String())
	}
	if diff := cmp.Diff([]string{".@..", "oo..", "|.o@", "@..."}, drawn); diff != "" {
		t.Error(diff)
	}
}

func TestStationsShowWhereARunStopped(t *testing.T) {
	run := &resource.ReleaseRun{}
	run.Status.Conditions = []resource.Condition{{Type: resource.Assembled, Status: resource.True}, {Type: resource.Succeeded, Status: resource.False}}
	var aspects []string
	for _, station := range (projectTrain{Runs: []*resource.ReleaseRun{run}}).Stations() {
		aspects = append(aspects, station.Aspect)
	}
	if diff := cmp.Diff([]string{green, red, dark, dark, dark}, aspects); diff != "" {
		t.Error(diff)
	}
}
