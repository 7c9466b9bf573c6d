package worker

import (
	"cmp"
	"context"
	"errors"
	"runtime"
	"sync"
	"time"

	"k8s.io/utils/lru"

	"github.com/signalbox-dev/signalbox/internal/predict/admission"
)

// The limits on one task, unless Options say otherwise.
const (
	DefaultRenderCPU   = 10 * time.Second
	DefaultJudgeCPU    = time.Minute
	DefaultMemoryBytes = 1 << 30
)

const (
	maxWorkersPerTree = 6
	// spareWorkers are for other checks while a runaway chart holds all that its tree may.
	spareWorkers = 2
	// remembered is how many bundles and trees a pool keeps track of.
	remembered = 256
	// renderers is the key of the group that renders; the others' are minor versions of Kubernetes.
	renderers = 0
)

var errClosed = errors.New("signalbox is shutting down")

// Options tune a pool. The zero value gives the defaults.
type Options struct {
	// RenderCPU and JudgeCPU are the processor time that one task may take.
	RenderCPU, JudgeCPU time.Duration
	// MemoryBytes is what one worker may hold.
	MemoryBytes int64
	// Compile, if set, judges in this process, with no limits, for the first Kubernetes version that
	// is asked for. It suits a command whose user chose the policies.
	Compile admission.Compile
}

// Pool starts copies of this program as workers when they are needed; see Argument.
// It is a render.Runner, supplies judges, and is safe for concurrent use.
type Pool struct {
	options Options
	life    context.Context
	end     context.CancelFunc
	local   *compiler
	// apis holds what each bundle that compiled serves.
	apis *lru.Cache

	mu         sync.Mutex
	groups     map[int]*group
	localMinor int
	// shares has one for each tree.
	shares *lru.Cache
}

// NewPool returns a pool that has started no worker yet.
func NewPool(options Options) *Pool {
	options.RenderCPU = cmp.Or(options.RenderCPU, DefaultRenderCPU)
	options.JudgeCPU = cmp.Or(options.JudgeCPU, DefaultJudgeCPU)
	options.MemoryBytes = cmp.Or(options.MemoryBytes, DefaultMemoryBytes)
	p := &Pool{
		options: options, local: newCompiler(options.Compile), groups: map[int]*group{},
		apis: lru.New(remembered), shares: lru.New(remembered),
	}
	p.life, p.end = context.WithCancel(context.Background())
	return p
}

// Warm starts a worker for rendering, without waiting for it.
func (p *Pool) Warm() { p.group(renderers).warm() }

// Close ends every worker. Tasks under way fail.
func (p *Pool) Close() { p.end() }

func workersPerTree() int { return min(runtime.GOMAXPROCS(0), maxWorkersPerTree) }

func (p *Pool) group(key int) *group {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.groups[key] == nil {
		p.groups[key] = newGroup(p.life, workersPerTree()+spareWorkers)
	}
	return p.groups[key]
}
