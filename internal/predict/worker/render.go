package worker

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"time"

	"github.com/signalbox-dev/signalbox/internal/files/tree"
	"github.com/signalbox-dev/signalbox/internal/predict/render"
)

// holdWorker is how long a worker is kept waiting for a source or the cluster's APIs.
const holdWorker = 50 * time.Millisecond

// host is the parent's side of one task.
type host interface {
	answer(ctx context.Context, q question) answer
	record(reads tree.Reads)
}

// Run implements render.Runner.
func (p *Pool) Run(ctx context.Context, job string, scope render.Scope, request []byte) ([]byte, error) {
	if scope.Files == nil {
		scope.Files = tree.Of(nil)
	}
	host := &renderHost{scope: scope, stores: map[uint64]tree.Store{}, slow: map[question]*slowAnswer{}}
	work := task{Job: job, Files: host.grant(scope.Files), Payload: request, MemoryBytes: p.options.MemoryBytes}
	for {
		result, err := p.renderOnce(ctx, work, host)
		if err != nil {
			return nil, err
		}
		if host.awaited == nil {
			return result.Data, result.err()
		}
		select {
		case <-host.awaited.ready:
			host.awaited = nil
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}

func (p *Pool) renderOnce(ctx context.Context, work task, host *renderHost) (answer, error) {
	share, program := p.shareOf(work.Files.Store), host.scope.Program
	if err := share.enter(ctx); err != nil {
		return answer{}, err
	}
	defer share.leave()
	var err error
	if work.CPU, err = share.allowance(program, p.options.RenderCPU); err != nil {
		return answer{}, err
	}
	result, err := p.group(renderers).run(ctx, work, host)
	if runaway := runawayError(""); errors.As(err, &runaway) {
		share.ranAway(program, runaway)
		return result, fmt.Errorf("rendering %w", err)
	}
	if err == nil && host.awaited == nil {
		share.ended(program)
	}
	return result, err
}

// renderHost answers for one job's scope and nothing else.
type renderHost struct {
	scope  render.Scope
	stores map[uint64]tree.Store
	slow   map[question]*slowAnswer
	// awaited is an answer that did not come in time. The job is run again once it has: waiting
	// would keep a worker from others, and the answer may itself need one.
	awaited *slowAnswer
}

type slowAnswer struct {
	ready   chan struct{}
	apis    []string
	fetched render.Fetched
	err     error
}

func (h *renderHost) grant(files *tree.Tree) tree.Location {
	location, store := files.Export()
	h.stores[location.Store] = store
	return location
}

func (h *renderHost) record(reads tree.Reads) { h.scope.Files.Replay(reads) }

func (h *renderHost) answer(ctx context.Context, q question) answer {
	if q.Topic == askSource || q.Topic == askAPIs {
		return h.answerSlowly(ctx, q)
	}
	store := h.stores[q.Store]
	if store == nil || !fs.ValidPath(q.Path) {
		return answer{}.with(fmt.Errorf("%q is not among the files of this render", q.Path))
	}
	if q.Topic == askListing {
		entries, err := store.List(q.Path)
		return answer{Entries: entries}.with(err)
	}
	data, err := store.Read(q.Path)
	return answer{Data: data}.with(err)
}

func (h *renderHost) answerSlowly(ctx context.Context, q question) answer {
	slow := h.slow[q]
	if slow == nil {
		slow = &slowAnswer{ready: make(chan struct{})}
		h.slow[q] = slow
		go func() {
			defer close(slow.ready)
			if q.Topic == askAPIs {
				slow.apis, slow.err = h.scope.APIs(ctx)
			} else {
				slow.fetched, slow.err = h.scope.Fetch(ctx, q.Source)
			}
		}()
	}
	select {
	case <-slow.ready:
	case <-time.After(holdWorker):
		h.awaited = slow
		return answer{Failure: "not ready yet"}
	}
	if slow.err != nil || q.Topic == askAPIs {
		return answer{APIs: slow.apis}.with(slow.err)
	}
	return answer{Files: h.grant(slow.fetched.Files), Dir: slow.fetched.Dir, Version: slow.fetched.Version, Digest: slow.fetched.Digest}
}
