package queue

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"time"

	"github.com/riverqueue/river"

	"github.com/signalbox-dev/signalbox/internal/platform/store"
)

// riverAttempts is out of any kind's reach: the worker ends a job itself, after giving up on it.
const riverAttempts = 1000

// envelope is a job as stored.
type envelope struct {
	// Args is JSON inside a string, since PostgreSQL's jsonb refuses \u0000.
	Args  string `json:"args"`
	Key   string `json:"key,omitempty"`
	Group string `json:"group,omitempty"`
	// Digest names the job's row in waiting_jobs, if it has one. Jobs that may merge share it.
	Digest string            `json:"digest,omitempty"`
	Log    map[string]string `json:"log,omitempty"`
}

func (envelope) Kind() string { return "signalbox_v1" }

func (q *Queue) insert(ctx context.Context, tx *store.Tx, queueName string, job envelope, delay time.Duration) error {
	due := time.Now().Add(delay)
	options := &river.InsertOpts{Queue: queueName, MaxAttempts: riverAttempts}
	if delay > 0 {
		options.ScheduledAt = due
	}
	var err error
	if job.Key != "" {
		sum := sha256.Sum256([]byte(queueName + "\x00" + job.Args))
		job.Digest = hex.EncodeToString(sum[:16])
		if merged, err := mergeWithTwin(ctx, tx, job.Digest, due); merged || err != nil {
			return err
		}
	} else if job.Group != "" {
		job.Digest = rand.Text()
	}
	if options.Priority, err = fairPriority(ctx, tx, job.Group); err != nil {
		return err
	}
	inserted, err := q.inserter.InsertTx(ctx, tx.SQL(), job, options)
	if err != nil {
		return err
	}
	// SQLite rounds a job's time to the nearest millisecond, which may be the next one.
	tx.AfterCommit(func() { q.driver.wake(queueName, max(delay, time.Nanosecond)) })
	return markWaiting(ctx, tx, job, inserted.Job.ID, due)
}

// mergeWithTwin reports whether an equal job will start by due, and removes one that would start
// later. It locks the twin's row, so the twin cannot start before tx commits and miss its writes.
func mergeWithTwin(ctx context.Context, tx *store.Tx, digest string, due time.Time) (bool, error) {
	var twin int64
	var twinDue time.Time
	err := tx.QueryRow(ctx, `
		INSERT INTO waiting_jobs (digest, job_id, fair_group, due_at) VALUES ($1, 0, '', 0)
		ON CONFLICT (digest) DO UPDATE SET job_id = waiting_jobs.job_id RETURNING job_id, due_at`,
		digest).Scan(&twin, store.Time(&twinDue))
	if err != nil || twin == 0 {
		return false, err
	}
	if twinDue.After(due) {
		_, err := tx.Exec(ctx, `DELETE FROM river_job WHERE id = $1 AND state <> 'running'`, twin)
		return false, err
	}
	var alive bool
	const unfinished = `SELECT EXISTS (SELECT 1 FROM river_job WHERE id = $1 AND finalized_at IS NULL)`
	err = tx.QueryRow(ctx, unfinished, twin).Scan(&alive)
	return alive, err
}

func markWaiting(ctx context.Context, tx *store.Tx, job envelope, id int64, due time.Time) error {
	if job.Digest == "" {
		return nil
	}
	_, err := tx.Exec(ctx, `
		INSERT INTO waiting_jobs (digest, job_id, fair_group, due_at) VALUES ($1, $2, $3, $4)
		ON CONFLICT (digest) DO UPDATE
		SET job_id = excluded.job_id, fair_group = excluded.fair_group, due_at = excluded.due_at`,
		job.Digest, id, job.Group, due)
	return err
}

// fairPriority ranks a job by its group's backlog, from River's first priority to its fourth.
func fairPriority(ctx context.Context, tx *store.Tx, group string) (int, error) {
	if group == "" {
		return 1, nil
	}
	var backlog int
	err := tx.QueryRow(ctx, `
		SELECT count(*) FROM (SELECT 1 FROM waiting_jobs WHERE fair_group = $1 AND due_at <= $2 LIMIT 64) AS backlog`,
		group, time.Now()).Scan(&backlog)
	priority := 1
	for _, step := range []int{4, 16, 64} {
		if backlog >= step {
			priority++
		}
	}
	return priority, err
}
