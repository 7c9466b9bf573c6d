package promotion

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/signalbox-dev/signalbox/internal/access/apply"
	"github.com/signalbox-dev/signalbox/internal/platform/oci"
	"github.com/signalbox-dev/signalbox/internal/resource"
	"github.com/signalbox-dev/signalbox/internal/resource/cronline"
	"github.com/signalbox-dev/signalbox/internal/tracks"
)

// planTimeout bounds the planning that a request waits for.
const planTimeout = 2 * time.Minute

// prepare puts the plan into a promotion that someone will have to approve. It takes no lock.
func (s *Service) prepare(ctx context.Context, reader resource.Reader, change apply.Change[resource.Promotion]) error {
	promotion := change.Object
	// A replay carries the plan that was approved, which the run compares with the registry.
	if change.Previous != nil || change.Source == apply.SourceReplay {
		return nil
	}
	if promotion.Spec.Taint != nil && change.Subject.Kind != resource.SubjectSystem {
		return resource.Invalidf("spec.taint: only the server sets it; use `signalbox release reject`")
	}
	set, err := trackSetOf(ctx, reader, promotion)
	if errors.Is(err, resource.ErrNotFound) {
		const message = "TrackSet %s is not stored yet, so there is no plan to show; apply this once it is"
		return resource.Invalidf(message, promotion.Spec.TrackSetRef.Name)
	} else if err != nil {
		return err
	}
	rules, err := rulesFor(set, promotion)
	if err != nil {
		return resource.Invalidf("%w", err)
	}
	unattended := change.Subject.Kind == resource.SubjectSystem || promotion.OnlyLatest()
	if unattended && promotion.Spec.Plan == nil {
		return nil
	}
	plan, err := s.planNow(ctx, set, rules, promotion.Spec.Plan)
	if errors.Is(err, tracks.ErrDrifted) {
		return resource.Conflictf("%w", err)
	} else if err != nil {
		return err
	}
	promotion.Spec.Plan = plan.Record()
	return nil
}

func (s *Service) planNow(
	ctx context.Context, set *resource.TrackSet, rules tracks.Rules, expected *resource.PromotionPlan,
) (tracks.Plan, error) {
	repository, err := s.options.Registries.Repository(set.Spec.Repository)
	if err != nil {
		return tracks.Plan{}, err
	}
	ctx, cancel := context.WithTimeout(ctx, planTimeout)
	defer cancel()
	return planRemaining(ctx, repository, rules, expected, nil, today(set, s.resources.Now()))
}

func trackSetOf(
	ctx context.Context, reader resource.Reader, promotion *resource.Promotion,
) (*resource.TrackSet, error) {
	return resource.Get[resource.TrackSet](ctx, reader, promotion.Metadata.Namespace, promotion.Spec.TrackSetRef.Name)
}

func rulesOf(set *resource.TrackSet) tracks.Rules {
	return tracks.Rules{Scheme: tracks.Scheme(set.Spec.Scheme), Tracks: set.Tracks()}
}

func selectTracks(set *resource.TrackSet, names []string) (tracks.Rules, error) {
	rules, err := rulesOf(set).Select(names)
	if err != nil {
		// Not wrapped: a refusal is quiet, and a run that cannot start must be heard of.
		return tracks.Rules{}, fmt.Errorf("%s; TrackSet %s has %v", err.Error(), set.Metadata.Name, rulesOf(set).Names())
	}
	return rules, nil
}

// rulesFor narrows a track set's rules to a promotion's tracks.
func rulesFor(set *resource.TrackSet, promotion *resource.Promotion) (tracks.Rules, error) {
	rules, err := selectTracks(set, promotion.Spec.Tracks)
	if err != nil {
		return tracks.Rules{}, err
	}
	if version := promotion.Spec.Version; version != "" && len(rules.Scheme.TagsOf(version)) == 0 {
		return tracks.Rules{}, fmt.Errorf("%s is not a %s version", version, rules.Scheme)
	}
	return rules, nil
}

// today is now, in whichever of UTC and the track set's zone is ahead. Pipelines date their
// releases in one or the other, and a release from "tomorrow" would not reach latest.
func today(set *resource.TrackSet, now time.Time) time.Time {
	if zone, err := cronline.Zone(set.Spec.TimeZone); err == nil && tracks.DayOf(now.In(zone)) > tracks.DayOf(now) {
		return now.In(zone)
	}
	return now
}

// planRemaining plans from the live registry the tracks that have not landed and, if a plan was
// approved, fails unless the two agree.
func planRemaining(
	ctx context.Context, registry tracks.Reader, rules tracks.Rules,
	approved *resource.PromotionPlan, landed []tracks.Move, now time.Time,
) (tracks.Plan, error) {
	remaining := func(all []tracks.Track) []tracks.Track {
		return slices.DeleteFunc(slices.Clone(all), func(track tracks.Track) bool { return moves(landed, track.Name) })
	}
	rules.Tracks = remaining(rules.Tracks)
	live, err := tracks.NewPlan(ctx, registry, rules, now)
	if err != nil || approved == nil {
		return live, err
	}
	if !oci.SameRepository(approved.Repository, live.Repository) {
		return tracks.Plan{}, fmt.Errorf("%w: it was made for another repository; plan again", tracks.ErrDrifted)
	}
	approvedRules := tracks.Rules{Scheme: tracks.Scheme(approved.Scheme), Tracks: remaining(approved.Tracks)}
	return tracks.Confirm(tracks.Plan{Rules: approvedRules, Held: approved.Held, Moves: approved.Moves}, live)
}

func moves(list []tracks.Move, track string) bool {
	return slices.ContainsFunc(list, func(move tracks.Move) bool { return move.Track == track })
}
