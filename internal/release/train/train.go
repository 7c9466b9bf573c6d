// Package train releases a project's open changes together. Intake decides when, for a
// ReleasePolicy; the submitter carries out each ReleaseRun, whoever made it.
//
// Both are woken with nothing but a resource's name. They read the present state, take the next
// steps and store what they did, so a wake-up may be lost, doubled or cut short by a crash.
package train

import (
	"context"
	"errors"
	"time"

	"github.com/signalbox-dev/signalbox/internal/access/apply"
	"github.com/signalbox-dev/signalbox/internal/platform/github"
	"github.com/signalbox-dev/signalbox/internal/platform/queue"
	"github.com/signalbox-dev/signalbox/internal/platform/store"
	"github.com/signalbox-dev/signalbox/internal/resource"
)

const (
	// component is the train's name as a subject.
	component = "train"
	// pollInterval is how often something that waits looks again, in case an event was lost.
	pollInterval = time.Minute
	// shortPoll is for what no event announces.
	shortPoll = 5 * time.Second
)

var errNoGitHub = errors.New("this server has no GitHub credentials")

// Options are what a Train works with.
type Options struct {
	Apply *apply.Service
	// GitHub is nil on a server without credentials, where nothing is released.
	GitHub *github.App
	// OwnCheck names the App's own check, which Checks runs.
	OwnCheck string
	Checks   Checks
}

// Checks runs the App's own checks.
type Checks interface {
	// CheckCommit checks a commit that is meant for a branch, unless it has been.
	CheckCommit(ctx context.Context, tx *store.Tx, repo github.Repo, commit, branch string) error
	// Rerun makes a new run of a check on a commit.
	Rerun(ctx context.Context, tx *store.Tx, repo github.Repo, commit, check string, pulls []int) error
}

// Train is intake, the submitter and the actions on both.
type Train struct {
	Options
	// wake has reconcile called for a policy or a run, once tx has committed and delay has passed.
	wake func(ctx context.Context, tx *store.Tx, ref resource.Ref, delay time.Duration) error
	// keptRuns is lower in tests.
	keptRuns int
}

// New adds the train's hooks to the apply path and its jobs to a queue.
func New(options Options, jobs *queue.Queue, sweepInterval time.Duration) *Train {
	job := queue.Kind[resource.Ref]{
		Name: "train", Timeout: 15 * time.Minute,
		Key:   func(ref resource.Ref) string { return "train/" + ref.String() },
		Group: func(ref resource.Ref) string { return ref.Namespace },
	}
	t := newTrain(options, func(ctx context.Context, tx *store.Tx, ref resource.Ref, delay time.Duration) error {
		return job.InsertAfter(ctx, jobs, tx, ref, delay)
	})
	job.Handle(jobs, func(ctx context.Context, job queue.Job[resource.Ref]) error {
		again, err := t.reconcile(ctx, job.Args)
		if err == nil && again > 0 {
			return queue.Snooze(again)
		}
		return err
	})
	sweep := queue.Kind[struct{}]{Name: "train.sweep"}
	sweep.Handle(jobs, func(ctx context.Context, _ queue.Job[struct{}]) error { return t.sweep(ctx) })
	sweep.Every(jobs, sweepInterval, struct{}{})
	return t
}

func newTrain(options Options, wake func(context.Context, *store.Tx, resource.Ref, time.Duration) error) *Train {
	t := &Train{Options: options, wake: wake, keptRuns: keptRuns}
	t.registerHooks()
	return t
}

// reconcile takes a policy or a run as far as it can go, and says when to look again, if ever.
func (t *Train) reconcile(ctx context.Context, ref resource.Ref) (again time.Duration, err error) {
	object, err := t.Apply.Get(ctx, ref)
	switch object := object.(type) {
	case *resource.ReleasePolicy:
		again, err = t.intake(ctx, object)
	case *resource.ReleaseRun:
		again, err = t.submit(ctx, object)
	}
	if errors.Is(err, resource.ErrNotFound) {
		return 0, nil
	}
	return again, err
}

func readAccess() github.Permissions {
	return github.Permissions{
		"contents": github.Read, "pull_requests": github.Read, "checks": github.Read, "statuses": github.Read,
	}
}

func (t *Train) open(
	ctx context.Context, project resource.ProjectSpec, permissions github.Permissions,
) (*github.Session, error) {
	if t.GitHub == nil {
		return nil, errNoGitHub
	}
	repo, err := github.ParseRepo(project.Repository)
	if err != nil {
		return nil, err
	}
	return t.GitHub.Open(ctx, repo, permissions)
}
