package worker

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"sync/atomic"
	"time"

	"github.com/signalbox-dev/signalbox/internal/predict/worker/link"
	"github.com/signalbox-dev/signalbox/internal/predict/worker/spawn"
	"github.com/signalbox-dev/signalbox/internal/predict/worker/watchdog"
)

// stallFactor times a task's processor limit is how long a worker may stay silent. Only a worker
// that hangs without working, or has too little of the machine to be of use, gets that far.
const stallFactor = 12

// process is the parent's end of one worker.
type process struct {
	child *spawn.Child
	conn  *link.Conn
	// gaps are what the kernel could not confine.
	gaps    []string
	lasting bool
	stalled atomic.Bool
	// The child's state can be read once reaped is closed.
	reaped chan struct{}
}

// startProcess returns once the worker is ready for a task. It lasts no longer than life.
func startProcess(life context.Context, background bool) (*process, error) {
	start := (*exec.Cmd).Start
	if background {
		start = startInBackground
	}
	child, err := spawn.Start(start)
	if err != nil {
		return nil, err
	}
	p := &process{child: child, conn: link.ToWorker(child.Out, child.In), lasting: background, reaped: make(chan struct{})}
	spare := context.AfterFunc(life, p.kill)
	go func() {
		defer close(p.reaped)
		<-p.conn.Done()
		spare()
		p.kill()
		_ = child.Wait() // The cause is in ProcessState.
	}()
	if p.gaps, _, err = link.Ask[[]string](life, p.conn.Run, taskGreet, nil); err != nil {
		p.kill()
		<-p.reaped
		return nil, fmt.Errorf("it ended at once (%s)", child.ProcessState)
	}
	return p, nil
}

func (p *process) kill() { _ = p.child.Process.Kill() }

func (p *process) alive() bool { return p.conn.Err() == nil }

// run has the worker do a task. If the worker does not survive it, the error is a death.
func (p *process) run(ctx context.Context, limits watchdog.Limits, call link.Call) (link.Message, error) {
	done := make(chan struct{})
	defer close(done)
	go p.killIfStalled(max(limits.CPU*stallFactor, time.Minute), done)
	call.Value = order[any]{limits, p.lasting, call.Value}
	result, err := p.conn.Run(ctx, call)
	if err != nil && ctx.Err() == nil && !p.alive() {
		<-p.reaped
		err = death{p.cause(limits)}
	}
	return result, err
}

func (p *process) killIfStalled(patience time.Duration, done <-chan struct{}) {
	for silence := time.Duration(0); silence < patience; silence = p.conn.Silence() {
		select {
		case <-done:
			return
		case <-time.After(patience - silence):
		}
	}
	p.stalled.Store(true)
	p.kill()
}

// death is the end of a worker in the course of a task. It wraps watchdog.ErrStopped if a limit was the cause.
type death struct{ error }

func (d death) Unwrap() error { return d.error }

func died(err error) bool { return errors.As(err, new(death)) }

func ranAway(err error) bool { return errors.Is(err, watchdog.ErrStopped) }

// cause words the end of a worker for whoever wrote what it was working on.
func (p *process) cause(limits watchdog.Limits) error {
	switch {
	case ranAway(p.conn.Err()):
		return p.conn.Err()
	case p.stalled.Load():
		return limits.OutOfTime()
	case p.child.Crash.OutOfMemory:
		return limits.OutOfMemory()
	case p.child.Crash.Overflow:
		return fmt.Errorf("%w by a stack overflow; look for a template or value that includes itself", watchdog.ErrStopped)
	}
	const advice = "try again, with more memory if the machine is short of it"
	return fmt.Errorf("lost its worker process %d times (%s); %s", lives, p.child.ProcessState, advice)
}
