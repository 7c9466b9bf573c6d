package cli_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/signalbox-dev/signalbox/internal/cli"
	"github.com/signalbox-dev/signalbox/internal/dev/registrytest"
	"github.com/signalbox-dev/signalbox/internal/sim/ocitest"
	"github.com/signalbox-dev/signalbox/internal/sim/slacktest"
	"github.com/signalbox-dev/signalbox/internal/tracks"
)

type tracksResult struct {
	exit     int
	out, err string
}

func runTracks(t *testing.T, args ...string) tracksResult {
	var out, err strings.Builder
	exit := cli.Run(t.Context(), append([]string{"tracks"}, args...), cli.Streams{Out: &out, Err: &err}, cli.Engines{})
	return tracksResult{exit, out.String(), err.String()}
}

// isolateTracks keeps a test from the logins and the Slack of whoever runs it.
func isolateTracks(t *testing.T) {
	t.Setenv("DOCKER_CONFIG", t.TempDir())
	for _, name := range []string{"DOCKER_USERNAME", "DOCKER_TOKEN", "SIGNALBOX_SLACK_WEBHOOK_URL", "SIGNALBOX_SLACK_TOKEN", "SIGNALBOX_SERVER", "GITHUB_RUN_ID"} {
		t.Setenv(name, "")
	}
}

// tracksRig is Debian's registry with a login, multi-arch releases for each track, and a Slack.
type tracksRig struct {
	*registrytest.Registry
	t     *testing.T
	slack *slacktest.Server
	// The releases are 60, 35, 20 and 3 days old.
	oldest, old, recent, newest string
	digests                     map[string]string
}

func newTracksRig(t *testing.T, deletes registrytest.Deletes) *tracksRig {
	r := &tracksRig{Registry: registrytest.Debian(t, deletes), t: t, slack: slacktest.Start(t), digests: map[string]string{}}
	isolateTracks(t)
	t.Setenv("DOCKER_CONFIG", r.DockerConfig())
	t.Setenv("SIGNALBOX_SLACK_WEBHOOK_URL", r.slack.Webhook().WebhookURL)
	r.oldest, r.old, r.recent, r.newest = r.release(60), r.release(35), r.release(20), r.release(3)
	return r
}

func (r *tracksRig) release(age int, tags ...string) string {
	version := time.Now().AddDate(0, 0, -age).Format("06.01.02") + "-01"
	r.digests[version] = r.Release(version, tags...)
	return version
}

// run runs a command line, in which %s stands for the operands, and checks its exit code.
func (r *tracksRig) run(exit int, line string, operands ...any) tracksResult {
	r.t.Helper()
	got := runTracks(r.t, append(strings.Fields(fmt.Sprintf(line, operands...)), "--repo", r.Repository)...)
	if got.exit != exit {
		r.t.Fatalf("%s: %+v, want exit %d", line, got, exit)
	}
	return got
}

// wantTags checks that every release is as it was pushed, and that the other tags are these, on these releases.
func (r *tracksRig) wantTags(others map[string]string) {
	r.t.Helper()
	want := maps.Clone(r.digests)
	for tag, version := range others {
		want[tag] = r.digests[version]
	}
	if got := r.Tags(); !maps.Equal(got, want) {
		r.t.Fatalf("tags = %v, want %v", got, want)
	}
}

func (r *tracksRig) wantText(text string, parts ...string) {
	r.t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			r.t.Fatalf("%q lacks %q", text, part)
		}
	}
}

// wantPost checks how many messages Slack has, and the last of them.
func (r *tracksRig) wantPost(count int, parts ...string) {
	r.t.Helper()
	posts := r.slack.Posts()
	if len(posts) != count {
		r.t.Fatalf("Slack has %q, want %d messages", posts, count)
	}
	if count > 0 {
		r.wantText(posts[count-1].Text, parts...)
	}
}

func TestTracksPromoteMovesOnlyWithApply(t *testing.T) {
	r := newTracksRig(t, registrytest.DeletesOff)
	r.wantText(r.run(0, "promote").out, "DRY-RUN would point "+r.Repository+":trailing -> "+r.digests[r.old])
	r.wantTags(nil)
	r.wantPost(0)

	want := fmt.Sprintf("standard -> %s (%s)\npointing %s:standard -> %[2]s\n", r.recent, r.digests[r.recent], r.Repository)
	if got := r.run(0, "promote --tracks standard --apply"); got.out != want || got.err != "" {
		t.Fatalf("%+v, want %q", got, want)
	}
	r.wantPost(1, "🌲", "standard → "+r.recent)
	r.run(0, "promote --apply")
	r.wantTags(map[string]string{"latest": r.newest, "standard": r.recent, "trailing": r.old})

	writes := len(r.Requests("PUT"))
	if got := r.run(0, "promote --apply"); got.out != "no track moves needed\n" || len(r.Requests("PUT")) != writes {
		t.Errorf("a second run: %+v", got)
	}
	r.wantPost(2)
}

func TestTracksRunbook(t *testing.T) {
	r := newTracksRig(t, registrytest.DeletesOn)
	r.run(0, "admin --action taint --version %s --apply", r.recent)
	r.run(0, "promote --tracks standard --apply")
	r.wantTags(map[string]string{"standard": r.old, r.recent + "_tainted": r.recent})

	r.wantText(r.run(2, "admin --action hold --track standard --version %s --apply", r.recent).out, "(use --force)\n")
	r.run(0, "admin --action hold --track standard --version %s --force --apply", r.recent)
	r.run(0, "admin --action hold --track standard --version %s --apply", r.oldest)
	r.run(0, "admin --action taint --version %s --apply", r.oldest)
	r.wantText(r.run(0, "promote --tracks standard --apply").out, "standard: held at standard_hold, skipping promotion\n")
	r.wantText(r.run(0, "state").out, "held at "+r.oldest, "tainted: "+r.oldest+", "+r.recent)

	r.release(3, "standard")
	r.run(0, "promote --tracks standard --apply")
	r.wantPost(4, "🌲", "standard was re-pinned to standard_hold")
	r.run(0, "admin --action untaint --version %s --apply", r.oldest)
	r.run(0, "admin --action untaint --version %s --apply", r.recent)
	r.wantTags(map[string]string{"standard": r.oldest, "standard_hold": r.oldest})

	r.wantText(r.run(0, "admin --action release-hold --track standard --apply").out, "deleting tag "+r.Repository+":standard_hold\n")
	r.wantTags(map[string]string{"standard": r.oldest})
	r.run(0, "promote --tracks standard --apply")
	r.wantTags(map[string]string{"standard": r.recent})
}

func TestFault20TracksLiftMarkersWhereDeletesAreOff(t *testing.T) {
	r := newTracksRig(t, registrytest.DeletesOff)
	for range 2 {
		r.run(0, "admin --action hold --track standard --version %s --apply", r.oldest)
		r.run(0, "admin --action taint --version %s --apply", r.recent)
		r.wantText(r.run(0, "state").out, "held at "+r.oldest, "tainted: "+r.recent)
		r.wantText(r.run(0, "admin --action release-hold --track standard --apply").err, "standard_hold is lifted")
		r.wantText(r.run(0, "promote --tracks standard --apply").out, "standard -> "+r.old)
		r.run(0, "admin --action untaint --version %s --apply", r.recent)
		r.wantText(r.run(0, "promote --tracks standard --apply").out, "standard -> "+r.recent)
		if state := r.run(0, "state").out; strings.Contains(state, "held") || strings.Contains(state, "tainted") {
			t.Fatal(state)
		}
	}
}

func TestFault20TracksSayWhatLandedWhenTheRegistryFailsMidway(t *testing.T) {
	r := newTracksRig(t, registrytest.DeletesOff)
	t.Setenv("GITHUB_SERVER_URL", "https://github.example")
	t.Setenv("GITHUB_REPOSITORY", "acme/app")
	t.Setenv("GITHUB_RUN_ID", "7")
	r.Fail("PUT manifests/standard", http.StatusInternalServerError)
	r.wantText(r.run(1, "promote --apply").err, "500", "landed: latest -> "+r.newest, "not done: standard -> ")
	r.wantTags(map[string]string{"latest": r.newest})
	r.wantPost(1, "🚨", "latest → "+r.newest, "<https://github.example/acme/app/actions/runs/7|")

	r.Heal()
	r.run(0, "promote --apply")
	r.wantTags(map[string]string{"latest": r.newest, "standard": r.recent, "trailing": r.old})
}

func TestTracksMoveNothingWithoutALoginOrAReadableHold(t *testing.T) {
	r := newTracksRig(t, registrytest.DeletesOff)
	r.release(60, "trailing_hold")
	r.Fail("HEAD manifests/trailing_hold", http.StatusNotFound)
	r.wantText(r.run(1, "promote --apply").err, "trailing_hold")
	r.wantPost(1, "🚨", "No track moved")

	t.Setenv("DOCKER_CONFIG", t.TempDir())
	r.wantText(r.run(1, "promote --apply").err, "log in to "+r.Host)
	r.wantTags(map[string]string{"trailing_hold": r.oldest})
}

func TestFault21SlackBeingDownFailsNoPromotion(t *testing.T) {
	r := newTracksRig(t, registrytest.DeletesOff)
	r.slack.Answer(slacktest.Reply{Status: http.StatusTooManyRequests}, slacktest.Reply{Status: http.StatusBadGateway})
	r.wantText(r.run(0, "promote --tracks latest --apply").err, "warning: no message was sent")
	r.wantTags(map[string]string{"latest": r.newest})
}

func TestTracksApplyAPlanFileUnlessItHasDrifted(t *testing.T) {
	r := newTracksRig(t, registrytest.DeletesOff)
	plan := filepath.Join(t.TempDir(), "plan.json")
	r.run(0, "promote --plan-out %s", plan)
	r.wantText(r.run(2, "promote --plan %s --standard-days 1 --apply", plan).err, "other tracks or ages")

	between := r.release(18)
	r.wantText(r.run(1, "promote --plan %s --apply", plan).err, "drifted", r.recent, between)
	r.wantTags(nil)
	r.wantPost(1, "🚨")

	r.run(0, "promote --plan-out %s", plan)
	published := r.release(1, "latest")
	r.run(0, "promote --plan %s --apply", plan)
	r.wantTags(map[string]string{"latest": published, "standard": between, "trailing": r.old})
}

func TestTracksSemVerWithOwnNamesAsJSON(t *testing.T) {
	r := newTracksRig(t, registrytest.DeletesOff)
	stable := r.Push(ocitest.Image{Created: time.Now().AddDate(0, 0, -40), MultiArch: true}, "v1.9.0")
	built := time.Now().AddDate(0, 0, -5)
	r.Push(ocitest.Image{Created: built}, "v1.10.0")
	const flags = " --scheme semver --track-days stable=30,edge=0 -o json"
	var report tracks.Report
	err := json.Unmarshal([]byte(r.run(0, "promote --apply"+flags).out), &report)
	if err != nil || len(report.Landed) != 2 || report.Landed[1].Version != "v1.10.0" || r.Tags()["stable"] != stable {
		t.Fatalf("%+v, %v", report, err)
	}
	var state tracks.State
	if err := json.Unmarshal([]byte(r.run(0, "state"+flags).out), &state); err != nil || state.Tracks[0].Next.Date != tracks.DayOf(built)+30 {
		t.Errorf("%+v, %v", state, err)
	}
}

func TestTracksUsageErrorsMakeNoRequest(t *testing.T) {
	isolateTracks(t)
	registry := registrytest.InMemory(t)
	for line, want := range map[string]string{
		"promote":           "--repo is required",
		"promote --repo R:": "not a repository name",
		"promote --repo R --today 2027-01-01 --apply":             "only previews",
		"promote --repo R --today tomorrow":                       "YYYY-MM-DD",
		"promote --repo R --tracks b,latest,a":                    "unknown track(s): a, b\n",
		"promote --repo R --standard-days -1":                     "between 0 and",
		"promote --repo R --track-days stable":                    "NAME=DAYS",
		"promote --repo R --track-days a_hold=1":                  "name of a marker",
		"promote --repo R --track-days a=1,a=2":                   "named twice",
		"promote --repo R --scheme roman":                         "unknown scheme",
		"promote --repo R --plan absent.json":                     "absent.json",
		"state --repo R -o xml":                                   "unknown --output",
		"admin --repo R":                                          "--action is required",
		"admin --repo R --action burn":                            "unknown action: burn",
		"admin --repo R --action untaint --version latest":        "not a GA version: latest\n",
		"admin --repo R --action release-hold --track nightly":    "unknown track: nightly\n",
		"admin --repo R --action hold --track latest --version x": "hold needs an existing GA --version; got x\n",
	} {
		got := runTracks(t, strings.Fields(strings.Replace(line, " R", " "+registry.Repository, 1))...)
		if got.exit != 2 || !strings.Contains(got.out+got.err, want) {
			t.Errorf("%s: %+v, want %q", line, got, want)
		}
	}
	if requests := registry.Requests(""); len(requests) > 0 {
		t.Errorf("made %v", requests)
	}
}
