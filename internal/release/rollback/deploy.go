package rollback

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/signalbox-dev/signalbox/internal/platform/github"
	"github.com/signalbox-dev/signalbox/internal/release/ledger"
	"github.com/signalbox-dev/signalbox/internal/resource"
	"github.com/signalbox-dev/signalbox/internal/text/escape"
)

const (
	deploymentAttempts = 3
	maxDescription     = 140
)

// deploy rolls back through GitHub deployments. GitHub's list, not our status, says how many were
// made, so one whose reply was lost is found and not made again.
func (s *Service) deploy(
	ctx context.Context, session *github.Session, rollback *resource.Rollback, to *resource.Release,
) (state, error) {
	revision, err := gitRevision(rollback.Spec.RollbackMethod, to)
	if err != nil {
		return state{}, err
	}
	commit, err := session.Resolve(ctx, revision.ID)
	if err != nil {
		return state{}, err
	}
	made, err := session.LatestDeployments(ctx, commit)
	if err != nil {
		return state{}, err
	}
	ofAnother := func(d github.Deployment) bool { return d.Field(ledger.RollbackField) != rollback.Metadata.UID }
	made = slices.DeleteFunc(made, ofAnother)
	if len(made) > 0 {
		now, err := s.outcome(ctx, session, to, made)
		if err != nil || now.succeeded != resource.False || len(made) >= deploymentAttempts {
			return now, err
		}
	}
	environment, err := s.environmentOf(ctx, rollback, to)
	if err != nil {
		return state{}, err
	}
	deployment, err := session.Deploy(ctx, github.NewDeployment{
		Commit: commit, Environment: environment,
		Description: escape.Cut("Roll back to "+to.Metadata.Name, maxDescription), Payload: payloadOf(rollback),
	})
	return stateOf(deployment, len(made)+1, github.DeploymentStatus{}), err
}

func (s *Service) environmentOf(
	ctx context.Context, rollback *resource.Rollback, to *resource.Release,
) (string, error) {
	own, err := ledger.EnvironmentOf(ctx, s.options.Apply, to)
	return cmp.Or(rollback.Spec.Option(resource.OptionEnvironment), own, resource.DefaultEnvironment), err
}

// outcome reads how the latest deployment went, and tells the ledger.
func (s *Service) outcome(
	ctx context.Context, session *github.Session, to *resource.Release, made []github.Deployment,
) (state, error) {
	statuses, err := session.DeploymentStatuses(ctx, made[0].ID)
	if err != nil {
		return state{}, err
	}
	var last github.DeploymentStatus
	for _, status := range statuses {
		// A later deployment marks this one inactive, which says nothing of how it went.
		if status.State != "inactive" {
			last = status
		}
	}
	return stateOf(made[0], len(made), last), ledger.Observe(ctx, s.options.Apply, resource.RefOf(to), made[0], last)
}

func stateOf(deployment github.Deployment, attempt int, last github.DeploymentStatus) (now state) {
	switch {
	case last.Succeeded():
		now = succeeded(DeploymentSucceeded, "deployment %d to %s succeeded", deployment.ID, deployment.Environment)
	case last.Failed():
		cause := cmp.Or(last.Description, last.State)
		now = failed(DeploymentFailed, "%d deployments to %s failed, the last with: %s",
			attempt, deployment.Environment, cause)
	default:
		tries := fmt.Sprintf("attempt %d of %d", attempt, deploymentAttempts)
		now = underWay(DeploymentTriggered, "waiting for deployment %d to %s (%s)",
			deployment.ID, deployment.Environment, tries)
		now.again = deploymentPoll
	}
	now.note = func(status *resource.RollbackStatus) {
		status.AttemptCount, status.DeploymentID, status.DeploymentURL = attempt, deployment.ID, last.URL
	}
	return now
}

func payloadOf(rollback *resource.Rollback) map[string]any {
	payload := map[string]any{}
	maps.Copy(payload, rollback.Spec.DeploymentOptions)
	delete(payload, resource.OptionEnvironment)
	delete(payload, resource.OptionRevision)
	to := rollback.Spec.ToReleaseRef
	maps.Copy(payload, map[string]any{
		"version": 3, "is_rollback": true, ledger.RollbackField: rollback.Metadata.UID,
		"creator": rollback.Status.Actor.String(), "reason": rollback.Spec.Reason,
		"namespace": rollback.Metadata.Namespace, "target": to.Target, "release": to.Name,
		"rollback_from": rollback.Status.FromReleaseRef.Name, "rollback_to": to.Name,
	})
	return payload
}
