package queue

import (
	"context"
	"sync"
	"time"

	"golang.org/x/time/rate"
)

const (
	// More than stormArrivals a second for each processor, beyond a burst of stormBurst, is a storm.
	stormArrivals = 10
	stormBurst    = 4
	// calm is how long after its last excess a storm counts as over.
	calm = 250 * time.Millisecond

	// An answer slower than promptAnswer doubles the gap between starts, and each other one takes a
	// part in gapDecay off it. So the gap settles where fewer than one answer in a hundred is slow.
	promptAnswer            = 25 * time.Millisecond
	gapDecay                = 200
	shortestGap, longestGap = 10 * time.Millisecond, 2 * time.Second
	// longestHold keeps a storm that does not end from stopping the work.
	longestHold = time.Minute
)

// pace keeps the processors free for storing a storm of events, whose sender will not wait or try
// again. Their jobs can wait, and many of them merge meanwhile.
type pace struct {
	arrivals *rate.Limiter

	mutex     sync.Mutex
	stormEnds time.Time
	gap       time.Duration
	lanes     map[string]*lane
}

// lane is one kind's jobs in this process, so that a kind with a backlog holds up no other.
type lane struct {
	present   int
	lastStart time.Time
}

// turn is a job's claim to start.
type turn struct {
	kind string
	// priority is River's, from 1 to 4.
	priority int
	due      time.Time
}

// newPace expects the worst for a moment, since a replica may be starting into a storm.
func newPace(processors int) *pace {
	return &pace{
		arrivals:  rate.NewLimiter(rate.Limit(stormArrivals*processors), stormBurst),
		stormEnds: time.Now().Add(2 * calm), gap: longestGap, lanes: map[string]*lane{},
	}
}

// NoteArrival tells the queue of one verified event from outside; call answered once it is stored.
// While events come in a storm and are answered slowly, the queue starts few jobs.
func (q *Queue) NoteArrival() (answered func()) { return q.pace.note() }

func (p *pace) note() (answered func()) {
	arrived := time.Now()
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if !p.arrivals.Allow() {
		p.stormEnds = arrived.Add(calm)
	}
	return func() {
		p.mutex.Lock()
		defer p.mutex.Unlock()
		if time.Since(arrived) > promptAnswer {
			p.gap = min(2*p.gap, longestGap)
		} else {
			p.gap = max(p.gap-p.gap/gapDecay, shortestGap)
		}
	}
}

// await returns when the job may start, or ctx ends. Call leave when the job has run.
func (p *pace) await(ctx context.Context, t turn) (leave func()) {
	p.count(t.kind, 1)
	for !p.take(t) {
		if !pause(ctx, calm/2) {
			break
		}
	}
	return func() { p.count(t.kind, -1) }
}

func (p *pace) count(kind string, change int) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if p.lanes[kind] == nil {
		p.lanes[kind] = &lane{}
	}
	p.lanes[kind].present += change
}

func (p *pace) take(t turn) bool {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	now, lane := time.Now(), p.lanes[t.kind]
	// A group with a backlog waits a little longer, so the next turn goes to one without.
	gap := p.gap + p.gap*time.Duration(t.priority-1)/4
	strained := now.Before(p.stormEnds) && p.gap > shortestGap
	if strained && lane.present > 1 && now.Sub(lane.lastStart) < gap && now.Sub(t.due) < longestHold {
		return false
	}
	lane.lastStart = now
	return true
}
