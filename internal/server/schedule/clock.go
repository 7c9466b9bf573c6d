package schedule

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/signalbox-dev/signalbox/internal/access/apply"
	"github.com/signalbox-dev/signalbox/internal/platform/queue"
	"github.com/signalbox-dev/signalbox/internal/resource"
)

const (
	component     = "schedule"
	sweepInterval = time.Minute
)

// Tick is called when a resource was written or has come due, in the transaction that moves its
// clock on, so once for each due time on all replicas. due is zero if nothing is due. It may
// change the object's status.
type Tick[T any] func(ctx context.Context, tx *apply.Tx, object *T, due time.Time) error

// Timed is the Object type of a kind T that has a clock.
type Timed[T any] interface {
	*T
	resource.Timed
}

// Keep runs the clocks of a kind. Each resource has a job that sleeps until it is due.
func Keep[T any, P Timed[T]](resources *apply.Service, q *queue.Queue, tick Tick[T]) {
	name := "clock." + strings.ToLower(resource.KindOf(P(nil)).Name)
	k := &keeper[T, P]{
		resources: resources, queue: q, tick: tick,
		job: queue.Kind[resource.Ref]{Name: name, Key: func(ref resource.Ref) string { return "clock/" + ref.String() }},
	}
	k.job.Handle(q, k.wake)
	apply.Register[T, P](resources, apply.Hooks[T]{Written: func(
		ctx context.Context, tx *apply.Tx, change apply.Change[T],
	) error {
		return k.job.Insert(ctx, q, tx.Store, resource.RefOf(P(change.Object)))
	}})
	sweep := queue.Kind[struct{}]{Name: name + ".sweep"}
	sweep.Handle(q, k.sweep)
	sweep.Every(q, sweepInterval, struct{}{})
}

type keeper[T any, P Timed[T]] struct {
	resources *apply.Service
	queue     *queue.Queue
	job       queue.Kind[resource.Ref]
	tick      Tick[T]
}

func (k *keeper[T, P]) wake(ctx context.Context, job queue.Job[resource.Ref]) error {
	stored, err := apply.SetStatus[T, P](ctx, k.resources, component, job.Args.Namespace, job.Args.Name, func(
		tx *apply.Tx, object *T,
	) error {
		due, err := advance(P(object), tx.Now)
		if err != nil {
			return queue.Permanent(err)
		}
		return k.tick(ctx, tx, object, due)
	})
	switch {
	case errors.Is(err, resource.ErrNotFound):
		return nil
	case err != nil || P(stored).Timing().Suspend:
		return err
	}
	return queue.Snooze(P(stored).Clock().NextScheduleTime.Sub(k.resources.Now()))
}

// sweep wakes the clocks whose jobs have overslept or are lost, as after a restore.
func (k *keeper[T, P]) sweep(ctx context.Context, _ queue.Job[struct{}]) error {
	objects, err := resource.List[T, P](ctx, k.resources, resource.Query{})
	for _, object := range objects {
		timed := P(object)
		was := *timed.Clock()
		if _, invalid := advance(timed, k.resources.Now()); invalid != nil || *timed.Clock() != was {
			err = errors.Join(err, k.job.Enqueue(ctx, k.queue, resource.RefOf(timed)))
		}
	}
	return err
}

// advance moves an object's clock past now, and returns the last of the due times that it passed.
func advance(object resource.Timed, now time.Time) (due time.Time, err error) {
	timing, clock := object.Timing(), object.Clock()
	if timing.Suspend {
		clock.Following, clock.NextScheduleTime = timing.String(), time.Time{}
		return time.Time{}, nil
	}
	line, err := timing.Line()
	if err != nil {
		return time.Time{}, err
	}
	if clock.Following != timing.String() || clock.NextScheduleTime.IsZero() {
		// A new resource counts from its creation, and a changed line from now.
		from := now
		if clock.Following == "" {
			from = object.Head().Metadata.CreationTimestamp
		}
		if from.Before(clock.LastScheduleTime) {
			from = clock.LastScheduleTime // this replica's time is behind another's
		}
		clock.Following, clock.NextScheduleTime = timing.String(), line.Next(from)
	}
	for next := clock.NextScheduleTime; !next.IsZero() && !next.After(now); next = clock.NextScheduleTime {
		due, clock.LastScheduleTime, clock.NextScheduleTime = next, next, line.Next(next)
	}
	return due, nil
}
