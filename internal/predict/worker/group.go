package worker

import (
	"context"
	"runtime"
	"sync"
	"time"

	"github.com/signalbox-dev/signalbox/internal/predict/worker/link"
	"github.com/signalbox-dev/signalbox/internal/predict/worker/watchdog"
)

const (
	// A start costs up to a tenth of a second of processor time, so a group whose workers are all
	// busy adds one only after it has done worthGrowing of work since its last start, or when no
	// task has ended for stuckAfter.
	worthGrowing = 100 * time.Millisecond
	stuckAfter   = time.Second
	pollInterval = 50 * time.Millisecond
)

// group is the workers that can stand in for each other. Each does one task at a time.
type group struct {
	start func() (*process, error)
	size  int

	mu       sync.Mutex
	idle     []*process
	live     int
	starting bool
	// failure is that of the last start, for whoever was waiting on it.
	failure      error
	worked       time.Duration
	lastProgress time.Time
	changed      chan struct{}
}

// run has a worker do a task, and another if that one is killed from outside.
func (g *group) run(ctx context.Context, limits watchdog.Limits, call link.Call) (result link.Message, err error) {
	for range lives {
		if result, err = g.try(ctx, limits, call); !died(err) || ranAway(err) {
			break
		}
	}
	return result, err
}

func (g *group) try(ctx context.Context, limits watchdog.Limits, call link.Call) (link.Message, error) {
	p, err := g.acquire(ctx)
	if err != nil {
		return link.Message{}, err
	}
	started := time.Now()
	result, err := p.run(ctx, limits, call)
	g.update(func() {
		if g.worked += time.Since(started); err == nil || ctx.Err() == nil {
			g.idle = append(g.idle, p)
			return
		}
		// A task that is no longer wanted may go on for long.
		p.kill()
		g.live--
	})
	return result, err
}

func (g *group) acquire(ctx context.Context) (*process, error) {
	for waited := false; ctx.Err() == nil; waited = true {
		p, changed, err := g.take(waited)
		if p != nil || err != nil {
			return p, err
		}
		select {
		case <-ctx.Done():
		case <-changed:
		case <-time.After(pollInterval):
		}
	}
	return nil, context.Cause(ctx)
}

// take returns the worker that rested last, whose caches are warmest, or else something to wait on.
func (g *group) take(waited bool) (*process, <-chan struct{}, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for last := len(g.idle) - 1; last >= 0; last-- {
		p := g.idle[last]
		if g.idle = g.idle[:last]; p.alive() {
			g.lastProgress = time.Now()
			return p, nil, nil
		}
		g.live--
	}
	if waited && g.live == 0 && g.failure != nil {
		return nil, nil, g.failure
	}
	if g.shouldGrow() {
		g.grow()
	}
	return nil, g.changed, nil
}

func (g *group) shouldGrow() bool {
	if g.starting || g.live >= g.size {
		return false
	}
	worthwhile := g.live < runtime.GOMAXPROCS(0) && g.worked > worthGrowing
	return g.live == 0 || worthwhile || time.Since(g.lastProgress) > stuckAfter
}

func (g *group) warm() {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.live == 0 {
		g.grow()
	}
}

func (g *group) grow() {
	g.live, g.starting, g.failure = g.live+1, true, nil
	go func() {
		p, err := g.start()
		g.update(func() {
			if g.starting, g.failure, g.worked = false, err, 0; err == nil {
				g.idle = append(g.idle, p)
			} else {
				g.live--
			}
		})
	}()
}

// update changes the group and wakes those who wait on it.
func (g *group) update(change func()) {
	g.mu.Lock()
	defer g.mu.Unlock()
	change()
	g.lastProgress = time.Now()
	close(g.changed)
	g.changed = make(chan struct{})
}
