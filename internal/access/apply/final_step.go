package apply

import (
	"context"
	"slices"

	"github.com/google/uuid"

	"github.com/signalbox-dev/signalbox/internal/resource"
)

// Write is a request that has passed every step before the final one.
type Write struct {
	Subject resource.Subject
	Source  string
	// Verb is create, update or delete.
	Verb string
	// Object is what to write, and Previous what is stored, if anything. For a delete, both are what is stored.
	Object, Previous resource.Object
	DryRun           bool
	// Unchanged says that there is nothing to do.
	Unchanged bool
	// Detail goes to the audit log.
	Detail string
}

// FinalStep owns the write and gives the result. Its error undoes the transaction.
type FinalStep func(ctx context.Context, tx *Tx, write *Write) (resource.Result, error)

// finish runs the request's own final step or, without one, the service's.
func (tx *Tx) finish(ctx context.Context, write *Write, step FinalStep) (resource.Result, error) {
	if step == nil {
		step = tx.service.finalStep
	}
	result, err := step(ctx, tx, write)
	return result, inStep("admission", err)
}

// WriteNow is the final step that stores the change, its audit event and its follow-up jobs.
func WriteNow(ctx context.Context, tx *Tx, write *Write) (resource.Result, error) {
	ref := resource.RefOf(write.Object)
	switch {
	case write.DryRun:
		return ref.Outcome(resource.DryRun), nil
	case write.Verb == resource.VerbDelete:
		return ref.Outcome(resource.Deleted), tx.deleteNow(ctx, write)
	case write.Unchanged:
		return ref.Outcome(resource.Unchanged), nil
	}
	outcome := resource.Configured
	if write.Previous == nil {
		outcome = resource.Created
	}
	if err := tx.upsert(ctx, write, outcome); err != nil {
		return resource.Result{}, inStep("upsert", err)
	}
	err := tx.service.hooksOf(write.Object).written.run(ctx, tx, write)
	if err == nil && write.Previous == nil {
		err = tx.refreshReferrers(ctx, ref)
	}
	return ref.Outcome(outcome), inStep("post-upsert", err)
}

func (tx *Tx) upsert(ctx context.Context, write *Write, outcome string) error {
	object := write.Object
	event := newEvent(tx.Now, write.Subject, write.Source, resource.RefOf(object).Do(write.Verb), outcome, write.Detail)
	event.Object = resource.Encode(resource.Declared(object))

	declared, metadata := object.Head().Metadata, &object.Head().Metadata
	if write.Previous == nil {
		*metadata = resource.Metadata{
			Name: declared.Name, Namespace: declared.Namespace, UID: uuid.NewString(), CreationTimestamp: tx.Now,
			Finalizers: slices.Clone(tx.service.hooksOf(object).finalizers),
		}
	} else {
		*metadata = write.Previous.Head().Metadata
		resource.CopyStatus(object, write.Previous)
	}
	metadata.Labels, metadata.Annotations, metadata.Author = declared.Labels, declared.Annotations, write.Subject
	metadata.Generation++
	if _, err := tx.noteReferences(ctx, object); err != nil {
		return err
	}
	if err := tx.put(ctx, object, event); err != nil {
		return err
	}
	return tx.unpin(ctx, write.Previous)
}
