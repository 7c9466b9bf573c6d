// Package worker renders and judges in warm child processes that hold no credentials and are
// stopped when they use too much time or memory. A worker reads files and sources only by asking
// its parent, which answers for the task in hand alone.
package worker

import (
	"bufio"
	"encoding/gob"
	"errors"
	"io"
	"io/fs"
	"time"

	"github.com/signalbox-dev/signalbox/internal/files/tree"
	"github.com/signalbox-dev/signalbox/internal/predict/render"
)

// Argument asks a program to call Serve, when it is its only one.
const Argument = "--worker"

// The exit codes with which a worker stops itself.
const (
	exitOutOfTime   = 101
	exitOutOfMemory = 102
)

// task is what a parent asks of a worker, which does one at a time.
type task struct {
	// Job is a render job. Without it, the task is to compile a bundle and judge the batch in
	// Payload or, with no batch, to list the cluster's APIs.
	Job     string
	Files   tree.Location
	Payload []byte

	KubeVersion, Digest string

	CPU         time.Duration
	MemoryBytes int64
}

// message is what a worker sends: any number of reads and questions, and then a result.
// Its first, which is empty, says that it has started.
type message struct {
	Reads    tree.Reads
	Question *question
	Result   *answer
}

type topic int

const (
	askListing topic = iota
	askContent
	askSource
	askAPIs
	askStanding
)

type question struct {
	Topic  topic
	Store  uint64
	Path   string
	Source render.Source
}

// answer is the reply to a question or a task.
type answer struct {
	Data    []byte
	Entries []tree.Entry
	APIs    []string

	Files                tree.Location
	Dir, Version, Digest string

	Failure  string
	NotExist bool
}

func (a answer) with(err error) answer {
	if err == nil {
		return a
	}
	return answer{Failure: err.Error(), NotExist: errors.Is(err, fs.ErrNotExist)}
}

func (a answer) err() error {
	if a.Failure == "" {
		return nil
	}
	return remoteError{a.Failure, a.NotExist}
}

// remoteError is an error of the other process.
type remoteError struct {
	text     string
	notExist bool
}

func (e remoteError) Error() string        { return e.text }
func (e remoteError) Is(target error) bool { return e.notExist && target == fs.ErrNotExist }

// wire carries values between a parent and one worker.
type wire struct {
	out     *bufio.Writer
	encoder *gob.Encoder
	decoder *gob.Decoder
}

func newWire(in io.Reader, out io.Writer) *wire {
	buffered := bufio.NewWriter(out)
	return &wire{out: buffered, encoder: gob.NewEncoder(buffered), decoder: gob.NewDecoder(in)}
}

func (w *wire) send(value any) error {
	if err := w.encoder.Encode(value); err != nil {
		return err
	}
	return w.out.Flush()
}
