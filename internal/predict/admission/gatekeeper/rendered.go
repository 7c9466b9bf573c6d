package gatekeeper

import (
	"context"
	"errors"
	"fmt"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/predict/admission"
	"github.com/signalbox-dev/signalbox/internal/predict/admission/request"
)

const longestName = 63

// checkPolicy refuses one of Gatekeeper's own objects that its webhook would not accept.
func (p *Policies) checkPolicy(ctx context.Context, r *request.Request) {
	if r.GetObject() == nil {
		return
	}
	content, err := r.Kind.Content(r.GetObject(), r.Kind.GVK)
	object := manifest.Object{Content: content}
	switch kind := admission.KindOf(object); {
	case err != nil:
	case len(r.GetName()) > longestName && kind.Group != "status.gatekeeper.sh":
		err = fmt.Errorf("its name has %d characters, and may have %d", len(r.GetName()), longestName)
	case kind == admission.TemplateKind:
		err = p.checkTemplate(ctx, r, object)
	case kind.Group == admission.ConstraintGroup:
		err = p.checkConstraint(ctx, r, object)
	case kind.Group == admission.MutatorGroup && kind.IsGatekeepers():
		_, err = newMutator(object)
	case kind == admission.ExpansionKind:
		_, err = newExpansion(object)
	case kind == admission.GatekeeperConfigKind && r.GetName() != configName:
		err = errors.New("a Config must be named " + configName)
	}
	if err != nil {
		r.Deny(engine, "Gatekeeper would refuse this: "+err.Error())
	}
}

func (p *Policies) checkTemplate(ctx context.Context, r *request.Request, object manifest.Object) error {
	t, err := p.renderedTemplate(ctx, object)
	if err != nil {
		return err
	}
	if _, err := t.program(); err != nil {
		r.Warn(engine, "the cluster accepts this template, but Gatekeeper cannot compile it: "+err.Error())
	}
	return nil
}

func (p *Policies) checkConstraint(ctx context.Context, r *request.Request, object manifest.Object) error {
	kind := admission.KindOf(object)
	var t *template
	var err error
	if held := r.View.Find(templateKey(kind)); held != nil {
		t, err = p.renderedTemplate(ctx, held.Source)
	}
	// If an earlier template has made the kind, Gatekeeper goes on with that one.
	if isNew := r.GetOldObject() == nil && r.View.Bundle.Find(templateKey(kind)) == nil; t != nil && isNew {
		_, err = t.program()
	}
	if err != nil {
		return fmt.Errorf("it never creates the kind %s, since its template is not valid: %w", kind.Kind, err)
	}
	_, err = newConstraint(object, t)
	return err
}
