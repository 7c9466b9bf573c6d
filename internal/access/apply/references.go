package apply

import (
	"context"
	"errors"
	"strings"

	"github.com/signalbox-dev/signalbox/internal/resource"
)

// Resolver reports whether a write may refer to ref.
type Resolver func(ctx context.Context, reader resource.Reader, ref resource.Ref) (bool, error)

func resolveStored(ctx context.Context, reader resource.Reader, ref resource.Ref) (bool, error) {
	object, err := reader.Get(ctx, ref)
	if errors.Is(err, resource.ErrNotFound) {
		return false, nil
	}
	return err == nil && !object.Head().Terminating(), err
}

func (r *run) resolveReferences(ctx context.Context, reader resource.Reader) error {
	for _, ref := range resource.NeedsOf(r.write.Object).References {
		if r.write.DryRun && r.input.Assume[ref] {
			continue
		}
		resolves, err := r.service.resolve(ctx, reader, ref)
		if err != nil {
			return err
		}
		if !resolves {
			return resource.Invalidf("%s does not exist; correct the name, or apply that resource first", ref)
		}
	}
	return nil
}

// noteReferences sets or clears ReferencePending, and reports whether that changed anything.
func (tx *Tx) noteReferences(ctx context.Context, object resource.Object) (bool, error) {
	references := resource.NeedsOf(object).References
	var missing []string
	for _, ref := range references {
		exists, err := resolveStored(ctx, tx, ref)
		if err != nil {
			return false, err
		}
		if !exists {
			missing = append(missing, ref.String())
		}
	}
	status := resource.StatusOf(object)
	was := status.Condition(resource.Ready)
	ready := resource.Condition{Type: resource.Ready, Status: resource.True, Reason: resource.ReferencesResolved}
	switch {
	case len(missing) > 0:
		ready.Status, ready.Reason = resource.False, resource.ReferencePending
		ready.Message = "waiting for " + strings.Join(missing, ", ") + " to exist"
	case was.Reason != resource.ReferencePending && (was.Reason != "" || len(references) == 0):
		return false, nil
	case resource.KindOf(object).Reconciled:
		ready.Status = resource.Unknown
	}
	status.SetCondition(ready, tx.Now)
	return ready.Reason != was.Reason || ready.Message != was.Message, nil
}

// refreshReferrers follows the coming or going of a resource through to those that name it.
func (tx *Tx) refreshReferrers(ctx context.Context, ref resource.Ref) error {
	referrers, err := tx.stored.Referrers(ctx, ref)
	if err != nil {
		return err
	}
	for _, referrer := range referrers {
		if err := tx.refresh(ctx, referrer); err != nil {
			return err
		}
	}
	return nil
}

func (tx *Tx) refresh(ctx context.Context, ref resource.Ref) error {
	previous, err := tx.Get(ctx, ref)
	if errors.Is(err, resource.ErrNotFound) {
		return nil // The hook of an earlier referrer removed it.
	}
	if err != nil {
		return err
	}
	write := &Write{
		Subject: resource.System("apply"), Source: SourceServer,
		Verb: resource.VerbStatus, Object: resource.Clone(previous), Previous: previous,
	}
	if changed, err := tx.noteReferences(ctx, write.Object); !changed || err != nil {
		return err
	}
	detail := describeStatusChange(previous, write.Object)
	event := newEvent(tx.Now, write.Subject, write.Source, ref.Do(write.Verb), resource.Done, detail)
	if err := tx.put(ctx, write.Object, event); err != nil {
		return err
	}
	return tx.service.hooksOf(previous).written.run(ctx, tx, write)
}
