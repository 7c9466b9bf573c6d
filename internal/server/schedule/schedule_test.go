package schedule_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/signalbox-dev/signalbox/internal/access/apply"
	"github.com/signalbox-dev/signalbox/internal/access/apply/applytest"
	"github.com/signalbox-dev/signalbox/internal/dev/testenv"
	"github.com/signalbox-dev/signalbox/internal/platform/queue"
	"github.com/signalbox-dev/signalbox/internal/platform/queue/queuetest"
	"github.com/signalbox-dev/signalbox/internal/platform/store"
	"github.com/signalbox-dev/signalbox/internal/platform/store/storetest"
	"github.com/signalbox-dev/signalbox/internal/resource"
	"github.com/signalbox-dev/signalbox/internal/server/schedule"
)

const layout = "2006-01-02T15:04"

// rig is servers that share a database, a clock which runs from wherever it is set, and a record of firings.
type rig struct {
	t         *testing.T
	resources *apply.Service
	queue     *queue.Queue

	mu      sync.Mutex
	offset  time.Duration
	firings []schedule.Firing
	// handle, if set, gives the result of the nth firing, from 1.
	handle func(ctx context.Context, n int) error
}

func (r *rig) setTime(utc string) {
	at, err := time.Parse(layout, utc)
	if err != nil {
		r.t.Fatal(err)
	}
	r.skip(at.Sub(r.now()))
}

func (r *rig) skip(by time.Duration) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.offset += by
}

func (r *rig) now() time.Time {
	r.mu.Lock()
	defer r.mu.Unlock()
	return time.Now().Add(r.offset)
}

func (r *rig) boot(s *store.Store) (stop func()) {
	r.resources, r.queue = apply.New(s, apply.Options{Now: r.now}), queuetest.New(r.t, s)
	schedule.New(r.resources, r.queue).Handle(resource.FireRecheck, func(ctx context.Context, firing schedule.Firing) (string, error) {
		r.mu.Lock()
		r.firings = append(r.firings, firing)
		n := len(r.firings)
		r.mu.Unlock()
		if r.handle != nil {
			return "done", r.handle(ctx, n)
		}
		return "done", nil
	})
	return queuetest.Run(r.t, r.queue)
}

func (r *rig) apply(spec string) {
	applytest.Apply(r.t, r.resources, "kind: Schedule\nmetadata: {name: job}\nspec: {"+spec+"}")
}

const daily = `cron: "30 1 * * *", timeZone: America/New_York, recheck: {repository: acme/app}`

func (r *rig) await(what string, done func(resource.ScheduleStatus) bool) (status resource.ScheduleStatus) {
	r.t.Helper()
	testenv.Eventually(r.t, what, func() bool {
		stored, err := resource.Get[resource.Schedule](r.t.Context(), r.resources, "default", "job")
		if err != nil {
			r.t.Fatal(err)
		}
		status = stored.Status
		return done(status)
	})
	return status
}

func (r *rig) awaitReady(reason string) resource.ScheduleStatus {
	r.t.Helper()
	return r.await("Ready to say "+reason, func(s resource.ScheduleStatus) bool { return s.Condition(resource.Ready).Reason == reason })
}

// wantFired waits until the schedule is next due at a time, and checks the due times of all firings.
func (r *rig) wantFired(next string, want ...string) {
	r.t.Helper()
	r.await("the next time to be "+next, func(s resource.ScheduleStatus) bool {
		ended := s.LastScheduleTime.IsZero() || s.LastRun != nil && s.LastRun.ScheduleTime.Equal(s.LastScheduleTime)
		return s.NextScheduleTime.Format(layout) == next && ended
	})
	queuetest.Settle(r.t, r.queue)
	r.mu.Lock()
	defer r.mu.Unlock()
	var got []string
	for _, firing := range r.firings {
		got = append(got, firing.Due.Format(layout))
	}
	if !slices.Equal(got, want) {
		r.t.Fatalf("fired for %v, want %v", got, want)
	}
}

// newRig starts a server with a schedule that is next due on the night before the clocks go back.
func newRig(t *testing.T, s *store.Store) (r *rig, stop func()) {
	r = &rig{t: t}
	r.setTime("2026-10-30T12:00")
	stop = r.boot(s)
	r.apply(daily)
	r.wantFired("2026-10-31T05:30")
	return r, stop
}

func TestFiresByItselfWhenTheTimeComes(t *testing.T) {
	t.Parallel()
	r := &rig{t: t}
	r.boot(storetest.SQLite(t))
	r.setTime("2026-10-31T05:30")
	r.skip(-3 * time.Second)
	r.apply(daily)
	// On a stalled machine the time may have passed before the schedule was stored.
	if stored, _ := resource.Get[resource.Schedule](t.Context(), r.resources, "default", "job"); stored.Metadata.CreationTimestamp.Minute() < 30 {
		r.wantFired("2026-11-01T05:30", "2026-10-31T05:30")
	}
}

func TestFiresOnceAcrossRestartsAndAChangeOfTheClocks(t *testing.T) {
	t.Parallel()
	storetest.Each(t, func(t *testing.T, s *store.Store) {
		r, stop := newRig(t, s)
		for _, at := range []string{"2026-11-01T05:31", "2026-11-01T05:32", "2026-11-01T06:31", "2026-11-01T05:00"} {
			stop()
			r.setTime(at)
			stop = r.boot(s)
			r.wantFired("2026-11-02T06:30", "2026-11-01T05:30")
		}
	})
}

func TestFault14ASleptThroughScheduleIsMadeUpOnce(t *testing.T) {
	t.Parallel()
	s := storetest.SQLite(t)
	r, stop := newRig(t, s)
	stop()
	r.setTime("2026-11-20T12:00")
	r.boot(s)
	r.wantFired("2026-11-21T06:30", "2026-11-20T06:30")
}

func TestFault14AFiringCutShortIsFinishedUnderTheSameID(t *testing.T) {
	t.Parallel()
	s := storetest.SQLite(t)
	r, stop := newRig(t, s)
	stop()
	begun := make(chan struct{})
	r.handle = func(ctx context.Context, n int) error {
		if n == 1 {
			close(begun)
			<-ctx.Done()
		}
		return ctx.Err()
	}
	r.setTime("2026-10-31T12:00")
	stop = r.boot(s)
	<-begun
	stop()
	r.boot(s)
	r.wantFired("2026-11-01T05:30", "2026-10-31T05:30", "2026-10-31T05:30")
	if last := r.awaitReady(schedule.Scheduled).LastRun; !last.Succeeded || r.firings[0].ID != last.ID || r.firings[1].ID != last.ID {
		t.Errorf("last run %+v after %+v", last, r.firings)
	}
}

func TestThreeReplicasFireEachScheduleOnce(t *testing.T) {
	t.Parallel()
	database := store.Options{URL: testenv.Postgres(t)}
	r, stop := newRig(t, storetest.Open(t, database))
	stop()
	for i := range 9 {
		applytest.Apply(t, r.resources, fmt.Sprintf("kind: Schedule\nmetadata: {name: job-%d}\nspec: {%s}", i, daily))
	}
	r.setTime("2026-10-31T12:00")
	for range 3 {
		r.boot(storetest.Open(t, database))
	}
	testenv.Eventually(t, "every schedule to have run", func() bool {
		all, err := resource.List[resource.Schedule](t.Context(), r.resources, resource.Query{})
		return err == nil && !slices.ContainsFunc(all, func(s *resource.Schedule) bool { return s.Status.LastRun == nil })
	})
	r.wantFired("2026-11-01T05:30", slices.Repeat([]string{"2026-10-31T05:30"}, 10)...)
}

func TestSuspendedAndRewrittenSchedulesMakeNothingUp(t *testing.T) {
	t.Parallel()
	r, _ := newRig(t, storetest.SQLite(t))
	r.apply(daily + ", suspend: true")
	r.awaitReady(schedule.Suspended)
	r.setTime("2026-11-10T12:00")
	r.apply(daily)
	r.wantFired("2026-11-11T06:30")
	r.apply(`cron: "0 11 * * *", recheck: {repository: acme/app}`)
	r.wantFired("2026-11-11T11:00")
}

func TestAFailureShowsUntilARunSucceeds(t *testing.T) {
	t.Parallel()
	s := storetest.SQLite(t)
	r, stop := newRig(t, s)
	r.handle = func(_ context.Context, n int) error {
		return map[int]error{1: queue.Permanent(errors.New("no such repository")), 2: errors.New("passing trouble")}[n]
	}
	stop()
	r.setTime("2026-10-31T12:00")
	stop = r.boot(s)
	if status := r.awaitReady(schedule.RunFailed); status.LastRun.Message != "no such repository" || status.IsTrue(resource.Ready) {
		t.Fatalf("status = %+v", status)
	}
	stop()
	r.setTime("2026-11-01T12:00")
	r.boot(s)
	r.awaitReady(schedule.Scheduled)
	r.wantFired("2026-11-02T06:30", "2026-10-31T05:30", "2026-11-01T05:30", "2026-11-01T05:30")

	r.apply(`cron: "@daily", audit: {owner: acme, cluster: prod-1}`)
	r.awaitReady(schedule.NoHandler)
}
