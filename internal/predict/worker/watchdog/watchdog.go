// Package watchdog notices work that takes too much time or memory. Templates and policies cannot be
// interrupted, so the only remedy is to end the process, which is its owner's to do.
package watchdog

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"runtime/metrics"
	"slices"
	"sync"
	"time"
)

const interval = 10 * time.Millisecond

// ErrStopped marks the error of work that went past a limit.
var ErrStopped = errors.New("stopped")

// Limits bound one job. Processor time is counted, which a busy machine does not inflate.
type Limits struct {
	CPU         time.Duration
	MemoryBytes int64
}

// OutOfTime is the error for a job that has used its processor time.
func (l Limits) OutOfTime() error {
	return fmt.Errorf("%w at its limit of %s of processor time; look for a loop that does not end", ErrStopped, l.CPU)
}

// OutOfMemory is the error for a job that has used its memory.
func (l Limits) OutOfMemory() error {
	const advice = "look for a list or text that grows without end"
	return fmt.Errorf("%w at its limit of %d MiB of memory; %s", ErrStopped, l.MemoryBytes>>20, advice)
}

// Watchdog watches the jobs of a process. Those that overlap are each charged an equal share of its time.
type Watchdog struct {
	// Bark is called when a job goes past a limit, once for that job.
	Bark func(cause error)
	// Lodger says that the process has other work, so that a job is charged only the memory gained since it began.
	Lodger bool

	mu       sync.Mutex
	jobs     []*job
	steps    []*string
	watching bool
}

type job struct {
	Limits
	spent      time.Duration
	heldBefore int64
}

type watchdogKey struct{}

// Watch holds a job to its limits until done. The job runs under the context that is returned.
func (w *Watchdog) Watch(ctx context.Context, limits Limits) (_ context.Context, done func()) {
	j := &job{Limits: limits}
	if w.Lodger {
		j.heldBefore = memoryInUse()
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.jobs = append(w.jobs, j); !w.watching {
		w.watching = true
		go w.patrol()
	}
	return context.WithValue(ctx, watchdogKey{}, w), func() { remove(w, &w.jobs, j) }
}

// Step names what a job is doing, such as a policy, until done. The one that has gone on longest is
// blamed for a limit that is passed.
func Step(ctx context.Context, name string) (done func()) {
	w, watched := ctx.Value(watchdogKey{}).(*Watchdog)
	if !watched {
		return func() {}
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.steps = append(w.steps, &name)
	return func() { remove(w, &w.steps, &name) }
}

func remove[T any](w *Watchdog, from *[]*T, item *T) {
	w.mu.Lock()
	defer w.mu.Unlock()
	*from = slices.DeleteFunc(*from, func(other *T) bool { return other == item })
}

// patrol returns when there is no job left.
func (w *Watchdog) patrol() {
	for last := cpuTime(); ; {
		time.Sleep(interval)
		w.mu.Lock()
		jobs, now := slices.Clone(w.jobs), cpuTime()
		w.watching = len(jobs) > 0
		w.mu.Unlock()
		if len(jobs) == 0 {
			return
		}
		held := memoryInUse()
		for _, j := range jobs {
			if w.Lodger && held-j.heldBefore > j.MemoryBytes {
				// Nothing keeps this process's garbage below the limit.
				runtime.GC()
				held = memoryInUse()
			}
			if j.spent += (now - last) / time.Duration(len(jobs)); j.spent > j.CPU {
				w.blame(j, j.OutOfTime())
			} else if held-j.heldBefore > j.MemoryBytes {
				w.blame(j, j.OutOfMemory())
			}
		}
		last = now
	}
}

func (w *Watchdog) blame(j *job, cause error) {
	w.mu.Lock()
	running := slices.Contains(w.jobs, j)
	if len(w.steps) > 0 {
		cause = fmt.Errorf("%s was %w", *w.steps[0], cause)
	}
	w.mu.Unlock()
	if remove(w, &w.jobs, j); running {
		w.Bark(cause)
	}
}

func memoryInUse() int64 {
	samples := []metrics.Sample{
		{Name: "/memory/classes/total:bytes"},
		{Name: "/memory/classes/heap/released:bytes"},
		{Name: "/memory/classes/heap/free:bytes"},
	}
	metrics.Read(samples)
	return int64(samples[0].Value.Uint64() - samples[1].Value.Uint64() - samples[2].Value.Uint64())
}
