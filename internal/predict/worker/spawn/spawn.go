// Package spawn starts a copy of this program as a worker. It imports little, so that it can do so
// while the program's libraries are still initialising.
package spawn

import (
	"bytes"
	"io"
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"sync/atomic"
)

// Argument asks a program to serve as a worker, when it is its only one.
const Argument = "--worker"

// Child is a worker that has been started. It ends when In is closed.
type Child struct {
	*exec.Cmd
	In  io.WriteCloser
	Out io.ReadCloser
	// Crash can be read once Wait has returned.
	Crash Crash
}

var ahead atomic.Pointer[Child]

// Ahead starts the child that the next call of Start returns. That call reports any failure.
func Ahead() {
	if child, err := Start((*exec.Cmd).Start); err == nil {
		ahead.Store(child)
	}
}

// Start returns a child that start has started, unless there is one from Ahead.
func Start(start func(*exec.Cmd) error) (child *Child, err error) {
	if child = ahead.Swap(nil); child != nil {
		return child, nil
	}
	// On Linux this is the running program even after an upgrade has replaced its file.
	program := "/proc/self/exe"
	if _, err := os.Stat(program); err != nil {
		if program, err = os.Executable(); err != nil {
			return nil, err
		}
	}
	child = &Child{Cmd: exec.Command(program, Argument)}
	child.Args[0], child.Stderr = os.Args[0], &child.Crash
	// No credential is passed on. The collector waits for the first task, which shortens the start.
	child.Env = []string{"GOGC=off", "GOMAXPROCS=" + strconv.Itoa(max(2, runtime.GOMAXPROCS(0)))}
	if child.In, err = child.StdinPipe(); err != nil {
		return nil, err
	}
	if child.Out, err = child.StdoutPipe(); err != nil {
		return nil, err
	}
	return child, start(child.Cmd)
}

// Crash looks for the Go runtime's last words. It keeps nothing, since libraries log values.
type Crash struct {
	Overflow, OutOfMemory bool
	tail                  []byte
}

func (c *Crash) Write(data []byte) (int, error) {
	const longestPhrase = 64
	c.tail = append(c.tail, data...)
	c.Overflow = c.Overflow || bytes.Contains(c.tail, []byte("goroutine stack exceeds"))
	c.OutOfMemory = c.OutOfMemory || bytes.Contains(c.tail, []byte("out of memory"))
	c.tail = c.tail[max(0, len(c.tail)-longestPhrase):]
	return len(data), nil
}
