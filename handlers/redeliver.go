package handlers

import (
	"context"
	"database/sql"
	"errors"
	"net/http"
	"slices"
	"time"

	"github.com/signalbox-dev/signalbox/internal/platform/github"
	"github.com/signalbox-dev/signalbox/internal/platform/queue"
	"github.com/signalbox-dev/signalbox/internal/platform/store"
)

const (
	// deliveryMemory is how long GitHub can send a delivery again.
	deliveryMemory = 72 * time.Hour
	// overlap covers deliveries that GitHub lists late, and clocks that disagree.
	overlap = 10 * time.Minute
	// maxListed and maxRedelivered bound one sweep, and maxTries what is spent on one event.
	maxListed      = 20_000
	maxRedelivered = 500
	maxTries       = 4
)

var redeliverJob = queue.Kind[struct{}]{
	Name: "webhook.redeliver", Attempts: 3, Timeout: 10 * time.Minute, Concurrency: 1,
}

// redeliver asks GitHub for the deliveries that failed since the last sweep; it never resends one by itself.
func (w *Webhook) redeliver(ctx context.Context, _ queue.Job[struct{}]) error {
	s, now := w.options.Store, time.Now()
	// A new database has missed nothing, and must not replay what another one has handled.
	since := now
	err := s.QueryRow(ctx, `SELECT swept_at FROM delivery_sweep`).Scan(store.Time(&since))
	if err == nil {
		err = w.redeliverSince(ctx, since.Add(-overlap))
	}
	if wait, limited := github.RetryAfter(err); limited {
		return queue.Snooze(wait)
	}
	if err != nil && !errors.Is(err, sql.ErrNoRows) && !github.IsNotFound(err) {
		return err
	}
	_, err = s.Exec(ctx, `INSERT INTO delivery_sweep (id, swept_at) VALUES (1, $1)
		ON CONFLICT (id) DO UPDATE SET swept_at = excluded.swept_at`, now)
	return err
}

func (w *Webhook) redeliverSince(ctx context.Context, since time.Time) error {
	deliveries, err := w.options.GitHub.Deliveries(ctx, since, maxListed)
	if err != nil {
		return err
	}
	asked := 0
	for _, delivery := range failed(deliveries, w.Events()) {
		var seen bool
		const stored = `SELECT EXISTS (SELECT 1 FROM deliveries WHERE guid = $1)`
		if err := w.options.Store.QueryRow(ctx, stored, delivery.GUID).Scan(&seen); err != nil {
			return err
		}
		if seen {
			continue
		}
		if asked++; asked > maxRedelivered {
			return queue.Snooze(time.Minute)
		}
		if err := w.options.GitHub.Redeliver(ctx, delivery.ID); github.Temporary(err) {
			return err
		} else if err != nil {
			w.log.WarnContext(ctx, "GitHub will not send a delivery again", "delivery", delivery.GUID, "error", err)
			continue
		}
		w.log.InfoContext(ctx, "asked for a failed delivery again", "delivery", delivery.GUID, "event", delivery.Event)
	}
	return nil
}

// failed takes tries, newest first, and lists one of each event that is worth another, oldest first.
func failed(deliveries []github.Delivery, events []string) []github.Delivery {
	tries, settled := map[string]int{}, map[string]bool{}
	for _, delivery := range deliveries {
		tries[delivery.GUID]++
		// What was malformed or too large would be so again.
		hopeless := delivery.StatusCode == http.StatusBadRequest || delivery.StatusCode == http.StatusRequestEntityTooLarge
		settled[delivery.GUID] = settled[delivery.GUID] || delivery.Accepted() || hopeless
	}
	var worth []github.Delivery
	for _, delivery := range slices.Backward(deliveries) {
		if !settled[delivery.GUID] && tries[delivery.GUID] < maxTries && slices.Contains(events, delivery.Event) {
			worth, settled[delivery.GUID] = append(worth, delivery), true
		}
	}
	return worth
}

// prune forgets some deliveries that cannot come again, few enough to hold up no new one.
func (w *Webhook) prune(ctx context.Context, before time.Time) (int64, error) {
	return w.options.Store.Exec(ctx, `DELETE FROM deliveries WHERE guid IN (
		SELECT guid FROM deliveries WHERE received_at < $1 LIMIT 2000)`, before)
}
