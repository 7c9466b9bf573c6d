package store

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"sync"
	"time"
)

var (
	// ErrLeaseHeld means that someone else has the lease.
	ErrLeaseHeld = errors.New("the lease is held")
	// ErrLeaseLost ends a holder's context when its replica has been out of touch with the
	// database for so long that another may take the lease.
	ErrLeaseLost = errors.New("the lease was lost with the database connection")
)

// leases are what this process holds. With SQLite there is no other process, so that is all.
type leases struct {
	replica string
	mutex   sync.Mutex
	held    map[string]context.CancelCauseFunc
	// unreleased maps the token of each lease that may still be in the database to its name.
	unreleased map[string]string
}

func newLeases() *leases {
	return &leases{replica: rand.Text(), held: map[string]context.CancelCauseFunc{}, unreleased: map[string]string{}}
}

// TryLease runs work while no one else, on any replica, holds the lease of this name, or returns
// ErrLeaseHeld at once. A crashed replica's leases free themselves. Do not call it inside Write.
func (s *Store) TryLease(ctx context.Context, name string, work func(ctx context.Context) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	if !s.leases.hold(name, cancel) {
		return ErrLeaseHeld
	}
	defer s.leases.drop(name)
	if s.dialect == SQLite {
		return work(ctx)
	}
	token := rand.Text()
	taken, err := s.takeLease(ctx, name, token)
	if err == nil && !taken {
		return ErrLeaseHeld
	}
	// After an error the lease may have been taken, with only the reply lost.
	defer s.releaseLease(ctx, name, token)
	if err != nil {
		return fmt.Errorf("take the lease %q: %w", name, err)
	}
	return work(ctx)
}

// Lease is TryLease that waits for its turn, until ctx ends.
func (s *Store) Lease(ctx context.Context, name string, work func(ctx context.Context) error) error {
	for wait := 2 * time.Millisecond; ; wait = min(2*wait, 200*time.Millisecond) {
		started := false
		err := s.TryLease(ctx, name, func(ctx context.Context) error {
			started = true
			return work(ctx)
		})
		if started || !errors.Is(err, ErrLeaseHeld) {
			return err
		}
		if err := pause(ctx, wait); err != nil {
			return fmt.Errorf("wait for the lease %q: %w", name, err)
		}
	}
}

func (s *Store) takeLease(ctx context.Context, name, token string) (bool, error) {
	// A replica that counts as dead takes nothing, as others would take it straight back.
	taken, err := s.Exec(ctx, `
		INSERT INTO leases (name, replica, token)
		SELECT $1, id, $3 FROM replicas WHERE id = $2 AND expires_at > `+databaseNow+`
		ON CONFLICT (name) DO UPDATE SET replica = excluded.replica, token = excluded.token
		WHERE leases.replica = excluded.replica OR leases.replica NOT IN (`+liveReplicas+`)`,
		name, s.leases.replica, token)
	return taken == 1, err
}

// releaseLease leaves what it cannot release to the next heartbeat.
func (s *Store) releaseLease(ctx context.Context, name, token string) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), heartbeatInterval)
	defer cancel()
	_, err := s.Exec(ctx, `DELETE FROM leases WHERE name = $1 AND token = $2`, name, token)
	s.leases.mutex.Lock()
	defer s.leases.mutex.Unlock()
	if err != nil {
		s.leases.unreleased[token] = name
	} else {
		delete(s.leases.unreleased, token)
	}
}

func (l *leases) hold(name string, cancel context.CancelCauseFunc) bool {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if l.held[name] != nil {
		return false
	}
	l.held[name] = cancel
	return true
}

func (l *leases) drop(name string) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	delete(l.held, name)
}

func (l *leases) loseAll() {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	for _, cancel := range l.held {
		cancel(ErrLeaseLost)
	}
}
