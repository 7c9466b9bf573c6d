package link

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/signalbox-dev/signalbox/internal/files/tree"
)

// keptTrees is how many trees a worker keeps the files of, from one task to the next.
const keptTrees = 8

var errTaskOver = errors.New("the task is over")

// Conn is one end of a link. It is safe for concurrent use.
type Conn struct {
	wire *wire
	// life ends when the other end has gone.
	life context.Context
	end  context.CancelCauseFunc
	// tasks and kept are a worker's.
	tasks Handler
	kept  *lru.Cache[uint64, *tree.Tree]

	lastID atomic.Uint64
	// waiting has the *pending of each call of ours, and running the cancel function of each task of theirs.
	waiting, running sync.Map
	loans            loans

	answering atomic.Int64
	lastHeard atomic.Pointer[time.Time]
}

// pending is a call that waits for its reply.
type pending struct {
	reply chan frame
	// ctx, task and back are for the calls that come back meanwhile.
	ctx  context.Context
	task *task
	back Handler
}

func newConn(in io.Reader, out io.Writer) *Conn {
	c := &Conn{wire: newWire(in, out)}
	c.life, c.end = context.WithCancelCause(context.Background())
	c.lastHeard.Store(new(time.Now()))
	return c
}

// ToWorker returns the parent's end.
func ToWorker(in io.Reader, out io.Writer) *Conn {
	c := newConn(in, out)
	go c.listen()
	return c
}

// ToParent returns a worker's end, which does nothing before Serve.
func ToParent(in io.Reader, out io.Writer) *Conn {
	c := newConn(in, out)
	c.kept, _ = lru.New[uint64, *tree.Tree](keptTrees) // The size is positive.
	return c
}

// Serve does the parent's tasks until it has gone.
func (c *Conn) Serve(tasks Handler) error {
	c.tasks = tasks
	if c.listen(); errors.Is(c.Err(), io.EOF) {
		return nil
	}
	return c.Err()
}

// Run has the worker do a task.
func (c *Conn) Run(ctx context.Context, call Call) (Message, error) {
	t := c.newTask()
	defer t.close()
	return t.handler(0)(ctx, call)
}

// Farewell tells the other end why this process is about to exit. It becomes that end's Err.
func (c *Conn) Farewell(cause error) {
	_ = c.wire.send(frame{header: header{Kind: farewellFrame, Failure: toRemote(cause)}})
}

// Done is closed when the other end has gone.
func (c *Conn) Done() <-chan struct{} { return c.life.Done() }

// Err says why the other end has gone, if it has.
func (c *Conn) Err() error { return context.Cause(c.life) }

// Silence is how long the other end has neither said anything nor waited for an answer.
func (c *Conn) Silence() time.Duration {
	if c.answering.Load() > 0 {
		return 0
	}
	return time.Since(*c.lastHeard.Load())
}

// listen never writes, so that two full pipes cannot hold each other up.
func (c *Conn) listen() {
	for c.life.Err() == nil {
		f, err := c.wire.receive()
		c.lastHeard.Store(new(time.Now()))
		switch {
		case err != nil:
			c.end(err)
		case f.Kind == farewellFrame:
			c.end(f.err())
		case f.Kind == replyFrame:
			if call, ok := c.waiting.LoadAndDelete(f.ID); ok {
				call.(*pending).reply <- f
			}
		case f.Kind == cancelFrame:
			if cancel, ok := c.running.Load(f.ID); ok {
				cancel.(context.CancelFunc)()
			}
		case f.Kind == noticeFrame:
			_ = c.route(f)()
		default:
			c.answering.Add(1)
			go c.answer(f.ID, c.route(f))
		}
	}
}

// route returns the work of answering a frame.
func (c *Conn) route(f frame) func() frame {
	if f.Kind == listFrame || f.Kind == readFrame {
		return func() frame { return c.newTask().reply(c.loans.read(f)) }
	}
	if outer, ok := c.waiting.Load(f.Within); ok && outer.(*pending).back != nil {
		call := outer.(*pending)
		return func() frame { return call.task.handle(call.ctx, call.back, f) }
	}
	if f.Within != 0 || c.tasks == nil {
		return func() frame { return frame{header: header{Failure: toRemote(errTaskOver)}} }
	}
	ctx, cancel := context.WithCancel(c.life)
	c.running.Store(f.ID, cancel)
	return func() frame {
		t := c.newTask()
		defer c.running.Delete(f.ID)
		defer cancel()
		defer t.close()
		return t.handle(ctx, c.tasks, f)
	}
}

func (c *Conn) answer(id uint64, work func() frame) {
	reply := work()
	reply.Kind, reply.ID = replyFrame, id
	c.lastHeard.Store(new(time.Now()))
	c.answering.Add(-1)
	_ = c.wire.send(reply) // If the other end has gone, listen finds out.
}

// exchange sends a frame and waits for its reply.
func (c *Conn) exchange(ctx context.Context, f frame, call pending) (frame, error) {
	if ctx.Err() != nil {
		return frame{}, context.Cause(ctx)
	}
	f.ID, call.reply = c.lastID.Add(1), make(chan frame, 1)
	c.waiting.Store(f.ID, &call)
	defer c.waiting.Delete(f.ID)
	_ = c.wire.send(f) // If the other end has gone, listen finds out why.
	select {
	case reply := <-call.reply:
		return reply, nil
	case <-c.Done():
		return frame{}, fmt.Errorf("the other process has gone: %w", c.Err())
	case <-ctx.Done():
		if f.Kind == callFrame && f.Within == 0 {
			_ = c.wire.send(frame{header: header{Kind: cancelFrame, ID: f.ID}})
		}
		return frame{}, context.Cause(ctx)
	}
}
