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
	_, err := apply.SetStatus(ctx, a.resources, component, ref.Namespace, ref.Name, func(tx *apply.Tx, stored *resource.Promotion) error {
		if stored.Metadata.UID != a.promotion.Metadata.UID || stored.Finished() {
			return resource.NotFound(ref)
		}
		progress.Status = stored.Status.Status
		stored.Status = progress
		stored.Status.SetCondition(promoted, tx.Now)
		if stored.Finished() {
			stored.Status.CompletionTime = tx.Now
		}
		if then == nil {
			return nil
		}
		return then(tx)
	})
	return err
}

// postpone says why the promotion waits, and returns what makes its job run again.
func (a *attempt) postpone(ctx context.Context, reason string, cause, again error) error {
	if err := a.save(ctx, resource.Condition{Status: resource.Unknown, Reason: reason, Message: cause.Error()}, nil); err != nil {
		return unlessGone(err)
	}
	return again
}

// finish ends the promotion. Slack's job is queued with the result, so it neither delays nor repeats a move.
func (a *attempt) finish(ctx context.Context, failure error) error {
	outcome := tracks.Outcome{Landed: a.promotion.Status.Landed, Err: failure}
	promoted := verdict(outcome)
	set := resource.Ref{Kind: resource.KindTrackSet, Namespace: a.promotion.Metadata.Namespace, Name: a.promotion.Spec.TrackSetRef.Name}
	return unlessGone(a.save(ctx, promoted, func(tx *apply.Tx) error {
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
	switch {
	case errors.Is(outcome.Err, tracks.ErrDrifted):
		return resource.Condition{Status: resource.False, Reason: resource.PromotionDrifted, Message: outcome.Err.Error()}
	case errors.Is(outcome.Err, errNoImage):
		return resource.Condition{Status: resource.False, Reason: resource.PromotionImageMissing, Message: outcome.Err.Error()}
	case outcome.Err != nil:
		return resource.Condition{Status: resource.False, Reason: resource.PromotionFailed, Message: outcome.Err.Error()}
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
	all, err := resource.List[resource.Promotion](ctx, reader, resource.Query{Namespace: set.Namespace, Terms: []string{resource.RefersTo(set)}})
	slices.SortFunc(all, func(a, b *resource.Promotion) int {
		return cmp.Or(b.Metadata.CreationTimestamp.Compare(a.Metadata.CreationTimestamp), strings.Compare(b.Metadata.Name, a.Metadata.Name))
	})
	return all, err
}

// prune makes room for the promotion that is ending.
func prune(ctx context.Context, tx *apply.Tx, set resource.Ref) error {
	all, err := promotionsOf(ctx, tx, set)
	finished := slices.DeleteFunc(all, func(promotion *resource.Promotion) bool { return !promotion.Finished() })
	for _, old := range finished[min(keptPromotions-1, len(finished)):] {
		if _, err := tx.Delete(ctx, apply.Deletion{Subject: resource.System(component), Source: apply.SourceServer, Ref: resource.RefOf(old)}); err != nil {
			return err
		}
	}
	return err
}

func appendNew(list, more []string) []string {
	return append(list, slices.DeleteFunc(slices.Clone(more), func(text string) bool { return slices.Contains(list, text) })...)
}
