package worker

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/signal"
	"runtime/debug"
	"sync"
	"syscall"

	"github.com/signalbox-dev/signalbox/internal/files/tree"
	"github.com/signalbox-dev/signalbox/internal/predict/admission"
	"github.com/signalbox-dev/signalbox/internal/predict/render"
	"github.com/signalbox-dev/signalbox/internal/predict/worker/confine"
	"github.com/signalbox-dev/signalbox/internal/predict/worker/link"
	"github.com/signalbox-dev/signalbox/internal/predict/worker/watchdog"
)

const (
	// maxResultBytes bounds what a render or a verdict can make the parent hold.
	maxResultBytes = 32 << 20
	// maxStackBytes is ample for Helm's deepest includes, and ends endless recursion early.
	maxStackBytes = 128 << 20
	// gcPercent trades memory, which the limit bounds, for the time that a small heap spends collecting.
	// A server's workers keep what they have taken, so they take less.
	gcPercent, lastingGCPercent = 400, 200
)

// Serve turns this process into a worker until its parent closes standard input.
func Serve(engines render.Engines, compile admission.Compile) error {
	parent := link.ToParent(standardInput(), os.Stdout)
	// Whatever a library prints must not reach the wire.
	os.Stdout = os.Stderr
	// A signal to the whole process group is for the parent, which may have checks to finish.
	signal.Ignore(os.Interrupt, syscall.SIGTERM)
	debug.SetMaxStack(maxStackBytes)
	gaps := confine.Self()

	tasks := newChecks().tasks()
	tasks[taskRender], tasks[taskJudge] = answerRenders(engines), answerCases(newCompiler(compile).decide)
	guard := &watchdog.Watchdog{Bark: func(cause error) {
		parent.Farewell(cause)
		os.Exit(1)
	}}
	var tune sync.Once
	do := func(ctx context.Context, o order[json.RawMessage], call link.Call) (link.Message, error) {
		if call.Topic == taskGreet {
			return link.Message{Value: gaps}, nil
		}
		// Each of these stops the world.
		tune.Do(func() {
			percent := gcPercent
			if o.Lasting {
				percent = lastingGCPercent
			}
			debug.SetGCPercent(percent)
			debug.SetMemoryLimit(o.Limits.MemoryBytes / 4 * 3)
		})
		ctx, done := guard.Watch(ctx, o.Limits)
		defer done()
		call.Value = o.Argument
		result, err := tasks.Handle(ctx, call)
		if len(result.Data) > maxResultBytes {
			return link.Message{}, fmt.Errorf("its output is larger than %d MiB; split the environment", maxResultBytes>>20)
		}
		return result, err
	}
	return parent.Serve(link.Answer(do))
}

func answerRenders(engines render.Engines) link.Handler {
	return link.Answer(func(ctx context.Context, job renderJob, call link.Call) (result link.Message, err error) {
		scope := remoteScope(job.Scope, call)
		// The parent hears of reads at once, since it needs them most when the worker does not survive.
		scope.Files = scope.Files.Watch(func(reads tree.Reads) {
			_, _ = call.Back(ctx, link.Call{Topic: tellReads, Notice: true, Message: link.Message{Reads: reads}})
		})
		result.Data, err = engines.Run(ctx, job.Job, scope, call.Data)
		return result, err
	})
}
