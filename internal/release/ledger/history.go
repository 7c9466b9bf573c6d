package ledger

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/signalbox-dev/signalbox/internal/resource"
)

// History is what happened to a target.
type History struct {
	// Releases are newest first, by when each was last activated or else recorded.
	Releases []*resource.Release `json:"releases"`
	// Stranded are the versions that were published, or may have been, and never landed.
	Stranded []StrandedVersion `json:"stranded,omitempty"`
}

// StrandedVersion is a version with no release.
type StrandedVersion struct {
	Version string `json:"version"`
	Outcome string `json:"outcome"`
	Run     string `json:"run"`
}

// HistoryOf gathers as much of a target's history as the reader may see.
func HistoryOf(ctx context.Context, reader resource.Reader, namespace, target string) (History, error) {
	releases, err := OfTarget[resource.Release](ctx, reader, namespace, target)
	if err != nil {
		return History{}, err
	}
	history := History{Releases: NewestFirst(releases)}
	stranded := resource.Query{Namespace: namespace, Terms: []string{resource.StrandedOf(target)}}
	runs, err := resource.List[resource.ReleaseRun](ctx, reader, stranded)
	if err != nil && !errors.Is(err, resource.ErrForbidden) {
		return History{}, err
	}
	slices.SortFunc(runs, func(a, b *resource.ReleaseRun) int { return b.Status.StartTime.Compare(a.Status.StartTime) })
	for _, run := range runs {
		version := StrandedVersion{run.Status.Version, run.Status.VersionOutcome, run.Metadata.Name}
		history.Stranded = append(history.Stranded, version)
	}
	return history, nil
}

// NewestFirst sorts releases as in a History.
func NewestFirst(releases []*resource.Release) []*resource.Release {
	last := func(release *resource.Release) time.Time {
		if activation := release.LastActivation(); activation != nil {
			return activation.ActivationTime
		}
		return release.Metadata.CreationTimestamp
	}
	slices.SortStableFunc(releases, func(a, b *resource.Release) int {
		return cmp.Or(last(b).Compare(last(a)), cmp.Compare(lastID(b), lastID(a)))
	})
	return releases
}

// Destination returns where a rollback goes by default, or nil. After a failed rollout that is the
// active release, unless it is known to be bad too.
func Destination(releases []*resource.Release) *resource.Release {
	active := activeAmong(releases)
	if Leaving(releases) != active && !isUnhealthy(active) && !isBarred(active) {
		return active
	}
	return NearestHealthy(releases)
}

// NearestHealthy returns the good release that was active most lately before the one that is now, or nil.
// It is never one that the rollback to the active release went back past, which would undo that rollback.
func NearestHealthy(releases []*resource.Release) (nearest *resource.Release) {
	active := activeAmong(releases)
	wentBack := active != nil && active.Status.Condition(resource.Active).Reason == RolledBackTo
	for _, release := range releases {
		passedOver := wentBack && release.Metadata.CreationTimestamp.After(active.Metadata.CreationTimestamp)
		if release != active && isGood(release) && !passedOver && lastID(release) > 0 &&
			(nearest == nil || lastID(release) > lastID(nearest)) {
			nearest = release
		}
	}
	return nearest
}

func isGood(release *resource.Release) bool {
	return release.Status.IsTrue(resource.Healthy) && !isBarred(release)
}

// isBarred takes in a release that was rolled back, or two rollbacks would undo each other.
func isBarred(release *resource.Release) bool {
	return release.WasRolledBack() || release.Status.IsTrue(resource.ReleaseRejected)
}
