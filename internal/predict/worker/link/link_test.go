package link_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"
	"sync"
	"testing"

	"github.com/signalbox-dev/signalbox/internal/files/tree"
	"github.com/signalbox-dev/signalbox/internal/predict/worker/link"
)

// connect returns both ends of a link whose worker does its tasks with handle.
func connect(t *testing.T, handle link.Handler) (parent, worker *link.Conn) {
	fromParent, toWorker := io.Pipe()
	fromWorker, toParent := io.Pipe()
	worker = link.ToParent(fromParent, toParent)
	go func() { _ = worker.Serve(handle) }()
	t.Cleanup(func() { _, _ = toWorker.Close(), toParent.Close() })
	return link.ToWorker(fromWorker, toWorker), worker
}

func TestCallsNestAndOverlap(t *testing.T) {
	var countDown link.Handler
	countDown = link.Answer(func(ctx context.Context, n int, call link.Call) (link.Message, error) {
		if n == 0 {
			return link.Message{}, nil
		}
		reply, err := call.Back(ctx, link.Call{Message: link.Message{Value: n - 1}, Back: countDown})
		return link.Message{Data: append(reply.Data, 'x')}, err
	})
	parent, _ := connect(t, countDown)
	var group sync.WaitGroup
	for n := range 30 {
		group.Go(func() {
			reply, err := parent.Run(t.Context(), link.Call{Message: link.Message{Value: n}, Back: countDown})
			if len(reply.Data) != n || err != nil {
				t.Errorf("%d came to %q, %v", n, reply.Data, err)
			}
		})
	}
	group.Wait()
}

func TestOnlyWhatIsOnLoanCanBeRead(t *testing.T) {
	whole := tree.Of(map[string]string{"chart/a": "open", "chart/b": "later", "key": "hunter2"})
	chart, _ := whole.Sub("chart")
	var kept *tree.Tree
	parent, _ := connect(t, func(_ context.Context, call link.Call) (link.Message, error) {
		kept = call.Tree(0)
		if data, err := kept.At(tree.Location{Root: "."}).ReadFile("key"); err == nil {
			t.Errorf("a file beside the tree was read: %s", data)
		}
		data, err := kept.ReadFile("a")
		return link.Message{Data: data, Trees: call.Trees}, err
	})
	reply, err := parent.Run(t.Context(), link.Call{Message: link.Message{Trees: []*tree.Tree{chart, nil}}})
	if string(reply.Data) != "open" || err != nil || reply.Tree(1) != nil {
		t.Fatalf("got %+v, %v", reply, err)
	}
	lent, _ := chart.Export()
	if returned, _ := reply.Tree(0).Export(); returned != lent {
		t.Errorf("%v came back as %v", lent, returned)
	}
	if data, err := kept.ReadFile("b"); err == nil {
		t.Errorf("a file was read after its task: %s", data)
	}
}

func TestErrorsKeepTheirTextAndSentinels(t *testing.T) {
	errOurs, errOther := errors.New("ours"), errors.New("other")
	parent, _ := connect(t, func(ctx context.Context, call link.Call) (link.Message, error) {
		return call.Back(ctx, link.Call{})
	})
	_, err := parent.Run(t.Context(), link.Call{Back: func(context.Context, link.Call) (link.Message, error) {
		return link.Message{}, fmt.Errorf("a: %w, %w", errOurs, fs.ErrNotExist)
	}})
	if !errors.Is(err, errOurs) || !errors.Is(err, fs.ErrNotExist) || errors.Is(err, errOther) {
		t.Errorf("got %v", err)
	}
}

func TestAReplyPastTheLimitFailsItsCallAlone(t *testing.T) {
	parent, _ := connect(t, link.Answer(func(_ context.Context, size int, _ link.Call) (link.Message, error) {
		return link.Message{Value: strings.Repeat("x", size)}, nil
	}))
	if _, _, err := link.Ask[string](t.Context(), parent.Run, "", link.MaxValueBytes); err == nil {
		t.Error("the reply arrived")
	}
	if got, _, err := link.Ask[string](t.Context(), parent.Run, "", 2); got != "xx" {
		t.Errorf("the next call gave %q, %v", got, err)
	}
}

func TestATaskEndsWithItsCallerAndACallWithItsWorker(t *testing.T) {
	begun, ended := make(chan struct{}, 2), make(chan struct{}, 2)
	parent, worker := connect(t, func(ctx context.Context, _ link.Call) (link.Message, error) {
		begun <- struct{}{}
		<-ctx.Done()
		ended <- struct{}{}
		return link.Message{}, nil
	})
	ctx, cancel := context.WithCancel(t.Context())
	errFull := errors.New("full")
	go func() {
		<-begun
		cancel()
		<-begun
		worker.Farewell(errFull)
	}()
	if _, err := parent.Run(ctx, link.Call{}); !errors.Is(err, context.Canceled) {
		t.Errorf("a cancelled call gave %v", err)
	}
	<-ended
	if _, err := parent.Run(t.Context(), link.Call{}); !errors.Is(err, errFull) {
		t.Errorf("a call to a worker that left gave %v", err)
	}
}
