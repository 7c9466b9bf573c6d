package store_test

import (
	"testing"

	"github.com/signalbox-dev/signalbox/internal/platform/store"
	"github.com/signalbox-dev/signalbox/internal/platform/store/storetest"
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
