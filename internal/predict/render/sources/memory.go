package sources

import (
	"context"
	"math"
	"sync"

	"k8s.io/utils/lru"
)

// maxMemoryBytes bounds each kind of thing that a Fetcher keeps in memory.
const maxMemoryBytes = 256 << 20

// flights does each key's work once, and keeps the result unless its caller gave up on it.
type flights[K comparable, V any] struct{ all sync.Map }

type flight[V any] struct {
	done      chan struct{}
	value     V
	err       error
	abandoned bool
}

func (f *flights[K, V]) do(ctx context.Context, key K, work func() (V, error)) (V, error) {
	for {
		known, started := f.all.LoadOrStore(key, &flight[V]{done: make(chan struct{})})
		current := known.(*flight[V])
		if !started {
			current.value, current.err = work()
			if current.abandoned = current.err != nil && ctx.Err() != nil; current.abandoned {
				f.all.Delete(key)
			}
			close(current.done)
			return current.value, current.err
		}
		select {
		case <-ctx.Done():
			return *new(V), context.Cause(ctx)
		case <-current.done:
		}
		if !current.abandoned {
			return current.value, current.err
		}
	}
}

// recent keeps the values that were used last, up to a total size, and no failure.
type recent[V any] struct {
	loading flights[string, V]

	mu     sync.Mutex
	values *lru.Cache
	bytes  int
}

type sized[V any] struct {
	value V
	bytes int
}

func newRecent[V any]() *recent[V] {
	r := &recent[V]{}
	r.values = lru.NewWithEvictionFunc(math.MaxInt, func(_ lru.Key, value any) { r.bytes -= value.(sized[V]).bytes })
	return r
}

func (r *recent[V]) get(ctx context.Context, key string, load func() (V, int, error)) (V, error) {
	return r.loading.do(ctx, key, func() (V, error) {
		defer r.loading.all.Delete(key)
		if known, ok := r.values.Get(key); ok {
			return known.(sized[V]).value, nil
		}
		value, bytes, err := load()
		if err == nil {
			r.add(key, sized[V]{value, bytes})
		}
		return value, err
	})
}

func (r *recent[V]) add(key string, entry sized[V]) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.values.Remove(key)
	r.values.Add(key, entry)
	for r.bytes += entry.bytes; r.bytes > maxMemoryBytes; {
		r.values.RemoveOldest()
	}
}
