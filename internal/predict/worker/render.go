package worker

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/signalbox-dev/signalbox/internal/files/tree"
	"github.com/signalbox-dev/signalbox/internal/predict/render"
	"github.com/signalbox-dev/signalbox/internal/predict/worker/link"
)

// holdWorker is how long a worker is kept waiting for a source or the cluster's APIs.
const holdWorker = 50 * time.Millisecond

// Run implements render.Runner.
func (p *Pool) Run(ctx context.Context, job string, scope render.Scope, request []byte) ([]byte, error) {
	return remoteRunner(func(ctx context.Context, call link.Call) (link.Message, error) {
		answers := &promptAnswers{ctx: ctx, answer: call.Back}
		call.Back = answers.handle
		for {
			result, err := p.renderOnce(ctx, call, scope.Program, answers)
			awaited := answers.awaited.Swap(nil)
			if awaited == nil || died(err) {
				return result, err
			}
			select {
			case <-awaited.ready:
			case <-ctx.Done():
				return link.Message{}, context.Cause(ctx)
			}
		}
	}).Run(ctx, job, scope, request)
}

func (p *Pool) renderOnce(ctx context.Context, call link.Call, program string, a *promptAnswers) (link.Message, error) {
	share := p.shareOf(call.Tree(0))
	if err := share.enter(ctx); err != nil {
		return link.Message{}, err
	}
	defer share.leave()
	cpu, err := share.allowance(program, p.options.RenderCPU)
	if err != nil {
		return link.Message{}, err
	}
	result, err := p.group(renderers).run(ctx, p.limits(cpu), call)
	switch {
	case died(err):
		if ranAway(err) {
			share.ranAway(program, err)
		}
		return result, fmt.Errorf("rendering %w", err)
	case ctx.Err() == nil && a.awaited.Load() == nil:
		share.ended(program)
	}
	return result, err
}

// promptAnswers answers a job's questions in time or not at all. The job is then run again once the
// answer has come: waiting would keep a worker from others, and the answer may itself need one.
type promptAnswers struct {
	// ctx outlasts each run of the job.
	ctx     context.Context
	answer  link.Handler
	known   sync.Map
	awaited atomic.Pointer[slowAnswer]
}

type slowAnswer struct {
	ready chan struct{}
	reply link.Message
	err   error
}

func (a *promptAnswers) handle(ctx context.Context, call link.Call) (link.Message, error) {
	if call.Notice {
		return a.answer(ctx, call)
	}
	known, asked := a.known.LoadOrStore(fmt.Sprintf("%s %s", call.Topic, call.Value), &slowAnswer{
		ready: make(chan struct{}),
	})
	slow := known.(*slowAnswer)
	if !asked {
		go func() {
			defer close(slow.ready)
			slow.reply, slow.err = a.answer(a.ctx, call)
		}()
	}
	select {
	case <-slow.ready:
		return slow.reply, slow.err
	case <-time.After(holdWorker):
		a.awaited.Store(slow)
		return link.Message{}, errors.New("not ready yet")
	}
}

// renderJob is the value of a render's call. The rest of its scope is lent, or answered by scopeAnswers.
type renderJob struct {
	render.Scope
	Job string
	// ServedAPIs hides the scope's, which is no data.
	ServedAPIs struct{}
}

// remoteRunner is a render.Runner in another process.
type remoteRunner link.Handler

func (send remoteRunner) Run(ctx context.Context, job string, scope render.Scope, request []byte) ([]byte, error) {
	if scope.Files == nil {
		scope.Files = tree.Of(nil)
	}
	plain := renderJob{Scope: scope, Job: job}
	plain.Files, plain.Sources = nil, nil
	result, err := send(ctx, link.Call{
		Topic: taskRender, Back: scopeAnswers(scope).Handle,
		Message: link.Message{Value: plain, Data: request, Trees: []*tree.Tree{scope.Files}},
	})
	scope.Files.Replay(result.Reads)
	return result.Data, err
}

func scopeAnswers(scope render.Scope) link.Topics {
	return link.Topics{
		tellReads: func(_ context.Context, call link.Call) (link.Message, error) {
			if scope.Files != nil {
				scope.Files.Replay(call.Reads)
			}
			return link.Message{}, nil
		},
		askSource: link.Answer(func(ctx context.Context, source render.Source, _ link.Call) (link.Message, error) {
			return lendFetched(scope.Fetch(ctx, source))
		}),
		askAPIs: func(ctx context.Context, _ link.Call) (link.Message, error) { return valueOf(scope.APIs(ctx)) },
	}
}

// remoteScope is the other end of scopeAnswers.
func remoteScope(plain render.Scope, call link.Call) render.Scope {
	plain.Files = call.Tree(0)
	plain.Sources = render.SourcesFunc(func(ctx context.Context, source render.Source) (render.Fetched, error) {
		return borrowFetched(link.Ask[render.Fetched](ctx, call.Back, askSource, source))
	})
	plain.ServedAPIs = func(ctx context.Context) ([]string, error) {
		apis, _, err := link.Ask[[]string](ctx, call.Back, askAPIs, nil)
		return apis, err
	}
	return plain
}

// relayRenders passes a worker's jobs on, without reading their requests or results.
func relayRenders(runner render.Runner) link.Handler {
	return link.Answer(func(ctx context.Context, job renderJob, call link.Call) (result link.Message, err error) {
		scope := remoteScope(job.Scope, call)
		var recorder *tree.Recorder
		scope.Files, recorder = scope.Files.Record()
		result.Data, err = runner.Run(ctx, job.Job, scope, call.Data)
		result.Reads = recorder.Reads()
		return result, err
	})
}

func valueOf[Value any](value Value, err error) (link.Message, error) {
	return link.Message{Value: value}, err
}

func lendFetched(fetched render.Fetched, err error) (link.Message, error) {
	trees := []*tree.Tree{fetched.Files}
	fetched.Files = nil
	return link.Message{Value: fetched, Trees: trees}, err
}

func borrowFetched(fetched render.Fetched, reply link.Message, err error) (render.Fetched, error) {
	fetched.Files = reply.Tree(0)
	return fetched, err
}
