package store

import (
	"context"
	"database/sql"
	"fmt"
	"time"
)

// Querier runs statements. *Store and *Tx are Queriers, so one function can serve inside and
// outside a transaction.
type Querier interface {
	// Exec runs a statement and returns how many rows it changed.
	Exec(ctx context.Context, query string, args ...any) (int64, error)
	Query(ctx context.Context, query string, args ...any) (*sql.Rows, error)
	QueryRow(ctx context.Context, query string, args ...any) *sql.Row
}

// Scanner is one row of a result.
type Scanner interface {
	Scan(destinations ...any) error
}

// Exec runs one writing statement by itself and returns how many rows it changed.
func (s *Store) Exec(ctx context.Context, query string, args ...any) (int64, error) {
	return changed(s.writer.ExecContext(ctx, query, portable(args)...))
}

// Query reads rows. A write with RETURNING belongs in [Store.Write].
func (s *Store) Query(ctx context.Context, query string, args ...any) (*sql.Rows, error) {
	return s.reader.QueryContext(ctx, query, portable(args)...)
}

// QueryRow reads one row; without one, Scan returns sql.ErrNoRows.
func (s *Store) QueryRow(ctx context.Context, query string, args ...any) *sql.Row {
	return s.reader.QueryRowContext(ctx, query, portable(args)...)
}

// All runs a query and collects what scan makes of each row.
func All[T any](ctx context.Context, q Querier, scan func(Scanner) (T, error), query string, args ...any) ([]T, error) {
	rows, err := q.Query(ctx, query, args...)
	if err != nil {
		return nil, err
	}
	defer func() { _ = rows.Close() }()
	var all []T
	for rows.Next() {
		item, err := scan(rows)
		if err != nil {
			return nil, err
		}
		all = append(all, item)
	}
	return all, rows.Err()
}

// Column scans a row of one column, for [All].
func Column[T any](row Scanner) (T, error) {
	var value T
	err := row.Scan(&value)
	return value, err
}

func changed(result sql.Result, err error) (int64, error) {
	if err != nil {
		return 0, err
	}
	return result.RowsAffected()
}

// portable turns times into integers, which both databases order and round alike.
func portable(args []any) []any {
	converted := make([]any, len(args))
	for i, arg := range args {
		converted[i] = arg
		if moment, ok := arg.(time.Time); ok {
			converted[i] = int64(0)
			if !moment.IsZero() {
				converted[i] = moment.UnixMicro()
			}
		}
	}
	return converted
}

// Time scans a BIGINT of Unix microseconds into destination, in UTC. NULL and 0 are the zero time.
func Time(destination *time.Time) sql.Scanner { return timeScanner{destination} }

type timeScanner struct{ destination *time.Time }

func (s timeScanner) Scan(value any) error {
	micros, ok := value.(int64)
	if !ok && value != nil {
		return fmt.Errorf("a stored time is a %T, not an integer", value)
	}
	*s.destination = time.Time{}
	if micros != 0 {
		*s.destination = time.UnixMicro(micros).UTC()
	}
	return nil
}
