package train

import (
	"context"
	"strings"
	"time"

	"github.com/signalbox-dev/signalbox/internal/access/apply"
	"github.com/signalbox-dev/signalbox/internal/platform/github"
	"github.com/signalbox-dev/signalbox/internal/platform/store"
	"github.com/signalbox-dev/signalbox/internal/resource"
)

// burst is how long intake lets events gather, so that the many of one push cost one decision.
const burst = time.Second

// Events lists the webhooks that Hear wants.
func Events() []string {
	return []string{
		"check_run.completed", "check_suite.completed", "status", "pull_request", "pull_request_review", "push",
	}
}

// Hear wakes what a webhook may concern.
func (t *Train) Hear(ctx context.Context, tx *store.Tx, event github.Event) error {
	branch, isBranch := strings.CutPrefix(event.Ref, "refs/heads/")
	if event.Type == "push" && (!isBranch || strings.HasPrefix(branch, "signalbox/")) {
		return nil
	}
	ofRepository := resource.OfRepository(event.Repo().String())
	// Most events are from repositories that have no project, and GitHub is waiting for its answer.
	if known, err := store.ResourcesIn(tx).Any(ctx, ofRepository); err != nil || !known {
		return err
	}
	concerned := func(run *resource.ReleaseRun) bool {
		switch event.Type {
		case "push":
			return event.Ref == "refs/heads/"+run.Status.Project.Branch
		case "pull_request", "pull_request_review":
			return true
		}
		commit := event.SHA + event.CheckRun.HeadSHA + event.CheckSuite.HeadSHA
		return run.Status.Commit == commit || run.Status.Search.Active() && run.Status.Search.Commit == commit
	}
	if err := t.wakeRuns(ctx, tx, concerned, ofRepository); err != nil {
		return err
	}
	return t.wakeIntakeOf(ctx, tx, event.Repo().String(), burst)
}

// sweep repairs what a lost event, or a job that failed for good, left undone.
func (t *Train) sweep(ctx context.Context) error {
	return t.Apply.Transact(ctx, func(tx *apply.Tx) error {
		if err := t.wakeRuns(ctx, tx.Store, everyRun); err != nil {
			return err
		}
		return t.wakePolicies(ctx, tx.Store, resource.Query{}, 0)
	})
}

func (t *Train) wakeIntakeOf(ctx context.Context, tx *store.Tx, repository string, delay time.Duration) error {
	ofRepository := resource.Query{Terms: []string{resource.OfRepository(repository)}}
	projects, err := resource.List[resource.Project](ctx, store.ResourcesIn(tx), ofRepository)
	for _, project := range projects {
		own := resource.OfProject(project.Metadata.Namespace, project.Metadata.Name)
		if err := t.wakePolicies(ctx, tx, resource.Query{Terms: []string{own}}, delay); err != nil {
			return err
		}
	}
	return err
}

// wakePolicies leaves alone those that are disabled and say so.
func (t *Train) wakePolicies(ctx context.Context, tx *store.Tx, query resource.Query, delay time.Duration) error {
	policies, err := resource.List[resource.ReleasePolicy](ctx, store.ResourcesIn(tx), query)
	for _, policy := range policies {
		if !policy.Spec.Enabled && policy.Status.Condition(resource.Ready).Reason == Disabled {
			continue
		}
		if err := t.wake(ctx, tx, resource.RefOf(policy), delay); err != nil {
			return err
		}
	}
	return err
}

func everyRun(*resource.ReleaseRun) bool { return true }

// wakeRuns wakes the unfinished runs that have some index terms and are concerned.
func (t *Train) wakeRuns(
	ctx context.Context, tx *store.Tx, concerned func(*resource.ReleaseRun) bool, terms ...string,
) error {
	query := resource.Query{Terms: append([]string{resource.Unfinished}, terms...)}
	runs, err := resource.List[resource.ReleaseRun](ctx, store.ResourcesIn(tx), query)
	for _, run := range runs {
		if !concerned(run) {
			continue
		}
		if err := t.wake(ctx, tx, resource.RefOf(run), 0); err != nil {
			return err
		}
	}
	return err
}
