package store_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/signalbox-dev/signalbox/internal/dev/testenv"
	"github.com/signalbox-dev/signalbox/internal/platform/store"
	"github.com/signalbox-dev/signalbox/internal/platform/store/storetest"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func exec(t testing.TB, q store.Querier, query string, args ...any) {
	t.Helper()
	_, err := q.Exec(t.Context(), query, args...)
	must(t, err)
}

func column[T any](t testing.TB, q store.Querier, query string) []T {
	t.Helper()
	values, err := store.All(t.Context(), q, store.Column[T], query)
	must(t, err)
	return values
}

func wantError(t testing.TB, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("error = %v, want one that says %q", err, text)
	}
}

func TestOnlyACommitIsSeenAndRunsItsActions(t *testing.T) {
	t.Parallel()
	storetest.Each(t, func(t *testing.T, s *store.Store) {
		var actions []string
		for name, result := range map[string]error{"kept": nil, "undone": errors.New("undo")} {
			err := s.Write(t.Context(), func(tx *store.Tx) error {
				exec(t, tx, `INSERT INTO ticks VALUES ($1, 0)`, name)
				if slices.Contains(column[string](t, s, `SELECT name FROM ticks`), name) {
					t.Error("a reader saw an open transaction's row")
				}
				tx.AfterCommit(func() { actions = append(actions, name) })
				return result
			})
			if !errors.Is(err, result) {
				t.Fatal(err)
			}
		}
		if rows := column[string](t, s, `SELECT name FROM ticks`); !slices.Equal(rows, []string{"kept"}) || !slices.Equal(actions, rows) {
			t.Errorf("rows %v, actions %v", rows, actions)
		}
	})
}

func TestTimesAndKeysReadAlikeOnBothDatabases(t *testing.T) {
	t.Parallel()
	storetest.Each(t, func(t *testing.T, s *store.Store) {
		moment := time.Date(2030, 1, 2, 3, 4, 5, 678901234, time.FixedZone("east", 3600))
		exec(t, s, `INSERT INTO ticks VALUES ('a', $1), ('B', $2), ('-c', $2)`, moment, time.Time{})
		var got, zero time.Time
		must(t, s.QueryRow(t.Context(), `SELECT max(ticked_at), min(ticked_at) FROM ticks`).Scan(store.Time(&got), store.Time(&zero)))
		if !got.Equal(moment.Truncate(time.Microsecond)) || !zero.IsZero() {
			t.Errorf("read %v and %v", got, zero)
		}
		if names := column[string](t, s, `SELECT name FROM ticks WHERE name NOT LIKE 'A' ORDER BY name`); !slices.Equal(names, []string{"-c", "B", "a"}) {
			t.Errorf("names = %v", names)
		}
	})
}

func TestALockedReadThenWriteLosesNoUpdate(t *testing.T) {
	t.Parallel()
	storetest.Each(t, func(t *testing.T, s *store.Store) {
		exec(t, s, `INSERT INTO ticks VALUES ('count', 0)`)
		var writers sync.WaitGroup
		for range 40 {
			writers.Go(func() {
				err := s.Write(t.Context(), func(tx *store.Tx) error {
					var count int64
					err := errors.Join(tx.Lock(t.Context(), "count"), tx.QueryRow(t.Context(), `SELECT ticked_at FROM ticks`).Scan(&count))
					_, failure := tx.Exec(t.Context(), `UPDATE ticks SET ticked_at = $1`, count+1)
					return errors.Join(err, failure)
				})
				if err != nil {
					t.Error(err)
				}
			})
		}
		writers.Wait()
		if count := column[int](t, s, `SELECT ticked_at FROM ticks`); count[0] != 40 {
			t.Errorf("count = %d", count[0])
		}
	})
}

func TestTheLoserOfADeadlockTriesAgain(t *testing.T) {
	t.Parallel()
	s := storetest.Postgres(t)
	var tries atomic.Int64
	var bothLocked, writers sync.WaitGroup
	bothLocked.Add(2)
	for _, keys := range [][2]string{{"a", "b"}, {"b", "a"}} {
		writers.Go(func() {
			meet := sync.OnceFunc(func() { bothLocked.Done(); bothLocked.Wait() })
			err := s.Write(t.Context(), func(tx *store.Tx) error {
				tries.Add(1)
				err := tx.Lock(t.Context(), keys[0])
				meet()
				return errors.Join(err, tx.Lock(t.Context(), keys[1]))
			})
			if err != nil {
				t.Error(err)
			}
		})
	}
	writers.Wait()
	if tries.Load() < 3 {
		t.Errorf("%d tries, so there was no deadlock", tries.Load())
	}
}

func TestANewerSchemaIsRefused(t *testing.T) {
	t.Parallel()
	storetest.EachDatabase(t, func(t *testing.T, options store.Options) {
		s := storetest.Open(t, options)
		exec(t, s, `INSERT INTO schema_migrations VALUES (9999)`)
		must(t, s.Close())
		_, err := store.Open(t.Context(), options)
		wantError(t, err, "has schema 9999, newer than")
	})
}

func TestReplicasMayStartTogether(t *testing.T) {
	t.Parallel()
	options := store.Options{URL: testenv.Postgres(t)}
	var starting sync.WaitGroup
	for range 3 {
		starting.Go(func() { storetest.Open(t, options) })
	}
	starting.Wait()
	live, err := storetest.Open(t, options).LiveReplicas(t.Context())
	if err != nil || len(live) != 4 {
		t.Errorf("live replicas = %v, %v", live, err)
	}
}

func TestADataDirectoryHasOneServerAndIsPrivate(t *testing.T) {
	t.Parallel()
	options := store.Options{DataDir: filepath.Join(t.TempDir(), "odd ?#% name")}
	storetest.Open(t, options)
	_, err := store.Open(t.Context(), options)
	wantError(t, err, "another signalbox is using")
	files, err := os.ReadDir(options.DataDir)
	must(t, err)
	for _, file := range files {
		if info, err := file.Info(); err != nil || info.Mode().Perm() != 0o600 {
			t.Errorf("%s: %v, %v", file.Name(), info, err)
		}
	}
}

func TestABadDatabaseIsNamedWithoutItsPassword(t *testing.T) {
	t.Parallel()
	garbage := t.TempDir()
	must(t, os.WriteFile(filepath.Join(garbage, "signalbox.db"), []byte(strings.Repeat("not a database\n", 99)), 0o600))
	for want, options := range map[string]store.Options{
		"not a valid PostgreSQL address": {URL: "postgres://user:hunter2%zz@127.0.0.1/db"},
		"or use --data-dir for SQLite":   {URL: "mysql://user:hunter2@127.0.0.1/db"},
		"that PostgreSQL is running":     {URL: "postgres://user:hunter2@" + testenv.FreeAddress(t) + "/db"},
		"or restore a backup":            {DataDir: garbage},
		"pass the server's --data-dir":   {DataDir: t.TempDir(), Inspect: true},
	} {
		_, err := store.Open(t.Context(), options)
		if wantError(t, err, want); err != nil && strings.Contains(err.Error(), "hunter2") {
			t.Errorf("the password shows: %v", err)
		}
	}
}

func idle(context.Context) error { return nil }

func TestALeaseHasOneHolder(t *testing.T) {
	t.Parallel()
	storetest.EachDatabase(t, func(t *testing.T, options store.Options) {
		first := storetest.Open(t, options)
		second := first
		if options.URL != "" {
			second = storetest.Open(t, options)
		}
		must(t, first.TryLease(t.Context(), "a", func(ctx context.Context) error {
			if err := second.TryLease(ctx, "a", idle); !errors.Is(err, store.ErrLeaseHeld) {
				t.Errorf("the second holder got %v", err)
			}
			impatient, cancel := context.WithTimeout(ctx, 20*time.Millisecond)
			defer cancel()
			wantError(t, second.Lease(impatient, "a", idle), `the lease "a"`)
			return second.TryLease(ctx, "b", idle)
		}))
		must(t, second.Lease(t.Context(), "a", idle))
	})
}

func TestAHolderCutOffFromTheDatabaseStopsAndThenRecovers(t *testing.T) {
	t.Parallel()
	postgres := testenv.StartPostgres(t)
	holder, other := storetest.Open(t, store.Options{URL: postgres.URL}), storetest.Open(t, store.Options{URL: postgres.URL})
	err := holder.TryLease(t.Context(), "a", func(ctx context.Context) error {
		postgres.Stop()
		<-ctx.Done()
		return context.Cause(ctx)
	})
	if !errors.Is(err, store.ErrLeaseLost) || holder.Ping(t.Context()) == nil {
		t.Fatalf("the holder got %v, or the database still answers", err)
	}
	postgres.Start()
	testenv.Eventually(t, "the other replica to get the lease", func() bool { return other.TryLease(t.Context(), "a", idle) == nil })
	must(t, holder.Write(t.Context(), func(*store.Tx) error { return nil }))
}

func TestConnectionsThatTheDatabaseHasEndedFailNoRequest(t *testing.T) {
	t.Parallel()
	postgres := testenv.StartPostgres(t)
	s, operator := storetest.Open(t, store.Options{URL: postgres.URL}), storetest.Open(t, store.Options{URL: postgres.URL + "&application_name=operator"})
	for name, request := range map[string]func() error{
		"read":        func() error { return s.Ping(t.Context()) },
		"transaction": func() error { return s.Write(t.Context(), func(*store.Tx) error { return nil }) },
	} {
		// pgx looks again only at a connection that it has not handed out for a second.
		for range 2 {
			must(t, s.Write(t.Context(), func(*store.Tx) error { return s.Ping(t.Context()) }))
		}
		exec(t, operator, `SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE application_name = 'signalbox' AND query !~ 'replicas'`)
		testenv.Eventually(t, "the connections to end", func() bool {
			return len(column[int](t, operator, `SELECT pid FROM pg_stat_activity WHERE application_name = 'signalbox' AND query !~ 'replicas'`)) == 0
		})
		if err := request(); err != nil {
			t.Errorf("the first %s afterwards: %v", name, err)
		}
	}
}
