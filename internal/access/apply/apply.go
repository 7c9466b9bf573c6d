package apply

import (
	"context"
	"errors"

	"github.com/signalbox-dev/signalbox/internal/resource"
)

// prepareAttempts bounds how often a write starts again because its target changed while it was prepared.
const prepareAttempts = 5

// Input asks for one resource to be created or updated.
type Input struct {
	Subject resource.Subject
	Source  string
	// Object is left as it is. Its status, and the metadata that the server owns, are ignored.
	Object resource.Object
	DryRun bool
	// CreateOnly makes it a conflict if the resource exists.
	CreateOnly bool
	// Assume holds what has passed earlier in the subject's dry run, and is taken to exist.
	Assume map[resource.Ref]bool
	// Unaudited leaves it to the caller to audit a refusal, as one of many.
	Unaudited bool
	// FinalStep replaces the service's own.
	FinalStep FinalStep
}

// Apply takes one resource through the path. With an error, the result says the same as failed.
// A refusal, which resource.IsRefusal tells from trouble, has been audited.
func (s *Service) Apply(ctx context.Context, input Input) (resource.Result, error) {
	return s.apply(ctx, s, s.options.Images, input)
}

// Apply is Service.Apply for objects that the server makes in the course of another write. As a
// transaction cannot call out, it looks up no image, and the kind's Prepare must need no network.
func (tx *Tx) Apply(ctx context.Context, input Input) (resource.Result, error) {
	return tx.service.apply(ctx, tx, nil, input)
}

var errOvertaken = errors.New("it keeps changing; try again")

func (s *Service) apply(
	ctx context.Context, writer Writer, images ImageFinder, input Input,
) (result resource.Result, err error) {
	declared := resource.Declared(input.Object)
	declared.Head().Metadata.GenerateName = input.Object.Head().Metadata.GenerateName
	resource.SetDefaults(declared)
	declared.Head().Metadata.GenerateName = ""
	run := &run{
		service: s, input: input,
		write: Write{Subject: input.Subject, Source: input.Source, DryRun: input.DryRun, Verb: resource.VerbCreate},
	}
	for range prepareAttempts {
		run.write.Object = declared
		if result, err = run.attempt(ctx, writer, images); !errors.Is(err, errOvertaken) {
			break
		}
	}
	if err != nil {
		return fail(ctx, writer, &run.write, resource.RefOf(declared), !input.Unaudited, err)
	}
	return result, nil
}

// run is one Input on its way.
type run struct {
	service *Service
	input   Input
	write   Write
}

// attempt does what may call out first. Everything else is decided again in the transaction.
func (r *run) attempt(ctx context.Context, writer Writer, images ImageFinder) (result resource.Result, err error) {
	write, hooks := &r.write, r.service.hooksOf(r.write.Object)
	callsOut := len(hooks.prepare) > 0 || images != nil && len(resource.NeedsOf(write.Object).Images) > 0
	if callsOut {
		write.Object = resource.Clone(write.Object)
		if err := r.prepare(ctx, writer, images); err != nil {
			return result, err
		}
	}
	prepared, base := write.Object, revisionOf(write.Previous)
	err = writer.Transact(ctx, func(tx *Tx) error {
		write.Object = resource.Clone(prepared)
		if err := r.review(ctx, tx); err != nil {
			return err
		}
		if callsOut && base != revisionOf(write.Previous) {
			return resource.Conflictf("%s: %w", resource.RefOf(prepared), errOvertaken)
		}
		if err := r.check(ctx, tx, hooks.check); err != nil {
			return err
		}
		result, err = tx.finish(ctx, write, r.input.FinalStep)
		return err
	})
	return result, inStep("upsert", err)
}

func (r *run) prepare(ctx context.Context, writer Writer, images ImageFinder) error {
	if err := r.review(ctx, writer); err != nil || r.write.Unchanged {
		return inStep("upsert", err)
	}
	if images != nil {
		if err := findImages(ctx, writer, images, &r.write); err != nil {
			return inStep("registries", err)
		}
	}
	return inStep("prepare", r.service.hooksOf(r.write.Object).prepare.run(ctx, writer, &r.write))
}

// check reviews again after the hooks, so that nothing they add goes unreviewed.
func (r *run) check(ctx context.Context, tx *Tx, checks hookChain) error {
	if len(checks) == 0 || r.write.Unchanged {
		return nil
	}
	if err := checks.run(ctx, tx, &r.write); err != nil {
		return inStep("validation", err)
	}
	return r.review(ctx, tx)
}

// revision tells one declared state of a resource from every other.
type revision struct {
	uid        string
	generation int64
}

func revisionOf(object resource.Object) revision {
	if object == nil {
		return revision{}
	}
	return revision{object.Head().Metadata.UID, object.Head().Metadata.Generation}
}
