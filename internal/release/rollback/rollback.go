// Package rollback takes a target back to an earlier release, by hand or by policy, and follows that to its end.
package rollback

import (
	"context"
	"errors"
	"time"

	"github.com/signalbox-dev/signalbox/internal/access/apply"
	"github.com/signalbox-dev/signalbox/internal/platform/github"
	"github.com/signalbox-dev/signalbox/internal/platform/queue"
	"github.com/signalbox-dev/signalbox/internal/platform/store"
	"github.com/signalbox-dev/signalbox/internal/release/ledger"
	"github.com/signalbox-dev/signalbox/internal/resource"
)

const component = "rollback"

// The reasons of a rollback's Succeeded.
const (
	Starting             = "Starting"
	DeploymentTriggered  = "DeploymentTriggered"
	PullRequestOpened    = "PullRequestOpened"
	WaitingForActivation = "WaitingForActivation"
	GitHubUnavailable    = "GitHubUnavailable"

	DeploymentSucceeded = "DeploymentSucceeded"
	PullRequestMerged   = resource.RollbackMerged
	ReleaseActivated    = "ReleaseActivated"

	DeploymentFailed  = "DeploymentFailed"
	PullRequestClosed = "PullRequestClosed"
	CannotRestore     = "CannotRestore"
	ReleaseMissing    = "ReleaseMissing"
	ReleaseRejected   = "ReleaseRejected"
	Forbidden         = "Forbidden"
	GitHubRefused     = "GitHubRefused"
	TimedOut          = "TimedOut"
	Cancelled         = resource.RollbackCancelled
)

// Options are what a Service works with.
type Options struct {
	Apply *apply.Service
	Queue *queue.Queue
	// GitHub is nil on a server without credentials. A rollback then waits for its release to be activated.
	GitHub        *github.App
	SweepInterval time.Duration
}

// Service carries out rollbacks and rollback policies.
type Service struct{ options Options }

var job = queue.Kind[resource.Ref]{
	Name: "rollback", Timeout: 5 * time.Minute,
	Key: func(ref resource.Ref) string { return "rollback/" + ref.String() },
}

// New adds the hooks to the apply path and the jobs to the queue.
func New(options Options) *Service {
	s := &Service{options}
	apply.Register(options.Apply, apply.Hooks[resource.Rollback]{
		Check: s.admit, Written: s.written, StatusChanged: s.rollbackChanged, Deleted: s.rollbackChanged,
	})
	apply.Register(options.Apply, apply.Hooks[resource.RollbackPolicy]{Check: admitPolicy, Written: s.policyWritten})
	apply.Register(options.Apply, apply.Hooks[resource.Release]{
		StatusChanged: s.releaseChanged, Deleted: s.releaseChanged,
	})
	job.Handle(options.Queue, s.work)
	sweep := queue.Kind[struct{}]{Name: "rollback.sweep"}
	sweep.Handle(options.Queue, func(ctx context.Context, _ queue.Job[struct{}]) error { return s.sweep(ctx) })
	sweep.Every(options.Queue, options.SweepInterval, struct{}{})
	return s
}

func (s *Service) work(ctx context.Context, job queue.Job[resource.Ref]) error {
	var again time.Duration
	object, err := s.options.Apply.Get(ctx, job.Args)
	switch object := object.(type) {
	case *resource.Rollback:
		again, err = s.follow(ctx, object)
	case *resource.RollbackPolicy:
		err = s.watch(ctx, object)
	}
	switch {
	case errors.Is(err, resource.ErrNotFound):
		return nil
	case err == nil && again > 0:
		return queue.Snooze(again)
	}
	return err
}

// Cancel stops following a rollback, so that another can start. What it began on GitHub stays.
func (s *Service) Cancel(ctx context.Context, action apply.Action) (*resource.Rollback, error) {
	action.Verb = resource.VerbCancel
	return apply.Act(ctx, s.options.Apply, action, func(tx *apply.Tx, rollback *resource.Rollback) error {
		if rollback.Active() {
			return recordState(ctx, tx, rollback, failed(Cancelled, "cancelled by %s", action.Subject))
		}
		if reason := rollback.Status.Condition(resource.Succeeded).Reason; reason != Cancelled {
			return resource.Conflictf("rollback %s has already ended: %s", action.Name, reason)
		}
		return nil
	})
}

// Events lists the webhooks that Hear wants.
func Events() []string { return []string{"deployment_status", "pull_request.closed"} }

// Hear wakes the rollbacks that are under way in an event's repository.
func (s *Service) Hear(ctx context.Context, tx *store.Tx, event github.Event) error {
	return s.wake(ctx, tx, unfinished("", resource.OfRepository(event.Repo().String())))
}

// unfinished asks for the rollbacks that are under way, in one namespace or in all.
func unfinished(namespace string, terms ...string) resource.Query {
	return resource.Query{Kind: resource.KindRollback, Namespace: namespace, Terms: append(terms, resource.Unfinished)}
}

func (s *Service) sweep(ctx context.Context) error {
	return s.options.Apply.Transact(ctx, func(tx *apply.Tx) error {
		if err := s.wake(ctx, tx.Store, unfinished("")); err != nil {
			return err
		}
		return s.wake(ctx, tx.Store, resource.Query{Kind: resource.KindRollbackPolicy})
	})
}

func (s *Service) wake(ctx context.Context, tx *store.Tx, query resource.Query) error {
	objects, err := resource.ListAll(ctx, store.ResourcesIn(tx), query)
	for _, object := range objects {
		if err := job.Insert(ctx, s.options.Queue, tx, resource.RefOf(object)); err != nil {
			return err
		}
	}
	return err
}

// written pauses the target's projects and asks for taints in the transaction that creates a rollback,
// so that neither the train nor a promotion has a moment in which to ship the bad release.
func (s *Service) written(ctx context.Context, tx *apply.Tx, change apply.Change[resource.Rollback]) error {
	if change.Previous != nil {
		return nil
	}
	rollback := change.Object
	namespace := rollback.Metadata.Namespace
	projects, err := ledger.OfTarget[resource.Project](ctx, tx, namespace, rollback.Spec.ToReleaseRef.Target)
	if err != nil {
		return err
	}
	pause := func(_ *apply.Tx, project *resource.Project) error {
		project.Status.Pause = rollback.Pause(tx.Now)
		return nil
	}
	for _, project := range projects {
		if _, err := apply.SetStatus(ctx, tx, component, namespace, project.Metadata.Name, pause); err != nil {
			return err
		}
	}
	taint := func(tx *apply.Tx, stored *resource.Rollback) error { return ledger.TaintRolledBack(ctx, tx, stored) }
	if _, err := apply.SetStatus(ctx, tx, component, namespace, rollback.Metadata.Name, taint); err != nil {
		return err
	}
	return job.Insert(ctx, s.options.Queue, tx.Store, resource.RefOf(rollback))
}

func (s *Service) policyWritten(ctx context.Context, tx *apply.Tx, change apply.Change[resource.RollbackPolicy]) error {
	return job.Insert(ctx, s.options.Queue, tx.Store, resource.RefOf(change.Object))
}

func (s *Service) rollbackChanged(ctx context.Context, tx *apply.Tx, change apply.Change[resource.Rollback]) error {
	return s.wakePolicy(ctx, tx, change.Object.Metadata.Namespace, change.Object.Spec.ToReleaseRef.Target)
}

func (s *Service) releaseChanged(ctx context.Context, tx *apply.Tx, change apply.Change[resource.Release]) error {
	namespace, target := change.Object.Metadata.Namespace, change.Object.Config.TargetName
	if err := s.wake(ctx, tx.Store, unfinished(namespace, resource.OfTarget(target))); err != nil {
		return err
	}
	return s.wakePolicy(ctx, tx, namespace, target)
}

func (s *Service) wakePolicy(ctx context.Context, tx *apply.Tx, namespace, target string) error {
	terms := []string{resource.OfTarget(target)}
	return s.wake(ctx, tx.Store, resource.Query{Kind: resource.KindRollbackPolicy, Namespace: namespace, Terms: terms})
}
