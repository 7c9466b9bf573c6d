package bundle

import (
	"context"
	"sync"
	"sync/atomic"

	"k8s.io/utils/lru"
)

// maxCached is how many bundles are kept. Those of superseded commits are the first to go.
const maxCached = 128

// cache keeps the most recently used bundles, and no failure.
type cache struct {
	mu      sync.Mutex
	entries *lru.Cache
}

type cacheEntry struct {
	// turn is held by whoever reads or fills the entry.
	turn   chan struct{}
	bundle atomic.Pointer[Bundle]
}

func newCache() *cache { return &cache{entries: lru.New(maxCached)} }

// get has one caller at a time load what is missing. The others do not share that caller's
// failure, which may be no more than its own deadline.
func (c *cache) get(ctx context.Context, key string, load func() (Bundle, error)) (Bundle, error) {
	entry := c.entry(key)
	select {
	case entry.turn <- struct{}{}:
		defer func() { <-entry.turn }()
	case <-ctx.Done():
		return Bundle{}, context.Cause(ctx)
	}
	if entry.bundle.Load() == nil {
		bundle, err := load()
		if err != nil {
			return Bundle{}, err
		}
		entry.bundle.Store(&bundle)
	}
	return *entry.bundle.Load(), nil
}

func (c *cache) peek(key string) (Bundle, bool) {
	if bundle := c.entry(key).bundle.Load(); bundle != nil {
		return *bundle, true
	}
	return Bundle{}, false
}

func cacheKey(location Location, commit string) string {
	return location.Repo.Key() + " " + commit + " " + location.Path + " " + location.Name
}

func (c *cache) entry(key string) *cacheEntry {
	c.mu.Lock()
	defer c.mu.Unlock()
	entry, known := c.entries.Get(key)
	if !known {
		entry = &cacheEntry{turn: make(chan struct{}, 1)}
		c.entries.Add(key, entry)
	}
	return entry.(*cacheEntry)
}
