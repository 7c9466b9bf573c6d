package gatekeeper

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"k8s.io/utils/lru"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/predict/admission"
	"github.com/signalbox-dev/signalbox/internal/predict/admission/request"
	"github.com/signalbox-dev/signalbox/internal/predict/finding"
)

// compilation is the reading of a bundle's Gatekeeper objects.
type compilation struct {
	objects []manifest.Object
	// isSnapshot says that a cluster holds these objects, whatever we make of them.
	isSnapshot bool

	mu    sync.Mutex
	notes []finding.Finding
	errs  []error
}

// Compile compiles the Gatekeeper objects among the bundled ones. It fails on one that is not valid,
// unless a snapshot shows that another version of Gatekeeper has taken it: that one is undecided.
func Compile(ctx context.Context, bundled []manifest.Object) (*Policies, error) {
	c := &compilation{objects: gatekeepers(bundled), isSnapshot: slices.ContainsFunc(bundled, admission.IsListing)}
	listing := admission.ListingOf(bundled)
	in, err := installationOf(bundled, listing)
	if err != nil {
		return nil, err
	}
	s := &set{isInstalled: in.isRegistered || len(c.objects) > 0}
	s.settings.knowsSynced = listing.IsComplete(admission.GatekeeperConfigKind)
	p := &Policies{installation: in, bundled: s, inForce: s, rendered: lru.New(keptTemplates)}
	p.templates = c.templates(ctx)
	s.constraints = compileEach(ctx, c, admission.ConstraintGroup, func(object manifest.Object) (*constraint, error) {
		compiled, err := newConstraint(object, p.templates[admission.KindOf(object)])
		if err == nil {
			compiled.isBundled = true
		}
		return compiled, err
	})
	s.mutators = compileEach(ctx, c, admission.MutatorGroup, newMutator)
	s.expanders = compileEach(ctx, c, admission.ExpansionKind.Group, newExpansion)
	for _, object := range c.objects {
		if !p.isSetting(object) {
			continue
		}
		if err := s.settings.add(object); err != nil {
			c.errs = append(c.errs, fmt.Errorf("%s: %s: %w; correct it", object.Position(), object.Ref(), err))
		}
	}
	if err := errors.Join(c.errs...); err != nil {
		return nil, err
	}
	s.assemble()
	p.Notes = slices.Concat(c.notes, s.idle)
	slices.SortStableFunc(p.Notes, func(a, b finding.Finding) int { return cmp.Compare(a.Policy, b.Policy) })
	return p, nil
}

func gatekeepers(objects []manifest.Object) []manifest.Object {
	return slices.DeleteFunc(slices.Clone(objects), func(o manifest.Object) bool {
		return !admission.KindOf(o).IsGatekeepers()
	})
}

// templates fails on code that does not compile only if it has constraints: a cluster takes such a
// template, and does nothing with it.
func (c *compilation) templates(ctx context.Context) map[admission.GroupKind]*template {
	compiled := compileEach(ctx, c, admission.TemplateKind.Group, func(object manifest.Object) (*template, error) {
		t, err := newTemplate(ctx, object)
		if err != nil {
			return nil, err
		}
		_, err = t.program()
		isUsed := func(o manifest.Object) bool { return admission.KindOf(o) == admission.ConstraintKindOf(object) }
		if err != nil && !slices.ContainsFunc(c.objects, isUsed) {
			c.note(finding.Warn, object, "Gatekeeper cannot compile it, so it can have no constraints: "+err.Error())
			return t, nil
		}
		return t, err
	})
	byKind := map[admission.GroupKind]*template{}
	for _, t := range compiled {
		byKind[admission.ConstraintKindOf(t.source)] = t
	}
	return byKind
}

func compileEach[T any](
	ctx context.Context, c *compilation, group string, compile func(manifest.Object) (*T, error),
) []*T {
	isOfGroup := func(object manifest.Object) bool { return object.Group() == group }
	compiled, err := request.CompileEach(ctx, c.objects, isOfGroup, func(object manifest.Object) (*T, error) {
		one, err := compile(object)
		if err == nil {
			return one, nil
		}
		if c.isSnapshot {
			const why = "not evaluated: the cluster holds it, but the engine that signalbox links says: "
			c.note(finding.Undecided, object, why+err.Error())
			err = nil
		}
		return nil, err
	})
	c.errs = append(c.errs, err)
	return slices.DeleteFunc(compiled, func(one *T) bool { return one == nil })
}

func (c *compilation) note(result finding.Result, object manifest.Object, message string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.notes = append(c.notes, finding.Finding{Result: result, Policy: object.Ref(), Message: message})
}
