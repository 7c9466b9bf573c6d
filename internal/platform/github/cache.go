package github

import (
	"sync"

	"github.com/golang/groupcache/lru"
)

const (
	cacheBytes = 64 << 20
	// entryOverhead stands for an entry's key and bookkeeping.
	entryOverhead = 256
)

// objectCache holds what never changes: blobs and trees. Keys name the repository,
// so that knowing a SHA opens no other repository's file.
type objectCache struct {
	mu      sync.Mutex
	entries lru.Cache
	bytes   int
}

type objectKey struct{ repo, kind, id string }

type sized struct {
	value any
	bytes int
}

func newObjectCache() *objectCache {
	cache := &objectCache{}
	cache.entries.OnEvicted = func(_ lru.Key, entry any) { cache.bytes -= entry.(sized).bytes }
	return cache
}

func cached[T any](s *Session, kind, id string) (value T, ok bool) {
	cache := s.app.objects
	cache.mu.Lock()
	defer cache.mu.Unlock()
	entry, ok := cache.entries.Get(objectKey{s.repo.Key(), kind, id})
	if !ok {
		return value, false
	}
	return entry.(sized).value.(T), true
}

func (s *Session) remember(kind, id string, value any, bytes int) {
	cache, key := s.app.objects, objectKey{s.repo.Key(), kind, id}
	cache.mu.Lock()
	defer cache.mu.Unlock()
	cache.entries.Remove(key)
	cache.entries.Add(key, sized{value, bytes + entryOverhead})
	for cache.bytes += bytes + entryOverhead; cache.bytes > cacheBytes; {
		cache.entries.RemoveOldest()
	}
}
