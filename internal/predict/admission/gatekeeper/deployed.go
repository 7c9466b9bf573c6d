package gatekeeper

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"sync"

	expansionapi "github.com/open-policy-agent/gatekeeper/v3/apis/expansion/unversioned"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/predict/admission"
)

// keptTemplates is how many of the templates that releases bring a cluster keeps compiled.
const keptTemplates = 256

// Beside returns the bundle's policies together with those that have been deployed. A constraint or a
// template that is rendered anew applies as well as the bundle's, so a release can only tighten one.
// What Gatekeeper would not accept is left out: it is refused when it is sent.
func (p *Policies) Beside(ctx context.Context, deployed []manifest.Object) *Policies {
	deployed = gatekeepers(deployed)
	if len(deployed) == 0 {
		return p
	}
	s, templates := p.bundled.extended(), maps.Clone(p.templates)
	for _, object := range deployed {
		if admission.KindOf(object) != admission.TemplateKind {
			continue
		}
		if t, err := p.renderedTemplate(ctx, object); err == nil {
			templates[admission.ConstraintKindOf(object)] = t
		}
	}
	addConstraint := func(object manifest.Object) {
		if c, err := newConstraint(object, templates[admission.KindOf(object)]); err == nil {
			s.constraints = append(s.constraints, c)
		}
	}
	for _, c := range p.bundled.constraints {
		if object := (manifest.Object{Content: c.object.Object}); templates[admission.KindOf(object)] != c.template {
			addConstraint(object)
		}
	}
	for _, object := range deployed {
		switch kind := admission.KindOf(object); {
		case kind.Group == admission.ConstraintGroup:
			addConstraint(object)
		case kind.Group == admission.MutatorGroup:
			if m, err := newMutator(object); err == nil {
				s.mutators = append(slices.DeleteFunc(s.mutators, func(old *mutator) bool { return old.source == m.source }), m)
			}
		case kind == admission.ExpansionKind:
			isNamesake := func(held *expansionapi.ExpansionTemplate) bool { return held.Name == object.Name() }
			if template, err := newExpansion(object); err == nil && !slices.ContainsFunc(s.expanders, isNamesake) {
				s.expanders = append(s.expanders, template)
			}
		case p.isSetting(object):
			_ = s.settings.add(object)
		}
	}
	s.assemble()
	extended := *p
	extended.inForce = s
	return &extended
}

// renderedTemplate reads a template once for all the syncs that bring it or meet it.
func (p *Policies) renderedTemplate(ctx context.Context, object manifest.Object) (*template, error) {
	encoded, err := json.Marshal([]any{object.APIVersion(), object.Name(), object.Content["spec"]})
	if err != nil {
		return nil, err
	}
	digest := sha256.Sum256(encoded)
	read, isKept := p.rendered.Get(digest)
	if !isKept {
		// Other batches may wait for it, so it does not end with this one.
		ctx := context.WithoutCancel(ctx)
		read = sync.OnceValues(func() (*template, error) { return newTemplate(ctx, object) })
		p.rendered.Add(digest, read)
	}
	return read.(func() (*template, error))()
}

func templateKey(kind admission.GroupKind) admission.Key {
	return admission.Key{GroupKind: admission.TemplateKind, Name: strings.ToLower(kind.Kind)}
}
