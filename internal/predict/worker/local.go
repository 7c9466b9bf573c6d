package worker

import (
	"context"
	"fmt"
	"os"
	"time"

	"github.com/signalbox-dev/signalbox/internal/predict/admission"
	"github.com/signalbox-dev/signalbox/internal/predict/worker/watchdog"
)

// exitUnevaluated is the code of a command that could not evaluate.
const exitUnevaluated = 3

// localJudges judge in a command's own process, which saves starting another. A policy that goes past
// the limits cannot be stopped here. It is left behind, and all judging fails at once, so that the
// command gets to write its report and end.
type localJudges struct {
	compiler *compiler
	limits   watchdog.Limits
	watchdog *watchdog.Watchdog
	// sound ends with the first runaway.
	sound context.Context
}

func newLocalJudges(life context.Context, compile admission.Compile, limits watchdog.Limits) *localJudges {
	sound, giveUp := context.WithCancelCause(context.Background())
	bark := func(cause error) {
		if sound.Err() == nil {
			giveUp(whileJudging(cause))
			exitIfItGrows(life, limits, context.Cause(sound))
		}
	}
	return &localJudges{newCompiler(compile), limits, &watchdog.Watchdog{Lodger: true, Bark: bark}, sound}
}

// exitIfItGrows ends a command without its report, rather than let a runaway take the machine's memory.
func exitIfItGrows(life context.Context, limits watchdog.Limits, cause error) {
	lastResort := &watchdog.Watchdog{Lodger: true, Bark: func(error) {
		_, _ = fmt.Fprintln(os.Stderr, "error:", cause)
		os.Exit(exitUnevaluated)
	}}
	_, done := lastResort.Watch(life, watchdog.Limits{CPU: time.Hour, MemoryBytes: 2 * limits.MemoryBytes})
	context.AfterFunc(life, done)
}

// decide works under the limits, and does not wait for an answer past them.
func (l *localJudges) decide(ctx context.Context, c Case) ([]byte, error) {
	if l.sound.Err() != nil {
		return nil, context.Cause(l.sound)
	}
	ctx, done := l.watchdog.Watch(ctx, l.limits)
	defer done()
	var result []byte
	ended := make(chan error, 1)
	go func() {
		var err error
		result, err = l.compiler.decide(ctx, c)
		ended <- err
	}()
	select {
	case err := <-ended:
		return result, err
	case <-l.sound.Done():
		return nil, context.Cause(l.sound)
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}
