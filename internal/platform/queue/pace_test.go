package queue

import (
	"context"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

// storm makes a hundred events arrive each second, each answered in the given time, until stop is called.
func storm(t *testing.T, p *pace, answer time.Duration) (stop func()) {
	ctx, stop := context.WithCancel(t.Context())
	go func() {
		for pause(ctx, 10*time.Millisecond) {
			time.AfterFunc(answer, p.note())
		}
	}()
	return stop
}

// starts counts the jobs of 100 ms that 16 workers get to start in ten seconds.
func starts(t *testing.T, p *pace, due time.Time) int64 {
	ctx, stop := context.WithTimeout(t.Context(), 10*time.Second)
	defer stop()
	var started atomic.Int64
	var workers sync.WaitGroup
	for range 16 {
		workers.Go(func() {
			for ctx.Err() == nil {
				leave := p.await(ctx, turn{kind: "check", priority: 1, due: due})
				if pause(ctx, 100*time.Millisecond) {
					started.Add(1)
				}
				leave()
			}
		})
	}
	workers.Wait()
	return started.Load()
}

func TestJobsGiveWayOnlyToAStormThatIsAnsweredSlowly(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPace(2)
		stop := storm(t, p, 2*promptAnswer)
		if got := starts(t, p, time.Now()); got < 4 || got > 6 {
			t.Errorf("%d jobs started during a storm with slow answers", got)
		}
		if got := starts(t, p, time.Now().Add(-longestHold)); got < 1500 {
			t.Errorf("%d jobs started that had waited long enough", got)
		}
		stop()
		if got := starts(t, p, time.Now()); got < 1500 {
			t.Errorf("%d jobs started after the storm", got)
		}
		defer storm(t, p, promptAnswer/2)()
		time.Sleep(20 * time.Second)
		if got := starts(t, p, time.Now()); got < 1500 {
			t.Errorf("%d jobs started during a storm with prompt answers", got)
		}
	})
}

func TestAStormHoldsNoLoneJobAndFavoursAQuietGroup(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPace(2)
		defer storm(t, p, 2*promptAnswer)()
		waited := func(kind string, priority int) time.Duration {
			began := time.Now()
			p.await(t.Context(), turn{kind: kind, priority: priority, due: began})()
			return time.Since(began)
		}
		defer p.await(t.Context(), turn{kind: "check", priority: 4, due: time.Now()})()
		for range 15 {
			go waited("check", 2)
		}
		time.Sleep(time.Second)
		for range 3 {
			if got := waited("release", 1); got > 0 {
				t.Errorf("the only job of its kind waited %s", got)
			}
			if got := waited("check", 1); got > longestGap+calm {
				t.Errorf("a quiet group's job waited %s", got)
			}
		}
	})
}
