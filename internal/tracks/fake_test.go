package tracks_test

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/signalbox-dev/signalbox/internal/platform/oci"
	"github.com/signalbox-dev/signalbox/internal/resource"
	"github.com/signalbox-dev/signalbox/internal/tracks"
)

// fakeRegistry is a repository as a map from tag to digest.
type fakeRegistry struct {
	tags    map[string]string
	created map[string]time.Time
	// broken is a tag that is listed and can be neither read nor written.
	broken string
}

// registryOf reads "tag=digest tag=digest". A digest that is a date is also the image's creation time.
func registryOf(tags string) *fakeRegistry {
	r := &fakeRegistry{tags: map[string]string{}, created: map[string]time.Time{}}
	for pair := range strings.FieldsSeq(tags) {
		tag, digest, _ := strings.Cut(pair, "=")
		r.tags[tag] = digest
		r.created[digest], _ = time.Parse(time.DateOnly, digest)
	}
	return r
}

func (r *fakeRegistry) String() string { return "acme/app" }

func (r *fakeRegistry) Tags(context.Context) ([]string, error) {
	return slices.Sorted(maps.Keys(r.tags)), nil
}

func (r *fakeRegistry) Digest(_ context.Context, tag string) (string, error) {
	if digest, ok := r.tags[tag]; ok && tag != r.broken {
		return digest, nil
	}
	return "", fmt.Errorf("read %s: %w", tag, oci.ErrNotFound)
}

func (r *fakeRegistry) Created(_ context.Context, digest string) (time.Time, error) {
	return r.created[digest], nil
}

func (r *fakeRegistry) CanUntag() error { return nil }

// Untag deletes nothing, as on GHCR.
func (r *fakeRegistry) Untag(_ context.Context, tag string) error {
	if r.tags[tag] == "" {
		return nil
	}
	return oci.ErrDeletesOff
}

func (r *fakeRegistry) Lift(ctx context.Context, tag string) error {
	return r.Point(ctx, tag, oci.LiftedDigest)
}

func (r *fakeRegistry) Point(_ context.Context, tag, digest string) error {
	if tag == r.broken {
		return fmt.Errorf("write %s: refused", tag)
	}
	r.tags[tag] = digest
	return nil
}

var today = time.Date(2027, 3, 31, 12, 0, 0, 0, time.UTC)

func defaultRules(scheme tracks.Scheme) tracks.Rules {
	return tracks.Rules{Scheme: scheme, Tracks: resource.DefaultTracks()}
}

func planOf(t *testing.T, registry tracks.Reader, rules tracks.Rules) tracks.Plan {
	t.Helper()
	plan, err := tracks.NewPlan(t.Context(), registry, rules, today)
	if err != nil {
		t.Fatal(err)
	}
	return plan
}

// brief gives moves as "track=digest track=digest".
func brief(moves []tracks.Move) string {
	var words []string
	for _, move := range moves {
		words = append(words, move.Track+"="+move.Digest)
	}
	return strings.Join(words, " ")
}
