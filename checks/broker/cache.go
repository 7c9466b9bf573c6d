package broker

import (
	"cmp"
	"context"
	"sync/atomic"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/signalbox-dev/signalbox/internal/predict/bundle"
)

// maxCached is how many bundles are kept. Those of superseded commits are the first to go.
const maxCached = 128

// cache keeps the most recently used bundles, and no failure.
type cache struct {
	entries *lru.Cache[string, *cacheEntry]
}

type cacheEntry struct {
	// turn is held by whoever reads or fills the entry.
	turn   chan struct{}
	bundle atomic.Pointer[bundle.Bundle]
}

func newCache() *cache {
	entries, _ := lru.New[string, *cacheEntry](maxCached) // The size is positive.
	return &cache{entries}
}

// get has one caller at a time load what is missing. The others do not share that caller's
// failure, which may be no more than its own deadline.
func (c *cache) get(ctx context.Context, key string, load func() (bundle.Bundle, error)) (bundle.Bundle, error) {
	entry := c.entry(key)
	select {
	case entry.turn <- struct{}{}:
		defer func() { <-entry.turn }()
	case <-ctx.Done():
		return bundle.Bundle{}, context.Cause(ctx)
	}
	if entry.bundle.Load() == nil {
		loaded, err := load()
		if err != nil {
			return bundle.Bundle{}, err
		}
		entry.bundle.Store(&loaded)
	}
	return *entry.bundle.Load(), nil
}

func (c *cache) peek(key string) (bundle.Bundle, bool) {
	if known := c.entry(key).bundle.Load(); known != nil {
		return *known, true
	}
	return bundle.Bundle{}, false
}

func cacheKey(location Location, commit string) string {
	return location.Repo.Key() + " " + commit + " " + location.Path + " " + location.Name
}

func (c *cache) entry(key string) *cacheEntry {
	fresh := &cacheEntry{turn: make(chan struct{}, 1)}
	_, _, _ = c.entries.PeekOrAdd(key, fresh)
	// Get marks the entry as used.
	entry, _ := c.entries.Get(key)
	return cmp.Or(entry, fresh)
}
