package train

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/signalbox-dev/signalbox/internal/platform/github"
	"github.com/signalbox-dev/signalbox/internal/resource"
)

func runOf(scheme, zone, bump string) *resource.ReleaseRun {
	run := &resource.ReleaseRun{Spec: resource.ReleaseRunSpec{Bump: bump}}
	run.Status.Project = resource.ProjectSpec{VersionScheme: scheme, TimeZone: zone}
	return run
}

var lateInTheDay = time.Date(2026, time.March, 9, 23, 30, 0, 0, time.UTC)

func TestNextVersion(t *testing.T) {
	for name, test := range map[string]struct{ scheme, zone, bump, tagged, claimed, want string }{
		"the first":                       {scheme: resource.SemVer, want: "0.1.0"},
		"the first, as a major":           {scheme: resource.SemVer, bump: "major", want: "1.0.0"},
		"by number, not by text":          {scheme: resource.SemVer, tagged: "1.9.0 1.10.0", want: "1.10.1"},
		"other tags are ignored":          {scheme: resource.SemVer, tagged: "1.2.3 2 2.0.0-rc.1 endor-9.9.9 09.0.0", bump: "minor", want: "1.3.0"},
		"above a spent claim":             {scheme: resource.SemVer, tagged: "1.2.3", claimed: "1.2.3 1.2.4", want: "1.2.5"},
		"a failed major is not two":       {scheme: resource.SemVer, tagged: "1.2.3", claimed: "2.0.0", bump: "major", want: "2.0.1"},
		"the first of the day":            {scheme: resource.CalVer, tagged: "26.03.08-7", want: "26.03.09-1"},
		"after padded builds and a claim": {scheme: resource.CalVer, tagged: "26.03.09-09 26.03.09-3_tainted", claimed: "26.03.09-10", want: "26.03.09-11"},
		"the project's own day":           {scheme: resource.CalVer, zone: "Asia/Tokyo", tagged: "26.03.09-4", want: "26.03.10-1"},
		"no hundredth build":              {scheme: resource.CalVer, claimed: "26.03.09-99"},
	} {
		got, err := nextVersion(runOf(test.scheme, test.zone, test.bump), strings.Fields(test.tagged), strings.Fields(test.claimed), lateInTheDay)
		if got != test.want || (err != nil) != (test.want == "") {
			t.Errorf("%s: got %q and %v, want %q", name, got, err, test.want)
		}
	}
}

func TestVersionsNeverRepeatWhicheverLand(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		scheme := rapid.SampledFrom([]string{resource.SemVer, resource.CalVer}).Draw(t, "scheme")
		var tagged, claimed []string
		for range 30 {
			bump := rapid.SampledFrom([]string{"", resource.BumpMinor, resource.BumpMajor}).Draw(t, "bump")
			version, err := nextVersion(runOf(scheme, "", bump), tagged, claimed, lateInTheDay)
			if err != nil || slices.Contains(claimed, version) {
				t.Fatalf("got %q and %v after %v", version, err, claimed)
			}
			if claimed = append(claimed, version); rapid.Bool().Draw(t, "lands") {
				tagged = append(tagged, version)
			}
		}
	})
}

func FuzzNextVersion(f *testing.F) {
	for _, seed := range []string{"1.2.3", "0.0.0", "26.03.09-7", "26.03.09-+1", "1.2.3+build", "1.2.18446744073709551615"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, taken string) {
		for _, scheme := range []string{resource.SemVer, resource.CalVer} {
			if got, err := nextVersion(runOf(scheme, "", ""), []string{taken}, []string{taken}, lateInTheDay); err == nil && got == taken {
				t.Errorf("%s is used again", got)
			}
		}
	})
}

func TestReleaseNotesFitWhateverTheTitles(t *testing.T) {
	run := runOf(resource.SemVer, "", "")
	for i := range resource.MaxChanges {
		run.Status.Changes = append(run.Status.Changes, resource.Change{Pin: resource.Pin{Number: i + 1}, Title: strings.Repeat("*語", 128)})
	}
	notes := releaseNotes(run)
	listed := strings.Count(notes, "(#")
	if len(notes) > github.MaxReleaseNotes || !strings.Contains(notes, fmt.Sprintf("and %d more", resource.MaxChanges-listed)) {
		t.Errorf("got %d bytes that list %d changes and end with %q", len(notes), listed, notes[len(notes)-100:])
	}
}
