package promotion

import (
	"context"
	"errors"
	"time"

	"github.com/signalbox-dev/signalbox/internal/access/apply"
	"github.com/signalbox-dev/signalbox/internal/resource"
	"github.com/signalbox-dev/signalbox/internal/tracks"
)

// Overview is a track set as people look at it.
type Overview struct {
	TrackSet *resource.TrackSet `json:"trackSet"`
	// State has the release stream, where each track is on it and its next move. It is zero if
	// the registry could not be read, and RegistryError then says why.
	State         tracks.State `json:"state,omitzero"`
	RegistryError string       `json:"registryError,omitempty"`
	// NextRuns gives, by track, the scheduled run that will make its next move.
	NextRuns map[string]time.Time `json:"nextRuns"`
	// Promotions are newest first, and empty if the viewer may not list them.
	Promotions []*resource.Promotion `json:"promotions,omitempty"`
}

// Overview reads a track set and its registry, for a viewer who may get the track set.
func (s *Service) Overview(ctx context.Context, viewer apply.View, namespace, name string) (Overview, error) {
	set, err := resource.Get[resource.TrackSet](ctx, viewer, namespace, name)
	if err != nil {
		return Overview{}, err
	}
	overview := Overview{TrackSet: set}
	overview.Promotions, err = promotionsOf(ctx, viewer, resource.RefOf(set))
	if err != nil && !errors.Is(err, resource.ErrForbidden) {
		return Overview{}, err
	}
	repository, err := s.options.Registries.Repository(set.Spec.Repository)
	if err != nil {
		return Overview{}, err
	}
	ctx, cancel := context.WithTimeout(ctx, planTimeout)
	defer cancel()
	now := s.resources.Now()
	overview.State, err = tracks.ReadScheduledState(ctx, repository, rulesOf(set), today(set, now), scheduleOf(set, now))
	if err != nil {
		overview.RegistryError = err.Error()
	}
	overview.NextRuns = map[string]time.Time{}
	for _, track := range overview.State.Tracks {
		if track.Scheduled != nil {
			overview.NextRuns[track.Name] = track.Scheduled.Time
		}
	}
	return overview, nil
}

// Preview plans some of a track set's tracks, or all, for a viewer who may get it. The registry's
// trouble is the report's Error. To ask for exactly these moves, put its Record in a Promotion.
func (s *Service) Preview(
	ctx context.Context, viewer apply.View, namespace, name string, names []string,
) (tracks.Report, error) {
	set, err := resource.Get[resource.TrackSet](ctx, viewer, namespace, name)
	if err != nil {
		return tracks.Report{}, err
	}
	rules, err := rulesOf(set).Select(names)
	if err != nil {
		return tracks.Report{}, resource.Invalidf("%w", err)
	}
	plan, err := s.planNow(ctx, set, rules, nil)
	return tracks.NewReport(plan, false, tracks.Outcome{Err: err}), nil
}

// scheduleOf gives a track set's own runs after now. They leave latest alone.
func scheduleOf(set *resource.TrackSet, now time.Time) tracks.Schedule {
	line, err := set.Timing().Line()
	if err != nil || set.Spec.Suspend {
		return nil
	}
	return func(track tracks.Track, from tracks.Day) (time.Time, tracks.Day) {
		if track.Name == tracks.Latest {
			return time.Time{}, 0
		}
		// No zone begins a day earlier than 26 hours before its noon in UTC.
		run := line.Next(now)
		if earliest := from.Noon(time.UTC).Add(-27 * time.Hour); earliest.After(now) {
			run = line.Next(earliest)
		}
		dayOfRun := func() tracks.Day { return tracks.DayOf(today(set, run.UTC())) }
		for !run.IsZero() && dayOfRun() < from {
			run = line.Next(run)
		}
		return run, dayOfRun()
	}
}
