package tree

import (
	"slices"
	"strings"
	"sync"
	"sync/atomic"
)

// Kind is what a directory entry is.
type Kind string

// The kinds of entry.
const (
	Regular   Kind = "file"
	Directory Kind = "directory"
	Symlink   Kind = "symlink"
	Submodule Kind = "submodule"
	// Withheld is the kind of the nameless entry by which a store lists a directory only in part.
	// Its Target says why. What is not listed there is an error, and is not taken to be absent.
	Withheld Kind = "withheld"
)

// Entry is one name in a directory.
type Entry struct {
	Name string
	Kind Kind
	Size int64
	// Target is where a symlink points.
	Target string
	// Blob is a regular file's git blob id, where the store knows it. It spares reading the file
	// to learn whether it has changed.
	Blob string
}

// Store keeps files that do not change. It is safe for concurrent use, and is only asked for
// clean paths that it has listed and that have no symlink in them; the root is ".".
type Store interface {
	List(dir string) ([]Entry, error)
	Read(name string) ([]byte, error)
}

// Location names a tree to another process, which reads it through the Store of the first.
type Location struct {
	// Store tells apart the stores of one process.
	Store uint64
	Root  string
}

// Export returns what another process needs to see the same files: see At.
func (t *Tree) Export() (Location, Store) { return Location{t.store.id, t.root}, t.store }

// At returns the view that an exported location had, given a tree made from its store.
func (t *Tree) At(location Location) *Tree { return &Tree{store: t.store, root: location.Root} }

// maxCachedBytes bounds the file content that one tree keeps.
const maxCachedBytes = 64 << 20

var lastStoreID atomic.Uint64

type cachedStore struct {
	id       uint64
	store    Store
	listings memo[string, []Entry]
	contents memo[string, []byte]
	observed memo[observation, []byte]
	cached   atomic.Int64
}

func newCachedStore(store Store) *cachedStore {
	return &cachedStore{id: lastStoreID.Add(1), store: store}
}

func (s *cachedStore) List(dir string) ([]Entry, error) {
	return s.listings.get(dir, func() ([]Entry, error) {
		entries, err := s.store.List(dir)
		entries = slices.Clone(entries)
		slices.SortFunc(entries, func(a, b Entry) int { return strings.Compare(a.Name, b.Name) })
		return entries, err
	})
}

func (s *cachedStore) Read(name string) ([]byte, error) {
	return s.contents.get(name, func() ([]byte, error) {
		data, err := s.store.Read(name)
		if size := int64(len(data)); s.cached.Add(size) > maxCachedBytes {
			s.cached.Add(-size)
			s.contents.forget(name)
		}
		return data, err
	})
}

// memo computes each key's value once, and again only after a failure.
type memo[K comparable, V any] struct {
	mu      sync.RWMutex
	results map[K]*memoized[V]
}

type memoized[V any] struct {
	once  sync.Once
	value V
	err   error
}

func (m *memo[K, V]) get(key K, compute func() (V, error)) (V, error) {
	result := m.entry(key)
	result.once.Do(func() { result.value, result.err = compute() })
	if result.err != nil {
		m.forget(key)
	}
	return result.value, result.err
}

func (m *memo[K, V]) entry(key K) *memoized[V] {
	m.mu.RLock()
	result := m.results[key]
	m.mu.RUnlock()
	if result != nil {
		return result
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.results == nil {
		m.results = map[K]*memoized[V]{}
	}
	if m.results[key] == nil {
		m.results[key] = &memoized[V]{}
	}
	return m.results[key]
}

func (m *memo[K, V]) forget(key K) {
	m.mu.Lock()
	defer m.mu.Unlock()
	delete(m.results, key)
}
