package demo

import (
	"context"
	"time"

	"github.com/signalbox-dev/signalbox/internal/release/rollback"
	"github.com/signalbox-dev/signalbox/internal/release/train"
	"github.com/signalbox-dev/signalbox/internal/resource"
)

// crew is CI, the publish workflow and the deployer for what visitors start. It always succeeds.
type crew struct {
	play
	// answered holds each step of a run or a rollback that has had its answer.
	answered map[string]bool
}

func (p play) standBy(ctx context.Context) error {
	c := crew{p, map[string]bool{}}
	for {
		err := c.answerRuns(ctx)
		if err == nil {
			err = c.answerRollbacks(ctx)
		}
		if err != nil && ctx.Err() == nil {
			return err
		}
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(time.Second):
		}
	}
}

// newStep returns the reason of an object's Succeeded the first time that it is seen, and afterwards nothing.
func (c crew) newStep(object resource.Object) string {
	reason := resource.StatusOf(object).Condition(resource.Succeeded).Reason
	key := object.Head().Metadata.UID + reason
	if c.answered[key] {
		return ""
	}
	c.answered[key] = true
	return reason
}

func (c crew) answerRuns(ctx context.Context) error {
	runs, err := resource.List[resource.ReleaseRun](ctx, c.admin, resource.Query{})
	for _, run := range runs {
		repo, commit := c.hub.Repo(run.Status.Project.Repository), run.Status.Commit
		if repo == nil {
			continue
		}
		switch c.newStep(run) {
		case train.WaitingForChecks:
			repo.AddCheckRun(commit, "ci", "success")
		case train.Publishing:
			repo.SetStatus(commit, run.Status.Project.Publish.StatusContext, "success")
		case train.Released:
			// The story has deployed the shop's release, and rolled it back.
			if repo != c.shop {
				repo.SetDeploymentStatus(repo.Deploy(commit, run.Status.Project.Environment, nil), "success")
			}
		}
	}
	return err
}

func (c crew) answerRollbacks(ctx context.Context) error {
	rollbacks, err := resource.List[resource.Rollback](ctx, c.admin, resource.Query{})
	for _, back := range rollbacks {
		if repo := c.hub.Repo(back.Status.Repository); repo != nil && c.newStep(back) == rollback.DeploymentTriggered {
			repo.SetDeploymentStatus(back.Status.DeploymentID, "success")
		}
	}
	return err
}
