package worker

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/signalbox-dev/signalbox/internal/files/tree"
)

// hopeless is how often a program may run away, and never end, before it is not tried again.
const hopeless = 4

// share is what one tree's renders may take of a pool, so that a broken chart that many
// environments use neither keeps other checks waiting nor costs the whole limit for each.
type share struct {
	turns

	mu       sync.Mutex
	runaways int
	programs map[string]record
}

// record is how a program's jobs have gone.
type record struct {
	runaways int
	cause    error
	ended    bool
}

func (p *Pool) shareOf(files *tree.Tree) *share {
	location, _ := files.Export()
	p.mu.Lock()
	defer p.mu.Unlock()
	found, ok := p.shares.Get(location.Store)
	if !ok {
		found = &share{turns: make(turns, workersPerTree()), programs: map[string]record{}}
		p.shares.Add(location.Store, found)
	}
	return found
}

// turns lets as many enter as it has room for.
type turns chan struct{}

func (t turns) enter(ctx context.Context) error {
	select {
	case t <- struct{}{}:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (t turns) leave() { <-t }

// allowance is the processor time for a program's next job. It shrinks once the tree has runaways.
func (s *share) allowance(program string, limit time.Duration) (time.Duration, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if past := s.programs[program]; program != "" && !past.ended && past.runaways >= hopeless {
		return 0, fmt.Errorf("not tried: for other environments, the same templates %w", past.cause)
	}
	switch {
	case s.runaways >= hopeless:
		return limit / 8, nil
	case s.runaways > 0:
		return limit / 4, nil
	}
	return limit, nil
}

func (s *share) ranAway(program string, cause error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	past := s.programs[program]
	s.runaways++
	s.programs[program] = record{runaways: past.runaways + 1, cause: cmp.Or(past.cause, cause), ended: past.ended}
}

func (s *share) ended(program string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.programs[program] = record{ended: true}
}
