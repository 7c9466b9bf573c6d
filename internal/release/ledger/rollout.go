package ledger

import (
	"context"

	"github.com/signalbox-dev/signalbox/internal/access/apply"
	"github.com/signalbox-dev/signalbox/internal/resource"
)

// noteFailedRollout records on the active release that a newer one failed on its way to replacing it.
// What runs is then in doubt until a release is activated, even if that is the same one again.
func noteFailedRollout(ctx context.Context, tx *apply.Tx, failed, active *resource.Release, statusID int64) error {
	if active == nil || failed.Metadata.Name == active.Metadata.Name ||
		failed.Metadata.CreationTimestamp.Before(active.Metadata.CreationTimestamp) {
		return nil
	}
	note := func(_ *apply.Tx, active *resource.Release) error {
		activation := active.LastActivation()
		if known := activation.FailedRollout; known == nil || statusID == 0 || statusID > known.DeploymentStatusID {
			activation.FailedRollout = &resource.FailedRollout{ReleaseRef: failed.Metadata.Name, DeploymentStatusID: statusID}
		}
		return nil
	}
	_, err := apply.SetStatus(ctx, tx, component, active.Metadata.Namespace, active.Metadata.Name, note)
	return err
}

// Leaving returns the release that a rollback would leave, or nil: the one whose rollout has failed
// since the active one began, and else the active one.
func Leaving(releases []*resource.Release) *resource.Release {
	active := activeAmong(releases)
	if active == nil || active.LastActivation().FailedRollout == nil {
		return active
	}
	for _, release := range releases {
		if release.Metadata.Name == active.LastActivation().FailedRollout.ReleaseRef && isUnhealthy(release) {
			return release
		}
	}
	return active
}

// FailedRolloutOver returns the release whose rollout has failed since the active one began, or nil.
func FailedRolloutOver(
	ctx context.Context, reader resource.Reader, active *resource.Release,
) (*resource.Release, error) {
	if active == nil || active.LastActivation().FailedRollout == nil {
		return nil, nil
	}
	name := active.LastActivation().FailedRollout.ReleaseRef
	failed, err := resource.Find[resource.Release](ctx, reader, active.Metadata.Namespace, name)
	if failed == nil || !isUnhealthy(failed) {
		return nil, err
	}
	return failed, nil
}

func activeAmong(releases []*resource.Release) *resource.Release {
	for _, release := range releases {
		if release.Status.IsTrue(resource.Active) {
			return release
		}
	}
	return nil
}

func isUnhealthy(release *resource.Release) bool {
	return release.Status.Condition(resource.Healthy).Status == resource.False
}
