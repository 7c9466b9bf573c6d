package ledger

import (
	"context"
	"slices"
	"time"

	"github.com/signalbox-dev/signalbox/internal/access/apply"
	"github.com/signalbox-dev/signalbox/internal/resource"
)

// historyLength is how many activations a release remembers.
const historyLength = 10

// Activate makes a release the active one of its target. Doing so again changes nothing.
func (l *Ledger) Activate(ctx context.Context, action apply.Action) (*resource.Release, error) {
	action.Verb = resource.VerbActivate
	return apply.Act(ctx, l.options.Apply, action, func(tx *apply.Tx, release *resource.Release) error {
		return activate(ctx, tx, release, resource.Activation{By: action.Subject.String()})
	})
}

// activate switches both releases in one transaction, with one time. The active release begins anew
// only after a failed rollout, which that puts an end to.
func activate(ctx context.Context, tx *apply.Tx, release *resource.Release, activation resource.Activation) error {
	namespace, name, target := release.Metadata.Namespace, release.Metadata.Name, release.Config.TargetName
	current, err := ActiveRelease(ctx, tx, namespace, target)
	if err != nil {
		return err
	}
	var failed *resource.FailedRollout
	if current != nil {
		failed = current.LastActivation().FailedRollout
	}
	// GitHub's statuses may be read in any order.
	failedSince := failed != nil && activation.DeploymentStatusID != 0 &&
		activation.DeploymentStatusID < failed.DeploymentStatusID
	again := release.Status.IsTrue(resource.Active)
	if again && (failed == nil || failedSince) {
		return nil
	}
	if failedSince && failed.ReleaseRef != name {
		activation.FailedRollout = failed
	}
	if activation.ID, err = nextActivation(ctx, tx, release, current); err != nil {
		return err
	}
	rollbacks, err := OfTarget[resource.Rollback](ctx, tx, namespace, target, resource.Unfinished)
	if err != nil {
		return err
	}
	reason := Deployed
	if slices.ContainsFunc(rollbacks, func(r *resource.Rollback) bool { return r.Spec.ToReleaseRef.Name == name }) {
		reason = RolledBackTo
	}
	if again {
		release.LastActivation().DeactivationTime = tx.Now
	} else {
		release.Status.PreviousRelease = nil
	}
	if begin(release, activation, reason, tx.Now); current == nil || again {
		return nil
	}
	release.Status.PreviousRelease = &resource.Transition{ReleaseRef: current.Metadata.Name, TransitionTime: tx.Now}
	supersede := func(_ *apply.Tx, current *resource.Release) error {
		current.Status.SupersededBy = &resource.Transition{ReleaseRef: name, TransitionTime: tx.Now}
		current.Status.SetCondition(resource.Condition{
			Type: resource.Active, Status: resource.False, Reason: Superseded, Message: "superseded by " + name,
		}, tx.Now)
		current.LastActivation().DeactivationTime = tx.Now
		return nil
	}
	_, err = apply.SetStatus(ctx, tx, component, namespace, current.Metadata.Name, supersede)
	return err
}

func begin(release *resource.Release, activation resource.Activation, reason string, now time.Time) {
	status := &release.Status
	// What was said during an earlier activation says nothing of this one.
	if activation.ActivationTime, activation.Healthy = now, resource.Unknown; len(status.History) == 0 {
		activation.Healthy = status.Condition(resource.Healthy).Status
	}
	status.History = append(status.History[max(len(status.History)+1-historyLength, 0):], activation)
	status.SupersededBy, status.RolledBackBy = nil, ""
	status.SetCondition(resource.Condition{
		Type: resource.Active, Status: resource.True, Reason: reason, Message: "activated by " + activation.By,
	}, now)
}

// nextActivation reads all of a target's releases only if none is active, as after a delete.
func nextActivation(ctx context.Context, reader resource.Reader, release, current *resource.Release) (int64, error) {
	if current != nil {
		return lastID(current) + 1, nil
	}
	releases, err := OfTarget[resource.Release](ctx, reader, release.Metadata.Namespace, release.Config.TargetName)
	var last int64
	for _, other := range releases {
		last = max(last, lastID(other))
	}
	return last + 1, err
}

// lastID is zero for a release that was never active.
func lastID(release *resource.Release) int64 {
	if activation := release.LastActivation(); activation != nil {
		return activation.ID
	}
	return 0
}

// HealthReport says how a release is doing.
type HealthReport struct {
	// Healthy is True, False or Unknown.
	Healthy resource.ConditionStatus `json:"healthy"`
	Message string                   `json:"message,omitempty"`
}

// SetHealth records a release's health, whether it is active or not.
func (l *Ledger) SetHealth(ctx context.Context, action apply.Action, report HealthReport) (*resource.Release, error) {
	action.Verb = resource.VerbHealth
	return apply.Act(ctx, l.options.Apply, action, func(tx *apply.Tx, release *resource.Release) error {
		if !slices.Contains([]resource.ConditionStatus{resource.True, resource.False, resource.Unknown}, report.Healthy) {
			return resource.Invalidf("healthy: %.20q is not one of True, False, Unknown", report.Healthy)
		}
		if err := resource.CheckReason("message", report.Message); err != nil {
			return err
		}
		turnsUnhealthy := report.Healthy == resource.False && !isUnhealthy(release)
		setHealth(release, resource.Condition{Status: report.Healthy, Reason: Reported, Message: report.Message}, tx.Now)
		if !turnsUnhealthy || release.LastActivation() != nil || release.WasRolledBack() {
			return nil
		}
		// That is how a pipeline with no GitHub deployments says that its rollout failed.
		active, err := ActiveRelease(ctx, tx, release.Metadata.Namespace, release.Config.TargetName)
		if err != nil {
			return err
		}
		return noteFailedRollout(ctx, tx, release, active, 0)
	})
}

func setHealth(release *resource.Release, health resource.Condition, now time.Time) {
	health.Type = resource.Healthy
	if release.Status.SetCondition(health, now); release.Status.IsTrue(resource.Active) {
		release.LastActivation().Healthy = health.Status
	}
}
