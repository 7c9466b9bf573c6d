// Package queuetest runs a real queue for the length of a test.
package queuetest

import (
	"context"
	"log/slog"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/signalbox-dev/signalbox/internal/dev/testenv"
	"github.com/signalbox-dev/signalbox/internal/platform/logs"
	"github.com/signalbox-dev/signalbox/internal/platform/queue"
	"github.com/signalbox-dev/signalbox/internal/platform/store"
)

// New returns a queue that logs to the test. Register its handlers, then call Run.
func New(t testing.TB, s *store.Store) *queue.Queue {
	t.Helper()
	logger := logs.New(slog.NewTextHandler(t.Output(), nil))
	q, err := queue.New(t.Context(), s, queue.Options{Logger: logger, Grace: 100 * time.Millisecond})
	if err != nil {
		t.Fatal(err)
	}
	return q
}

// Run works jobs in the background until the test ends or stop is called.
func Run(t testing.TB, q *queue.Queue) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() {
		if err := q.Run(ctx); err != nil {
			t.Errorf("run the queue: %v", err)
		}
	})
	stop = func() {
		cancel()
		running.Wait()
	}
	t.Cleanup(stop)
	return stop
}

// Settle waits until no job is ready or running. Jobs that wait for a later time remain.
func Settle(t testing.TB, q *queue.Queue) {
	t.Helper()
	testenv.Eventually(t, "the queue to settle", func() bool {
		depths, err := q.Depths(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		return !slices.ContainsFunc(depths, func(d queue.Depth) bool { return d.Ready+d.Running > 0 })
	})
}
