package ledger

import (
	"context"
	"slices"

	"github.com/signalbox-dev/signalbox/internal/access/apply"
	"github.com/signalbox-dev/signalbox/internal/resource"
)

// MarkRolledBack records that a rollback has left a release, which may never have been active.
func MarkRolledBack(ctx context.Context, tx *apply.Tx, rollback *resource.Rollback) error {
	namespace, from := rollback.Metadata.Namespace, rollback.Status.FromReleaseRef
	if rollback.WasMerged() {
		if err := activateRestored(ctx, tx, rollback); err != nil {
			return err
		}
	}
	mark := func(_ *apply.Tx, release *resource.Release) error {
		release.Status.RolledBackBy = rollback.Metadata.Name
		if activation := release.LastActivation(); activation != nil {
			activation.RolledBackBy = rollback.Metadata.Name
		}
		return nil
	}
	if _, err := apply.SetStatus(ctx, tx, component, namespace, from.Name, mark); resource.UnlessGone(err) != nil {
		return err
	}
	// A pull request that the train lands ends a failed rollout without any activation.
	active, err := ActiveRelease(ctx, tx, namespace, from.Target)
	if active == nil {
		return err
	}
	settle := func(_ *apply.Tx, active *resource.Release) error {
		if failed := active.LastActivation().FailedRollout; failed != nil && failed.ReleaseRef == from.Name {
			active.LastActivation().FailedRollout = nil
		}
		return nil
	}
	_, err = apply.SetStatus(ctx, tx, component, namespace, active.Metadata.Name, settle)
	return err
}

// activateRestored activates the release whose pins a merged pull request has restored. If the target has
// moved on meanwhile, or the train is landing the pull request as a release of its own, that is what will run.
func activateRestored(ctx context.Context, tx *apply.Tx, rollback *resource.Rollback) error {
	namespace, to := rollback.Metadata.Namespace, rollback.Spec.ToReleaseRef
	releases, err := OfTarget[resource.Release](ctx, tx, namespace, to.Target)
	isNewer := func(release *resource.Release) bool {
		return release.Metadata.CreationTimestamp.After(rollback.Status.StartTime) || activatedSince(release, rollback)
	}
	if err != nil || slices.ContainsFunc(releases, isNewer) {
		return err
	}
	inRepository := []string{resource.Unfinished, resource.OfRepository(rollback.Status.Repository)}
	runs, err := resource.List[resource.ReleaseRun](ctx, tx, resource.Query{Namespace: namespace, Terms: inRepository})
	lands := func(run *resource.ReleaseRun) bool {
		return run.MayHaveLanded() && run.Status.Project.TargetName == to.Target && run.Takes(rollback.Status.PullRequest)
	}
	if err != nil || slices.ContainsFunc(runs, lands) {
		return err
	}
	restore := func(tx *apply.Tx, release *resource.Release) error {
		return activate(ctx, tx, release, resource.Activation{By: "rollback " + rollback.Metadata.Name})
	}
	_, err = apply.SetStatus(ctx, tx, component, namespace, to.Name, restore)
	return resource.UnlessGone(err)
}
