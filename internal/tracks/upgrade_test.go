package tracks_test

import (
	"io"
	"maps"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/signalbox-dev/signalbox/internal/dev/registrytest"
	"github.com/signalbox-dev/signalbox/internal/tracks"
)

// earlierBinary names a signalbox from before markers could be lifted. Without it, the test pushes
// the tags that such a binary was seen to write.
const earlierBinary = "SIGNALBOX_TEST_EARLIER_BINARY"

func TestMarkersOfAnEarlierVersionAreReadAndLifted(t *testing.T) {
	const oldest, old, bad = "20.01.01-1", "20.02.01-1", "20.03.01-1"
	registry := registrytest.Debian(t, registrytest.DeletesOff)
	earlier := func(line string) ([]byte, error) {
		arguments := strings.Fields("tracks " + line + " --apply --repo " + registry.Repository)
		command := exec.CommandContext(t.Context(), os.Getenv(earlierBinary), arguments...)
		command.Env = []string{"DOCKER_CONFIG=" + registry.DockerConfig()}
		return command.CombinedOutput()
	}
	want := map[string]string{}
	for version, tags := range map[string][]string{
		oldest: {"standard", "standard_hold"}, old: {"latest", "trailing"}, bad: {bad + "_tainted"},
	} {
		want[version] = registry.Release(version)
		for _, tag := range tags {
			want[tag] = want[version]
		}
		if os.Getenv(earlierBinary) == "" {
			registry.Release(version, tags...)
		}
	}
	if os.Getenv(earlierBinary) != "" {
		hold := "admin --action hold --track standard --version " + oldest
		for _, line := range []string{"admin --action taint --version " + bad, hold, "promote"} {
			if output, err := earlier(line); err != nil {
				t.Fatalf("%s: %v: %s", line, err, output)
			}
		}
	}
	if got := registry.Tags(); !maps.Equal(got, want) {
		t.Fatalf("the tags are %v, want %v", got, want)
	}

	rules := defaultRules(tracks.CalVer)
	state, err := tracks.ReadState(t.Context(), registry.Open(), rules, today)
	if err != nil || state.Tracks[1].HoldVersion != oldest || !slices.Equal(state.Tainted, []string{bad}) {
		t.Fatalf("got %+v, %v", state, err)
	}
	if writes := planOf(t, registry.Open(), rules).Writes(); len(writes) > 0 {
		t.Fatalf("planned %v", writes)
	}
	for _, request := range []tracks.AdminRequest{
		{Action: tracks.ReleaseHold, Track: "standard"}, {Action: tracks.Untaint, Version: bad},
	} {
		change, err := tracks.PlanAdmin(t.Context(), registry.Open(), rules, request)
		if err == nil {
			err = tracks.Administer(t.Context(), registry.Open(), change, true, io.Discard).Err
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	if os.Getenv(earlierBinary) != "" {
		// It takes a lifted hold for a hold, and must not put the track on the placeholder.
		if output, err := earlier("promote"); err == nil || registry.Tags()["standard"] != want[oldest] {
			t.Fatalf("%v: %s", err, output)
		}
	}
	if moves := planOf(t, registry.Open(), rules).Moves; len(moves) != 3 || moves[1].Version != bad {
		t.Errorf("planned %v", moves)
	}
}
