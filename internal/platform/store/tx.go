package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
)

// writeAttempts bounds how often a transaction starts again after losing a deadlock.
const writeAttempts = 5

// Tx is a writing transaction. SQLite runs one at a time. PostgreSQL runs them side by side at
// READ COMMITTED, so take [Tx.Lock] before reading what you mean to change.
type Tx struct {
	sql         *sql.Tx
	dialect     Dialect
	afterCommit []func()
	statements  *statements
	bound       map[string]*sql.Stmt
}

// Write runs work in a transaction, and commits it if work returns nil. work may run again after
// a deadlock. It must write through tx alone and make no network call: on SQLite it holds the only
// writing connection.
func (s *Store) Write(ctx context.Context, work func(tx *Tx) error) error {
	for attempt := 1; ; attempt++ {
		err := s.writeOnce(ctx, work)
		if attempt == writeAttempts || !lostDeadlock(err) {
			s.readiness.observe(err)
			return err
		}
	}
}

func (s *Store) writeOnce(ctx context.Context, work func(tx *Tx) error) error {
	begun, err := s.writer.BeginTx(ctx, nil)
	if err != nil {
		return fmt.Errorf("begin a transaction: %w", err)
	}
	defer func() { _ = begun.Rollback() }()
	tx := &Tx{sql: begun, dialect: s.dialect, statements: &s.statements, bound: map[string]*sql.Stmt{}}
	if err := work(tx); err != nil {
		return err
	}
	if err := begun.Commit(); err != nil {
		return fmt.Errorf("commit: %w", errors.Join(err, ctx.Err()))
	}
	for _, action := range tx.afterCommit {
		action()
	}
	s.statements.learn(ctx, s.writer, tx.bound)
	return nil
}

// Exec runs a statement and returns how many rows it changed.
func (tx *Tx) Exec(ctx context.Context, query string, args ...any) (int64, error) {
	if statement := tx.statement(ctx, query); statement != nil {
		return changed(statement.ExecContext(context.WithoutCancel(ctx), portable(args)...))
	}
	return changed(tx.sql.ExecContext(ctx, query, portable(args)...))
}

// Query reads rows, which must be closed before the next statement.
func (tx *Tx) Query(ctx context.Context, query string, args ...any) (*sql.Rows, error) {
	if statement := tx.statement(ctx, query); statement != nil {
		return statement.QueryContext(context.WithoutCancel(ctx), portable(args)...)
	}
	return tx.sql.QueryContext(ctx, query, portable(args)...)
}

// QueryRow reads one row; without one, Scan returns sql.ErrNoRows.
func (tx *Tx) QueryRow(ctx context.Context, query string, args ...any) *sql.Row {
	if statement := tx.statement(ctx, query); statement != nil {
		return statement.QueryRowContext(context.WithoutCancel(ctx), portable(args)...)
	}
	return tx.sql.QueryRowContext(ctx, query, portable(args)...)
}

// Lock waits until no other transaction has locked key, and keeps it until this one ends.
func (tx *Tx) Lock(ctx context.Context, key string) error {
	if tx.dialect == SQLite {
		return nil
	}
	_, err := tx.Exec(ctx, `SELECT pg_advisory_xact_lock(hashtextextended(current_schema() || $1, 0))`, key)
	return err
}

// AfterCommit runs action once the transaction has committed, and never if it does not.
func (tx *Tx) AfterCommit(action func()) { tx.afterCommit = append(tx.afterCommit, action) }

// Dialect says which database this is, for the rare query that must differ.
func (tx *Tx) Dialect() Dialect { return tx.dialect }

// SQL returns the underlying transaction. It is for the job queue, which brings its own SQL.
func (tx *Tx) SQL() *sql.Tx { return tx.sql }
