package rollback

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/signalbox-dev/signalbox/internal/access/apply"
	"github.com/signalbox-dev/signalbox/internal/access/authz"
	"github.com/signalbox-dev/signalbox/internal/release/ledger"
	"github.com/signalbox-dev/signalbox/internal/resource"
	"github.com/signalbox-dev/signalbox/internal/text/escape"
)

// The reasons of a policy's Ready, besides Forbidden.
const (
	Disabled = "Disabled"
	Watching = "Watching"
	// Disarmed follows a firing, until a release is active and healthy.
	Disarmed        = "Disarmed"
	RollbackRefused = "RollbackRefused"
)

// The reasons of a policy's Automated.
const (
	SetByUser            = "SetByUser"
	DisabledByController = "DisabledByController"
)

// rememberedFirings is how many releases a policy remembers having rolled back.
const rememberedFirings = 50

func policyInitiator() resource.Initiator {
	return resource.Initiator{Principal: "automated-rollback-controller", Type: resource.InitiatorSystem}
}

func admitPolicy(ctx context.Context, tx *apply.Tx, change apply.Change[resource.RollbackPolicy]) error {
	policy := change.Object
	others, err := ledger.OfTarget[resource.RollbackPolicy](ctx, tx, policy.Metadata.Namespace, policy.Spec.TargetName)
	if len(others) > 0 && change.Previous == nil {
		other := others[0].Metadata.Name
		return resource.Conflictf("target %s has the policy %s; change that one", policy.Spec.TargetName, other)
	}
	return err
}

// watchedRelease is the release that a rollback would leave, or nil, and what was last said of its rollout.
type watchedRelease struct {
	*resource.Release
	healthy resource.ConditionStatus
}

// watch decides and fires in one transaction, so that a crash can neither lose a firing nor repeat it.
func (s *Service) watch(ctx context.Context, policy *resource.RollbackPolicy) error {
	evaluate := func(tx *apply.Tx, policy *resource.RollbackPolicy) error {
		active, err := ledger.ActiveRelease(ctx, tx, policy.Metadata.Namespace, policy.Spec.TargetName)
		if err != nil {
			return err
		}
		failed, err := ledger.FailedRolloutOver(ctx, tx, active)
		if err != nil {
			return err
		}
		watched := watchedRelease{active, resource.Unknown}
		if failed != nil {
			watched = watchedRelease{failed, resource.False}
		} else if active != nil {
			watched.healthy = active.LastActivation().Healthy
		}
		policy.Status.SetCondition(automatedCondition(policy, watched), tx.Now)
		ready, err := fireIfDue(ctx, tx, policy, watched)
		ready.Type = resource.Ready
		policy.Status.SetCondition(ready, tx.Now)
		return err
	}
	_, err := apply.SetStatus(ctx, s.options.Apply, component, policy.Metadata.Namespace, policy.Metadata.Name, evaluate)
	return err
}

// automatedCondition keeps a policy that has fired from walking back through the history
// while the trouble lies elsewhere.
func automatedCondition(policy *resource.RollbackPolicy, watched watchedRelease) resource.Condition {
	was := policy.Status.Condition(resource.Automated)
	switch {
	case !policy.Spec.Enabled:
		return resource.Condition{Type: resource.Automated, Status: resource.False, Reason: SetByUser}
	case was.Reason == DisabledByController && watched.Release != nil && watched.healthy != resource.True:
		return was
	}
	return resource.Condition{Type: resource.Automated, Status: resource.True, Reason: SetByUser}
}

func fireIfDue(
	ctx context.Context, tx *apply.Tx, policy *resource.RollbackPolicy, watched watchedRelease,
) (resource.Condition, error) {
	ready := func(status resource.ConditionStatus, reason, format string, args ...any) (resource.Condition, error) {
		return resource.Condition{Status: status, Reason: reason, Message: fmt.Sprintf(format, args...)}, nil
	}
	target := policy.Spec.TargetName
	if !policy.Spec.Enabled {
		return ready(resource.False, Disabled, "waiting for spec.enabled to be set to true")
	}
	switch err := reviewAccess(ctx, tx, policy); {
	case errors.Is(err, resource.ErrForbidden):
		return ready(resource.False, Forbidden, "%v", err)
	case err != nil:
		return resource.Condition{}, err
	case !policy.Status.IsTrue(resource.Automated):
		return ready(resource.True, Disarmed, "waiting for the active release of %s to be reported healthy", target)
	case watched.Release == nil:
		return ready(resource.True, Watching, "waiting for %s to have an active release", policy.Spec.TargetName)
	case watched.healthy != resource.False:
		return ready(resource.True, Watching, "watching the health of %s", watched.Metadata.Name)
	case slices.Contains(policy.Status.RolledBack, watched.Metadata.Name):
		const message = "%s was rolled back once already; waiting for another release"
		return ready(resource.True, Disarmed, message, watched.Metadata.Name)
	}
	if err := fire(ctx, tx, policy, watched.Release); resource.IsRefusal(err) {
		return ready(resource.False, RollbackRefused, "%s is unhealthy, but: %v", watched.Metadata.Name, err)
	} else if err != nil {
		return resource.Condition{}, err
	}
	return fireIfDue(ctx, tx, policy, watched)
}

func actorOf(policy *resource.RollbackPolicy) resource.Subject {
	if policy.Spec.ServiceAccountName == "" {
		return policy.Metadata.Author
	}
	return resource.Account(policy.Metadata.Namespace, policy.Spec.ServiceAccountName)
}

func reviewAccess(ctx context.Context, reader authz.Reader, policy *resource.RollbackPolicy) error {
	if err := authz.ReviewAuthor(ctx, reader, policy); err != nil {
		return err
	}
	rollbacks := resource.Ref{
		Kind: resource.KindRollback, Namespace: policy.Metadata.Namespace, Name: policy.Spec.TargetName,
	}
	return authz.Review(ctx, reader, actorOf(policy), rollbacks.Do(resource.VerbCreate))
}

func fire(ctx context.Context, tx *apply.Tx, policy *resource.RollbackPolicy, bad *resource.Release) error {
	template, initiator := policy.Spec.RollbackTemplate, policyInitiator()
	reason := fmt.Sprintf("Release %s status condition Healthy is False", bad.Metadata.Name)
	if message := bad.Status.Condition(resource.Healthy).Message; message != "" {
		reason += ": " + message
	}
	rollback := &resource.Rollback{Header: resource.Named(policy.Metadata.Namespace, ""), Spec: resource.RollbackSpec{
		ToReleaseRef: resource.ReleaseRef{Target: policy.Spec.TargetName}, Reason: escape.Cut(reason, resource.MaxReason),
		InitiatedBy: &initiator, RollbackMethod: template.Spec,
	}}
	rollback.Metadata.Labels, rollback.Metadata.Annotations = template.Metadata.Labels, template.Metadata.Annotations
	// Asked first, or each sweep would put the same refusal in the audit log.
	if _, _, err := choose(ctx, tx, rollback); err != nil {
		return err
	}
	input := apply.Input{Subject: actorOf(policy), Source: apply.SourceServer, Object: rollback, CreateOnly: true}
	result, err := tx.Apply(ctx, input)
	if err != nil {
		return err
	}
	status := &policy.Status
	status.LastAutomatedRollbackTime = tx.Now
	forgotten := max(len(status.RolledBack)+1-rememberedFirings, 0)
	status.RolledBack = append(status.RolledBack[forgotten:], bad.Metadata.Name)
	message := fmt.Sprintf("rollback %s was %s", result.Name, result.Status)
	status.SetCondition(resource.Condition{
		Type: resource.Automated, Status: resource.False, Reason: DisabledByController, Message: message,
	}, tx.Now)
	return nil
}
