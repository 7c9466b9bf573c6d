// Package memo spares one piece of work from asking the same thing twice.
package memo

import "sync"

// Func calls compute once for each key, and keeps its failures too. It is safe for concurrent use.
func Func[K comparable, V any](compute func(K) (V, error)) func(K) (V, error) {
	var results sync.Map
	return func(key K) (V, error) {
		result, _ := results.LoadOrStore(key, sync.OnceValues(func() (V, error) { return compute(key) }))
		return result.(func() (V, error))()
	}
}
