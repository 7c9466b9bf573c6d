package store_test

import (
	"context"
	"testing"

	"github.com/signalbox-dev/signalbox/internal/platform/store"
	"github.com/signalbox-dev/signalbox/internal/platform/store/storetest"
)

func TestARepeatedStatementOutlivesFailuresAndCancellation(t *testing.T) {
	storetest.Each(t, func(t *testing.T, s *store.Store) {
		insert := func(name string, cancelled bool) error {
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			return s.Write(ctx, func(tx *store.Tx) error {
				var stored string
				err := tx.QueryRow(ctx, `INSERT INTO ticks (name, ticked_at) VALUES ($1, 1) RETURNING name`, name).Scan(&stored)
				if cancelled {
					cancel()
				}
				return err
			})
		}
		for _, step := range []struct {
			name             string
			cancelled, fails bool
		}{{"a", false, false}, {"b", false, false}, {"b", false, true}, {"c", true, true}, {"c", false, false}, {"d", false, false}} {
			if err := insert(step.name, step.cancelled); (err != nil) != step.fails {
				t.Errorf("%+v: %v", step, err)
			}
		}
	})
}
