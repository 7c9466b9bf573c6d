package store

import (
	"math"
	"strings"
	"testing"
	"time"

	"github.com/signalbox-dev/signalbox/internal/dev/testenv"
)

func openForTest(t *testing.T, options Options) *Store {
	t.Helper()
	s, err := Open(t.Context(), options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = s.Close() })
	return s
}

func TestSQLiteSyncsEveryCommit(t *testing.T) {
	const full = 2
	var level int
	err := openForTest(t, Options{DataDir: t.TempDir()}).writer.QueryRowContext(t.Context(), `PRAGMA synchronous`).Scan(&level)
	if err != nil || level != full {
		t.Errorf("synchronous is %d, %v", level, err)
	}
}

func TestAFullDiskIsNotReady(t *testing.T) {
	s := openForTest(t, Options{DataDir: t.TempDir()})
	if err := s.Ready(t.Context()); err != nil {
		t.Fatal(err)
	}
	s.readiness.minFree = math.MaxUint64
	if err := s.Ready(t.Context()); err == nil || !strings.Contains(err.Error(), "MiB free") {
		t.Errorf("got %v", err)
	}
}

func TestADatabaseThatTakesNoWriteIsNotReady(t *testing.T) {
	check := func(t *testing.T, options Options, readOnly string) {
		s := openForTest(t, options)
		s.writer.SetMaxOpenConns(1)
		for value, ready := range []bool{true, false} {
			if _, err := s.Exec(t.Context(), readOnly+[]string{"off", "on"}[value]); err != nil {
				t.Fatal(err)
			}
			s.readiness.written.Store(nil)
			if err := s.Ready(t.Context()); (err == nil) != ready || s.Ping(t.Context()) != nil {
				t.Errorf("got %v, want ready: %t", err, ready)
			}
		}
	}
	t.Run("sqlite", func(t *testing.T) { check(t, Options{DataDir: t.TempDir()}, `PRAGMA query_only = `) })
	t.Run("postgres", func(t *testing.T) {
		check(t, Options{URL: testenv.Postgres(t)}, `SET default_transaction_read_only = `)
	})
}

func TestAWriteThatFoundNoRoomCountsThoughTheProbeFits(t *testing.T) {
	s := openForTest(t, Options{DataDir: t.TempDir()})
	if _, err := s.Exec(t.Context(), `PRAGMA max_page_count = 200`); err != nil {
		t.Fatal(err)
	}
	err := s.Write(t.Context(), func(tx *Tx) error {
		_, err := tx.Exec(t.Context(), `INSERT INTO ticks VALUES ($1, 0)`, strings.Repeat("x", 1<<20))
		return err
	})
	if err == nil || s.Ready(t.Context()) == nil {
		t.Errorf("ready after a write that ended with %v", err)
	}
	s.readiness.refused.Store(new(time.Now().Add(-troubleLife)))
	if err := s.Ready(t.Context()); err != nil {
		t.Errorf("later: %v", err)
	}
}
