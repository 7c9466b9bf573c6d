// Package link carries calls between a process and a worker that it does not trust. Either end may
// call the other, many calls may be under way at once, and what a call lends is taken back when its task ends.
package link

import (
	"context"
	"encoding/json"
	"fmt"

	kjson "sigs.k8s.io/json"

	"github.com/signalbox-dev/signalbox/internal/files/tree"
)

// Message is the argument or the result of a call. A result arrives even with an error.
type Message struct {
	// Value crosses as JSON, and is read with Decode.
	Value any
	// Data crosses as it is, so that a relay need not parse it.
	Data []byte
	// Trees are lent, and may be nil. One that goes back to its owner arrives as the owner's own.
	Trees []*tree.Tree
	Reads tree.Reads

	entries []tree.Entry
}

// Decode fills in value. Whole numbers in it arrive as int64.
func (m Message) Decode(value any) error {
	encoded, err := m.encodedValue()
	if err != nil || len(encoded) == 0 {
		return err
	}
	return kjson.UnmarshalCaseSensitivePreserveInts(encoded, value)
}

func (m Message) encodedValue() ([]byte, error) {
	if raw, isRaw := m.Value.(json.RawMessage); isRaw || m.Value == nil {
		return raw, nil
	}
	return json.Marshal(m.Value)
}

// Tree returns one of the message's trees, or nil.
func (m Message) Tree(index int) *tree.Tree {
	if index >= len(m.Trees) {
		return nil
	}
	return m.Trees[index]
}

// Call is a request to the other end.
type Call struct {
	Topic string
	Message
	// Back answers the callee's own calls until this one returns.
	Back Handler
	// Notice asks for no result. It is handled before whatever is sent after it, so it must not wait.
	Notice bool
}

// Handler answers calls, in this process or by passing them to another. Of an error, the text
// crosses, and which sentinels it wraps.
type Handler func(ctx context.Context, call Call) (Message, error)

// Topics has a handler for each topic.
type Topics map[string]Handler

// Handle is a Handler.
func (t Topics) Handle(ctx context.Context, call Call) (Message, error) {
	if handle := t[call.Topic]; handle != nil {
		return handle(ctx, call)
	}
	return Message{}, fmt.Errorf("nothing here answers %q", call.Topic)
}

// Answer returns a handler that decodes each call's value for answer.
func Answer[Argument any](answer func(context.Context, Argument, Call) (Message, error)) Handler {
	return func(ctx context.Context, call Call) (Message, error) {
		var argument Argument
		if err := call.Decode(&argument); err != nil {
			return Message{}, fmt.Errorf("decode a call about %s: %w", call.Topic, err)
		}
		return answer(ctx, argument, call)
	}
}

// Ask puts a question that is a plain value, and decodes the value of the reply.
func Ask[Result any](ctx context.Context, to Handler, topic string, question any) (Result, Message, error) {
	var result Result
	reply, err := to(ctx, Call{Topic: topic, Message: Message{Value: question}})
	if garbled := reply.Decode(&result); err == nil {
		err = garbled
	}
	return result, reply, err
}
