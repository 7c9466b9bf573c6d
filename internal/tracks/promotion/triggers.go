package promotion

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/signalbox-dev/signalbox/internal/access/apply"
	"github.com/signalbox-dev/signalbox/internal/platform/github"
	"github.com/signalbox-dev/signalbox/internal/platform/queue"
	"github.com/signalbox-dev/signalbox/internal/platform/store"
	"github.com/signalbox-dev/signalbox/internal/resource"
	"github.com/signalbox-dev/signalbox/internal/server/schedule"
	"github.com/signalbox-dev/signalbox/internal/tracks"
)

// trigger is an occasion for a promotion. The same id and time give the same name, so a job that runs twice makes one.
type trigger struct {
	id      string
	at      time.Time
	subject resource.Subject
	source  string
	spec    resource.PromotionSpec
}

func (t trigger) start(ctx context.Context, writer apply.Writer, set *resource.TrackSet) (name string, err error) {
	sum := sha256.Sum256([]byte(set.Metadata.UID + t.id))
	name = fmt.Sprintf("%s%s-%x", resource.NamePrefix(set.Metadata.Name), t.at.UTC().Format("20060102-1504"), sum[:4])
	promotion := &resource.Promotion{Header: resource.Named(set.Metadata.Namespace, name), Spec: t.spec}
	promotion.Spec.TrackSetRef.Name = set.Metadata.Name
	if _, err := writer.Get(ctx, resource.RefOf(promotion)); !errors.Is(err, resource.ErrNotFound) {
		return name, err
	}
	_, err = writer.Apply(ctx, apply.Input{Subject: t.subject, Source: t.source, Object: promotion})
	return name, err
}

// agedTracks are those that a schedule moves: all but latest.
func agedTracks(set *resource.TrackSet) []string {
	return slices.DeleteFunc(rulesOf(set).Names(), func(name string) bool { return name == tracks.Latest })
}

// tick starts a track set's own scheduled run.
func (s *Service) tick(ctx context.Context, tx *apply.Tx, set *resource.TrackSet, due time.Time) error {
	if due.IsZero() || len(agedTracks(set)) == 0 {
		return nil
	}
	_, err := trigger{
		at: due, subject: resource.System(component), source: apply.SourceSchedule,
		spec: resource.PromotionSpec{Tracks: agedTracks(set), Reason: "scheduled: " + set.Timing().String()},
	}.start(ctx, tx, set)
	return err
}

// checkSchedule refuses a mistyped track now, and not at the first firing.
func checkSchedule(ctx context.Context, tx *apply.Tx, change apply.Change[resource.Schedule]) error {
	target := change.Object.Spec.Promote
	if target == nil {
		return nil
	}
	set, err := resource.Get[resource.TrackSet](ctx, tx, change.Object.Metadata.Namespace, target.TrackSetRef.Name)
	if err != nil {
		return resource.UnlessGone(err)
	}
	if _, err := selectTracks(set, target.Tracks); err != nil {
		return resource.Invalidf("spec.promote.tracks: %w", err)
	}
	return nil
}

// Fire is the handler of Schedules that promote.
func (s *Service) Fire(ctx context.Context, firing schedule.Firing) (summary string, err error) {
	target := firing.Schedule.Spec.Promote
	namespace := firing.Schedule.Metadata.Namespace
	set, err := resource.Get[resource.TrackSet](ctx, s.resources, namespace, target.TrackSetRef.Name)
	if err == nil && set.Spec.Suspend {
		return "skipped, as the TrackSet is suspended", nil
	}
	if err == nil {
		spec := resource.PromotionSpec{Tracks: target.Tracks, Reason: "Schedule " + firing.Schedule.Metadata.Name}
		if spec.Tracks == nil {
			spec.Tracks = agedTracks(set)
		}
		scheduled := trigger{firing.ID, firing.Due, resource.System(component), apply.SourceSchedule, spec}
		summary, err = scheduled.start(ctx, s.resources, set)
	}
	if resource.IsRefusal(err) {
		err = queue.Permanent(fmt.Errorf("promote TrackSet %s: %w", target.TrackSetRef.Name, err))
	}
	return "started Promotion " + summary, err
}

type published struct {
	Repository string    `json:"repository"`
	Tag        string    `json:"tag"`
	Received   time.Time `json:"received"`
}

// HearRelease queues a release event, if it is of a GA release.
func (s *Service) HearRelease(ctx context.Context, tx *store.Tx, event github.Event) error {
	// A new release sends both actions; a prerelease that is made GA sends only the second.
	if event.Action != "published" && event.Action != "released" || event.Release.Draft || event.Release.Prerelease {
		return nil
	}
	release := published{event.Repo().String(), event.Release.Tag, s.resources.Now()}
	return s.releases.Insert(ctx, s.options.Queue, tx, release)
}

func (s *Service) followers(ctx context.Context, repository string) ([]*resource.TrackSet, error) {
	query := resource.Query{Terms: []string{resource.FollowsReleasesOf(repository)}}
	return resource.List[resource.TrackSet](ctx, s.resources, query)
}

func (s *Service) followRelease(ctx context.Context, job queue.Job[published]) error {
	release := job.Args
	sets, err := s.followers(ctx, release.Repository)
	for _, set := range sets {
		rules := rulesOf(set)
		if set.Spec.Suspend || !slices.Contains(rules.Names(), tracks.Latest) || len(rules.Scheme.TagsOf(release.Tag)) == 0 {
			continue
		}
		promote := func(tx *apply.Tx) error { return release.promote(ctx, tx, set) }
		err = errors.Join(err, s.resources.Transact(ctx, promote))
	}
	return err
}

// promote starts a promotion of latest, unless the release's other event has started one that has not failed.
func (p published) promote(ctx context.Context, tx *apply.Tx, set *resource.TrackSet) error {
	earlier, err := promotionsOf(ctx, tx, resource.RefOf(set))
	if err != nil || slices.ContainsFunc(earlier, func(other *resource.Promotion) bool {
		twin := other.Spec.Version == p.Tag && p.Received.Sub(other.Metadata.CreationTimestamp) < maxImageWait
		return twin && other.Status.Condition(resource.Promoted).Status != resource.False
	}) {
		return err
	}
	spec := resource.PromotionSpec{Tracks: []string{tracks.Latest}, Version: p.Tag, Reason: "released in " + p.Repository}
	released := trigger{p.Tag + p.Received.String(), p.Received, resource.System(component), apply.SourceGitHub, spec}
	_, err = released.start(ctx, tx, set)
	return err
}
