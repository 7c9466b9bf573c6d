package tracks

import (
	"context"
	"fmt"
	"iter"
	"slices"
	"time"

	"github.com/signalbox-dev/signalbox/internal/resource"
)

// Move points a track at a digest.
type Move = resource.TrackMove

// Plan is what one promotion would do.
type Plan struct {
	Repository string `json:"repository"`
	Today      Day    `json:"today"`
	Rules      Rules  `json:"rules"`
	// Held lists the held tracks that are in place, and Reconciles those that have left their hold.
	Held       []string `json:"held"`
	Reconciles []Move   `json:"reconciles"`
	Moves      []Move   `json:"moves"`
	Warnings   []string `json:"warnings"`
}

// Writes returns everything that the plan moves, in order.
func (p Plan) Writes() []Move { return slices.Concat(p.Reconciles, p.Moves) }

// Record returns the plan as a Promotion holds it.
func (p Plan) Record() *resource.PromotionPlan {
	return &resource.PromotionPlan{
		Repository: p.Repository, Scheme: string(p.Rules.Scheme), Tracks: p.Rules.Tracks,
		Held: p.Held, Moves: p.Writes(), Warnings: p.Warnings,
	}
}

// NewPlan reads a repository and plans its tracks for the day of now, in now's time zone.
func NewPlan(ctx context.Context, registry Reader, rules Rules, now time.Time) (Plan, error) {
	l, err := readListing(ctx, registry, rules.Scheme, now)
	if err != nil {
		return Plan{}, err
	}
	return l.plan(ctx, rules)
}

func (l *listing) plan(ctx context.Context, rules Rules) (Plan, error) {
	plan := Plan{
		Repository: l.registry.String(), Today: l.today, Rules: rules,
		Held: []string{}, Reconciles: []Move{}, Moves: []Move{}, Warnings: []string{},
	}
	for _, track := range rules.Tracks {
		if err := l.planTrack(ctx, track, &plan); err != nil {
			return Plan{}, err
		}
	}
	if len(l.releases) == 0 && len(l.listed) > 0 {
		plan.warnf("none of the %d tags of %s is a %s release; check the scheme", len(l.listed), l.registry, l.scheme)
	}
	return plan, nil
}

func (l *listing) planTrack(ctx context.Context, track Track, plan *Plan) error {
	current, err := l.digest(ctx, track.Name)
	if err != nil {
		return err
	}
	hold, err := l.digest(ctx, track.Name+holdSuffix)
	switch {
	case err != nil:
		return err
	case hold == "":
		return l.advance(ctx, track, current, plan)
	case hold == current:
		plan.Held = append(plan.Held, track.Name)
	default:
		plan.Reconciles = append(plan.Reconciles, Move{Track: track.Name, Digest: hold, FromDigest: current})
	}
	return nil
}

// advance plans the move, if any, of a track that is not held and is at the digest current: to the
// newest release that is old enough and whose image is not tainted, unless the track is ahead of that.
func (l *listing) advance(ctx context.Context, track Track, current string, plan *Plan) error {
	for target, err := range l.oldEnough(ctx, track, current, plan.Today) {
		if err != nil {
			return err
		}
		move := Move{Track: track.Name, Version: target.tag, FromDigest: current}
		if move.Digest, err = l.digest(ctx, target.tag); err != nil || move.Digest == current {
			return err
		}
		split := l.after(target.version)
		if current != "" {
			notOlder := slices.Clone(l.releases[:split])
			slices.Reverse(notOlder)
			if ahead, err := l.find(ctx, notOlder, current); err != nil || ahead != nil {
				return err
			}
		}
		twin, err := l.taintedAs(ctx, target.tag)
		if twin != "" {
			plan.warnf("%s passes over %s, which is the same image as the tainted %s", track.Name, target.tag, twin)
			continue
		}
		if err == nil && current != "" {
			move.FromVersion, err = l.origin(ctx, move, split, plan)
		}
		plan.Moves = append(plan.Moves, move)
		return err
	}
	return nil
}

// oldEnough yields, newest first, the releases that a track may have on a day and that have no taint marker.
func (l *listing) oldEnough(ctx context.Context, track Track, current string, day Day) iter.Seq2[release, error] {
	return func(yield func(release, error) bool) {
		for batch := range batches(l.releases) {
			if l.scheme == SemVer {
				l.readAges(ctx, batch, current)
			}
			for _, r := range batch {
				// An image's age costs requests, and nothing below the track's own release can matter.
				if current != "" && l.digests[r.tag] == current {
					return
				}
				due, tainted, err := l.dueUnlessTainted(ctx, r, track)
				if (err != nil || !tainted && due <= day) && !yield(r, err) {
					return
				}
			}
		}
	}
}

// origin names the release that a move leaves, searching from the index first, and warns if there is none.
func (l *listing) origin(ctx context.Context, move Move, first int, plan *Plan) (string, error) {
	end := min(first+searchDepth, len(l.releases))
	from, err := l.find(ctx, l.releases[first:end], move.FromDigest)
	if err != nil {
		return "", err
	}
	if from != nil {
		return from.tag, nil
	}
	searched := "no release"
	if end < len(l.releases) {
		searched = fmt.Sprintf("none of the %d newest releases", end)
	}
	plan.warnf("%s is on the unknown digest %s, which matches %s, so its move to %s may go back to an older image",
		move.Track, move.FromDigest, searched, move.Version)
	return "", nil
}

func (p *Plan) warnf(format string, args ...any) {
	p.Warnings = append(p.Warnings, fmt.Sprintf(format, args...))
}
