package queue

import (
	"context"
	"time"

	"github.com/signalbox-dev/signalbox/internal/platform/store"
)

// tick is a periodic job. River's own are kept by an elected leader, and so stand still for a
// quarter of a minute after a crash.
type tick struct {
	name     string
	interval time.Duration
	insert   func(ctx context.Context, tx *store.Tx) error
}

func (q *Queue) keepTicking(ctx context.Context, t tick) {
	// The first tick is unconditional: a start may follow downtime, which is when a sweep is wanted.
	var gap time.Duration
	for wait := gap; pause(ctx, wait); {
		last, err := q.tickUnlessWithin(ctx, t, gap)
		if err != nil {
			q.warn(ctx, "queue a periodic job", err)
			wait = min(t.interval, 5*time.Second)
			continue
		}
		gap, wait = t.interval, max(min(time.Until(last.Add(t.interval)), t.interval), time.Millisecond)
	}
}

// tickUnlessWithin returns when the job was last queued, by any replica.
func (q *Queue) tickUnlessWithin(ctx context.Context, t tick, gap time.Duration) (last time.Time, err error) {
	err = q.store.Write(ctx, func(tx *store.Tx) error {
		last = time.Now()
		won, err := tx.Exec(ctx, `
			INSERT INTO ticks (name, ticked_at) VALUES ($1, $2)
			ON CONFLICT (name) DO UPDATE SET ticked_at = excluded.ticked_at WHERE ticks.ticked_at NOT BETWEEN $3 AND $4`,
			t.name, last, last.Add(-gap), last.Add(gap))
		switch {
		case err != nil:
			return err
		case won == 0:
			return tx.QueryRow(ctx, `SELECT ticked_at FROM ticks WHERE name = $1`, t.name).Scan(store.Time(&last))
		}
		return t.insert(ctx, tx)
	})
	return last, err
}

// repeat runs step now and then once per interval, until ctx ends. It logs only the first of a run of failures.
func (q *Queue) repeat(ctx context.Context, purpose string, interval time.Duration, step func() error) {
	failing := false
	for wait := time.Duration(0); pause(ctx, wait); wait = interval {
		err := step()
		if err != nil && !failing {
			q.warn(ctx, purpose, err)
		}
		failing = err != nil
	}
}

func (q *Queue) warn(ctx context.Context, purpose string, err error) {
	if ctx.Err() == nil {
		q.options.Logger.WarnContext(ctx, "could not "+purpose, "error", err)
	}
}

// pause reports false if ctx ends first.
func pause(ctx context.Context, duration time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(duration):
		return true
	}
}
