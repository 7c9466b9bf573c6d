// Package promotion is the server's side of tracks: it turns schedules, releases, dispatches and
// people's requests into Promotions, and carries those out one repository at a time.
package promotion

import (
	"context"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/signalbox-dev/signalbox/internal/access/apply"
	"github.com/signalbox-dev/signalbox/internal/platform/oci"
	"github.com/signalbox-dev/signalbox/internal/platform/queue"
	"github.com/signalbox-dev/signalbox/internal/platform/slack"
	"github.com/signalbox-dev/signalbox/internal/platform/store"
	"github.com/signalbox-dev/signalbox/internal/resource"
	"github.com/signalbox-dev/signalbox/internal/server/schedule"
)

const component = "tracks"

// Options are what a Service works with. PublicURL and Metrics may be left out.
type Options struct {
	Resources  *apply.Service
	Store      *store.Store
	Queue      *queue.Queue
	Registries *oci.Client
	Slack      *slack.Client
	PublicURL  string
	Metrics    prometheus.Registerer
}

// Service promotes track sets.
type Service struct {
	options   Options
	resources *apply.Service
	ended     *prometheus.CounterVec

	runs, probes queue.Kind[resource.Ref]
	releases     queue.Kind[published]
	notices      queue.Kind[notice]
}

// New hooks the track kinds into the apply path and registers the service's jobs.
func New(options Options) *Service {
	byName := func(ref resource.Ref) string { return "tracks/" + ref.String() }
	s := &Service{
		options: options, resources: options.Resources,
		ended: promauto.With(options.Metrics).NewCounterVec(prometheus.CounterOpts{
			Name: "signalbox_promotions_total", Help: "Promotions that have ended, by the reason of their Promoted condition.",
		}, []string{"reason"}),
		runs: queue.Kind[resource.Ref]{
			Name: "tracks.promote", Key: byName, Attempts: runAttempts, Timeout: 10 * time.Minute,
		},
		probes:   queue.Kind[resource.Ref]{Name: "tracks.probe", Key: byName, Timeout: 2 * probeTimeout},
		releases: queue.Kind[published]{Name: "tracks.release"},
		// Slack takes about one message a second, and the tries last a quarter of an hour.
		notices: queue.Kind[notice]{
			Name: "tracks.slack", Key: func(n notice) string { return "slack/" + n.Channel }, Attempts: 11,
		},
	}
	q := options.Queue
	s.runs.HandleOrGiveUp(q, s.run, s.giveUp)
	s.probes.Handle(q, s.probe)
	s.releases.Handle(q, s.followRelease)
	s.notices.Handle(q, s.post)
	sweep := queue.Kind[struct{}]{Name: "tracks.sweep"}
	sweep.Handle(q, s.sweep)
	sweep.Every(q, 15*time.Minute, struct{}{})

	schedule.Keep(s.resources, q, s.tick)
	apply.Register(s.resources, apply.Hooks[resource.TrackSet]{
		Written: func(ctx context.Context, tx *apply.Tx, change apply.Change[resource.TrackSet]) error {
			return s.probes.Insert(ctx, q, tx.Store, resource.RefOf(change.Object))
		},
	})
	apply.Register(s.resources, apply.Hooks[resource.Promotion]{
		Prepare: s.prepare, Written: s.written, CheckDelete: checkDelete, Deleted: taintDeleted,
	})
	apply.Register(s.resources, apply.Hooks[resource.Schedule]{Check: checkSchedule})
	return s
}

func (s *Service) written(ctx context.Context, tx *apply.Tx, change apply.Change[resource.Promotion]) error {
	if change.Object.Finished() {
		return nil
	}
	return s.runs.Insert(ctx, s.options.Queue, tx.Store, resource.RefOf(change.Object))
}

// checkDelete lets a delete cancel a promotion only until it starts to write.
func checkDelete(_ context.Context, _ *apply.Tx, change apply.Change[resource.Promotion]) error {
	if promotion := change.Object; len(promotion.Status.Attempted) > 0 && !promotion.Finished() {
		return resource.Conflictf("%s has begun to move tags; delete it once it has ended", resource.RefOf(promotion))
	}
	return nil
}

// sweep picks up promotions whose jobs are lost, as after a restore.
func (s *Service) sweep(ctx context.Context, _ queue.Job[struct{}]) error {
	query := resource.Query{Kind: resource.KindPromotion, Terms: []string{resource.UnfinishedPromotion}}
	unfinished, err := resource.ListAll(ctx, s.resources, query)
	for _, promotion := range unfinished {
		if err := s.runs.Enqueue(ctx, s.options.Queue, resource.RefOf(promotion)); err != nil {
			return err
		}
	}
	return err
}
