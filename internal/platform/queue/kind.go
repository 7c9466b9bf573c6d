package queue

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/signalbox-dev/signalbox/internal/platform/logs"
	"github.com/signalbox-dev/signalbox/internal/platform/store"
)

// What a Kind gets for the fields that it leaves zero.
const (
	defaultAttempts    = 8
	defaultTimeout     = time.Minute
	defaultConcurrency = 8
)

// Kind describes one kind of job, whose arguments A are stored as JSON. A job can run twice, so
// its effects must be safe to repeat.
type Kind[A any] struct {
	// Name is stored with each job: lower-case words joined by "-", "_" or ".".
	Name string
	// Key, if set, makes jobs with the same key run one at a time, in no promised order, on all
	// replicas and across kinds. A job with a key merges into one with equal arguments that has not
	// started or is snoozing, which then runs at the earlier time. It never merges into one that is
	// running, so no wake-up is lost. The key is the name of a store lease.
	Key func(A) string
	// Group, if set, names whom the job works for, such as a repository. A group with a backlog
	// gives way to those without.
	Group func(A) string
	// Attempts bounds the tries, 8 by default. The waits between them double from 1 s to 5 min.
	Attempts int
	// Timeout ends one try's context, after a minute by default.
	Timeout time.Duration
	// Concurrency is how many jobs of this kind one replica runs at once, 8 by default.
	Concurrency int
}

// Job is one try at a job.
type Job[A any] struct {
	Args A
	// Attempt counts from 1. A snooze costs none, and a crash costs one.
	Attempt int
	// Last says that an error from this try ends the job.
	Last bool
	// Since is when the job was queued.
	Since time.Time
}

// Handle names the function that works this kind. Call it before [Queue.Run].
func (k Kind[A]) Handle(q *Queue, work func(ctx context.Context, job Job[A]) error) {
	k.HandleOrGiveUp(q, work, nil)
}

// HandleOrGiveUp is Handle with a function that tidies up, under a fresh deadline, when the job has
// failed for good: by a permanent error, or by an error, timeout, panic or crash on its last try.
func (k Kind[A]) HandleOrGiveUp(
	q *Queue, work func(ctx context.Context, job Job[A]) error,
	giveUp func(ctx context.Context, args A, cause error) error,
) {
	q.handlers[k.queueName()] = &handler{
		attempts:    cmp.Or(k.Attempts, defaultAttempts),
		timeout:     cmp.Or(k.Timeout, defaultTimeout),
		concurrency: cmp.Or(k.Concurrency, defaultConcurrency),
		work: func(ctx context.Context, job Job[string]) error {
			var args A
			if err := json.Unmarshal([]byte(job.Args), &args); err != nil {
				return Permanent(fmt.Errorf("decode the job's arguments: %w", err))
			}
			return work(ctx, Job[A]{Args: args, Attempt: job.Attempt, Last: job.Last, Since: job.Since})
		},
		giveUp: func(ctx context.Context, encoded string, cause error) error {
			var args A
			if err := json.Unmarshal([]byte(encoded), &args); err != nil || giveUp == nil {
				return err
			}
			return giveUp(ctx, args, cause)
		},
	}
}

// Insert queues a job if and when tx commits.
func (k Kind[A]) Insert(ctx context.Context, q *Queue, tx *store.Tx, args A) error {
	return k.InsertAfter(ctx, q, tx, args, 0)
}

// InsertAfter is Insert for a job that starts no sooner than delay from now.
func (k Kind[A]) InsertAfter(ctx context.Context, q *Queue, tx *store.Tx, args A, delay time.Duration) error {
	encoded, err := json.Marshal(args)
	if err != nil {
		return fmt.Errorf("encode a %s job: %w", k.Name, err)
	}
	job := envelope{Args: string(encoded), Log: logs.Fields(ctx)}
	if k.Key != nil {
		job.Key = k.Key(args)
	}
	if k.Group != nil {
		job.Group = k.Group(args)
	}
	if err := q.insert(ctx, tx, k.queueName(), job, max(delay, 0)); err != nil {
		return fmt.Errorf("queue a %s job: %w", k.Name, err)
	}
	return nil
}

// Enqueue is Insert in a transaction of its own.
func (k Kind[A]) Enqueue(ctx context.Context, q *Queue, args A) error {
	return k.EnqueueAfter(ctx, q, args, 0)
}

// EnqueueAfter is InsertAfter in a transaction of its own.
func (k Kind[A]) EnqueueAfter(ctx context.Context, q *Queue, args A, delay time.Duration) error {
	return q.store.Write(ctx, func(tx *store.Tx) error { return k.InsertAfter(ctx, q, tx, args, delay) })
}

// Every queues a job whenever a replica starts, and then once per interval among all replicas.
// Missed ticks are not made up: the job works out what is due. Call it before [Queue.Run].
func (k Kind[A]) Every(q *Queue, interval time.Duration, args A) {
	if k.Key == nil {
		// Slow ticks neither overlap nor pile up.
		k.Key = func(A) string { return "tick/" + k.Name }
	}
	q.ticks = append(q.ticks, tick{
		name:     fmt.Sprintf("%s %v", k.Name, args),
		interval: interval,
		insert:   func(ctx context.Context, tx *store.Tx) error { return k.Insert(ctx, q, tx, args) },
	})
}

// queueName gives each kind a River queue of its own, so that a slow kind holds up no other.
func (k Kind[A]) queueName() string { return strings.ReplaceAll(k.Name, ".", "_") }

// Snooze is what a job returns to run again after delay, at no cost in attempts.
func Snooze(delay time.Duration) error { return &snoozeError{max(delay, 0)} }

type snoozeError struct{ delay time.Duration }

func (e *snoozeError) Error() string { return fmt.Sprintf("snoozed for %s", e.delay) }

// Permanent marks an error that no retry can mend. It returns nil for nil.
func Permanent(err error) error {
	if err == nil {
		return nil
	}
	return &permanentError{err}
}

type permanentError struct{ error }

func (e *permanentError) Unwrap() error { return e.error }
