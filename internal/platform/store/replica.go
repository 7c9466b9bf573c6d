package store

import (
	"context"
	"database/sql"
	"fmt"
	"maps"
	"time"
)

const (
	heartbeatInterval = 2 * time.Second
	// A replica stops its leased work after selfFence without a heartbeat, which is before the
	// others take it for dead after replicaLife.
	selfFence   = 9 * time.Second
	replicaLife = 12 * time.Second

	// Only PostgreSQL's clock judges who is alive, so replicas' clocks need not agree.
	databaseNow  = `(extract(epoch FROM clock_timestamp()) * 1000000)::BIGINT`
	liveReplicas = `SELECT id FROM replicas WHERE expires_at > ` + databaseNow
)

// Replica names this process among those that share the database.
func (s *Store) Replica() string { return s.leases.replica }

// LiveReplicas names the processes that have shown a recent sign of life.
func (s *Store) LiveReplicas(ctx context.Context) ([]string, error) {
	if s.dialect == SQLite {
		return []string{s.Replica()}, nil
	}
	return All(ctx, s, Column[string], liveReplicas)
}

// join starts the heartbeat, on a connection of its own so that a busy pool cannot hold it up.
func (s *Store) join(ctx context.Context, address string) error {
	pool, err := s.connectPostgres(ctx, address, 1)
	if err != nil {
		return err
	}
	if err := s.beat(ctx, pool); err != nil {
		return fmt.Errorf("register this replica: %w", err)
	}
	ctx, stop := context.WithCancel(context.WithoutCancel(ctx))
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		s.keepBeating(ctx, pool)
	}()
	s.closers = append(s.closers, func() error {
		stop()
		<-stopped
		s.leave(context.WithoutCancel(ctx), pool)
		return nil
	})
	return nil
}

func (s *Store) keepBeating(ctx context.Context, pool *sql.DB) {
	fence := time.AfterFunc(selfFence, s.leases.loseAll)
	defer fence.Stop()
	for wait := heartbeatInterval; pause(ctx, wait) == nil; {
		sent := time.Now()
		if err := s.beat(ctx, pool); err != nil {
			wait = heartbeatInterval / 10
			continue
		}
		wait = heartbeatInterval
		fence.Reset(selfFence - time.Since(sent))
		s.leases.mutex.Lock()
		unreleased := maps.Clone(s.leases.unreleased)
		s.leases.mutex.Unlock()
		for token, name := range unreleased {
			s.releaseLease(ctx, name, token)
		}
	}
}

func (s *Store) beat(ctx context.Context, pool *sql.DB) error {
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	_, err := pool.ExecContext(ctx, `
		WITH gone AS (DELETE FROM replicas WHERE id <> $1 AND expires_at < `+databaseNow+` - $3 RETURNING id),
		freed AS (DELETE FROM leases WHERE replica IN (SELECT id FROM gone))
		INSERT INTO replicas (id, expires_at) VALUES ($1, `+databaseNow+` + $2)
		ON CONFLICT (id) DO UPDATE SET expires_at = excluded.expires_at`,
		s.Replica(), replicaLife.Microseconds(), time.Hour.Microseconds())
	return err
}

// leave spares the others the wait for this replica to expire, which is what happens if it fails.
func (s *Store) leave(ctx context.Context, pool *sql.DB) {
	s.leases.loseAll()
	ctx, cancel := context.WithTimeout(ctx, heartbeatInterval)
	defer cancel()
	_, _ = pool.ExecContext(ctx, `UPDATE replicas SET expires_at = 0 WHERE id = $1`, s.Replica())
}
