package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"syscall"
	"time"

	_ "modernc.org/sqlite" // Registers the driver.
)

const (
	sqliteFile    = "signalbox.db"
	sqliteReaders = 8
	// dataDirPatience lets a restart overlap the last moments of the process before it.
	dataDirPatience = 3 * time.Second
)

func (s *Store) openSQLite(ctx context.Context, options Options) error {
	s.dialect = SQLite
	if options.DataDir == "" {
		return errors.New("no database is named; pass --data-dir DIR or --database postgres://…")
	}
	path, err := filepath.Abs(filepath.Join(options.DataDir, sqliteFile))
	if err != nil {
		return err
	}
	if options.Inspect {
		if _, err := os.Stat(path); err != nil {
			return fmt.Errorf("%w; pass the server's --data-dir", err)
		}
	} else {
		if err := s.claimDataDir(ctx, path); err != nil {
			return err
		}
		s.readiness.dir, s.readiness.minFree = filepath.Dir(path), minFreeBytes
		// A commit is on the disk before it returns. macOS needs fullfsync for that.
		s.writer, err = s.connectSQLite(ctx, path, 1,
			"journal_mode(WAL)", "synchronous(FULL)", "fullfsync(1)", "foreign_keys(1)", "journal_size_limit(67108864)")
		if err != nil {
			return err
		}
	}
	s.reader, err = s.connectSQLite(ctx, path, sqliteReaders, "query_only(1)")
	if options.Inspect {
		s.writer = s.reader
	}
	return err
}

func (s *Store) connectSQLite(ctx context.Context, path string, connections int, pragmas ...string) (*sql.DB, error) {
	settings := url.Values{"_pragma": append(pragmas, "busy_timeout(10000)", "case_sensitive_like(1)")}
	address := url.URL{Scheme: "file", Path: path, RawQuery: settings.Encode()}
	pool, err := sql.Open("sqlite", address.String())
	if err != nil {
		return nil, err
	}
	s.closers = append(s.closers, pool.Close)
	pool.SetMaxOpenConns(connections)
	pool.SetMaxIdleConns(connections)
	if err := pool.PingContext(ctx); err != nil {
		return nil, fmt.Errorf("open %s: %w; check that it is signalbox's database, or restore a backup", path, err)
	}
	return pool, nil
}

// claimDataDir makes this the directory's only server. The kernel drops the claim with the process.
func (s *Store) claimDataDir(ctx context.Context, database string) error {
	dir := filepath.Dir(database)
	lock, err := createPrivately(database)
	if err != nil {
		return fmt.Errorf("%w; pass a --data-dir that this user can write", err)
	}
	s.closers = append(s.closers, lock.Close)
	for deadline := time.Now().Add(dataDirPatience); ; {
		err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
		switch {
		case err == nil:
			return nil
		case !errors.Is(err, syscall.EWOULDBLOCK):
			return fmt.Errorf("lock %s: %w; keep --data-dir on a local disk", dir, err)
		case time.Now().After(deadline):
			return fmt.Errorf("another signalbox is using %s; stop it, or give all replicas one --database postgres://…", dir)
		}
		if err := pause(ctx, 20*time.Millisecond); err != nil {
			return err
		}
	}
}

// createPrivately makes the database's file readable by its owner alone, which SQLite would not,
// and returns the lock file beside it.
func createPrivately(database string) (*os.File, error) {
	if err := os.MkdirAll(filepath.Dir(database), 0o700); err != nil {
		return nil, err
	}
	if _, err := os.Stat(database); errors.Is(err, os.ErrNotExist) {
		if err := os.WriteFile(database, nil, 0o600); err != nil {
			return nil, err
		}
	}
	return os.OpenFile(database+".lock", os.O_CREATE|os.O_RDWR, 0o600)
}

func pause(ctx context.Context, duration time.Duration) error {
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(duration):
		return nil
	}
}
