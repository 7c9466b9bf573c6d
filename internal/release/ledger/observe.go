package ledger

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/signalbox-dev/signalbox/internal/access/apply"
	"github.com/signalbox-dev/signalbox/internal/platform/github"
	"github.com/signalbox-dev/signalbox/internal/resource"
	"github.com/signalbox-dev/signalbox/internal/text/escape"
)

// RollbackField is the key of a deployment's payload that holds the UID of the rollback that made it.
const RollbackField = "rollback_id"

// Observe takes a deployment's status into account. A success makes the release active and
// healthy, and a failure unhealthy. Neither undoes anything that was said after it.
func Observe(
	ctx context.Context, writer apply.Writer, release resource.Ref,
	deployment github.Deployment, status github.DeploymentStatus,
) error {
	if !status.Succeeded() && !status.Failed() {
		return nil
	}
	action := apply.Action{
		Subject: resource.System(component), Source: apply.SourceGitHub, Verb: resource.VerbStatus,
		Namespace: release.Namespace, Name: release.Name,
	}
	_, err := apply.Act(ctx, writer, action, func(tx *apply.Tx, release *resource.Release) error {
		if status.ID <= release.Status.DeploymentStatusID {
			return nil
		}
		release.Status.DeploymentStatusID = status.ID
		current, err := ActiveRelease(ctx, tx, release.Metadata.Namespace, release.Config.TargetName)
		if err != nil {
			return err
		}
		if status.Succeeded() && (current == nil || follows(status, current.LastActivation())) {
			activation := resource.Activation{
				By: fmt.Sprint("deployment ", deployment.ID), DeploymentID: deployment.ID, DeploymentStatusID: status.ID,
			}
			if err := activate(ctx, tx, release, activation); err != nil {
				return err
			}
		}
		was := release.Status.Condition(resource.Healthy)
		if was.Reason != Reported || notBefore(status, was.LastTransitionTime) {
			setHealth(release, healthOf(deployment, status), tx.Now)
		}
		// A rollback's own deployment that fails leaves things as they were.
		isRollout := deployment.Field(RollbackField) == ""
		if status.Failed() && isRollout && current != nil && follows(status, current.LastActivation()) {
			return noteFailedRollout(ctx, tx, release, current, status.ID)
		}
		return nil
	})
	return err
}

// follows reports whether a status is later than what made the active release active.
func follows(status github.DeploymentStatus, activation *resource.Activation) bool {
	if activation.DeploymentStatusID != 0 {
		return status.ID > activation.DeploymentStatusID
	}
	return notBefore(status, activation.ActivationTime)
}

// notBefore compares in whole seconds, which is all that GitHub gives.
func notBefore(status github.DeploymentStatus, moment time.Time) bool {
	return !status.Time.Before(moment.Truncate(time.Second))
}

func healthOf(deployment github.Deployment, status github.DeploymentStatus) resource.Condition {
	outcome := strings.TrimSpace(status.State + " " + status.Description)
	message := fmt.Sprintf("deployment %d to %s: %s", deployment.ID, deployment.Environment, outcome)
	health := resource.Condition{
		Status: resource.True, Reason: DeploymentSucceeded, Message: escape.Cut(message, resource.MaxReason),
	}
	if status.Failed() {
		health.Status, health.Reason = resource.False, DeploymentFailed
	}
	return health
}

// EnvironmentOf gives the GitHub environment of a release: its git revision's, or else its project's, or else none.
func EnvironmentOf(ctx context.Context, reader resource.Reader, release *resource.Release) (string, error) {
	for _, revision := range release.Config.Revisions {
		if environment, _ := revision.Metadata["environment"].(string); environment != "" && revision.Repository() != "" {
			return environment, nil
		}
	}
	projects, err := OfTarget[resource.Project](ctx, reader, release.Metadata.Namespace, release.Config.TargetName)
	if len(projects) == 0 {
		return "", err
	}
	return projects[0].Spec.Environment, nil
}
