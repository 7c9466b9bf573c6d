package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

// The modes of access(2).
const mayWrite, maySearch = 2, 1

// Condition is what a server would find at its start.
type Condition struct {
	// New says that no server has used the database yet.
	New bool
	// Pending counts the migrations that it lacks.
	Pending int
}

// Examine tells whether a server could start on a database, and changes nothing. Unless the
// database is New, it then lends it to read.
func Examine(ctx context.Context, options Options, read func(*Store) error) (condition Condition, err error) {
	if options.URL == "" {
		if exists, err := examineDataDir(options.DataDir); err != nil || !exists {
			return Condition{New: true}, err
		}
	}
	options.Inspect = true
	s, err := Open(ctx, options)
	if err != nil {
		return condition, err
	}
	defer func() { err = errors.Join(err, s.Close()) }()
	if condition, err = s.condition(ctx); err != nil || condition.New {
		return condition, err
	}
	return condition, read(s)
}

// examineDataDir reports whether the database's file exists, and refuses one that could not be written.
func examineDataDir(dir string) (exists bool, err error) {
	const remedy = "pass a --data-dir that this user can write"
	database := filepath.Join(dir, sqliteFile)
	if err = syscall.Access(database, mayWrite); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return false, fmt.Errorf("%w; %s", &os.PathError{Op: "write", Path: database, Err: err}, remedy)
	}
	exists = err == nil
	for ; ; dir = filepath.Dir(dir) {
		if err := syscall.Access(dir, mayWrite|maySearch); err == nil {
			return exists, nil
		} else if !errors.Is(err, fs.ErrNotExist) || dir == filepath.Dir(dir) {
			return false, fmt.Errorf("%w; %s", &os.PathError{Op: "write", Path: dir, Err: err}, remedy)
		}
	}
}

func (s *Store) condition(ctx context.Context) (Condition, error) {
	// Not a read-only transaction, or PostgreSQL would not tell whether the connection is one.
	begun, err := s.reader.BeginTx(ctx, &sql.TxOptions{})
	if err != nil {
		return Condition{}, err
	}
	defer func() { _ = begun.Rollback() }()
	tx := &Tx{sql: begun, dialect: s.dialect}
	if s.dialect == PostgreSQL {
		if err := examineRights(ctx, tx); err != nil {
			return Condition{}, err
		}
	}
	used, err := hasTable(ctx, tx, "schema_migrations")
	if err != nil {
		return Condition{}, fmt.Errorf("%w; check that it is signalbox's database, or restore a backup", err)
	}
	if !used {
		return Condition{New: true}, nil
	}
	_, missing, err := sortMigrations(ctx, tx)
	return Condition{Pending: len(missing)}, err
}

func examineRights(ctx context.Context, tx *Tx) error {
	var readOnly, creates bool
	err := tx.QueryRow(ctx, `SELECT current_setting('transaction_read_only') = 'on',
		COALESCE(has_schema_privilege(current_schema(), 'CREATE'), false)`).
		Scan(&readOnly, &creates)
	switch {
	case err != nil:
		return err
	case readOnly:
		return errors.New("the database is read-only; point --database at the primary")
	case !creates:
		return errors.New("this user may not create tables; make it the database's owner, or grant it CREATE on the schema")
	}
	return nil
}
