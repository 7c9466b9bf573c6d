package tracks

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
)

const (
	// maxParallelReads is how many tags are resolved at once.
	maxParallelReads = 8
	// searchDepth bounds the search for a track's own version among older releases,
	// which only names where a move starts and never decides one.
	searchDepth = 256
)

// Reader is the part of a registry repository that planning reads.
type Reader interface {
	fmt.Stringer
	// Tags returns all tags or an error.
	Tags(ctx context.Context) ([]string, error)
	Digest(ctx context.Context, tag string) (string, error)
	// Created returns the zero time for an image that does not say.
	Created(ctx context.Context, digest string) (time.Time, error)
}

type release struct {
	tag     string
	version version
	tainted bool
}

// listing is one reading of a repository: all of its names, and only the digests and
// dates that a decision turns out to need, each read once.
type listing struct {
	registry Reader
	scheme   Scheme
	zone     *time.Location
	today    Day
	listed   map[string]bool
	// releases are newest first, and equal versions in the registry's order.
	releases []release
	dates    map[string]Day

	mu      sync.Mutex
	digests map[string]string
}

func readListing(ctx context.Context, registry Reader, scheme Scheme, now time.Time) (*listing, error) {
	tags, err := registry.Tags(ctx)
	if err != nil {
		return nil, err
	}
	l := &listing{
		registry: registry, scheme: scheme, zone: now.Location(), today: DayOf(now),
		listed: make(map[string]bool, len(tags)), dates: map[string]Day{}, digests: map[string]string{},
	}
	for _, tag := range tags {
		l.listed[tag] = true
	}
	for _, tag := range tags {
		if parsed, ok := scheme.parse(tag); ok {
			tainted := slices.ContainsFunc(scheme.taintMarkers(tag), func(marker string) bool { return l.listed[marker] })
			l.releases = append(l.releases, release{tag, parsed, tainted})
		}
	}
	slices.SortStableFunc(l.releases, func(a, b release) int { return b.version.compare(a.version) })
	return l, nil
}

// taintMarkers returns the tags that taint a release. 1.2.3 and v1.2.3 are one release.
func (s Scheme) taintMarkers(tag string) []string {
	markers := s.TagsOf(tag)
	for i := range markers {
		markers[i] += taintSuffix
	}
	return markers
}

// digest returns "" for a tag that is not listed. A listed tag that cannot be read is an error.
func (l *listing) digest(ctx context.Context, tag string) (string, error) {
	l.mu.Lock()
	digest, known := l.digests[tag]
	l.mu.Unlock()
	if known || !l.listed[tag] {
		return digest, nil
	}
	digest, err := l.registry.Digest(ctx, tag)
	if err != nil {
		return "", err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.digests[tag] = digest
	return digest, nil
}

// date returns the day from which a release ages, and false if its image does not say.
func (l *listing) date(ctx context.Context, r release) (Day, bool, error) {
	if l.scheme == CalVer {
		return r.version.date(), true, nil
	}
	digest, err := l.digest(ctx, r.tag)
	if err != nil {
		return 0, false, err
	}
	if _, known := l.dates[digest]; !known {
		created, err := l.registry.Created(ctx, digest)
		if err != nil || created.IsZero() {
			return 0, false, err
		}
		l.dates[digest] = DayOf(created.In(l.zone))
	}
	return l.dates[digest], true, nil
}

// due returns the first day on which a track may have a release.
func (l *listing) due(ctx context.Context, r release, track Track) (Day, error) {
	date, dated, err := l.date(ctx, r)
	switch {
	case err != nil:
		return 0, err
	case dated:
		return date + Day(track.Days), nil
	case track.Days == 0:
		return l.today, nil
	}
	return 0, fmt.Errorf("cannot tell the age of %s:%s, whose image has no real creation time; "+
		"build it with the annotation org.opencontainers.image.created, or taint it to pass it over", l.registry, r.tag)
}

// find returns the first of some releases that has a digest, or nil. It reads in
// growing batches, since the answer is usually among the first.
func (l *listing) find(ctx context.Context, among []release, digest string) (*release, error) {
	for size := 1; len(among) > 0; size = min(2*size, maxParallelReads) {
		batch := among[:min(size, len(among))]
		among = among[len(batch):]
		digests := make([]string, len(batch))
		var group errgroup.Group
		for i, r := range batch {
			group.Go(func() (err error) {
				digests[i], err = l.digest(ctx, r.tag)
				return err
			})
		}
		if err := group.Wait(); err != nil {
			return nil, err
		}
		if i := slices.Index(digests, digest); i >= 0 {
			return &batch[i], nil
		}
	}
	return nil, nil
}

// after returns the index of the first release that is strictly older than a version.
func (l *listing) after(v version) int {
	index, _ := slices.BinarySearchFunc(l.releases, v, func(r release, v version) int {
		if r.version.compare(v) >= 0 {
			return -1
		}
		return 1
	})
	return index
}

// taintedTwin returns a tainted release that is the same image as a digest, or nil.
func (l *listing) taintedTwin(ctx context.Context, digest string) (*release, error) {
	return l.find(ctx, slices.DeleteFunc(slices.Clone(l.releases), func(r release) bool { return !r.tainted }), digest)
}
