package runner

import (
	"context"
	"sync"
	"time"
)

const (
	// Of the checksAtOnce that a replica runs, one repository gets checksPerRepo. The queue's priorities
	// only order what waits, so without this a repository's long checks could keep all others out.
	checksAtOnce, checksPerRepo = 16, 12
	// sharePatience is how long a job waits for its repository's turn before it makes way. A backlog of
	// quick checks thus flows on, and one of long checks goes round the queue only slowly.
	sharePatience = time.Second
)

// shares counts the running checks of each repository that has any.
type shares struct {
	mu     sync.Mutex
	byRepo map[string]*share
}

type share struct {
	turns chan struct{}
	// users run or wait.
	users int
}

// enter waits a little for one of the repository's turns. Whoever is admitted must leave.
func (s *shares) enter(ctx context.Context, repo string) (leave func(), admitted bool) {
	turns := s.count(repo, 1)
	select {
	case turns <- struct{}{}:
		return func() {
			<-turns
			s.count(repo, -1)
		}, true
	case <-time.After(sharePatience):
	case <-ctx.Done():
	}
	s.count(repo, -1)
	return nil, false
}

func (s *shares) count(repo string, users int) (turns chan struct{}) {
	s.mu.Lock()
	defer s.mu.Unlock()
	own := s.byRepo[repo]
	if own == nil {
		own = &share{turns: make(chan struct{}, checksPerRepo)}
		s.byRepo[repo] = own
	}
	if own.users += users; own.users == 0 {
		delete(s.byRepo, repo)
	}
	return own.turns
}
