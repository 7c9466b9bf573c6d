package apply

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/signalbox-dev/signalbox/internal/resource"
)

// Deletion asks for one resource to be deleted.
type Deletion struct {
	Subject resource.Subject
	Source  string
	Ref     resource.Ref
	// ResourceVersion, if set, must be the resource's.
	ResourceVersion string
	DryRun          bool
	// Unaudited leaves it to the caller to audit a refusal, as one of many.
	Unaudited bool
	// FinalStep replaces the service's own.
	FinalStep FinalStep
}

// Delete takes a deletion through authorization and the final step. It answers as Apply does.
func (s *Service) Delete(ctx context.Context, deletion Deletion) (resource.Result, error) {
	return s.delete(ctx, s, deletion)
}

// Delete is Service.Delete within the transaction.
func (tx *Tx) Delete(ctx context.Context, deletion Deletion) (resource.Result, error) {
	return tx.service.delete(ctx, tx, deletion)
}

func (s *Service) delete(ctx context.Context, writer Writer, deletion Deletion) (result resource.Result, err error) {
	ref := deletion.Ref
	ref.Namespace = cmp.Or(ref.Namespace, resource.DefaultNamespace)
	write := &Write{Subject: deletion.Subject, Source: deletion.Source, Verb: resource.VerbDelete, DryRun: deletion.DryRun}
	err = writer.Transact(ctx, func(tx *Tx) error {
		stored, err := getFor(ctx, tx, write.Subject, resource.VerbDelete, ref)
		switch {
		case errors.Is(err, resource.ErrNotFound) && ref.Name == "":
			return inStep("validation", resource.Invalidf("metadata.name: is required"))
		case errors.Is(err, resource.ErrNotFound) && write.DryRun:
			result = ref.Outcome(resource.DryRun)
			return nil
		case err != nil:
			return err
		}
		write.Object, write.Previous, write.Unchanged = resource.Clone(stored), stored, stored.Head().Terminating()
		if err := tx.checkVersion(ctx, ref, deletion.ResourceVersion, stored); err != nil {
			return err
		}
		if !write.Unchanged {
			if err := s.hooksOf(stored).checkDelete.run(ctx, tx, write); err != nil {
				return err
			}
		}
		result, err = tx.finish(ctx, write, deletion.FinalStep)
		return err
	})
	if err != nil {
		return fail(ctx, writer, write, ref, !deletion.Unaudited, inStep("delete", err))
	}
	return result, nil
}

// deleteNow removes a resource or, if it has finalizers, marks it as terminating.
func (tx *Tx) deleteNow(ctx context.Context, write *Write) error {
	if write.Unchanged {
		return nil
	}
	ref := resource.RefOf(write.Object)
	write.Object.Head().Metadata.DeletionTimestamp = tx.Now
	event := newEvent(tx.Now, write.Subject, write.Source, ref.Do(resource.VerbDelete), resource.Deleted, write.Detail)
	if err := tx.keepOrRemove(ctx, write.Object, event); err != nil {
		return inStep("delete", err)
	}
	err := tx.service.hooksOf(write.Object).deleted.run(ctx, tx, write)
	if err == nil {
		err = tx.refreshReferrers(ctx, ref)
	}
	return inStep("post-delete", err)
}

// Finalize takes a finalizer off a terminating resource, which goes with its last one. It does
// nothing to a resource that is gone or not terminating, so a job may repeat it.
func Finalize(ctx context.Context, writer Writer, ref resource.Ref, finalizer string) error {
	return writer.Transact(ctx, func(tx *Tx) error {
		object, err := tx.Get(ctx, ref)
		if errors.Is(err, resource.ErrNotFound) {
			return nil
		}
		if err != nil {
			return err
		}
		head := object.Head()
		i := slices.Index(head.Metadata.Finalizers, finalizer)
		if i < 0 || !head.Terminating() {
			return nil
		}
		head.Metadata.Finalizers = slices.Delete(head.Metadata.Finalizers, i, i+1)
		event := newEvent(tx.Now, resource.System("apply"), SourceServer, ref.Do("finalize"), resource.Done, finalizer)
		return tx.keepOrRemove(ctx, object, event)
	})
}

func (tx *Tx) keepOrRemove(ctx context.Context, object resource.Object, event resource.AuditEvent) error {
	if len(object.Head().Metadata.Finalizers) > 0 {
		return tx.put(ctx, object, event)
	}
	if _, err := tx.stored.Append(ctx, event); err != nil {
		return err
	}
	if err := tx.stored.Remove(ctx, resource.RefOf(object)); err != nil {
		return err
	}
	return tx.unpin(ctx, object)
}
