package queue

import (
	"context"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"
)

const (
	// More than stormArrivals a second for each processor is a storm, during which stormStarts jobs start.
	stormArrivals = 10
	stormStarts   = 2
	// calm is how long after its last excess a storm counts as over.
	calm = 250 * time.Millisecond
)

// pace keeps the processors free for storing a storm of events, whose sender will not wait or try
// again. Their jobs can wait, and many of them merge meanwhile.
type pace struct {
	arrivals, starts *rate.Limiter
	stormEnds        atomic.Pointer[time.Time]
}

func newPace(processors int) *pace {
	p := &pace{
		arrivals: rate.NewLimiter(rate.Limit(stormArrivals*processors), stormArrivals*processors),
		starts:   rate.NewLimiter(rate.Limit(stormStarts*processors), 1),
	}
	p.stormEnds.Store(&time.Time{})
	return p
}

// NoteArrival tells the queue of one verified event from outside. While they come in a storm, it
// starts few jobs.
func (q *Queue) NoteArrival() { q.pace.note() }

func (p *pace) note() {
	if !p.arrivals.Allow() {
		p.stormEnds.Store(new(time.Now().Add(calm)))
	}
}

func (p *pace) await(ctx context.Context) {
	for time.Now().Before(*p.stormEnds.Load()) && !p.starts.Allow() {
		if !pause(ctx, calm/2) {
			return
		}
	}
}
