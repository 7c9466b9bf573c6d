package train

import (
	"context"

	"github.com/signalbox-dev/signalbox/internal/access/apply"
	"github.com/signalbox-dev/signalbox/internal/resource"
	"github.com/signalbox-dev/signalbox/internal/text/sorted"
)

// finalizer keeps a deleted run until its branches are gone.
const finalizer = "signalbox.dev/train"

func (t *Train) registerHooks() {
	apply.Register(t.Apply, apply.Hooks[resource.ReleaseRun]{
		Check: admitRun, Written: wakeItself[resource.ReleaseRun](t), StatusChanged: t.runChanged, Deleted: t.runDeleted,
		Finalizer: finalizer,
	})
	apply.Register(t.Apply, apply.Hooks[resource.ReleasePolicy]{Written: wakeItself[resource.ReleasePolicy](t)})
	apply.Register(t.Apply, apply.Hooks[resource.Project]{
		Written: t.projectChanged, StatusChanged: t.projectChanged, Deleted: t.projectChanged,
	})
	apply.Register(t.Apply, apply.Hooks[resource.Approval]{StatusChanged: t.approvalChanged, Deleted: t.approvalChanged})
	wakeOnAccessChange[resource.Role](t)
	wakeOnAccessChange[resource.RoleBinding](t)
	wakeOnAccessChange[resource.ServiceAccount](t)
}

func wakeItself[T any, P resource.Pointer[T]](t *Train) func(context.Context, *apply.Tx, apply.Change[T]) error {
	return func(ctx context.Context, tx *apply.Tx, change apply.Change[T]) error {
		return t.wake(ctx, tx.Store, resource.RefOf(P(change.Object)), 0)
	}
}

func wakeOnAccessChange[T any, P resource.Pointer[T]](t *Train) {
	wake := func(ctx context.Context, tx *apply.Tx, change apply.Change[T]) error {
		return t.wakePolicies(ctx, tx.Store, resource.Query{Namespace: P(change.Object).Head().Metadata.Namespace}, 0)
	}
	apply.Register[T, P](t.Apply, apply.Hooks[T]{Written: wake, Deleted: wake})
}

func (t *Train) runChanged(ctx context.Context, tx *apply.Tx, change apply.Change[resource.ReleaseRun]) error {
	run := change.Object
	if change.Previous.Status.Search.Active() && !run.Status.Search.Active() {
		return t.wakeIntakeOf(ctx, tx.Store, run.Status.Project.Repository, 0)
	}
	if run.Active() || !change.Previous.Active() {
		return nil
	}
	if err := t.wake(ctx, tx.Store, resource.RefOf(run), 0); err != nil {
		return err
	}
	if err := t.prune(ctx, tx, run.Metadata.Namespace, run.Spec.ProjectRef.Name); err != nil {
		return err
	}
	return t.wakeIntakeOf(ctx, tx.Store, run.Status.Project.Repository, 0)
}

// runDeleted takes a delete for a cancel. A run that is landing finishes first.
func (t *Train) runDeleted(ctx context.Context, tx *apply.Tx, change apply.Change[resource.ReleaseRun]) error {
	ref := resource.RefOf(change.Object)
	if len(change.Object.Metadata.Finalizers) == 0 {
		return nil
	}
	cancelIfActive := func(tx *apply.Tx, run *resource.ReleaseRun) error {
		if !run.Active() || run.MayHaveLanded() {
			return nil
		}
		return cancel(ctx, tx, run, change.Subject)
	}
	run, err := apply.SetStatus(ctx, tx, component, ref.Namespace, ref.Name, cancelIfActive)
	if err != nil || run.Status.Condition(resource.Reported).Status == resource.Unknown {
		return err
	}
	return apply.Finalize(ctx, tx, ref, finalizer)
}

// projectChanged wakes the project's own policies and runs, and those that its holds bind or have bound.
func (t *Train) projectChanged(ctx context.Context, tx *apply.Tx, change apply.Change[resource.Project]) error {
	project := change.Object.Metadata
	own := resource.OfProject(project.Namespace, project.Name)
	if err := t.wakePolicies(ctx, tx.Store, resource.Query{Terms: []string{own}}, 0); err != nil {
		return err
	}
	repositories := []string{change.Object.Spec.Repository}
	if change.Previous != nil {
		repositories = append(repositories, change.Previous.Spec.Repository)
	}
	for _, repository := range sorted.Distinct(repositories) {
		if err := t.wakeIntakeOf(ctx, tx.Store, repository, 0); err != nil {
			return err
		}
		if err := t.wakeRuns(ctx, tx.Store, everyRun, resource.OfRepository(repository)); err != nil {
			return err
		}
	}
	return t.wakeRuns(ctx, tx.Store, everyRun, own)
}

// approvalChanged frees intake when a staged run is settled. A rejected one is not asked for again.
func (t *Train) approvalChanged(ctx context.Context, tx *apply.Tx, change apply.Change[resource.Approval]) error {
	run := stagedRun(change.Object)
	if run == nil {
		return nil
	}
	if change.Object.State(tx.Now) == resource.ApprovalRejected && change.Verb != resource.VerbDelete {
		stop := func(set *resource.ChangeSet) { set.Stopped = "rejected by " + change.Subject.String() }
		if err := amendAttempt(ctx, tx, run, stop); err != nil {
			return err
		}
	}
	own := resource.OfProject(run.Metadata.Namespace, run.Spec.ProjectRef.Name)
	return t.wakePolicies(ctx, tx.Store, resource.Query{Terms: []string{own}}, 0)
}
