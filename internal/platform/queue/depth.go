package queue

import (
	"context"
	"time"

	"github.com/signalbox-dev/signalbox/internal/platform/store"
)

// Depth counts one kind's unfinished jobs.
type Depth struct {
	Kind string
	// Ready jobs wait for a worker or for their key, and Later ones for their time.
	Ready, Running, Later int
}

// Depths counts the unfinished jobs of all replicas, by kind.
func (q *Queue) Depths(ctx context.Context) ([]Depth, error) {
	due := `scheduled_at <= now()`
	if q.store.Dialect() == store.SQLite {
		// SQLite rounds a new job's time, perhaps up.
		due = `scheduled_at <= datetime('now', 'subsec', '+0.002 seconds')`
	}
	return store.All(ctx, q.store, func(row store.Scanner) (Depth, error) {
		var d Depth
		err := row.Scan(&d.Kind, &d.Ready, &d.Running, &d.Later)
		d.Later -= d.Ready + d.Running
		return d, err
	}, `
		SELECT queue,
			count(*) FILTER (WHERE state = 'available'
				AND (`+due+` OR id IN (SELECT job_id FROM waiting_jobs WHERE due_at <= $1))),
			count(*) FILTER (WHERE state = 'running'),
			count(*)
		FROM river_job WHERE state IN ('available', 'retryable', 'running', 'scheduled')
		GROUP BY queue ORDER BY queue`, time.Now())
}
