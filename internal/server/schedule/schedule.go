// Package schedule is the server's clock, since GitHub sends apps no schedule event. What is due
// fires once, across restarts and replicas, and times that were missed are made up by one firing.
package schedule

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/signalbox-dev/signalbox/internal/access/apply"
	"github.com/signalbox-dev/signalbox/internal/platform/queue"
	"github.com/signalbox-dev/signalbox/internal/resource"
)

// The reasons of a Schedule's Ready.
const (
	Scheduled = "Scheduled"
	Suspended = "Suspended"
	NoHandler = "NoHandler"
	RunFailed = "LastRunFailed"
)

const (
	// fireAttempts last about an hour.
	fireAttempts = 20
	// firePatience bounds how long a handler may go on snoozing.
	firePatience = 12 * time.Hour
)

// Firing is one due time of a Schedule.
type Firing struct {
	// ID is the same in every try at this firing, and in no other.
	ID       string
	Due      time.Time
	Schedule *resource.Schedule
}

// Handler does what a Schedule fires, and says in a line what that was. It runs as a job: it may
// run twice, an error is retried, and it may return queue.Snooze or queue.Permanent.
type Handler func(ctx context.Context, firing Firing) (summary string, err error)

// Scheduler fires Schedules.
type Scheduler struct {
	resources *apply.Service
	queue     *queue.Queue
	job       queue.Kind[fireArgs]
	handlers  map[string]Handler
}

type fireArgs struct {
	Ref resource.Ref `json:"ref"`
	UID string       `json:"uid"`
	Due time.Time    `json:"due"`
}

func (a fireArgs) id() string { return a.UID + "-" + a.Due.UTC().Format("20060102T1504Z") }

// New returns a Scheduler with no handlers.
func New(resources *apply.Service, q *queue.Queue) *Scheduler {
	s := &Scheduler{resources: resources, queue: q, handlers: map[string]Handler{}, job: queue.Kind[fireArgs]{
		Name: "schedule.fire", Attempts: fireAttempts, Key: func(a fireArgs) string { return "fire/" + a.UID },
	}}
	Keep(resources, q, s.tick)
	s.job.HandleOrGiveUp(q, s.fire, func(ctx context.Context, args fireArgs, cause error) error {
		return s.record(ctx, args, false, cause.Error())
	})
	return s
}

// Handle names the handler of one thing that Schedules fire, such as resource.FireAudit. Call it before the queue runs.
func (s *Scheduler) Handle(fires string, handler Handler) { s.handlers[fires] = handler }

func (s *Scheduler) tick(ctx context.Context, tx *apply.Tx, schedule *resource.Schedule, due time.Time) error {
	schedule.Status.SetCondition(s.readiness(schedule), tx.Now)
	if due.IsZero() {
		return nil
	}
	return s.job.Insert(ctx, s.queue, tx.Store, fireArgs{resource.RefOf(schedule), schedule.Metadata.UID, due})
}

func (s *Scheduler) readiness(schedule *resource.Schedule) resource.Condition {
	ready := resource.Condition{Type: resource.Ready, Status: resource.False}
	switch last := schedule.Status.LastRun; {
	case schedule.Spec.Suspend:
		ready.Reason, ready.Message = Suspended, "remove spec.suspend to resume"
	case s.handlers[schedule.Fires()] == nil:
		ready.Reason, ready.Message = NoHandler, noHandler(schedule).Error()
	case last != nil && !last.Succeeded:
		ready.Reason, ready.Message = RunFailed, last.Message
	default:
		ready.Status, ready.Reason = resource.True, Scheduled
	}
	return ready
}

func noHandler(schedule *resource.Schedule) error {
	return fmt.Errorf("this server cannot fire %s; give it a GitHub App", schedule.Fires())
}

func (s *Scheduler) fire(ctx context.Context, job queue.Job[fireArgs]) error {
	args := job.Args
	schedule, err := resource.Get[resource.Schedule](ctx, s.resources, args.Ref.Namespace, args.Ref.Name)
	if errors.Is(err, resource.ErrNotFound) {
		return nil
	}
	if err != nil || !stillWanted(schedule, args) {
		return err
	}
	handler := s.handlers[schedule.Fires()]
	if handler == nil {
		return queue.Permanent(noHandler(schedule))
	}
	summary, err := handler(ctx, Firing{ID: args.id(), Due: args.Due, Schedule: schedule})
	switch {
	case err == nil:
		return s.record(ctx, args, true, summary)
	case time.Since(job.Since) > firePatience:
		return queue.Permanent(fmt.Errorf("gave up after %s: %s", resource.Duration(firePatience), err.Error()))
	}
	return err
}

// stillWanted is false once this firing or a later one has ended, so that retries do not pile up behind an outage.
func stillWanted(schedule *resource.Schedule, args fireArgs) bool {
	last := schedule.Status.LastRun
	unfired := last == nil || last.ScheduleTime.Before(args.Due)
	return unfired && schedule.Metadata.UID == args.UID && !schedule.Spec.Suspend
}

func (s *Scheduler) record(ctx context.Context, args fireArgs, succeeded bool, message string) error {
	_, err := apply.SetStatus(ctx, s.resources, component, args.Ref.Namespace, args.Ref.Name, func(
		tx *apply.Tx, schedule *resource.Schedule,
	) error {
		if stillWanted(schedule, args) {
			schedule.Status.LastRun = &resource.ScheduleRun{
				ID: args.id(), ScheduleTime: args.Due, CompletionTime: tx.Now,
				Succeeded: succeeded, Message: fmt.Sprintf("%.1000s", message),
			}
			schedule.Status.SetCondition(s.readiness(schedule), tx.Now)
		}
		return nil
	})
	if errors.Is(err, resource.ErrNotFound) {
		return nil
	}
	return err
}
