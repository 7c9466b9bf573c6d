package ledger

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/signalbox-dev/signalbox/internal/access/apply"
	"github.com/signalbox-dev/signalbox/internal/platform/github"
	"github.com/signalbox-dev/signalbox/internal/platform/queue"
	"github.com/signalbox-dev/signalbox/internal/platform/store"
	"github.com/signalbox-dev/signalbox/internal/resource"
)

// deploymentsPerTarget is how many of a target's newest deployments have their statuses read.
const deploymentsPerTarget = 3

// lookup asks for the deployments of one commit of a repository, or for its newest, to be read.
type lookup struct{ Repository, Commit string }

var lookupJob = queue.Kind[lookup]{
	Name:  "ledger.deployments",
	Key:   func(l lookup) string { return "deployments/" + l.Repository },
	Group: func(l lookup) string { return l.Repository },
}

func (l *Ledger) followDeployments() {
	lookupJob.Handle(l.options.Queue, func(ctx context.Context, job queue.Job[lookup]) error {
		err := l.lookUp(ctx, job.Args)
		if wait, limited := github.RetryAfter(err); limited {
			return queue.Snooze(wait)
		}
		if github.Refused(err) {
			// A release may well name a repository that the App is not installed on.
			l.options.Logger.DebugContext(ctx, "deployments cannot be read", "repository", job.Args.Repository, "error", err)
			return nil
		}
		return err
	})
	sweep := queue.Kind[struct{}]{Name: "ledger.sweep"}
	sweep.Handle(l.options.Queue, func(ctx context.Context, _ queue.Job[struct{}]) error { return l.sweep(ctx) })
	sweep.Every(l.options.Queue, l.options.SweepInterval, struct{}{})
	apply.Register(l.options.Apply, apply.Hooks[resource.Release]{Check: noteUnfollowed, Written: l.recorded})
}

// Hear takes a deployment_status event.
func (l *Ledger) Hear(ctx context.Context, tx *store.Tx, event github.Event) error {
	if status := (github.DeploymentStatus{State: event.DeploymentStatus.State}); !status.Succeeded() && !status.Failed() {
		return nil
	}
	return lookupJob.Insert(ctx, l.options.Queue, tx, lookup{event.Repo().Key(), event.Deployment.SHA})
}

// recorded looks for deployments that came first, as one made by a publish workflow does.
func (l *Ledger) recorded(ctx context.Context, tx *apply.Tx, change apply.Change[resource.Release]) error {
	if change.Previous != nil {
		return nil
	}
	commits, err := followed(ctx, tx, change.Object)
	for repository, ids := range commits {
		for _, id := range ids {
			if err := lookupJob.Insert(ctx, l.options.Queue, tx.Store, lookup{repository, id}); err != nil {
				return err
			}
		}
	}
	return err
}

// noteUnfollowed says on a new release why no deployment will set its health.
func noteUnfollowed(ctx context.Context, tx *apply.Tx, change apply.Change[resource.Release]) error {
	release := change.Object
	for _, revision := range release.Config.Revisions {
		if revision.Repository() == "" || change.Previous != nil {
			continue
		}
		if err := MayUse(ctx, tx, change.Subject, release, revision.Repository()); errors.Is(err, resource.ErrForbidden) {
			health := release.Status.Condition(resource.Healthy)
			health.Message = "its GitHub deployments are not followed: " + err.Error()
			release.Status.SetCondition(health, tx.Now)
		} else if err != nil {
			return err
		}
	}
	return nil
}

// sweep makes up for lost events, in the repositories of active releases and of projects that have released.
func (l *Ledger) sweep(ctx context.Context) error {
	projects, err := resource.List[resource.Project](ctx, l.options.Apply, resource.Query{})
	if err != nil {
		return err
	}
	active := resource.Query{Terms: []string{resource.Active}}
	releases, err := resource.List[resource.Release](ctx, l.options.Apply, active)
	repositories := map[string]bool{}
	for _, project := range projects {
		if project.Status.LastRun != "" {
			repositories[strings.ToLower(project.Spec.Repository)] = true
		}
	}
	for _, release := range releases {
		commits, trouble := followed(ctx, l.options.Apply, release)
		for repository := range commits {
			repositories[repository] = true
		}
		err = errors.Join(err, trouble)
	}
	for repository := range repositories {
		err = errors.Join(err, lookupJob.Enqueue(ctx, l.options.Queue, lookup{Repository: repository}))
	}
	return err
}

type observation struct {
	release    resource.Ref
	deployment github.Deployment
	status     github.DeploymentStatus
}

func (l *Ledger) lookUp(ctx context.Context, wanted lookup) error {
	if wanted.Commit != "" {
		terms := []string{resource.AtCommit(wanted.Repository, wanted.Commit)}
		known, err := l.options.Apply.List(ctx, resource.Query{Kind: resource.KindRelease, Terms: terms, Limit: 1})
		if len(known.Items) == 0 {
			return err
		}
	}
	repo, err := github.ParseRepo(wanted.Repository)
	if err != nil {
		return queue.Permanent(err)
	}
	session, err := l.options.GitHub.Open(ctx, repo, github.Permissions{"deployments": github.Read})
	if err != nil {
		return err
	}
	defer session.Close(ctx)
	seen, err := l.observations(ctx, session, wanted.Commit)
	slices.SortFunc(seen, func(a, b observation) int { return cmp.Compare(a.status.ID, b.status.ID) })
	for _, one := range seen {
		err := Observe(ctx, l.options.Apply, one.release, one.deployment, one.status)
		if err != nil && !errors.Is(err, resource.ErrNotFound) {
			return err
		}
	}
	return err
}

func (l *Ledger) observations(
	ctx context.Context, session *github.Session, commit string,
) (seen []observation, err error) {
	deployments, err := session.LatestDeployments(ctx, commit)
	read := map[resource.Ref]int{}
	for _, deployment := range deployments {
		releases, err := deployedBy(ctx, l.options.Apply, session.Repo(), deployment)
		if err != nil {
			return nil, err
		}
		for target, release := range releases {
			if read[target]++; read[target] > deploymentsPerTarget {
				continue
			}
			statuses, err := session.DeploymentStatuses(ctx, deployment.ID)
			if err != nil {
				return nil, err
			}
			for _, status := range statuses {
				if status.ID > release.Status.DeploymentStatusID {
					seen = append(seen, observation{resource.RefOf(release), deployment, status})
				}
			}
		}
	}
	return seen, err
}
