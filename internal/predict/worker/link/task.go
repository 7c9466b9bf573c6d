package link

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"sync"

	"github.com/signalbox-dev/signalbox/internal/files/tree"
)

// task is one call from the parent, with all the calls that it leads to.
type task struct {
	conn *Conn

	mu   sync.Mutex
	over bool
	lent map[tree.Location]bool
	// borrowed has the other end's trees by its name for them, and owners its name for each of their stores.
	borrowed map[tree.Location]*tree.Tree
	owners   map[uint64]uint64
}

func (c *Conn) newTask() *task {
	return &task{
		conn: c, lent: map[tree.Location]bool{}, borrowed: map[tree.Location]*tree.Tree{}, owners: map[uint64]uint64{},
	}
}

func (t *task) close() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.over = true
	for location := range t.lent {
		t.conn.loans.recall(location)
	}
}

// handler puts calls to the Back of one of the other end's calls.
func (t *task) handler(within uint64) Handler {
	return func(ctx context.Context, call Call) (Message, error) {
		f, err := t.encode(call.Message)
		if err != nil {
			return Message{}, err
		}
		if f.Topic, f.Within = call.Topic, within; call.Notice {
			f.Kind = noticeFrame
			return Message{}, t.conn.wire.send(f)
		}
		meanwhile, cancel := context.WithCancel(ctx)
		defer cancel()
		if f, err = t.conn.exchange(ctx, f, pending{ctx: meanwhile, task: t, back: call.Back}); err != nil {
			return Message{}, err
		}
		reply, err := t.decode(f)
		return reply, cmp.Or(f.err(), err)
	}
}

func (t *task) handle(ctx context.Context, handler Handler, f frame) (reply frame) {
	defer func() {
		if cause := recover(); cause != nil {
			reply = t.reply(Message{}, fmt.Errorf("the engine failed: %v", cause))
		}
	}()
	message, err := t.decode(f)
	if err != nil {
		return t.reply(Message{}, err)
	}
	call := Call{Topic: f.Topic, Message: message, Back: t.handler(f.ID), Notice: f.Kind == noticeFrame}
	return t.reply(handler(ctx, call))
}

func (t *task) reply(message Message, failure error) frame {
	f, err := t.encode(message)
	f.Failure = toRemote(cmp.Or(failure, err))
	return f
}

func (t *task) encode(message Message) (frame, error) {
	value, err := message.encodedValue()
	f := frame{value: value, data: message.Data, header: header{
		Reads: message.Reads, Entries: message.entries,
		ValueBytes: uint64(len(value)), DataBytes: uint64(len(message.Data)),
	}}
	if err = cmp.Or(err, f.checkSize()); err != nil {
		return frame{}, err
	}
	for _, files := range message.Trees {
		f.Trees = append(f.Trees, t.lend(files))
	}
	return f, nil
}

func (t *task) decode(f frame) (Message, error) {
	message := Message{Value: json.RawMessage(f.value), Data: f.data, Reads: f.Reads}
	for _, name := range f.Trees {
		files, err := t.borrow(name)
		if err != nil {
			return Message{}, err
		}
		message.Trees = append(message.Trees, files)
	}
	return message, nil
}
