package queue

import (
	"context"
	"time"

	"github.com/signalbox-dev/signalbox/internal/store"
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
	q.repeat(ctx, "queue a periodic job", min(t.interval/10, 5*time.Second), func() error {
		err := q.store.Write(ctx, func(tx *store.Tx) error {
			now := time.Now()
			won, err := tx.Exec(ctx, `
				INSERT INTO ticks (name, ticked_at) VALUES ($1, $2)
				ON CONFLICT (name) DO UPDATE SET ticked_at = excluded.ticked_at WHERE ticks.ticked_at NOT BETWEEN $3 AND $4`,
				t.name, now, now.Add(-gap), now.Add(gap))
			if err != nil || won == 0 {
				return err
			}
			return t.insert(ctx, tx)
		})
		if err == nil {
			gap = t.interval
		}
		return err
	})
}

// repeat runs step now and then once per interval, until ctx ends.
func (q *Queue) repeat(ctx context.Context, purpose string, interval time.Duration, step func() error) {
	ticker := time.NewTicker(max(interval, time.Millisecond))
	defer ticker.Stop()
	for {
		if err := step(); err != nil && ctx.Err() == nil {
			q.options.Logger.WarnContext(ctx, "could not "+purpose, "error", err)
		}
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
	}
}
