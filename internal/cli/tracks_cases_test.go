package cli_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/signalbox-dev/signalbox/internal/dev/registrytest"
	"github.com/signalbox-dev/signalbox/internal/dev/testenv"
	"github.com/signalbox-dev/signalbox/internal/sim/ocitest"
)

// trackCase is a dry run over a repository whose digests are made up.
type trackCase struct {
	Name, Today, Command, Note string
	Tags                       map[string]string
	Flags                      map[string]any
	Expect                     struct {
		Exit                      int
		Refusal                   string
		Moves, Reconciles, Writes []struct{ Track, Tag, Version, Digest string }
		Deletes                   []string
	}
}

func TestTracksSharedCases(t *testing.T) {
	data, err := os.ReadFile(testenv.Shared(t, "reference", "track-cases.json"))
	var file struct{ Cases []trackCase }
	if err := cmp.Or(err, json.Unmarshal(data, &file)); err != nil || len(file.Cases) == 0 {
		t.Fatalf("%d cases: %v", len(file.Cases), err)
	}
	isolateTracks(t)
	for _, tc := range file.Cases {
		t.Run(tc.Name, func(t *testing.T) {
			// Here a taint holds for the image, which is the one way in which the moves differ from upstream's.
			if strings.Contains(tc.Note, "the tainted image is promoted under its other name") {
				tc.Expect.Moves = nil
			}
			registry, digests := tc.fill(t)
			got := runTracks(t, tc.arguments(registry.Repository)...)
			// Cases do not list the tracks that are held in place.
			lines := slices.DeleteFunc(slices.Collect(strings.Lines(got.out)), func(line string) bool { return strings.Contains(line, ": held at ") })
			if want := tc.output(registry.Repository, digests); got.exit != tc.Expect.Exit || strings.Join(lines, "") != want {
				t.Errorf("%+v\nwant exit %d and:\n%s", got, tc.Expect.Exit, want)
			}
			if strings.HasPrefix(got.err, "warning: ") != strings.HasPrefix(tc.Note, "Upstream gap") {
				t.Errorf("standard error: %q", got.err)
			}
			if writes := slices.Concat(registry.Requests("PUT"), registry.Requests("DELETE")); len(writes) > 0 {
				t.Errorf("a dry run made %v", writes)
			}
		})
	}
}

// fill pushes an image for each made-up digest, and returns the real ones.
func (tc trackCase) fill(t *testing.T) (*registrytest.Registry, map[string]string) {
	registry, digests := registrytest.InMemory(t), map[string]string{}
	for tag, madeUp := range tc.Tags {
		digests[madeUp] = registry.Push(ocitest.Image{Content: madeUp}, tag)
	}
	if len(tc.Tags) == 0 {
		registry.Intercept("GET tags", func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
			_, _ = w.Write([]byte(`{"name": "acme/app", "tags": null}`))
		})
	}
	return registry, digests
}

func (tc trackCase) arguments(repository string) []string {
	args := []string{tc.Command, "--repo", repository, "--today", tc.Today}
	for _, flag := range slices.Sorted(maps.Keys(tc.Flags)) {
		args = append(args, fmt.Sprintf("--%s=%v", flag, tc.Flags[flag]))
	}
	return args
}

func (tc trackCase) output(repository string, digests map[string]string) string {
	if tc.Expect.Refusal != "" {
		return strings.ReplaceAll(tc.Expect.Refusal, registrytest.Path, repository) + "\n"
	}
	var out strings.Builder
	for _, write := range slices.Concat(tc.Expect.Reconciles, tc.Expect.Moves, tc.Expect.Writes) {
		if write.Version != "" {
			fmt.Fprintf(&out, "%s -> %s (%s)\n", write.Track, write.Version, digests[write.Digest])
		} else if write.Track != "" {
			fmt.Fprintf(&out, "%s (held) -> reconcile to %[1]s_hold (%s)\n", write.Track, digests[write.Digest])
		}
		fmt.Fprintf(&out, "DRY-RUN would point %s:%s -> %s\n", repository, write.Track+write.Tag, digests[write.Digest])
	}
	for _, tag := range tc.Expect.Deletes {
		fmt.Fprintf(&out, "DRY-RUN would delete tag %s:%s\n", repository, tag)
	}
	if tc.Command == "promote" && len(tc.Expect.Moves) == 0 {
		out.WriteString("no track moves needed\n")
	}
	return out.String()
}
