package queue

import (
	"context"
	"encoding/json"
	"time"

	"github.com/signalbox-dev/signalbox/internal/platform/store"
)

// requeueRestored queues the jobs that were unfinished when a restored backup was taken.
func (q *Queue) requeueRestored(ctx context.Context) error {
	type restored struct {
		queue, envelope string
		due             time.Time
	}
	return q.store.Write(ctx, func(tx *store.Tx) error {
		jobs, err := store.All(ctx, tx, func(row store.Scanner) (r restored, err error) {
			err = row.Scan(&r.queue, &r.envelope, store.Time(&r.due))
			return r, err
		}, `SELECT queue, envelope, due_at FROM restored_jobs ORDER BY position`)
		if err != nil {
			return err
		}
		for _, r := range jobs {
			var job envelope
			if err := json.Unmarshal([]byte(r.envelope), &job); err != nil {
				return err
			}
			if err := q.insert(ctx, tx, r.queue, job, max(time.Until(r.due), 0)); err != nil {
				return err
			}
		}
		_, err = tx.Exec(ctx, `DELETE FROM restored_jobs`)
		return err
	})
}
