package promotion

import (
	"context"
	"errors"
	"fmt"

	"github.com/signalbox-dev/signalbox/internal/access/apply"
	"github.com/signalbox-dev/signalbox/internal/platform/oci"
	"github.com/signalbox-dev/signalbox/internal/release/ledger"
	"github.com/signalbox-dev/signalbox/internal/resource"
	"github.com/signalbox-dev/signalbox/internal/tracks"
)

// taint carries out a promotion that taints an image. It moves no track.
func (a *attempt) taint(ctx context.Context, rules tracks.Rules) error {
	wanted := a.promotion.Spec.Taint
	done, err := tracks.TaintImage(ctx, a.repository, rules, wanted.Image, wanted.Spare)
	if errors.Is(err, oci.ErrNotFound) {
		return fmt.Errorf("%w: %w", errNoImage, err)
	}
	a.promotion.Status.Marker, a.promotion.Status.OnTaint = done.Marker, done.Tracks
	return err
}

// writeWaitingTaints keeps a move from overtaking a taint that still waits for its turn, its image or the registry.
func (a *attempt) writeWaitingTaints(ctx context.Context) error {
	query := resource.Query{Terms: []string{resource.UnfinishedPromotion}}
	unfinished, err := resource.List[resource.Promotion](ctx, a.resources, query)
	if err != nil {
		return storeError{err}
	}
	for _, other := range unfinished {
		wanted := other.Spec.Taint
		if wanted == nil || wanted.Image.Repository != a.set.Registry() {
			continue
		}
		_, err := tracks.TaintImage(ctx, a.repository, rulesOf(a.set), wanted.Image, wanted.Spare)
		if err != nil && !errors.Is(err, oci.ErrNotFound) {
			return err
		}
	}
	return nil
}

func taintVerdict(promotion *resource.Promotion) resource.Condition {
	image := promotion.Spec.Taint.Image
	if promotion.Status.Marker == "" {
		message := fmt.Sprintf("%s is the very image of the release that stays", image)
		return resource.Condition{Status: resource.True, Reason: resource.PromotionSpared, Message: message}
	}
	message := fmt.Sprintf("%s is tainted; %s", image, resource.TracksOnTaint(promotion.Status.OnTaint))
	return resource.Condition{Status: resource.True, Reason: resource.PromotionTainted, Message: message}
}

// reportTaint tells the rollback or the release that a taint is for how it goes.
func reportTaint(ctx context.Context, tx *apply.Tx, promotion *resource.Promotion) error {
	promoted := promotion.Status.Condition(resource.Promoted)
	return ledger.AmendTaints(ctx, tx, promotion.Spec.Taint.Cause, func(reports *[]resource.TaintReport) error {
		for i, report := range *reports {
			if report.Namespace != promotion.Metadata.Namespace || report.Promotion != promotion.Metadata.Name {
				continue
			}
			report.Tainted, report.Message, report.Tracks = promoted.Status, promoted.Message, promotion.Status.OnTaint
			if promoted.Reason == resource.PromotionSpared {
				report.Tainted = resource.False
			}
			(*reports)[i] = report
		}
		return nil
	})
}

// taintDeleted keeps a taint that was called off from looking as if it were still on its way.
func taintDeleted(ctx context.Context, tx *apply.Tx, change apply.Change[resource.Promotion]) error {
	promotion := change.Object
	if promotion.Spec.Taint == nil || promotion.Finished() {
		return nil
	}
	message := "its Promotion was deleted by " + change.Subject.String()
	promotion.Status.SetCondition(resource.Condition{
		Type: resource.Promoted, Status: resource.False, Reason: resource.PromotionFailed, Message: message,
	}, tx.Now)
	return reportTaint(ctx, tx, promotion)
}
