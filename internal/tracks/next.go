package tracks

import (
	"context"
	"maps"
	"slices"
	"time"
)

// NextMove is the first move that a promotion would make if no tag changed meanwhile.
type NextMove struct {
	Version string `json:"version,omitempty"`
	Date    Day    `json:"date"`
}

// ScheduledMove is the move that a scheduled run will make if no tag changes meanwhile. By then a
// newer release than that of the NextMove may have come of age.
type ScheduledMove struct {
	NextMove
	Time time.Time `json:"time"`
}

// Schedule gives the first run that promotes a track on or after a day, with the day that the run
// takes for today. The time is zero if there will be none.
type Schedule func(track Track, from Day) (time.Time, Day)

// moveOn returns what the plan of a day would write to a track, or nil.
func (l *listing) moveOn(ctx context.Context, track Track, day Day) (*NextMove, error) {
	plan := Plan{Today: day}
	if err := l.planTrack(ctx, track, &plan); err != nil || len(plan.Writes()) == 0 {
		return nil, err
	}
	return &NextMove{Version: plan.Writes()[0].Version, Date: day}, nil
}

// firstMove plans today, and then each day on which a release above the track's own comes of age.
func (l *listing) firstMove(ctx context.Context, track Track, current release) (*NextMove, error) {
	if move, err := l.moveOn(ctx, track, l.today); move != nil || err != nil || l.digests[track.Name+holdSuffix] != "" {
		return move, err
	}
	days := map[Day]bool{}
	for _, r := range l.releases {
		if current.tag != "" && r.version.compare(current.version) <= 0 {
			break
		}
		due, tainted, err := l.dueUnlessTainted(ctx, r, track)
		if err != nil {
			return nil, err
		}
		if !tainted && due > l.today {
			days[due] = true
		}
	}
	for _, day := range slices.Sorted(maps.Keys(days)) {
		if move, err := l.moveOn(ctx, track, day); move != nil || err != nil {
			return move, err
		}
	}
	return nil, nil
}

func (l *listing) scheduledMove(ctx context.Context, state TrackState, schedule Schedule) (*ScheduledMove, error) {
	if state.Next == nil || schedule == nil {
		return nil, nil
	}
	run, day := schedule(state.Track, state.Next.Date)
	if run.IsZero() {
		return nil, nil
	}
	move, err := l.moveOn(ctx, state.Track, day)
	if move == nil {
		return nil, err
	}
	if state.Held {
		move.Version = state.HoldVersion
	}
	return &ScheduledMove{*move, run}, nil
}
