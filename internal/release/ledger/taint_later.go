package ledger

import (
	"context"
	"slices"

	"github.com/signalbox-dev/signalbox/internal/access/apply"
	"github.com/signalbox-dev/signalbox/internal/resource"
)

// laterTaints is how many bad releases a new TrackSet taints, newest first. The images of old ones
// are often gone, and each taint waits for its image.
const laterTaints = 20

// taintInNewTrackSet asks for the taints that a TrackSet would have got had it been there earlier.
func taintInNewTrackSet(ctx context.Context, tx *apply.Tx, change apply.Change[resource.TrackSet]) error {
	set := change.Object
	if change.Previous != nil && change.Previous.Spec.GitHub.Repository == set.Spec.GitHub.Repository {
		return nil
	}
	taintings, err := taintingsInForce(ctx, tx)
	if err != nil {
		return err
	}
	taintings = slices.DeleteFunc(taintings, func(t Tainting) bool { return len(imagesIn(set, t.Bad)) == 0 })
	slices.SortStableFunc(taintings, func(a, b Tainting) int {
		return b.Bad.Metadata.CreationTimestamp.Compare(a.Bad.Metadata.CreationTimestamp)
	})
	for _, tainting := range taintings[:min(len(taintings), laterTaints)] {
		start := func(reports *[]resource.TaintReport) (err error) {
			*reports, err = tainting.start(ctx, tx, *reports)
			return err
		}
		if err := AmendTaints(ctx, tx, tainting.cause, start); err != nil {
			return err
		}
	}
	return nil
}

// taintingsInForce lists those of every rejection and rollback that has not been taken back.
func taintingsInForce(ctx context.Context, tx *apply.Tx) (taintings []Tainting, err error) {
	rejected, err := resource.List[resource.Release](ctx, tx, resource.Query{Terms: []string{resource.ReleaseRejected}})
	if err != nil {
		return nil, err
	}
	for _, release := range rejected {
		tainting, err := taintingOfRejection(ctx, tx, release)
		if err != nil {
			return nil, err
		}
		taintings = append(taintings, tainting)
	}
	rollbacks, err := resource.List[resource.Rollback](ctx, tx, resource.Query{})
	for _, rollback := range rollbacks {
		tainting, err := taintingOfRollback(ctx, tx, rollback)
		if err != nil {
			return nil, err
		}
		if tainting.Bad != nil && !rollback.WasCancelled() && !activatedSince(tainting.Bad, rollback) {
			taintings = append(taintings, tainting)
		}
	}
	return taintings, err
}

func activatedSince(release *resource.Release, rollback *resource.Rollback) bool {
	activation := release.LastActivation()
	return activation != nil && activation.ActivationTime.After(rollback.Status.StartTime)
}

// AmendTaints changes the reports of the Rollback or the Release that caused some taints, if it still exists.
func AmendTaints(
	ctx context.Context, tx *apply.Tx, cause resource.Ref, amend func(*[]resource.TaintReport) error,
) (err error) {
	if cause.Kind == resource.KindRollback {
		onRollback := func(_ *apply.Tx, rollback *resource.Rollback) error { return amend(&rollback.Status.Taints) }
		_, err = apply.SetStatus(ctx, tx, component, cause.Namespace, cause.Name, onRollback)
	} else {
		onRelease := func(_ *apply.Tx, release *resource.Release) error { return amend(&release.Status.Taints) }
		_, err = apply.SetStatus(ctx, tx, component, cause.Namespace, cause.Name, onRelease)
	}
	return resource.UnlessGone(err)
}
