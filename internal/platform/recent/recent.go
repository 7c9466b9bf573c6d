// Package recent keeps the values that were used last, up to a total size.
package recent

import (
	"math"
	"sync"

	"github.com/hashicorp/golang-lru/v2/simplelru"
)

// Cache is safe for concurrent use.
type Cache[K comparable, V any] struct {
	mu      sync.Mutex
	entries *simplelru.LRU[K, sized[V]]
	free    int
}

type sized[V any] struct {
	value V
	bytes int
}

// New returns a cache that holds at most maxBytes.
func New[K comparable, V any](maxBytes int) *Cache[K, V] {
	c := &Cache[K, V]{free: maxBytes}
	release := func(_ K, entry sized[V]) { c.free += entry.bytes }
	c.entries, _ = simplelru.NewLRU(math.MaxInt, release) // It refuses only a size below one.
	return c
}

// Get returns a key's value, which then counts as the newest.
func (c *Cache[K, V]) Get(key K) (V, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	entry, ok := c.entries.Get(key)
	return entry.value, ok
}

// Add keeps a value of this size, and drops the oldest until all fit.
func (c *Cache[K, V]) Add(key K, value V, bytes int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.entries.Remove(key)
	c.entries.Add(key, sized[V]{value, bytes})
	for c.free -= bytes; c.free < 0; {
		c.entries.RemoveOldest()
	}
}
