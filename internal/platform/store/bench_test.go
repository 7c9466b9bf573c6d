package store_test

import (
	"bytes"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/signalbox-dev/signalbox/internal/dev/testenv"
	"github.com/signalbox-dev/signalbox/internal/platform/store"
	"github.com/signalbox-dev/signalbox/internal/platform/store/storetest"
	"github.com/signalbox-dev/signalbox/internal/resource"
)

const benchEvents = 100_000

// BenchmarkLongAuditLog reads, backs up and restores a log whose events are a microsecond apart.
func BenchmarkLongAuditLog(b *testing.B) {
	b.Run("sqlite", func(b *testing.B) {
		benchLongAuditLog(b, func(b *testing.B) store.Options { return store.Options{DataDir: b.TempDir()} })
	})
	b.Run("postgres", func(b *testing.B) {
		benchLongAuditLog(b, func(b *testing.B) store.Options { return store.Options{URL: testenv.Postgres(b)} })
	})
}

func benchLongAuditLog(b *testing.B, newDatabase func(*testing.B) store.Options) {
	options := newDatabase(b)
	s := storetest.Open(b, options)
	_, err := s.Exec(b.Context(), fmt.Sprintf(`WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < %d)
		INSERT INTO audit_events (happened_at, subject, source, verb, kind, namespace, name, outcome, detail, object)
		SELECT i, 'admin', 'api', 'create', 'Project', 'default', 'p' || i, 'created', '%s', '' FROM n`,
		benchEvents, strings.Repeat("detail ", 40)))
	must(b, err)
	for name, tc := range map[string]struct {
		query resource.AuditQuery
		want  int
	}{
		"newest":   {resource.AuditQuery{}, resource.DefaultPageSize},
		"by name":  {resource.AuditQuery{Name: "p7"}, 1},
		"recent":   {resource.AuditQuery{Since: time.UnixMicro(benchEvents - 9)}, 10},
		"no match": {resource.AuditQuery{Outcome: resource.Refused}, 0},
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				page, err := store.ResourcesIn(s).Events(b.Context(), tc.query, []string{resource.Wildcard})
				if err != nil || len(page.Items) != tc.want {
					b.Fatal(len(page.Items), err)
				}
			}
		})
	}
	backup := backUp(b, options)
	b.Run("backup", func(b *testing.B) {
		for b.Loop() {
			backUp(b, options)
		}
	})
	b.Run("restore", func(b *testing.B) {
		for b.Loop() {
			_, err := store.Restore(b.Context(), newDatabase(b), bytes.NewReader(backup))
			must(b, err)
		}
	})
}
