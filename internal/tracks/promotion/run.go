package promotion

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/signalbox-dev/signalbox/internal/platform/oci"
	"github.com/signalbox-dev/signalbox/internal/platform/queue"
	"github.com/signalbox-dev/signalbox/internal/platform/store"
	"github.com/signalbox-dev/signalbox/internal/resource"
	"github.com/signalbox-dev/signalbox/internal/tracks"
)

const (
	// runAttempts ride out a quarter of a minute of a registry's trouble, so that people hear of more soon.
	runAttempts = 5
	// maxImageWait is how long after a release its image may come.
	maxImageWait = 2 * time.Hour
	// maxRateLimitWait is how long rate limits are waited out. Docker Hub's last six hours.
	maxRateLimitWait = 7 * time.Hour
	lockPoll         = 500 * time.Millisecond
)

var errNoImage = errors.New("the image is not in the registry")

// attempt is one try at a promotion. It works on the promotion's status, which save stores.
type attempt struct {
	*Service
	promotion  *resource.Promotion
	set        *resource.TrackSet
	repository *oci.Repository
	// awaited is the digest of the release that the promotion names, if it names one.
	awaited string
}

func (s *Service) run(ctx context.Context, job queue.Job[resource.Ref]) error {
	a, err := s.load(ctx, job.Args)
	if a == nil {
		return err
	}
	// A sweep or a restart wakes a job early.
	if wait := a.promotion.Status.RetryTime.Sub(s.resources.Now()); wait > 0 {
		return queue.Snooze(wait)
	}
	a.promotion.Status.RetryTime = time.Time{}
	err = a.carryOut(ctx)
	waited := s.resources.Now().Sub(a.promotion.Metadata.CreationTimestamp)
	var limit *oci.RateLimitError
	switch {
	case err == nil:
		return a.finish(ctx, nil)
	case ctx.Err() != nil || errors.Is(err, store.ErrLeaseLost) || errors.As(err, new(storeError)):
		return err
	case errors.Is(err, store.ErrLeaseHeld):
		return queue.Snooze(lockPoll)
	case errors.Is(err, errNoImage) && waited < maxImageWait:
		again := queue.Snooze(min(time.Second+waited/10, time.Minute))
		return a.postpone(ctx, resource.PromotionAwaitsImage, err, again)
	case errors.As(err, &limit) && waited+limit.RetryAfter < maxRateLimitWait:
		a.promotion.Status.RetryTime = s.resources.Now().Add(limit.RetryAfter)
		return a.postpone(ctx, resource.PromotionRetrying, err, queue.Snooze(limit.RetryAfter))
	case a.promotion.Spec.Taint != nil && a.set != nil && !errors.Is(err, errNoImage):
		// A taint that gave up would let the bad release come of age.
		return a.postpone(ctx, resource.PromotionRetrying, err, queue.Snooze(min(time.Second+waited/10, probeInterval)))
	case limit == nil && oci.Temporary(err) && !job.Last:
		return a.postpone(ctx, resource.PromotionRetrying, err, err)
	}
	return a.finish(ctx, err)
}

// giveUp ends a promotion whose job timed out, crashed or lost the database on every try.
func (s *Service) giveUp(ctx context.Context, ref resource.Ref, cause error) error {
	a, err := s.load(ctx, ref)
	if a == nil {
		return err
	}
	if a.set != nil {
		// What cannot be read now stays in status.attempted.
		reading, cancel := context.WithTimeout(ctx, 10*time.Second)
		defer cancel()
		_ = a.findLanded(reading)
	}
	return a.finish(ctx, cause)
}

// load returns nil for a promotion that is gone or has ended. The set is nil if it is gone.
func (s *Service) load(ctx context.Context, ref resource.Ref) (a *attempt, err error) {
	a = &attempt{Service: s}
	a.promotion, err = resource.Get[resource.Promotion](ctx, s.resources, ref.Namespace, ref.Name)
	if err != nil || a.promotion.Finished() {
		return nil, resource.UnlessGone(err)
	}
	if a.set, err = trackSetOf(ctx, s.resources, a.promotion); err == nil {
		a.repository, err = s.options.Registries.Repository(a.set.Spec.Repository)
	}
	if resource.UnlessGone(err) != nil {
		return nil, err
	}
	return a, nil
}

func (a *attempt) carryOut(ctx context.Context) error {
	if a.set == nil {
		return fmt.Errorf("TrackSet %s was deleted", a.promotion.Spec.TrackSetRef.Name)
	}
	rules, err := rulesFor(a.set, a.promotion)
	if err != nil {
		return err
	}
	if err := a.findImage(ctx, rules.Scheme); err != nil {
		return err
	}
	// By repository, since two track sets may share one. This is the only place that takes the lock.
	work := a.move
	if a.promotion.Spec.Taint != nil {
		work = a.taint
	}
	var failure error
	err = a.options.Store.TryLease(ctx, "tracks/"+a.set.Registry(), func(leased context.Context) error {
		failure = work(leased, rules)
		return context.Cause(leased)
	})
	if err == nil || errors.Is(err, store.ErrLeaseHeld) {
		return errors.Join(err, failure)
	}
	return storeError{err}
}

func (a *attempt) move(ctx context.Context, rules tracks.Rules) error {
	if err := a.findLanded(ctx); err != nil {
		return err
	}
	if err := a.writeWaitingTaints(ctx); err != nil {
		return err
	}
	status := &a.promotion.Status
	now := today(a.set, a.resources.Now())
	plan, err := planRemaining(ctx, a.repository, rules, a.promotion.Spec.Plan, status.Landed, now)
	if err != nil {
		return err
	}
	status.Attempted, status.Warnings = plan.Writes(), appendNew(status.Warnings, plan.Warnings)
	if len(status.Attempted) == 0 {
		return a.noteMissedRelease(ctx)
	}
	// If this fails, the promotion may have been deleted, and so must move nothing.
	moving := resource.Condition{Status: resource.Unknown, Reason: resource.PromotionMoving}
	if err := a.save(ctx, moving, nil); err != nil {
		return storeError{err}
	}
	outcome := tracks.Apply(ctx, a.repository, plan, func(tracks.Move) {})
	status.Landed, status.Attempted = append(status.Landed, outcome.Landed...), status.Attempted[len(outcome.Landed):]
	if outcome.Err != nil {
		return outcome.Cause()
	}
	return a.noteMissedRelease(ctx)
}

// findLanded finds out which writes of an earlier try landed.
func (a *attempt) findLanded(ctx context.Context) error {
	status := &a.promotion.Status
	for _, move := range status.Attempted {
		digest, err := a.repository.Digest(ctx, move.Track)
		if err != nil && !errors.Is(err, oci.ErrNotFound) {
			return err
		}
		if digest == move.Digest && !moves(status.Landed, move.Track) {
			status.Landed = append(status.Landed, move)
		}
	}
	return nil
}

// storeError is trouble on our side, which ends no promotion until its job has used up its tries.
type storeError struct{ error }

func (e storeError) Unwrap() error { return e.error }
