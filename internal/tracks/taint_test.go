package tracks_test

import (
	"errors"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/signalbox-dev/signalbox/internal/platform/oci"
	"github.com/signalbox-dev/signalbox/internal/resource"
	"github.com/signalbox-dev/signalbox/internal/tracks"
)

func administer(t *testing.T, registry *fakeRegistry, request tracks.AdminRequest) error {
	change, err := tracks.PlanAdmin(t.Context(), registry, defaultRules(tracks.CalVer), request)
	if err != nil {
		return err
	}
	return tracks.Administer(t.Context(), registry, change, true, io.Discard).Err
}

func TestATaintIsOnTheImageUntilItIsLiftedUnderAnyName(t *testing.T) {
	registry := registryOf("27.03.29-1=b 27.03.29-1_tainted=b 27.03.30-1=a 27.03.30-2=a 27.03.30-1_tainted=a sha256-a_tainted=a")
	hold := tracks.AdminRequest{Action: tracks.Hold, Track: "standard", Version: "27.03.30-2"}
	if err := administer(t, registry, hold); !errors.As(err, new(tracks.Refusal)) {
		t.Errorf("a hold on a tainted image gave %v", err)
	}
	state, err := tracks.ReadState(t.Context(), registry, defaultRules(tracks.CalVer), today)
	if err != nil || !state.Releases[0].Tainted || state.Tracks[0].Next != nil {
		t.Errorf("got %+v, %v", state, err)
	}
	if err := administer(t, registry, tracks.AdminRequest{Action: tracks.Untaint, Version: "27.03.30-2"}); err != nil {
		t.Fatal(err)
	}
	state, err = tracks.ReadState(t.Context(), registry, defaultRules(tracks.CalVer), today)
	if err != nil || !slices.Equal(state.Tainted, []string{"27.03.29-1"}) || state.Tracks[0].Next.Version != "27.03.30-2" {
		t.Errorf("got %+v, %v", state, err)
	}
}

func TestTaintImage(t *testing.T) {
	tagged := func(tags ...string) resource.Image { return resource.Image{Tags: tags} }
	for name, tc := range map[string]struct {
		bad, good      resource.Image
		marker, tracks string
		err            error
	}{
		"by its version":              {bad: tagged("latest", "v27.03.17-1"), marker: "27.03.17-1_tainted", tracks: "standard"},
		"by its digest":               {bad: resource.Image{Digest: "sha256:1"}, marker: "sha256-1_tainted"},
		"by a tag that is no version": {bad: tagged("build-7"), marker: "f_tainted", tracks: "latest"},
		"whose version was rebuilt":   {bad: resource.Image{Digest: "sha256:1", Tags: []string{"27.03.17-1"}}, marker: "sha256-1_tainted"},
		"that is the good one too":    {bad: tagged("build-7"), good: tagged("27.03.31-1")},
		"known only by a track":       {bad: tagged("standard"), err: oci.ErrNotFound},
		"that was never pushed":       {bad: tagged("27.03.19-1"), err: oci.ErrNotFound},
	} {
		registry := registryOf(calver + "build-7=f latest=f standard=d")
		before := len(registry.tags)
		got, err := tracks.TaintImage(t.Context(), registry, defaultRules(tracks.CalVer), tc.bad, tc.good)
		written := len(registry.tags) > before && registry.tags[tc.marker] != ""
		if !errors.Is(err, tc.err) || got.Marker != tc.marker || strings.Join(got.Tracks, ",") != tc.tracks || written != (tc.marker != "") {
			t.Errorf("%s: %+v and %v, leaving %v", name, got, err, registry.tags)
		}
	}
}
