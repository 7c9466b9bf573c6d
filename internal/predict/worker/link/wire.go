package link

import (
	"bufio"
	"encoding/gob"
	"errors"
	"fmt"
	"hash/fnv"
	"io"
	"io/fs"
	"slices"
	"sync"

	"github.com/signalbox-dev/signalbox/internal/files/tree"
)

// The limits on one message, which bound what a worker can make its parent hold.
const (
	MaxValueBytes  = 32 << 20
	maxDataBytes   = 128 << 20
	maxHeaderBytes = 64 << 20
)

type frameKind int

const (
	callFrame frameKind = iota
	noticeFrame
	replyFrame
	cancelFrame
	listFrame
	readFrame
	farewellFrame
)

// header starts a frame. Its value and data follow, unencoded.
type header struct {
	Kind frameKind
	// ID numbers a call and its reply. Within is the receiver's call that it is put to; 0 starts a task.
	ID, Within uint64
	// Topic is the path, in a frame that lists or reads from Store.
	Topic string
	Store uint64

	Trees   []treeName
	Reads   tree.Reads
	Entries []tree.Entry
	Failure *remoteError

	ValueBytes, DataBytes uint64
}

func (h header) checkSize() error {
	switch {
	case h.ValueBytes > MaxValueBytes:
		return fmt.Errorf("a worker's message is larger than %d MiB", MaxValueBytes>>20)
	case h.DataBytes > maxDataBytes:
		return fmt.Errorf("a worker's data is larger than %d MiB", maxDataBytes>>20)
	}
	return nil
}

type frame struct {
	header
	value, data []byte
}

// wire is written by many goroutines and read by one.
type wire struct {
	writing sync.Mutex
	out     *bufio.Writer
	encoder *gob.Encoder

	in      *io.LimitedReader
	decoder *gob.Decoder
}

func newWire(in io.Reader, out io.Writer) *wire {
	const bufferBytes = 64 << 10
	buffered := bufio.NewReaderSize(in, bufferBytes)
	w := &wire{out: bufio.NewWriterSize(out, bufferBytes), in: &io.LimitedReader{R: buffered}}
	w.encoder = gob.NewEncoder(w.out)
	// Without a ReadByte method, gob would read ahead into the frame's value.
	w.decoder = gob.NewDecoder(struct {
		io.Reader
		io.ByteReader
	}{w.in, buffered})
	return w
}

func (w *wire) send(f frame) error {
	w.writing.Lock()
	defer w.writing.Unlock()
	if err := w.encoder.Encode(f.header); err != nil {
		return err
	}
	_, _ = w.out.Write(f.value) // Flush returns the error.
	_, _ = w.out.Write(f.data)
	return w.out.Flush()
}

func (w *wire) receive() (f frame, err error) {
	w.in.N = maxHeaderBytes
	if err := w.decoder.Decode(&f.header); err != nil {
		return f, err
	}
	if err := f.checkSize(); err != nil {
		return f, err
	}
	if f.value, err = w.read(f.ValueBytes); err == nil {
		f.data, err = w.read(f.DataBytes)
	}
	return f, err
}

func (w *wire) read(size uint64) ([]byte, error) {
	if size == 0 {
		return nil, nil
	}
	content := make([]byte, size)
	_, err := io.ReadFull(w.in.R, content)
	return content, err
}

// remoteError is an error of the other process. It knows sentinels by a hash of their text,
// since a cause that an error does not print may quote a password.
type remoteError struct {
	Text   string
	Causes []uint64
}

func (e *remoteError) Error() string        { return e.Text }
func (e *remoteError) Is(target error) bool { return slices.Contains(e.Causes, hashOf(target)) }

func hashOf(err error) uint64 {
	hash := fnv.New64a()
	_, _ = io.WriteString(hash, err.Error())
	return hash.Sum64()
}

func toRemote(err error) *remoteError {
	if err == nil {
		return nil
	}
	remote := &remoteError{Text: err.Error(), Causes: causesOf(err)}
	if errors.Is(err, fs.ErrNotExist) {
		remote.Causes = append(remote.Causes, hashOf(fs.ErrNotExist))
	}
	return remote
}

func causesOf(err error) (causes []uint64) {
	switch wrapper := err.(type) { //nolint:errorlint // This walks the chain itself.
	case nil:
		return nil
	case *remoteError:
		return slices.Clone(wrapper.Causes)
	case interface{ Unwrap() error }:
		causes = causesOf(wrapper.Unwrap())
	case interface{ Unwrap() []error }:
		for _, each := range wrapper.Unwrap() {
			causes = append(causes, causesOf(each)...)
		}
	}
	return append(causes, hashOf(err))
}

func (f frame) err() error {
	if f.Failure == nil {
		return nil
	}
	return f.Failure
}
