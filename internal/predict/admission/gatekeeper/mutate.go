package gatekeeper

import (
	"context"

	"github.com/open-policy-agent/gatekeeper/v3/pkg/controller/config/process"
	"github.com/open-policy-agent/gatekeeper/v3/pkg/mutation/types"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/signalbox-dev/signalbox/internal/predict/admission/request"
)

// Mutate answers as Gatekeeper's mutating webhook does.
func (p *Policies) Mutate(ctx context.Context, r *request.Request) {
	s := p.inForce
	if s.mutations == nil && !p.lacksMutators || isOwnKind(r) || r.GetObject() == nil {
		return
	}
	sent, isAsked := p.asks(ctx, r, p.mutation)
	if !isAsked || s.settings.excludesRequest(process.Mutation, r) {
		return
	}
	if p.lacksMutators {
		r.Undecided(engine, true, "Gatekeeper's mutators, which this snapshot lacks; take a new one")
	}
	if s.mutations != nil {
		r.Invoke(p.mutation, p.mutation.Reinvocable, func() { s.mutate(ctx, r, sent) })
	}
}

func (s *set) mutate(ctx context.Context, r *request.Request, sent request.Match) {
	v, err := newReview(r, sent, &s.settings)
	if err == nil && r.IsNamespace() {
		v.namespace = &corev1.Namespace{}
		err = runtime.DefaultUnstructuredConverter.FromUnstructured(v.object.Object, v.namespace)
	}
	if err != nil {
		r.Fail(engine, err)
		return
	}
	if r.SettleNeeds(engine, true) {
		return
	}
	s.unknownFields(r, v)
	if !s.anyMatches(v.mutable()) {
		return
	}
	v.object = v.object.DeepCopy()
	changed, err := s.mutations.Mutate(ctx, v.mutable())
	if changed && err == nil {
		err = r.Patched(sent.Kind, v.object.Object)
	}
	if err != nil {
		r.Deny(request.Source{Policy: engine.Policy, Rule: "mutation"}, err.Error())
	}
}

// anyMatches spares most objects the copies that a mutation takes.
func (s *set) anyMatches(mutable *types.Mutable) bool {
	for _, m := range s.mutators {
		if matches, err := m.Matches(mutable); matches || err != nil {
			return true
		}
	}
	return false
}

// unknownFields reports each mutator that would ask a provider about the object, and returns the
// names of the fields that they set.
func (s *set) unknownFields(r *request.Request, v *review) []string {
	var fields []string
	for _, m := range s.mutators {
		if m.asksFor == "" {
			continue
		}
		mutable := v.mutable()
		if matches, err := m.Matches(mutable); !matches && err == nil {
			continue
		}
		mutable.Object = mutable.Object.DeepCopy()
		if changes, err := m.Mutate(mutable); changes || err != nil {
			r.Undecided(m.source, true, "an external data provider")
			fields = append(fields, m.asksFor)
		}
	}
	return fields
}
