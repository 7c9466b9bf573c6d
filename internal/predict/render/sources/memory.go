package sources

import (
	"context"
	"sync"

	"github.com/signalbox-dev/signalbox/internal/platform/recent"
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

// kept has the values that were used last, up to a total size, and no failure.
type kept[V any] struct {
	loading flights[string, V]
	values  *recent.Cache[string, V]
}

func newKept[V any]() *kept[V] { return &kept[V]{values: recent.New[string, V](maxMemoryBytes)} }

func (k *kept[V]) get(ctx context.Context, key string, load func() (V, int, error)) (V, error) {
	return k.loading.do(ctx, key, func() (V, error) {
		defer k.loading.all.Delete(key)
		if known, ok := k.values.Get(key); ok {
			return known, nil
		}
		value, bytes, err := load()
		if err == nil {
			k.values.Add(key, value, bytes)
		}
		return value, err
	})
}
