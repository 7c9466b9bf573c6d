package queue_test

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"sync"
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

type job = queue.Job[string]

var (
	plain = queue.Kind[string]{Name: "test.plain"}
	keyed = queue.Kind[string]{Name: "keyed", Key: owner}
)

// owner is the part of a job's argument before the slash.
func owner(args string) string {
	name, _, _ := strings.Cut(args, "/")
	return name
}

func each(t *testing.T, test func(t *testing.T, s *store.Store, q *queue.Queue)) {
	t.Parallel()
	storetest.Each(t, func(t *testing.T, s *store.Store) { test(t, s, queuetest.New(t, s)) })
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func receive[T any](t testing.TB, from <-chan T) T {
	t.Helper()
	select {
	case value := <-from:
		return value
	case <-time.After(testenv.Patience):
		t.Fatal("nothing arrived")
		panic("unreachable")
	}
}

func wantDepth(t *testing.T, q *queue.Queue, want ...queue.Depth) {
	t.Helper()
	got, err := q.Depths(t.Context())
	if err != nil || !slices.Equal(got, want) {
		t.Fatalf("depths = %+v, %v; want %+v", got, err, want)
	}
}

func TestAJobLivesAndDiesWithItsTransaction(t *testing.T) {
	each(t, func(t *testing.T, s *store.Store, q *queue.Queue) {
		ran := make(chan string, 2)
		plain.Handle(q, func(ctx context.Context, j job) error {
			ran <- j.Args + " " + logs.Fields(ctx)["delivery"]
			return nil
		})
		queuetest.Run(t, q)
		ctx := logs.With(t.Context(), "delivery", "d-1")
		undo := errors.New("undo")
		err := s.Write(ctx, func(tx *store.Tx) error { return errors.Join(plain.Insert(ctx, q, tx, "undone"), undo) })
		if !errors.Is(err, undo) {
			t.Fatal(err)
		}
		must(t, plain.Enqueue(ctx, q, "kept\x00"))
		queuetest.Settle(t, q)
		if got := receive(t, ran); got != "kept\x00 d-1" || len(ran) > 0 {
			t.Fatalf("ran %q and %d more", got, len(ran))
		}
	})
}

func TestEqualWaitingJobsMergeAtTheEarlierTime(t *testing.T) {
	each(t, func(t *testing.T, _ *store.Store, q *queue.Queue) {
		must(t, keyed.EnqueueAfter(t.Context(), q, "a/1", time.Hour))
		must(t, keyed.EnqueueAfter(t.Context(), q, "a/1", 2*time.Hour))
		wantDepth(t, q, queue.Depth{Kind: "keyed", Later: 1})
		for _, args := range []string{"a/1", "a/1", "a/2"} {
			must(t, keyed.Enqueue(t.Context(), q, args))
		}
		wantDepth(t, q, queue.Depth{Kind: "keyed", Ready: 2})
	})
}

func TestAJobThatWaitsForItsKeyIsNotOneForLater(t *testing.T) {
	each(t, func(t *testing.T, s *store.Store, q *queue.Queue) {
		var ran atomic.Bool
		keyed.Handle(q, func(context.Context, job) error { ran.Store(true); return nil })
		queuetest.Run(t, q)
		must(t, s.Lease(t.Context(), "a", func(ctx context.Context) error {
			must(t, keyed.Enqueue(ctx, q, "a/1"))
			testenv.Eventually(t, "the job to be put back three times", func() bool {
				if depths, err := q.Depths(ctx); err != nil || len(depths) != 1 || depths[0].Later > 0 {
					t.Fatalf("depths = %+v, %v", depths, err)
				}
				var snoozes int
				must(t, s.QueryRow(ctx, `SELECT coalesce(CAST(metadata ->> 'snoozes' AS INTEGER), 0) FROM river_job`).Scan(&snoozes))
				return snoozes >= 3
			})
			return nil
		}))
		if queuetest.Settle(t, q); !ran.Load() {
			t.Error("the queue settled before the job ran")
		}
	})
}

func TestAWakeUpEndsASnooze(t *testing.T) {
	each(t, func(t *testing.T, _ *store.Store, q *queue.Queue) {
		attempts := make(chan int, 8)
		keyed.Handle(q, func(_ context.Context, j job) error {
			attempts <- j.Attempt
			return queue.Snooze(time.Hour)
		})
		queuetest.Run(t, q)
		for range 3 {
			must(t, keyed.Enqueue(t.Context(), q, "a"))
			if attempt := receive(t, attempts); attempt != 1 {
				t.Fatalf("attempt = %d", attempt)
			}
			queuetest.Settle(t, q)
		}
		wantDepth(t, q, queue.Depth{Kind: "keyed", Later: 1})
	})
}

// Writers raise counters and wake their keys at random. Whatever the interleaving, no two jobs of a
// key overlap, and the last job of each key sees the last write.
func TestNoWakeUpIsLostAndNoKeyRunsTwiceAtOnce(t *testing.T) {
	t.Parallel()
	storetest.EachDatabase(t, func(t *testing.T, options store.Options) {
		const keys, writers, writes = 3, 4, 30
		var inside, seen [keys]atomic.Int64
		s := storetest.Open(t, options)
		_, err := s.Exec(t.Context(), `CREATE TABLE writes (name TEXT)`)
		must(t, err)
		count := func(ctx context.Context, name string) (n int64, err error) {
			err = s.QueryRow(ctx, `SELECT count(*) FROM writes WHERE name = $1`, name).Scan(&n)
			return n, err
		}
		stores := []*store.Store{s}
		if options.URL != "" {
			stores = append(stores, storetest.Open(t, options), storetest.Open(t, options))
		}
		var queues []*queue.Queue
		for _, replica := range stores {
			q := queuetest.New(t, replica)
			keyed.Handle(q, func(ctx context.Context, j job) error {
				key, _ := strconv.Atoi(j.Args)
				if inside[key].Add(1) > 1 {
					t.Errorf("key %d ran twice at once", key)
				}
				defer inside[key].Add(-1)
				n, err := count(ctx, j.Args)
				time.Sleep(3 * time.Millisecond)
				seen[key].Store(n)
				return errors.Join(err, queue.Snooze(time.Hour))
			})
			queuetest.Run(t, q)
			queues = append(queues, q)
		}
		var writing sync.WaitGroup
		for writer := range writers {
			writing.Go(func() {
				random := rand.New(rand.NewPCG(1, uint64(writer)))
				for range writes {
					name, replica := strconv.Itoa(random.IntN(keys)), random.IntN(len(stores))
					err := stores[replica].Write(t.Context(), func(tx *store.Tx) error {
						_, err := tx.Exec(t.Context(), `INSERT INTO writes VALUES ($1)`, name)
						return errors.Join(err, keyed.Insert(t.Context(), queues[replica], tx, name))
					})
					if err != nil {
						t.Error(err)
					}
					time.Sleep(time.Duration(random.IntN(8)) * time.Millisecond)
				}
			})
		}
		writing.Wait()
		for key := range keys {
			want, err := count(t.Context(), strconv.Itoa(key))
			must(t, err)
			testenv.Eventually(t, "a job to see the last write", func() bool { return seen[key].Load() == want })
		}
	})
}

func TestFailures(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct {
		work      func(ctx context.Context) error
		wantLasts []bool
		wantCause string
	}{
		"an error is retried":    {func(context.Context) error { return errors.New("flaky\x00") }, []bool{false, true}, "flaky"},
		"a permanent one is not": {func(context.Context) error { return queue.Permanent(errors.New("gone")) }, []bool{false}, "gone"},
		"a panic is an error":    {func(context.Context) error { panic("bug") }, []bool{false, true}, "panic: bug"},
		"a timeout is an error":  {func(ctx context.Context) error { <-ctx.Done(); return ctx.Err() }, []bool{false, true}, "deadline"},
	} {
		t.Run(name, func(t *testing.T) {
			each(t, func(t *testing.T, _ *store.Store, q *queue.Queue) {
				kind := queue.Kind[string]{Name: "failing", Attempts: 2, Timeout: 10 * time.Millisecond}
				lasts, causes := make(chan bool, 8), make(chan error, 1)
				kind.HandleOrGiveUp(q,
					func(ctx context.Context, j job) error { lasts <- j.Last; return tc.work(ctx) },
					func(ctx context.Context, _ string, cause error) error {
						if ctx.Err() != nil {
							t.Error("giving up has no time left")
						}
						causes <- cause
						return nil
					})
				queuetest.Run(t, q)
				must(t, kind.Enqueue(t.Context(), q, ""))
				if cause := receive(t, causes); !strings.Contains(cause.Error(), tc.wantCause) {
					t.Errorf("cause = %v", cause)
				}
				queuetest.Settle(t, q)
				wantDepth(t, q)
				var got []bool
				for len(lasts) > 0 {
					got = append(got, <-lasts)
				}
				if !slices.Equal(got, tc.wantLasts) {
					t.Errorf("Last = %v, want %v", got, tc.wantLasts)
				}
			})
		})
	}
}

func TestAQuietGroupOvertakesABusyOne(t *testing.T) {
	each(t, func(t *testing.T, _ *store.Store, q *queue.Queue) {
		kind := queue.Kind[string]{Name: "fair", Group: owner, Concurrency: 1}
		order := make(chan string, 32)
		kind.Handle(q, func(_ context.Context, j job) error { order <- j.Args; return nil })
		for i := range 30 {
			must(t, kind.Enqueue(t.Context(), q, "busy/"+strconv.Itoa(i)))
		}
		must(t, kind.Enqueue(t.Context(), q, "quiet/0"))
		queuetest.Run(t, q)
		ahead := 0
		for receive(t, order) != "quiet/0" {
			ahead++
		}
		if ahead != 4 {
			t.Fatalf("%d busy jobs ran first, want 4", ahead)
		}
	})
}

func TestAShutdownCostsNoAttempt(t *testing.T) {
	each(t, func(t *testing.T, s *store.Store, q *queue.Queue) {
		must(t, keyed.Enqueue(t.Context(), q, "a"))
		for range 2 {
			q := queuetest.New(t, s)
			attempts := make(chan int, 1)
			keyed.Handle(q, func(ctx context.Context, j job) error {
				attempts <- j.Attempt
				<-ctx.Done()
				return ctx.Err()
			})
			stop := queuetest.Run(t, q)
			if attempt := receive(t, attempts); attempt != 1 {
				t.Fatalf("attempt = %d", attempt)
			}
			stop()
		}
	})
}

func TestTicksRepeatAndAreSharedAmongReplicas(t *testing.T) {
	each(t, func(t *testing.T, s *store.Store, q *queue.Queue) {
		const interval = 200 * time.Millisecond
		var ticks atomic.Int64
		began := time.Now()
		for _, q := range []*queue.Queue{q, queuetest.New(t, s), queuetest.New(t, s)} {
			plain.Handle(q, func(context.Context, job) error { ticks.Add(1); return nil })
			plain.Every(q, interval, "")
			queuetest.Run(t, q)
		}
		testenv.Eventually(t, "ten ticks", func() bool { return ticks.Load() >= 10 })
		if got, most := ticks.Load(), 3+int64(time.Since(began)/interval); got > most {
			t.Fatalf("%d ticks, want at most %d", got, most)
		}
	})
}

// BenchmarkWakeUp measures from a job's insertion to the start of its handler.
func BenchmarkWakeUp(b *testing.B) {
	for name, open := range map[string]func(testing.TB) *store.Store{"sqlite": storetest.SQLite, "postgres": storetest.Postgres} {
		b.Run(name, func(b *testing.B) {
			q := queuetest.New(b, open(b))
			started := make(chan struct{}, 1)
			keyed.Handle(q, func(context.Context, job) error { started <- struct{}{}; return nil })
			queuetest.Run(b, q)
			for i := 0; b.Loop(); i++ {
				must(b, keyed.Enqueue(b.Context(), q, strconv.Itoa(i)))
				<-started
			}
		})
	}
}
