package queue

import (
	"context"
	"slices"
	"time"

	"github.com/signalbox-dev/signalbox/internal/platform/store"
)

const (
	rescueInterval = 2 * time.Second
	// strayPatience is how long River gets to record a result before the job counts as stray.
	strayPatience = 20 * time.Second
)

// claim is one try at a job, as the database has it.
type claim struct {
	id             int64
	attempt        int
	queue, replica string
}

// keepRescuing frees the jobs of dead replicas, and this replica's strays: jobs whose fetch or
// result was lost with a database connection. River alone would wait out the longest timeout.
func (q *Queue) keepRescuing(ctx context.Context) {
	strays := map[claim]time.Time{}
	q.repeat(ctx, "rescue jobs", rescueInterval, func() error {
		stillStray, err := q.rescue(ctx, strays)
		if err == nil {
			strays = stillStray
		}
		return err
	})
}

// rescue takes and returns the time at which each stray was first seen.
func (q *Queue) rescue(ctx context.Context, strays map[claim]time.Time) (map[claim]time.Time, error) {
	claims, err := q.claims(ctx)
	if err != nil || len(claims) == 0 {
		return nil, err
	}
	// Read second, so that a replica that has just joined is not missing.
	live, err := q.store.LiveReplicas(ctx)
	if err != nil {
		return nil, err
	}
	stillStray := map[claim]time.Time{}
	for _, c := range claims {
		if _, working := q.working.Load(c.id); c.replica == q.store.Replica() && !working {
			first, seen := strays[c]
			if !seen {
				first = time.Now()
			}
			if time.Since(first) < strayPatience {
				stillStray[c] = first
				continue
			}
		} else if c.replica == q.store.Replica() || slices.Contains(live, c.replica) {
			continue
		}
		if err := q.free(ctx, c); err != nil {
			return nil, err
		}
	}
	return stillStray, nil
}

func (q *Queue) claims(ctx context.Context) ([]claim, error) {
	lastReplica := `attempted_by[cardinality(attempted_by)]`
	if q.store.Dialect() == store.SQLite {
		lastReplica = `attempted_by ->> '$[#-1]'`
	}
	return store.All(ctx, q.store, func(row store.Scanner) (claim, error) {
		var c claim
		err := row.Scan(&c.id, &c.attempt, &c.queue, &c.replica)
		return c, err
	}, `SELECT id, attempt, queue, coalesce(`+lastReplica+`, '') FROM river_job WHERE state = 'running'`)
}

func (q *Queue) free(ctx context.Context, c claim) error {
	const free = `UPDATE river_job SET state = 'available' WHERE id = $1 AND attempt = $2 AND state = 'running'`
	freed, err := q.store.Exec(ctx, free, c.id, c.attempt)
	if freed > 0 {
		q.options.Logger.InfoContext(ctx, "rescued an interrupted job", "job", c.queue, "attempt", c.attempt)
		q.driver.wake(c.queue, 0)
	}
	return err
}
