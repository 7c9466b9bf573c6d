package store_test

import (
	"testing"
	"time"

	"github.com/signalbox-dev/signalbox/internal/platform/store"
	"github.com/signalbox-dev/signalbox/internal/platform/store/storetest"
	"github.com/signalbox-dev/signalbox/internal/resource"
)

func TestOnlyAConditionThatIsLeftOutMatchesAnyValue(t *testing.T) {
	storetest.Each(t, func(t *testing.T, s *store.Store) {
		if _, err := s.Exec(t.Context(), `INSERT INTO ticks VALUES ('a', 1), ('b?', 2)`); err != nil {
			t.Fatal(err)
		}
		for name, tc := range map[string]struct {
			where *store.Where
			want  int
		}{
			"an empty name":   {store.Matching(`name = ?`, ""), 0},
			"a zero":          {store.Matching(`ticked_at = ?`, 0), 0},
			"no filter":       {store.Matching(`ticked_at > ?`, 0).AndIf(false, `name = ?`, ""), 2},
			"a filter":        {store.Matching(`ticked_at > ?`, 0).AndIf(true, `name = ?`, "a"), 1},
			"a ? in the data": {store.Matching(`name = ? AND ticked_at = ?`, "b?", 2), 1},
		} {
			var got int
			err := s.QueryRow(t.Context(), `SELECT count(*) FROM ticks WHERE `+tc.where.String(), tc.where.Args...).Scan(&got)
			if err != nil || got != tc.want {
				t.Errorf("%s: %d rows, %v; want %d", name, got, err, tc.want)
			}
		}
	})
}

func TestEventsSinceATimeNeedNotBeInOrder(t *testing.T) {
	storetest.Each(t, func(t *testing.T, s *store.Store) {
		must(t, s.Write(t.Context(), func(tx *store.Tx) (err error) {
			// Replicas' clocks differ.
			for _, second := range []int64{1, 5, 2, 4} {
				_, err = store.ResourcesIn(tx).Append(t.Context(), resource.AuditEvent{Time: time.Unix(second, 0)})
			}
			return err
		}))
		for since, want := range map[int64]int{1: 4, 4: 2, 5: 1, 6: 0} {
			query := resource.AuditQuery{Since: time.Unix(since, 0)}
			page, err := store.ResourcesIn(s).Events(t.Context(), query, []string{resource.Wildcard})
			if err != nil || len(page.Items) != want {
				t.Errorf("since %d: %d events, %v; want %d", since, len(page.Items), err, want)
			}
		}
	})
}
