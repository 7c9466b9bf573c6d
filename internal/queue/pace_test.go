package queue

import (
	"context"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

func TestJobsGiveWayToAStormButNeverStop(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPace(2)
		// startsDuring keeps 16 workers busy for ten seconds of arrivals.
		startsDuring := func(gap time.Duration) int64 {
			ctx, stop := context.WithTimeout(t.Context(), 10*time.Second)
			defer stop()
			var started atomic.Int64
			for range 16 {
				go func() {
					for p.await(ctx); pause(ctx, 100*time.Millisecond); p.await(ctx) {
						started.Add(1)
					}
				}()
			}
			for pause(ctx, gap) {
				p.note()
			}
			return started.Load()
		}
		before, storm, after := startsDuring(100*time.Millisecond), startsDuring(time.Millisecond), startsDuring(100*time.Millisecond)
		if before < 1500 || storm < 25 || storm > 16+41 || after < 1500 {
			t.Errorf("%d jobs started before the storm, %d during it and %d after it", before, storm, after)
		}
	})
}
