package queue

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"time"

	"github.com/riverqueue/river"

	"github.com/signalbox-dev/signalbox/internal/platform/logs"
	"github.com/signalbox-dev/signalbox/internal/platform/store"
)

const (
	giveUpTimeout = 30 * time.Second
	longestRetry  = 5 * time.Minute
	// crashAllowance is how many crashes past its last attempt a job survives.
	crashAllowance = 2
)

// Outcome is how one try at a job ended.
type Outcome string

// The ways in which a try ends.
const (
	Done    Outcome = "done"
	Snoozed Outcome = "snoozed"
	Retried Outcome = "retried"
	Failed  Outcome = "failed"
)

// handler is a Kind and its functions, with the arguments still encoded.
type handler struct {
	attempts, concurrency int
	timeout               time.Duration
	work                  func(ctx context.Context, job Job[string]) error
	giveUp                func(ctx context.Context, args string, cause error) error
}

type riverJob = river.Job[envelope]

type worker struct {
	river.WorkerDefaults[envelope]
	queue *Queue
}

func (w *worker) NextRetry(job *riverJob) time.Time { return time.Now().Add(retryDelay(job.Attempt)) }

func retryDelay(attempt int) time.Duration { return min(time.Second<<min(attempt-1, 16), longestRetry) }

func (w *worker) Work(ctx context.Context, job *riverJob) error {
	q := w.queue
	q.working.Store(job.ID, nil)
	defer q.working.Delete(job.ID)
	for key, value := range job.Args.Log {
		ctx = logs.With(ctx, key, value)
	}
	leave := q.pace.await(ctx, turn{kind: job.Queue, priority: job.Priority, due: job.ScheduledAt})
	defer leave()
	var verdict error
	started := false
	start := func(leased context.Context) error {
		if job.Args.Digest != "" {
			const started = `DELETE FROM waiting_jobs WHERE digest = $1 AND job_id = $2`
			if _, err := q.store.Exec(leased, started, job.Args.Digest, job.ID); err != nil {
				return err
			}
		}
		started, verdict = true, q.try(leased, job)
		return nil
	}
	var err error
	if job.Args.Key == "" {
		err = start(ctx)
	} else {
		err = q.store.TryLease(ctx, job.Args.Key, start)
	}
	if started {
		return verdict
	}
	if !errors.Is(err, store.ErrLeaseHeld) && ctx.Err() == nil {
		q.options.Logger.WarnContext(ctx, "job could not start", "job", job.Queue, "error", err)
	}
	// Waiting here would take a worker from other keys. A job that has waited long asks less often.
	return q.runAgain(job, min(50*time.Millisecond+time.Since(job.CreatedAt).Abs()/4, time.Second))
}

// try runs the handler and returns what River should make of the result.
func (q *Queue) try(ctx context.Context, job *riverJob) error {
	h := q.handlers[job.Queue]
	began := time.Now()
	last := job.Attempt >= h.attempts
	err := Permanent(errors.New("the process died during each try"))
	if job.Attempt <= h.attempts+crashAllowance {
		err = guarded(ctx, h.timeout, func(ctx context.Context) error {
			return h.work(ctx, Job[string]{Args: job.Args.Args, Attempt: job.Attempt, Last: last, Since: job.CreatedAt})
		})
	}
	outcome, verdict := q.settle(ctx, job, err, last)
	q.options.Logger.DebugContext(ctx, "job ran", "job", job.Queue, "outcome", outcome, "took", time.Since(began))
	q.metrics.seconds.WithLabelValues(job.Queue, string(outcome)).Observe(time.Since(began).Seconds())
	return verdict
}

func (q *Queue) settle(ctx context.Context, job *riverJob, err error, last bool) (Outcome, error) {
	var snooze *snoozeError
	var permanent *permanentError
	switch {
	case err == nil:
		return Done, nil
	case ctx.Err() != nil:
		// A shutdown or a lost lease is not the job's fault.
		return Snoozed, q.runAgain(job, 0)
	case errors.As(err, &snooze):
		return Snoozed, q.snooze(ctx, job, snooze.delay)
	case last || errors.As(err, &permanent):
		q.options.Logger.ErrorContext(ctx, "job failed for good", "job", job.Queue, "attempt", job.Attempt, "error", err)
		tidy := func(ctx context.Context) error { return q.handlers[job.Queue].giveUp(ctx, job.Args.Args, err) }
		if err := guarded(ctx, giveUpTimeout, tidy); err != nil {
			q.options.Logger.ErrorContext(ctx, "could not tidy up after a failed job", "job", job.Queue, "error", err)
		}
		return Failed, river.JobCancel(storable(err))
	default:
		q.options.Logger.WarnContext(ctx, "job will be retried", "job", job.Queue, "attempt", job.Attempt, "error", err)
		q.driver.wake(job.Queue, retryDelay(job.Attempt)+fetchCooldown)
		return Retried, storable(err)
	}
}

// storable quotes an error's text, in which PostgreSQL would refuse a NUL byte.
func storable(err error) error { return fmt.Errorf("%.2000q", err.Error()) }

// snooze makes the job wait again, unless an equal job that arrived meanwhile is due sooner.
func (q *Queue) snooze(ctx context.Context, job *riverJob, delay time.Duration) error {
	due := time.Now().Add(delay)
	merged := false
	err := q.store.Write(ctx, func(tx *store.Tx) (err error) {
		if job.Args.Key != "" {
			if merged, err = mergeWithTwin(ctx, tx, job.Args.Digest, due); merged || err != nil {
				return err
			}
		}
		return markWaiting(ctx, tx, job.Args, job.ID, due)
	})
	// If that failed, the job sleeps unmarked, and a wake-up makes a second one.
	if err == nil && merged {
		return nil
	}
	return q.runAgain(job, delay)
}

func (q *Queue) runAgain(job *riverJob, delay time.Duration) error {
	// River records results in batches, a few times a second, and only then can the job be fetched.
	const batching = 300 * time.Millisecond
	q.driver.wake(job.Queue, delay)
	if delay < batching {
		q.driver.wake(job.Queue, batching)
	}
	return river.JobSnooze(delay)
}

// guarded runs work under a deadline, and turns its panic into an error.
func guarded(ctx context.Context, timeout time.Duration, work func(context.Context) error) (err error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
		}
	}()
	return work(ctx)
}
