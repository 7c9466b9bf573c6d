package github

import (
	"context"
	"sync/atomic"
)

type troubleKey struct{}

// WatchTrouble returns a context, and a function that gives the first temporary error that a
// request under it has ended with. It is for work that turns errors into text, or passes over them.
func WatchTrouble(ctx context.Context) (context.Context, func() error) {
	first := new(atomic.Pointer[error])
	return context.WithValue(ctx, troubleKey{}, first), func() error {
		if err := first.Load(); err != nil {
			return *err
		}
		return nil
	}
}

// NoteTrouble tells ctx's watcher of a temporary error, such as one from shared work, and returns err.
func NoteTrouble(ctx context.Context, err error) error {
	if first, watched := ctx.Value(troubleKey{}).(*atomic.Pointer[error]); watched && Temporary(err) {
		first.CompareAndSwap(nil, &err)
	}
	return err
}

// optional marks requests whose failure spoils nothing.
func optional(ctx context.Context) context.Context { return context.WithValue(ctx, troubleKey{}, nil) }
