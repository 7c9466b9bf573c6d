package apply

import (
	"bytes"
	"context"
	"errors"
	"strings"

	"github.com/signalbox-dev/signalbox/internal/access/authz"
	"github.com/signalbox-dev/signalbox/internal/resource"
)

// review is the steps that need only the store: authorization, validation and references.
func (r *run) review(ctx context.Context, reader Writer) error {
	write := &r.write
	if err := write.compare(ctx, reader, r.isEdit()); err != nil {
		return err
	}
	grants, err := authz.GrantsOf(ctx, reader, write.Subject)
	if err != nil {
		return err
	}
	if err := authorize(grants, write); err != nil {
		return err
	}
	if err := r.preconditions(ctx, reader); err != nil {
		return err
	}
	if err := resource.Validate(write.Object, write.Previous); err != nil {
		return inStep("validation", resource.Invalidf("%w", err))
	}
	if err := r.resolveReferences(ctx, reader); err != nil {
		return inStep("refs", err)
	}
	// The same dry run has already shown that the subject holds all of that role.
	if binding, ok := write.Object.(*resource.RoleBinding); ok && write.DryRun && r.input.Assume[binding.Role()] {
		return nil
	}
	return grants.MayConfer(ctx, reader, write.Object)
}

// isEdit tells a document that was read and changed from one that is declared afresh.
func (r *run) isEdit() bool { return r.input.Object.Head().Metadata.ResourceVersion != "" }

// compare reads what the write would replace, and so learns its verb.
func (w *Write) compare(ctx context.Context, reader resource.Reader, isEdit bool) (err error) {
	w.Verb, w.Unchanged = resource.VerbCreate, false
	w.Previous, err = reader.Get(ctx, resource.RefOf(w.Object))
	if errors.Is(err, resource.ErrNotFound) {
		return nil
	}
	if err != nil {
		return err
	}
	// Inheriting would drop an edit in silence.
	if inheritor, ok := w.Object.(resource.Inheritor); ok && !isEdit {
		inheritor.Inherit(resource.Clone(w.Previous))
	}
	w.Verb = resource.VerbUpdate
	w.Unchanged = bytes.Equal(resource.Encode(resource.Declared(w.Object)), resource.Encode(resource.Declared(w.Previous)))
	return nil
}

func authorize(grants *authz.Grants, write *Write) error {
	object := write.Object
	if kind := resource.KindOf(object); kind.ServerMade && write.Subject.Kind != resource.SubjectSystem {
		return resource.Forbiddenf("only the server makes or changes the kind %s", kind.Name)
	}
	verb := write.Verb
	// Whoever may create something may repeat the request.
	if write.Unchanged && grants.Allows(resource.PermissionTo(resource.VerbCreate, object)) {
		verb = resource.VerbCreate
	}
	if err := grants.Review(resource.PermissionTo(verb, object)); err != nil {
		return err
	}
	// What it belonged to may differ from what it will belong to.
	if write.Previous != nil && !grants.AllowsOn(verb, write.Previous) {
		return grants.Refuse(resource.RefOf(object).Do(verb))
	}
	return grants.Review(authz.ToName(object)...)
}

func (r *run) preconditions(ctx context.Context, reader Writer) error {
	write, ref := &r.write, resource.RefOf(r.write.Object)
	switch given := r.input.Object.Head().Metadata.Name; {
	case r.isEdit() && given != "" && given != ref.Name:
		// Its name follows from its content.
		return inStep("validation", resource.Invalidf("%s: is immutable; to add another %s, leave out the metadata",
			strings.Join(resource.KindOf(write.Object).Immutable, ", "), ref.Kind))
	case write.Previous != nil && write.Previous.Head().Terminating():
		return resource.Conflictf("%s is terminating; apply it again once it is gone", ref)
	case write.Previous != nil && r.input.CreateOnly:
		return resource.Conflictf("%s exists already", ref)
	case write.Unchanged:
		return nil
	}
	return reader.checkVersion(ctx, ref, r.input.Object.Head().Metadata.ResourceVersion, write.Previous)
}

// checkVersion goes by the declared state. No write can overwrite a status, so a controller's
// work between someone's reading and their write is no conflict.
func (t tables) checkVersion(ctx context.Context, ref resource.Ref, wanted string, stored resource.Object) error {
	if wanted == "" {
		return nil
	}
	if stored == nil {
		return resource.Conflictf("%s does not exist at resourceVersion %.20s; leave the version out to create it",
			ref, wanted)
	}
	if wanted == stored.Head().Metadata.ResourceVersion {
		return nil
	}
	current, err := t.stored.StillDeclared(ctx, ref, wanted)
	if current || err != nil {
		return err
	}
	return resource.Conflictf("%s has changed since resourceVersion %.20s; get it again and redo the change", ref, wanted)
}
