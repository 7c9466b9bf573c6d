package tracks

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/signalbox-dev/signalbox/internal/platform/oci"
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
	// place is its place among the releases in the registry's list.
	place int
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
	// taintTags are the taint markers, lifted ones too, and taints what they mean once they are read.
	taintTags []string
	taints    map[string][]string

	mu      sync.Mutex
	digests map[string]string
	// created is by digest, and zero for an image that does not say.
	created map[string]time.Time
	// failures are by tag or digest. What was read ahead fails a plan only if the plan gets that far.
	failures map[string]error
}

func readListing(ctx context.Context, registry Reader, scheme Scheme, now time.Time) (*listing, error) {
	tags, err := registry.Tags(ctx)
	if err != nil {
		return nil, err
	}
	l := &listing{
		registry: registry, scheme: scheme, zone: now.Location(), today: DayOf(now),
		listed: make(map[string]bool, len(tags)), releases: make([]release, 0, len(tags)),
		digests: map[string]string{}, created: map[string]time.Time{}, failures: map[string]error{},
	}
	for _, tag := range tags {
		l.listed[tag] = true
		if strings.HasSuffix(tag, taintSuffix) {
			l.taintTags = append(l.taintTags, tag)
		} else if parsed, ok := scheme.parse(tag); ok {
			l.releases = append(l.releases, release{tag, parsed, len(l.releases)})
		}
	}
	slices.SortFunc(l.releases, func(a, b release) int { return cmp.Or(b.version.compare(a.version), a.place-b.place) })
	return l, nil
}

// readOnce returns what a read gave the first time.
func readOnce[T any](l *listing, known map[string]T, key string, read func() (T, error)) (T, error) {
	l.mu.Lock()
	value, found := known[key]
	err := l.failures[key]
	l.mu.Unlock()
	if found || err != nil {
		return value, err
	}
	value, err = read()
	l.mu.Lock()
	defer l.mu.Unlock()
	if err != nil {
		l.failures[key] = err
	} else {
		known[key] = value
	}
	return value, err
}

// digest returns "" for a tag that is not listed or was lifted. A listed tag that cannot be read is an error.
func (l *listing) digest(ctx context.Context, tag string) (string, error) {
	if !l.listed[tag] {
		return "", nil
	}
	return readOnce(l, l.digests, tag, func() (string, error) { return digestOf(ctx, l.registry, tag) })
}

func digestOf(ctx context.Context, registry Reader, tag string) (string, error) {
	digest, err := registry.Digest(ctx, tag)
	if digest == oci.LiftedDigest {
		return "", err
	}
	return digest, err
}

// readDigests reads some tags side by side, and starts on no more once one has failed.
func (l *listing) readDigests(ctx context.Context, tags []string) error {
	group, failed := errgroup.WithContext(ctx)
	group.SetLimit(maxParallelReads)
	for _, tag := range tags {
		if failed.Err() != nil {
			break
		}
		group.Go(func() error {
			_, err := l.digest(ctx, tag)
			return err
		})
	}
	return cmp.Or(group.Wait(), ctx.Err())
}

// batches cuts releases into growing batches, since what is sought is usually among the first.
func batches(releases []release) iter.Seq[[]release] {
	return func(yield func([]release) bool) {
		for size, rest := 1, releases; len(rest) > 0; size = min(2*size, maxParallelReads) {
			batch := rest[:min(size, len(rest))]
			if rest = rest[len(batch):]; !yield(batch) {
				return
			}
		}
	}
}

func tagsOf(releases []release) []string {
	tags := make([]string, len(releases))
	for i, r := range releases {
		tags[i] = r.tag
	}
	return tags
}

// find returns the first of some releases that has a digest, or nil.
func (l *listing) find(ctx context.Context, among []release, digest string) (*release, error) {
	for batch := range batches(among) {
		if err := l.readDigests(ctx, tagsOf(batch)); err != nil {
			return nil, err
		}
		if i := slices.IndexFunc(batch, func(r release) bool { return l.digests[r.tag] == digest }); i >= 0 {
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
