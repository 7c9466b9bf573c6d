package kyverno

import (
	"context"
	"maps"
	"slices"
	"strings"

	policiesv1 "github.com/kyverno/api/api/policies.kyverno.io/v1beta1"
	celautogen "github.com/kyverno/kyverno/pkg/cel/autogen"
	"github.com/kyverno/kyverno/pkg/cel/policies/mpol/autogen"
	"github.com/kyverno/kyverno/pkg/cel/policies/mpol/compiler"
	"github.com/kyverno/kyverno/pkg/cel/policies/mpol/engine"
	registrationv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/managedfields"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/predict/admission/catalog"
)

// mutator is one compiled variant of a MutatingPolicy.
type mutator = *compiler.Policy

func compileMutating(object manifest.Object, all *exceptions) (*celPolicy[mutator], error) {
	var typed policiesv1.MutatingPolicyLike = &policiesv1.MutatingPolicy{}
	if strings.HasPrefix(object.Kind(), "Namespaced") {
		typed = &policiesv1.NamespacedMutatingPolicy{}
	}
	p, err := newCELPolicy[mutator](object, all.of(object), typed)
	if err != nil {
		return nil, err
	}
	p.mutates, p.refuses = true, p.onFailure == registrationv1.Fail
	if err := addMutator(p, typed); err != nil {
		return nil, err
	}
	generated, err := autogen.Autogen(typed)
	if err != nil {
		return nil, err
	}
	// Kyverno does not mutate the pod templates of custom resources.
	delete(generated, celautogen.ExtractionReplacementsRef)
	for _, target := range slices.Sorted(maps.Keys(generated)) {
		variant, _ := typed.DeepCopyObject().(policiesv1.MutatingPolicyLike)
		*variant.GetSpec() = *generated[target].Spec
		if err := addMutator(p, variant); err != nil {
			return nil, err
		}
	}
	return p.finish(typed.GetSpec().AdmissionEnabled() && engine.NoTargetMatchConstraintPolicy()(typed))
}

func addMutator(p *celPolicy[mutator], policy policiesv1.MutatingPolicyLike) error {
	constraints, conditions := policy.GetSpec().MatchConstraints, policy.GetSpec().MatchConditions
	return p.addVariant(constraints, conditions, func(exceptions []*policiesv1.PolicyException) (mutator, error) {
		compiled, errs := compiler.NewCompiler().Compile(policy, exceptions)
		return compiled, errs.ToAggregate()
	})
}

// mutateWithCEL is the webhook of the cluster-wide MutatingPolicies, or that of the namespaced ones.
func (s *session) mutateWithCEL(ctx context.Context, namespaced bool) {
	defer s.handIn()
	for _, policy := range s.mutating {
		if (policy.namespace != "") != namespaced || len(policy.variants) == 0 {
			continue
		}
		if s.turnTo(policy.webhook, policy.sentAs(s.r).Kind); s.r.Refused() {
			return
		}
		s.r.Invoke(policy, false, func() {
			policy.run(ctx, s, func(compiled mutator, input call) error {
				converters := typeConverters{s.r.View.Kinds}
				result := compiled.Evaluate(ctx, input.attributes, input.namespace, *input.review, converters, nil)
				if result == nil {
					return nil
				}
				if result.Error == nil && result.PatchedResource != nil {
					s.patch(policy.name, result.PatchedResource.Object)
				}
				return result.Error
			})
		})
	}
}

type typeConverters struct{ kinds *catalog.Catalog }

func (t typeConverters) GetTypeConverter(gvk schema.GroupVersionKind) managedfields.TypeConverter {
	if kind, err := t.kinds.Kind(gvk); err == nil {
		if converter, err := kind.TypeConverter(); err == nil {
			return converter
		}
	}
	return managedfields.NewDeducedTypeConverter()
}
