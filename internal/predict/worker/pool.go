package worker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"sync"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/signalbox-dev/signalbox/internal/predict/admission"
	"github.com/signalbox-dev/signalbox/internal/predict/results"
	"github.com/signalbox-dev/signalbox/internal/predict/worker/watchdog"
)

// The limits on one task, unless Options say otherwise.
const (
	DefaultRenderCPU   = 10 * time.Second
	DefaultJudgeCPU    = time.Minute
	DefaultCheckCPU    = 3 * time.Minute
	DefaultMemoryBytes = 1 << 30
)

const (
	maxWorkersPerTree = 6
	// spareWorkers are for other checks while a runaway chart holds all that its tree may.
	spareWorkers = 2
	// lives is how many workers may die over one task before it fails.
	lives = 3
	// remembered is how many bundles and trees a pool keeps track of.
	remembered = 256
	// renderers is the key of the group that renders; the others' are those of emulated clusters.
	renderers = ""
)

var errClosed = errors.New("signalbox is shutting down")

// Options tune a pool. The zero value gives the defaults.
type Options struct {
	// RenderCPU, JudgeCPU and CheckCPU are the processor time that one task may take. That of a check
	// leaves out its renders and verdicts.
	RenderCPU, JudgeCPU, CheckCPU time.Duration
	// MemoryBytes is what one worker may hold.
	MemoryBytes int64
	// Verdicts, if set, keeps the answers of the judges that the pool supplies.
	Verdicts results.Store
	// Background gives workers a lower priority, for a parent that must answer quickly.
	Background bool
	// Compile, if set, judges in this process for the first Kubernetes version that is asked for. It suits
	// a command, which must then end soon after a policy has gone past the limits: nothing can stop one.
	Compile admission.Compile
}

// Pool starts copies of this program as workers when they are needed; see spawn.Argument.
// It is a render.Runner, supplies judges, and is safe for concurrent use.
type Pool struct {
	options Options
	life    context.Context
	end     context.CancelFunc
	local   *localJudges
	judges  judges
	checks  checkWorkers

	mu         sync.Mutex
	groups     map[string]*group
	localGroup string
	// shares has one for each tree.
	shares *lru.Cache[uint64, *share]
}

// NewPool returns a pool that has started no worker yet.
func NewPool(options Options) *Pool {
	options.RenderCPU = cmp.Or(options.RenderCPU, DefaultRenderCPU)
	options.JudgeCPU = cmp.Or(options.JudgeCPU, DefaultJudgeCPU)
	options.CheckCPU = cmp.Or(options.CheckCPU, DefaultCheckCPU)
	options.MemoryBytes = cmp.Or(options.MemoryBytes, DefaultMemoryBytes)
	p := &Pool{options: options, groups: map[string]*group{}, shares: newCache[uint64, *share](remembered)}
	p.life, p.end = context.WithCancel(context.Background())
	p.local = newLocalJudges(p.life, options.Compile, p.limits(options.JudgeCPU))
	p.judges = judges{decide: p.Decide, apis: newCache[bundleKey, served](remembered)}
	if options.Verdicts != nil {
		p.judges.decide = Remembered(p.Decide, options.Verdicts)
	}
	return p
}

// Warm starts a worker for rendering, without waiting for it.
func (p *Pool) Warm() { p.group(renderers).warm() }

// Close ends every worker. Tasks under way fail.
func (p *Pool) Close() { p.end() }

// Unconfined says what this machine's kernel leaves open to workers, and why. It asks one of them.
func (p *Pool) Unconfined() ([]string, error) {
	worker, err := p.checks.common(p)
	if err != nil {
		return nil, err
	}
	return worker.gaps, nil
}

func (p *Pool) start() (*process, error) {
	if p.life.Err() != nil {
		return nil, errClosed
	}
	worker, err := startProcess(p.life, p.options.Background)
	if err != nil {
		return nil, fmt.Errorf("start a worker process: %w", err)
	}
	return worker, nil
}

func (p *Pool) limits(cpu time.Duration) watchdog.Limits {
	return watchdog.Limits{CPU: cpu, MemoryBytes: p.options.MemoryBytes}
}

func workersPerTree() int { return min(runtime.GOMAXPROCS(0), maxWorkersPerTree) }

func (p *Pool) group(key string) *group {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.groups[key] == nil {
		p.groups[key] = &group{start: p.start, size: workersPerTree() + spareWorkers, changed: make(chan struct{})}
	}
	return p.groups[key]
}

func newCache[Key comparable, Value any](size int) *lru.Cache[Key, Value] {
	cache, _ := lru.New[Key, Value](size) // Only a size below 1 is refused.
	return cache
}
