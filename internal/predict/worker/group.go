package worker

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"sync"
	"time"
)

const (
	// A start costs some tenths of a second of processor time, so a group whose workers are all
	// busy adds one only after it has done worthGrowing of work since its last start, or when no
	// task has ended for stuckAfter.
	worthGrowing = 400 * time.Millisecond
	stuckAfter   = time.Second
	pollInterval = 50 * time.Millisecond
)

// group is the workers that can stand in for each other.
type group struct {
	// life ends the group's workers.
	life context.Context
	size int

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

func newGroup(life context.Context, size int) *group {
	g := &group{life: life, size: size, changed: make(chan struct{})}
	context.AfterFunc(life, func() {
		g.mu.Lock()
		defer g.mu.Unlock()
		for _, p := range g.idle {
			go p.stop()
		}
		g.idle = nil
	})
	return g
}

// run has a worker do a task. An error means that it could not, and is not the task's own.
func (g *group) run(ctx context.Context, t task, host host) (result answer, err error) {
	// Any number of idle workers may have been killed since their last task.
	for range g.size + 1 {
		if result, err = g.try(ctx, t, host); !errors.Is(err, errLost) {
			break
		}
	}
	return result, err
}

func (g *group) try(ctx context.Context, t task, host host) (answer, error) {
	p, err := g.acquire(ctx)
	if err != nil {
		return answer{}, err
	}
	started := time.Now()
	result, err := p.run(ctx, t, host)
	g.update(func() {
		g.worked += time.Since(started)
		if err == nil {
			g.rest(p)
		} else {
			g.live--
		}
	})
	return result, err
}

func (g *group) acquire(ctx context.Context) (*process, error) {
	for waited := false; ; waited = true {
		p, changed, err := g.take(waited)
		if p != nil || err != nil {
			return p, err
		}
		select {
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		case <-changed:
		case <-time.After(pollInterval):
		}
	}
}

// take returns the worker that rested last, whose caches are warmest, or else something to wait on.
func (g *group) take(waited bool) (*process, <-chan struct{}, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if last := len(g.idle) - 1; last >= 0 {
		p := g.idle[last]
		g.idle, g.lastProgress = g.idle[:last], time.Now()
		return p, nil, nil
	}
	if g.life.Err() != nil {
		return nil, nil, errClosed
	}
	if waited && g.live == 0 && g.failure != nil {
		return nil, nil, fmt.Errorf("start a worker process: %w", g.failure)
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
	return g.live == 0 || time.Since(g.lastProgress) > stuckAfter || g.live < runtime.GOMAXPROCS(0) && g.worked > worthGrowing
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
		p, err := startProcess(g.life)
		g.update(func() {
			g.starting, g.failure, g.worked = false, err, 0
			if err == nil {
				g.rest(p)
			} else {
				g.live--
			}
		})
	}()
}

func (g *group) rest(p *process) {
	if g.life.Err() != nil {
		go p.stop()
		return
	}
	g.idle = append(g.idle, p)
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
