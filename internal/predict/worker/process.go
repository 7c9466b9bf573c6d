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
	"time"
)

// stallFactor times a task's processor limit is how long a worker may stay silent. Only a worker
// that hangs without working, or has too little of the machine to be of use, gets that far.
const stallFactor = 12

// process is the parent's end of one worker.
type process struct {
	command   *exec.Cmd
	wire      *wire
	complaint crashLog
}

// startProcess returns once the worker is ready for a task.
func startProcess(ctx context.Context) (*process, error) {
	command, err := workerCommand(ctx)
	if err != nil {
		return nil, err
	}
	p := &process{command: command}
	command.Stderr = &p.complaint
	in, err := command.StdinPipe()
	if err != nil {
		return nil, err
	}
	out, err := command.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := command.Start(); err != nil {
		return nil, err
	}
	p.wire = newWire(out, in)
	if err := p.wire.decoder.Decode(&message{}); err != nil {
		p.stop()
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

func (p *process) stop() {
	p.kill()
	_ = p.command.Wait() // The cause is in ProcessState.
}

// run has the worker do a task. An error means that the worker is gone.
func (p *process) run(ctx context.Context, t task, host host) (answer, error) {
	stopKill := context.AfterFunc(ctx, p.kill)
	patience := max(t.CPU*stallFactor, time.Minute)
	stall := time.AfterFunc(patience, p.kill)
	defer stall.Stop()
	err := p.wire.send(t)
	for err == nil {
		var next message
		if err = p.wire.decoder.Decode(&next); err != nil || !stall.Stop() {
			break
		}
		if next.Result != nil {
			if stopKill() {
				return *next.Result, nil
			}
			break
		}
		if next.Question != nil {
			err = p.wire.send(host.answer(ctx, *next.Question))
		} else {
			host.record(next.Reads)
		}
		stall.Reset(patience)
	}
	stopKill()
	p.stop()
	if ctx.Err() != nil {
		return answer{}, context.Cause(ctx)
	}
	return answer{}, p.cause(t, !stall.Stop())
}

var errLost = errors.New("the worker process ended unexpectedly")

// runawayError says that a task went past a limit.
type runawayError string

func (e runawayError) Error() string { return string(e) }

// cause words the end of a worker for whoever wrote what it was working on.
func (p *process) cause(t task, stalled bool) error {
	code := p.command.ProcessState.ExitCode()
	switch {
	case code == exitOutOfTime, stalled:
		return runawayError(fmt.Sprintf("stopped at its limit of %s of processor time; look for a loop that does not end", t.CPU))
	case code == exitOutOfMemory, p.complaint.outOfMemory:
		return runawayError(fmt.Sprintf("stopped at its limit of %d MiB of memory; look for a list or text that grows without end", t.MemoryBytes>>20))
	case p.complaint.overflow:
		return runawayError("stopped by a stack overflow; look for a template or value that includes itself")
	}
	return fmt.Errorf("%w (%s); try again, with more memory if the machine is short of it", errLost, p.command.ProcessState)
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
