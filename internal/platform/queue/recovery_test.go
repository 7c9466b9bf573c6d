package queue_test

import (
	"bytes"
	"context"
	"errors"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/signalbox-dev/signalbox/internal/dev/testenv"
	"github.com/signalbox-dev/signalbox/internal/platform/logs"
	"github.com/signalbox-dev/signalbox/internal/platform/queue"
	"github.com/signalbox-dev/signalbox/internal/platform/queue/queuetest"
	"github.com/signalbox-dev/signalbox/internal/platform/store"
	"github.com/signalbox-dev/signalbox/internal/platform/store/storetest"
)

// crash leaves every job as a replica would that died during the given attempt.
func crash(t *testing.T, s *store.Store, attempt int) {
	replicas := `ARRAY['gone']`
	if s.Dialect() == store.SQLite {
		replicas = `jsonb('["gone"]')`
	}
	_, err := s.Exec(t.Context(), `UPDATE river_job SET state = 'running', attempted_at = created_at, attempt = $1, attempted_by = `+replicas, attempt)
	must(t, err)
}

func TestADeadReplicasJobRunsAgain(t *testing.T) {
	each(t, func(t *testing.T, s *store.Store, q *queue.Queue) {
		must(t, keyed.Enqueue(t.Context(), q, "a"))
		crash(t, s, 1)
		attempts := make(chan int, 1)
		keyed.Handle(q, func(_ context.Context, j job) error { attempts <- j.Attempt; return nil })
		queuetest.Run(t, q)
		if attempt := receive(t, attempts); attempt != 2 {
			t.Errorf("attempt = %d", attempt)
		}
	})
}

func TestAJobThatKeepsKillingItsProcessIsGivenUp(t *testing.T) {
	each(t, func(t *testing.T, s *store.Store, q *queue.Queue) {
		must(t, plain.Enqueue(t.Context(), q, "a"))
		crash(t, s, 10)
		causes := make(chan error, 1)
		plain.HandleOrGiveUp(q,
			func(context.Context, job) error { return queue.Permanent(errors.New("it ran")) },
			func(_ context.Context, _ string, cause error) error { causes <- cause; return nil })
		queuetest.Run(t, q)
		if cause := receive(t, causes); !strings.Contains(cause.Error(), "died") {
			t.Errorf("cause = %v", cause)
		}
	})
}

func TestWorkGoesOnAfterPostgreSQLRestarts(t *testing.T) {
	t.Parallel()
	postgres := testenv.StartPostgres(t)
	q := queuetest.New(t, storetest.Open(t, store.Options{URL: postgres.URL}))
	started, restarted := make(chan string, 8), make(chan struct{})
	keyed.Handle(q, func(_ context.Context, j job) error {
		started <- j.Args
		<-restarted
		return nil
	})
	postgres.Stop()
	queuetest.Run(t, q)
	postgres.Start()
	must(t, keyed.Enqueue(t.Context(), q, "a/before"))
	receive(t, started)
	postgres.Stop()
	if err := keyed.Enqueue(t.Context(), q, "a/during"); err == nil {
		t.Error("a job was acknowledged with no database")
	}
	close(restarted)
	postgres.Start()
	must(t, keyed.Enqueue(t.Context(), q, "a/after"))
	// The job whose result was lost may run twice.
	for args := receive(t, started); args != "a/after"; args = receive(t, started) {
		if args != "a/before" {
			t.Errorf("%s ran", args)
		}
	}
}

func TestAJobThatIgnoresItsContextDoesNotHoldUpAShutdown(t *testing.T) {
	t.Parallel()
	q, err := queue.New(t.Context(), storetest.SQLite(t), queue.Options{Grace: time.Millisecond})
	must(t, err)
	started, stopped := make(chan struct{}), make(chan struct{})
	plain.Handle(q, func(context.Context, job) error { close(started); <-t.Context().Done(); return nil })
	stop := queuetest.Run(t, q)
	must(t, plain.Enqueue(t.Context(), q, ""))
	receive(t, started)
	go func() { stop(); close(stopped) }()
	receive(t, stopped)
}

func TestUnfinishedJobsSurviveARestoreIntoEitherDatabase(t *testing.T) {
	each(t, func(t *testing.T, s *store.Store, q *queue.Queue) {
		plain.Handle(q, func(context.Context, job) error { return nil })
		stop := queuetest.Run(t, q)
		must(t, plain.Enqueue(t.Context(), q, "finished"))
		queuetest.Settle(t, q)
		stop()
		must(t, keyed.Enqueue(logs.With(t.Context(), "delivery", "d-1"), q, "a/now"))
		must(t, keyed.EnqueueAfter(t.Context(), q, "a/later", time.Hour))
		var backup bytes.Buffer
		_, err := s.Backup(t.Context(), &backup)
		must(t, err)
		storetest.EachDatabase(t, func(t *testing.T, target store.Options) {
			_, err := store.Restore(t.Context(), target, bytes.NewReader(backup.Bytes()))
			must(t, err)
			restored := storetest.Open(t, target)
			queuetest.New(t, restored)
			q, ran := queuetest.New(t, restored), make(chan string, 4)
			keyed.Handle(q, func(ctx context.Context, j job) error { ran <- j.Args + " " + logs.Fields(ctx)["delivery"]; return nil })
			queuetest.Run(t, q)
			if got := receive(t, ran); got != "a/now d-1" {
				t.Errorf("ran %q", got)
			}
			queuetest.Settle(t, q)
			wantDepth(t, q, queue.Depth{Kind: "keyed", Later: 1})
		})
	})
}

func TestPruningGoesOnUntilNothingOldIsLeft(t *testing.T) {
	each(t, func(t *testing.T, _ *store.Store, q *queue.Queue) {
		var batches atomic.Int64
		batches.Store(3)
		q.Prune("things", 48*time.Hour, func(_ context.Context, before time.Time) (int64, error) {
			if age := time.Since(before); age < 48*time.Hour || age > 49*time.Hour {
				t.Errorf("asked to remove what is %s old", age)
			}
			return batches.Add(-1), nil
		})
		q.Prune("heirlooms", 0, func(context.Context, time.Time) (int64, error) {
			t.Error("pruned what is to be kept for ever")
			return 0, nil
		})
		queuetest.Run(t, q)
		testenv.Eventually(t, "the last batch", func() bool { return batches.Load() == 0 })
		queuetest.Settle(t, q)
	})
}

func TestOldFinishedJobsAreRemoved(t *testing.T) {
	each(t, func(t *testing.T, s *store.Store, q *queue.Queue) {
		for _, args := range []string{"old", "recent"} {
			must(t, plain.Enqueue(t.Context(), q, args))
		}
		_, err := s.Exec(t.Context(), `UPDATE river_job SET state = 'completed', finalized_at = CASE id WHEN 1 THEN '2020-01-01 00:00:00' ELSE created_at END`)
		must(t, err)
		plain.Handle(q, func(context.Context, job) error { return nil })
		queuetest.Run(t, q)
		testenv.Eventually(t, "only the recent job to be left", func() bool {
			left, err := store.All(t.Context(), s, store.Column[int], `SELECT id FROM river_job`)
			return err == nil && len(left) == 1 && left[0] == 2
		})
	})
}
