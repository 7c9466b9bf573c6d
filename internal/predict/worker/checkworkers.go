package worker

import (
	"context"
	"fmt"
	"sync"

	"github.com/signalbox-dev/signalbox/internal/predict/worker/link"
)

// checkWorkers run checks, which mostly wait for GitHub and for other workers. So they all share one
// worker. When that dies, nothing says which was to blame, and each is run again in a worker of its own.
type checkWorkers struct {
	mu     sync.Mutex
	shared *process
	// alone has the turns of each kind of task. A check waits for its policies to be read, so the two share none.
	alone sync.Map
}

func (c *checkWorkers) common(p *Pool) (*process, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.shared != nil && c.shared.alive() {
		return c.shared, nil
	}
	var err error
	c.shared, err = p.start()
	return c.shared, err
}

func (p *Pool) runCheck(ctx context.Context, call link.Call) (link.Message, error) {
	worker, err := p.checks.common(p)
	if err != nil {
		return link.Message{}, err
	}
	result, err := worker.run(ctx, p.limits(p.options.CheckCPU), call)
	for deaths := 1; died(err); deaths++ {
		if deaths == lives || deaths > 1 && ranAway(err) {
			return result, fmt.Errorf("reading the repository %w", err)
		}
		result, err = p.runAlone(ctx, call)
	}
	return result, err
}

func (p *Pool) runAlone(ctx context.Context, call link.Call) (link.Message, error) {
	known, _ := p.checks.alone.LoadOrStore(call.Topic, make(turns, workersPerTree()))
	if err := known.(turns).enter(ctx); err != nil {
		return link.Message{}, err
	}
	defer known.(turns).leave()
	worker, err := p.start()
	if err != nil {
		return link.Message{}, err
	}
	defer worker.kill()
	return worker.run(ctx, p.limits(p.options.CheckCPU), call)
}
