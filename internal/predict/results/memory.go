package results

import (
	"math"
	"sync"

	"github.com/hashicorp/golang-lru/v2/simplelru"
)

const (
	maxMemoryBytes = 128 << 20
	// entryBytes is about what an entry costs besides its data.
	entryBytes = 200
)

// Memory keeps the most recently used results, up to a fixed size.
type Memory struct {
	mu      sync.Mutex
	entries *simplelru.LRU[Key, []byte]
	bytes   int
}

// NewMemory returns an empty store.
func NewMemory() *Memory {
	m := &Memory{}
	evicted := func(_ Key, data []byte) { m.bytes -= len(data) + entryBytes }
	m.entries, _ = simplelru.NewLRU(math.MaxInt, evicted) // It refuses only a size below 1.
	return m
}

// Get implements Store.
func (m *Memory) Get(key Key) ([]byte, bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.entries.Get(key)
}

// Put implements Store.
func (m *Memory) Put(key Key, data []byte) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.entries.Remove(key)
	m.entries.Add(key, data)
	for m.bytes += len(data) + entryBytes; m.bytes > maxMemoryBytes; {
		m.entries.RemoveOldest()
	}
}
