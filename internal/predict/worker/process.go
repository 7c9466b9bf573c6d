package worker

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/signalbox-dev/signalbox/internal/predict/worker/link"
	"github.com/signalbox-dev/signalbox/internal/predict/worker/watchdog"
)

// stallFactor times a task's processor limit is how long a worker may stay silent. Only a worker
// that hangs without working, or has too little of the machine to be of use, gets that far.
const stallFactor = 12

// process is the parent's end of one worker.
type process struct {
	command *exec.Cmd
	conn    *link.Conn
	// gaps are what the kernel could not confine.
	gaps    []string
	lasting bool
	stalled atomic.Bool
	// complaint and the command's state can be read once reaped is closed.
	complaint crashLog
	reaped    chan struct{}
}

// startProcess returns once the worker is ready for a task. It lasts no longer than life.
func startProcess(life context.Context, background bool) (*process, error) {
	command, err := workerCommand(life)
	if err != nil {
		return nil, err
	}
	p := &process{command: command, lasting: background, reaped: make(chan struct{})}
	command.Stderr = &p.complaint
	in, err := command.StdinPipe()
	if err != nil {
		return nil, err
	}
	out, err := command.StdoutPipe()
	if err != nil {
		return nil, err
	}
	start := (*exec.Cmd).Start
	if background {
		start = startInBackground
	}
	if err := start(command); err != nil {
		return nil, err
	}
	p.conn = link.ToWorker(out, in)
	go func() {
		defer close(p.reaped)
		<-p.conn.Done()
		p.kill()
		_ = command.Wait() // The cause is in ProcessState.
	}()
	if p.gaps, _, err = link.Ask[[]string](life, p.conn.Run, taskGreet, nil); err != nil {
		p.kill()
		<-p.reaped
		return nil, fmt.Errorf("it ended at once (%s)", command.ProcessState)
	}
	return p, nil
}

func workerCommand(ctx context.Context) (*exec.Cmd, error) {
	// On Linux this is the running program even after an upgrade has replaced its file.
	program := "/proc/self/exe"
	if _, err := os.Stat(program); err != nil {
		if program, err = os.Executable(); err != nil {
			return nil, err
		}
	}
	command := exec.CommandContext(ctx, program, Argument)
	command.Args[0] = os.Args[0]
	// No credential is passed on. The collector waits for the first task, which shortens the start.
	command.Env = []string{"GOGC=off", "GOMAXPROCS=" + strconv.Itoa(max(2, runtime.GOMAXPROCS(0)))}
	return command, nil
}

func (p *process) kill() { _ = p.command.Process.Kill() }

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
	case p.complaint.outOfMemory:
		return limits.OutOfMemory()
	case p.complaint.overflow:
		return fmt.Errorf("%w by a stack overflow; look for a template or value that includes itself", watchdog.ErrStopped)
	}
	const advice = "try again, with more memory if the machine is short of it"
	return fmt.Errorf("lost its worker process %d times (%s); %s", lives, p.command.ProcessState, advice)
}

// crashLog looks for the Go runtime's last words. It keeps nothing, since libraries log values.
type crashLog struct {
	overflow, outOfMemory bool
	tail                  []byte
}

func (c *crashLog) Write(data []byte) (int, error) {
	const longestPhrase = 64
	c.tail = append(c.tail, data...)
	c.overflow = c.overflow || bytes.Contains(c.tail, []byte("goroutine stack exceeds"))
	c.outOfMemory = c.outOfMemory || bytes.Contains(c.tail, []byte("out of memory"))
	c.tail = c.tail[max(0, len(c.tail)-longestPhrase):]
	return len(data), nil
}
