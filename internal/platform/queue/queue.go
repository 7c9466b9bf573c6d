// Package queue runs durable jobs on River, in the store's database and transactions.
package queue

import (
	"cmp"
	"context"
	"database/sql"
	"fmt"
	"log/slog"
	"runtime"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/riverqueue/river"
	"github.com/riverqueue/river/rivermigrate"
	"github.com/riverqueue/river/rivertype"

	"github.com/signalbox-dev/signalbox/internal/platform/store"
)

const (
	// pollInterval is how soon a replica sees work that another one queued and had no room for.
	pollInterval = time.Second
	// riverPollInterval is long since River asks once for each kind, where one query serves for all.
	riverPollInterval = time.Minute
	// fetchCooldown batches the fetches of a burst.
	fetchCooldown = 5 * time.Millisecond
	// stopPatience bounds the wait for a job that ignores its context, or for a database that is down.
	stopPatience = 5 * time.Second
)

// Options tune a Queue. The zero value works.
type Options struct {
	Logger *slog.Logger
	// Retention is how long finished jobs are kept, a day by default.
	Retention time.Duration
	// Grace is how long running jobs may go on once Run's context has ended, 5 s by default.
	Grace time.Duration
	// Metrics may be nil.
	Metrics prometheus.Registerer
}

// Queue inserts jobs, and works those of the kinds that have a handler.
type Queue struct {
	store    *store.Store
	options  Options
	driver   *wakingDriver
	inserter *river.Client[*sql.Tx]
	handlers map[string]*handler
	ticks    []tick
	metrics  *metrics
	pace     *pace
	// working holds the IDs of the jobs that this process is running.
	working sync.Map
}

// New prepares the job tables. Jobs can be inserted at once, and are worked during Run.
func New(ctx context.Context, s *store.Store, options Options) (*Queue, error) {
	options.Logger = cmp.Or(options.Logger, slog.New(slog.DiscardHandler))
	options.Retention = cmp.Or(options.Retention, 24*time.Hour)
	options.Grace = cmp.Or(options.Grace, 5*time.Second)
	q := &Queue{
		store: s, options: options, driver: newWakingDriver(s),
		handlers: map[string]*handler{}, pace: newPace(runtime.GOMAXPROCS(0)),
	}
	q.metrics = newMetrics(q)
	if options.Metrics != nil {
		options.Metrics.MustRegister(q.metrics)
	}
	var err error
	q.inserter, err = river.NewClient(q.driver, &river.Config{
		Logger: riverLogger(q.options.Logger),
		// A delayed job is fetched when its time comes, without waiting for River's elected scheduler.
		Hooks: []rivertype.Hook{river.HookInsertBeginFunc(func(_ context.Context, job *rivertype.JobInsertParams) error {
			job.State = rivertype.JobStateAvailable
			return nil
		})},
	})
	if err != nil {
		return nil, err
	}
	if err := s.Lease(ctx, "schema/jobs", q.migrate); err != nil {
		return nil, fmt.Errorf("prepare the job tables: %w", err)
	}
	return q, nil
}

func (q *Queue) migrate(ctx context.Context) error {
	migrator, err := rivermigrate.New(q.driver, &rivermigrate.Config{Logger: riverLogger(q.options.Logger)})
	if err != nil {
		return err
	}
	if _, err := migrator.Migrate(ctx, rivermigrate.DirectionUp, nil); err != nil {
		return err
	}
	return q.requeueRestored(ctx)
}

// Run works jobs until ctx ends. Jobs still running after the grace period are interrupted, and
// will run again at no cost in attempts.
func (q *Queue) Run(ctx context.Context) error {
	if len(q.handlers) == 0 {
		<-ctx.Done()
		return nil
	}
	client, err := q.start(ctx)
	if client == nil {
		return err
	}
	var background sync.WaitGroup
	background.Go(func() { q.keepRescuing(ctx) })
	background.Go(func() { q.repeat(ctx, "look for jobs", pollInterval, func() error { return q.poll(ctx) }) })
	for _, t := range q.ticks {
		background.Go(func() { q.keepTicking(ctx, t) })
	}
	background.Wait()
	select {
	case <-client.Stopped():
	case <-time.After(q.options.Grace + stopPatience):
		q.options.Logger.WarnContext(ctx, "leaving jobs that did not stop; they will run again")
	}
	return nil
}

// start outwaits a database that has just gone away. It returns no client if ctx ends first.
func (q *Queue) start(ctx context.Context) (*river.Client[*sql.Tx], error) {
	for {
		client, err := river.NewClient(q.driver, q.workerConfig())
		if err != nil {
			return nil, fmt.Errorf("set up the job workers: %w", err)
		}
		if err = client.Start(ctx); err == nil {
			return client, nil
		}
		if q.warn(ctx, "start the job workers", err); !pause(ctx, pollInterval) {
			return nil, nil
		}
	}
}

func (q *Queue) workerConfig() *river.Config {
	workers := river.NewWorkers()
	river.AddWorker(workers, &worker{queue: q})
	queues := map[string]river.QueueConfig{}
	var longest time.Duration
	for name, h := range q.handlers {
		queues[name] = river.QueueConfig{MaxWorkers: h.concurrency}
		longest = max(longest, h.timeout)
	}
	return &river.Config{
		ID:                q.store.Replica(),
		Logger:            riverLogger(q.options.Logger),
		Workers:           workers,
		Queues:            queues,
		FetchCooldown:     fetchCooldown,
		FetchPollInterval: riverPollInterval,
		SoftStopTimeout:   q.options.Grace,
		// These two only catch a job that ignores its own deadline; see rescue.go for crashes.
		JobTimeout:                  longest + giveUpTimeout + time.Minute,
		RescueStuckJobsAfter:        longest + giveUpTimeout + 2*time.Minute,
		CompletedJobRetentionPeriod: q.options.Retention,
		CancelledJobRetentionPeriod: q.options.Retention,
		DiscardedJobRetentionPeriod: q.options.Retention,
	}
}

// poll wakes the kinds that have a job ready.
func (q *Queue) poll(ctx context.Context) error {
	ready, err := store.All(ctx, q.store, store.Column[string], `SELECT DISTINCT queue FROM river_job WHERE `+q.isReady())
	for _, queueName := range ready {
		q.driver.wake(queueName, 0)
	}
	return err
}

func (q *Queue) isReady() string {
	if q.store.Dialect() == store.SQLite {
		return `state = 'available' AND scheduled_at <= datetime('now', 'subsec')`
	}
	return `state = 'available' AND scheduled_at <= now()`
}
