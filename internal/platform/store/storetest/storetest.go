// Package storetest runs tests on both of the store's databases.
package storetest

import (
	"testing"

	"github.com/signalbox-dev/signalbox/internal/dev/testenv"
	"github.com/signalbox-dev/signalbox/internal/platform/store"
)

// Each runs test as two subtests, on a fresh SQLite and a fresh PostgreSQL database.
func Each(t *testing.T, test func(t *testing.T, s *store.Store)) {
	t.Helper()
	EachDatabase(t, func(t *testing.T, options store.Options) { test(t, Open(t, options)) })
}

// EachDatabase is Each for a test that opens the database itself, as one of restarts does.
func EachDatabase(t *testing.T, test func(t *testing.T, options store.Options)) {
	t.Helper()
	t.Run("sqlite", func(t *testing.T) { test(t, store.Options{DataDir: t.TempDir()}) })
	t.Run("postgres", func(t *testing.T) { test(t, store.Options{URL: testenv.Postgres(t)}) })
}

// SQLite opens a fresh SQLite database.
func SQLite(t testing.TB) *store.Store {
	t.Helper()
	return Open(t, store.Options{DataDir: t.TempDir()})
}

// Postgres opens a fresh PostgreSQL database.
func Postgres(t testing.TB) *store.Store {
	t.Helper()
	return Open(t, store.Options{URL: testenv.Postgres(t)})
}

// Open opens a store until the test ends.
func Open(t testing.TB, options store.Options) *store.Store {
	t.Helper()
	s, err := store.Open(t.Context(), options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := s.Close(); err != nil {
			t.Errorf("close the store: %v", err)
		}
	})
	return s
}
