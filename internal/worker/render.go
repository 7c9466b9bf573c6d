package worker

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"time"

	"github.com/signalbox-dev/signalbox/internal/render"
	"github.com/signalbox-dev/signalbox/internal/tree"
)

const (
	// holdWorker is how long a worker is kept waiting for a source or the cluster's APIs.
	holdWorker = 50 * time.Millisecond
	// leastCPUShare is the fraction of the limit that renders keep, however many have run away.
	leastCPUShare = 16
)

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
	files := host.grant(scope.Files)
	build := func() task {
		return task{Job: job, Files: files, Payload: request, CPU: p.renderCPU(files.Store), MemoryBytes: p.options.MemoryBytes}
	}
	for {
		result, err := p.group(renderers).run(ctx, build, host)
		if runaway := runawayError(""); errors.As(err, &runaway) {
			p.countRunaway(files.Store)
			return nil, fmt.Errorf("rendering %w", err)
		}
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

// renderCPU shrinks the limit for a tree whose renders have run away already. Its check has failed
// by then, and a broken chart that many environments share must not cost the limit for each.
func (p *Pool) renderCPU(store uint64) time.Duration {
	share, _ := p.runaways.Get(store)
	if share == nil {
		return p.options.RenderCPU
	}
	return p.options.RenderCPU / share.(time.Duration)
}

func (p *Pool) countRunaway(store uint64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.runaways.Add(store, min(4*p.options.RenderCPU/p.renderCPU(store), leastCPUShare))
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
