package promotion

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/signalbox-dev/signalbox/internal/access/apply"
	"github.com/signalbox-dev/signalbox/internal/resource"
	"github.com/signalbox-dev/signalbox/internal/tracks"
)

// keptPromotions is how many finished promotions a track set keeps. The audit log has the rest.
const keptPromotions = 100

// save stores the attempt's status with a new condition, and runs then in the same transaction.
func (a *attempt) save(ctx context.Context, promoted resource.Condition, then func(tx *apply.Tx) error) error {
	ref, progress := resource.RefOf(a.promotion), a.promotion.Status
	promoted.Type, promoted.Message = resource.Promoted, fmt.Sprintf("%.2000s", promoted.Message)
	update := func(tx *apply.Tx, stored *resource.Promotion) error {
		if stored.Metadata.UID != a.promotion.Metadata.UID || stored.Finished() {
			return resource.NotFound(ref)
		}
		progress.Status = stored.Status.Status
		stored.Status = progress
		stored.Status.SetCondition(promoted, tx.Now)
		if stored.Finished() {
			stored.Status.CompletionTime = tx.Now
		}
		if stored.Spec.Taint != nil {
			if err := reportTaint(ctx, tx, stored); err != nil {
				return err
			}
		}
		if then == nil {
			return nil
		}
		return then(tx)
	}
	_, err := apply.SetStatus(ctx, a.resources, component, ref.Namespace, ref.Name, update)
	return err
}

// postpone says why the promotion waits, and returns what makes its job run again.
func (a *attempt) postpone(ctx context.Context, reason string, cause, again error) error {
	waiting := resource.Condition{Status: resource.Unknown, Reason: reason, Message: cause.Error()}
	if err := a.save(ctx, waiting, nil); err != nil {
		return resource.UnlessGone(err)
	}
	return again
}

// finish ends the promotion. Slack's job is queued with the result, so it neither delays nor repeats a move.
func (a *attempt) finish(ctx context.Context, failure error) error {
	outcome := tracks.Outcome{Landed: a.promotion.Status.Landed, Err: failure}
	promoted := verdict(outcome)
	if a.promotion.Spec.Taint != nil && failure == nil {
		promoted = taintVerdict(a.promotion)
	}
	namespace := a.promotion.Metadata.Namespace
	set := resource.Ref{Kind: resource.KindTrackSet, Namespace: namespace, Name: a.promotion.Spec.TrackSetRef.Name}
	return resource.UnlessGone(a.save(ctx, promoted, func(tx *apply.Tx) error {
		tx.Store.AfterCommit(a.ended.WithLabelValues(promoted.Reason).Inc)
		if failure != nil {
			if err := a.probes.Insert(ctx, a.options.Queue, tx.Store, set); err != nil {
				return err
			}
		}
		if err := a.announce(ctx, tx, outcome); err != nil {
			return err
		}
		return prune(ctx, tx, set)
	}))
}

func verdict(outcome tracks.Outcome) resource.Condition {
	failed := func(reason string) resource.Condition {
		return resource.Condition{Status: resource.False, Reason: reason, Message: outcome.Err.Error()}
	}
	switch {
	case errors.Is(outcome.Err, tracks.ErrDrifted):
		return failed(resource.PromotionDrifted)
	case errors.Is(outcome.Err, errNoImage):
		return failed(resource.PromotionImageMissing)
	case outcome.Err != nil:
		return failed(resource.PromotionFailed)
	case len(outcome.Landed) == 0:
		return resource.Condition{Status: resource.True, Reason: resource.PromotionNothingToDo}
	}
	lines := make([]string, len(outcome.Landed))
	for i, move := range outcome.Landed {
		lines[i] = move.String()
	}
	return resource.Condition{Status: resource.True, Reason: resource.PromotionMoved, Message: strings.Join(lines, "; ")}
}

// promotionsOf returns a track set's promotions, newest first.
func promotionsOf(ctx context.Context, reader resource.Reader, set resource.Ref) ([]*resource.Promotion, error) {
	query := resource.Query{Namespace: set.Namespace, Terms: []string{resource.RefersTo(set)}}
	all, err := resource.List[resource.Promotion](ctx, reader, query)
	slices.SortFunc(all, func(a, b *resource.Promotion) int {
		byAge := b.Metadata.CreationTimestamp.Compare(a.Metadata.CreationTimestamp)
		return cmp.Or(byAge, strings.Compare(b.Metadata.Name, a.Metadata.Name))
	})
	return all, err
}

// prune makes room for the promotion that is ending.
func prune(ctx context.Context, tx *apply.Tx, set resource.Ref) error {
	all, err := promotionsOf(ctx, tx, set)
	finished := slices.DeleteFunc(all, func(promotion *resource.Promotion) bool { return !promotion.Finished() })
	for _, old := range finished[min(keptPromotions-1, len(finished)):] {
		deletion := apply.Deletion{Subject: resource.System(component), Source: apply.SourceServer, Ref: resource.RefOf(old)}
		if _, err := tx.Delete(ctx, deletion); err != nil {
			return err
		}
	}
	return err
}

func appendNew(list, more []string) []string {
	known := func(text string) bool { return slices.Contains(list, text) }
	return append(list, slices.DeleteFunc(slices.Clone(more), known)...)
}
