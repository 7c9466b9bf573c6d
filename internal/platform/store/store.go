// Package store keeps signalbox's state in embedded SQLite or in PostgreSQL.
//
// One SQL text serves both: placeholders are $1, $2 and so on, and ON CONFLICT and RETURNING work
// alike. A time.Time argument is stored as Unix microseconds in a BIGINT; scan it with [Time].
package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
)

// Dialect names a database.
type Dialect string

// The databases that a Store runs on.
const (
	SQLite     Dialect = "sqlite"
	PostgreSQL Dialect = "postgres"
)

// Options say where the state is.
type Options struct {
	// DataDir holds the SQLite database. It is unused when URL is set.
	DataDir string
	// URL is a postgres:// address.
	URL string
	// Inspect opens an existing database for reading, beside a running server and without
	// migrating it.
	Inspect bool
}

// Store is an open database. Its own Query and QueryRow read what is committed and never wait for
// a writer.
type Store struct {
	dialect        Dialect
	writer, reader *sql.DB
	leases         *leases
	statements     statements
	readiness      readiness
	// closers run in reverse order.
	closers []func() error
}

// Open connects and brings the schema up to date. It refuses a schema from a newer release, and a
// data directory that another server is using.
func Open(ctx context.Context, options Options) (*Store, error) {
	s := &Store{leases: newLeases()}
	if err := s.open(ctx, options); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

func (s *Store) connect(ctx context.Context, options Options) error {
	if options.URL != "" {
		return s.openPostgres(ctx, options)
	}
	return s.openSQLite(ctx, options)
}

func (s *Store) open(ctx context.Context, options Options) error {
	if err := s.connect(ctx, options); err != nil || options.Inspect {
		return err
	}
	if err := s.migrate(ctx); err != nil {
		return err
	}
	if s.dialect == PostgreSQL {
		return s.join(ctx, options.URL)
	}
	return nil
}

// Close gives up this replica's leases and disconnects. Closing twice does no harm.
func (s *Store) Close() error {
	var err error
	for ; len(s.closers) > 0; s.closers = s.closers[:len(s.closers)-1] {
		err = errors.Join(err, s.closers[len(s.closers)-1]())
	}
	return err
}

// Dialect says which database this is, for the rare query that must differ.
func (s *Store) Dialect() Dialect { return s.dialect }

// Pool returns the connections that write. It is for the job queue, which brings its own SQL.
func (s *Store) Pool() *sql.DB { return s.writer }

// Ping reports whether the database answers.
func (s *Store) Ping(ctx context.Context) error {
	var one int
	if err := s.QueryRow(ctx, `SELECT 1`).Scan(&one); err != nil {
		return fmt.Errorf("reach the database: %w", err)
	}
	return nil
}
