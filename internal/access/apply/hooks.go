package apply

import (
	"context"

	"github.com/signalbox-dev/signalbox/internal/resource"
)

// Change is a write to a resource of kind T, as a hook sees it.
type Change[T any] struct {
	Subject resource.Subject
	Source  string
	// Verb is create, update, delete, status or an action.
	Verb string
	// Object is never nil. Previous is nil for a create.
	Object, Previous *T
}

// Hooks are what a feature adds to the path for one kind. All are optional. To refuse, return
// resource.Invalidf, Conflictf or Forbiddenf; any other error is trouble.
type Hooks[T any] struct {
	// Prepare may complete Object, and may call out. Check may complete it too, and runs in
	// the write's transaction, so it is the place for rules that span resources. Both run for
	// dry runs, for staged writes and again on their replay, but not for a write that changes
	// nothing. They must write nothing, and must bear a reference that is only staged. A status
	// that they set on a create is kept.
	Prepare func(ctx context.Context, reader resource.Reader, change Change[T]) error
	Check   func(ctx context.Context, tx *Tx, change Change[T]) error
	// Written follows a create or an update, in its transaction: queue follow-up jobs here. It
	// also runs, with the verb status, when ReferencePending is set or cleared.
	Written func(ctx context.Context, tx *Tx, change Change[T]) error
	// StatusChanged follows an action or status write that changed the status.
	StatusChanged func(ctx context.Context, tx *Tx, change Change[T]) error
	// CheckDelete may refuse a delete, and Deleted follows one.
	CheckDelete func(ctx context.Context, tx *Tx, change Change[T]) error
	Deleted     func(ctx context.Context, tx *Tx, change Change[T]) error
	// Finalizer is put on every new resource. A deleted one then stays, terminating, until
	// Finalize is called with this name, by Deleted or by a job that it queues.
	Finalizer string
}

type (
	// A hook's reader is the *Tx wherever there is one.
	hook      func(ctx context.Context, reader resource.Reader, write *Write) error
	hookChain []hook
)

type kindHooks struct {
	prepare, check, written, statusChanged, checkDelete, deleted hookChain
	finalizers                                                   []string
}

// Register adds hooks for a kind. Several features may hook one kind, and run in order.
func Register[T any, P resource.Pointer[T]](s *Service, hooks Hooks[T]) {
	kind := s.hooks[resource.KindOf(P(nil)).Name]
	addHook[T, P](&kind.prepare, hooks.Prepare)
	addHook[T, P](&kind.check, hooks.Check)
	addHook[T, P](&kind.written, hooks.Written)
	addHook[T, P](&kind.statusChanged, hooks.StatusChanged)
	addHook[T, P](&kind.checkDelete, hooks.CheckDelete)
	addHook[T, P](&kind.deleted, hooks.Deleted)
	if hooks.Finalizer != "" {
		kind.finalizers = append(kind.finalizers, hooks.Finalizer)
	}
}

func addHook[T any, P resource.Pointer[T], R resource.Reader](
	chain *hookChain, typed func(context.Context, R, Change[T]) error,
) {
	if typed == nil {
		return
	}
	*chain = append(*chain, func(ctx context.Context, reader resource.Reader, write *Write) error {
		object, _ := write.Object.(P)
		previous, _ := write.Previous.(P)
		typedReader, _ := reader.(R)
		return typed(ctx, typedReader, Change[T]{
			Subject: write.Subject, Source: write.Source, Verb: write.Verb, Object: object, Previous: previous,
		})
	})
}

func (c hookChain) run(ctx context.Context, reader resource.Reader, write *Write) error {
	for _, hook := range c {
		if err := hook(ctx, reader, write); err != nil {
			return err
		}
	}
	return nil
}

func (s *Service) hooksOf(object resource.Object) *kindHooks {
	return s.hooks[resource.KindOf(object).Name]
}
