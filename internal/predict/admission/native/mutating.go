package native

import (
	"context"
	"errors"

	registrationv1 "k8s.io/api/admissionregistration/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apiserver/pkg/admission"
	plugincel "k8s.io/apiserver/pkg/admission/plugin/cel"
	"k8s.io/apiserver/pkg/admission/plugin/policy/mutating/patch"
	celconfig "k8s.io/apiserver/pkg/apis/cel"
	"k8s.io/apiserver/pkg/cel/environment"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/predict/admission/catalog"
	"github.com/signalbox-dev/signalbox/internal/predict/admission/request"
	"github.com/signalbox-dev/signalbox/internal/predict/worker/watchdog"
)

type mutatingPolicy struct {
	bound
	*expressions
	patchers    []patch.Patcher
	reinvocable bool
}

func compileMutating(ctx context.Context, kinds *catalog.Catalog, object manifest.Object) (*mutatingPolicy, error) {
	var typed registrationv1.MutatingAdmissionPolicy
	if err := admit(ctx, kinds, object, &typed); err != nil {
		return nil, err
	}
	spec := typed.Spec
	compiled, err := newExpressions(spec.ParamKind != nil, spec.Variables, spec.MatchConditions, spec.FailurePolicy)
	if err != nil {
		return nil, err
	}
	reinvocable := spec.ReinvocationPolicy == registrationv1.IfNeededReinvocationPolicy
	policy := &mutatingPolicy{expressions: compiled, reinvocable: reinvocable}
	withPatchTypes := compiled.declared
	withPatchTypes.HasPatchTypes = true
	compile := func(accessor plugincel.ExpressionAccessor) plugincel.MutatingEvaluator {
		return compiled.CompileMutatingEvaluator(accessor, withPatchTypes, environment.StoredExpressions)
	}
	for _, mutation := range spec.Mutations {
		if mutation.PatchType == registrationv1.PatchTypeJSONPatch {
			evaluator := compile(&patch.JSONPatchCondition{Expression: mutation.JSONPatch.Expression})
			policy.patchers = append(policy.patchers, patch.NewJSONPatcher(evaluator))
		} else {
			evaluator := compile(&patch.ApplyConfigurationCondition{Expression: mutation.ApplyConfiguration.Expression})
			policy.patchers = append(policy.patchers, patch.NewApplyConfigurationPatcher(evaluator))
		}
	}
	policy.bound, err = newBound(object, spec.MatchConstraints, spec.ParamKind, spec.FailurePolicy)
	return policy, err
}

// Mutate runs every MutatingAdmissionPolicy. As in the API server, all are matched before any runs.
func (p *Policies) Mutate(ctx context.Context, r *request.Request) {
	calls := make([][]invocation, len(p.mutating))
	for i, policy := range p.mutating {
		calls[i] = policy.invocations(r)
	}
	for i, policy := range p.mutating {
		for _, call := range calls[i] {
			err := policy.mutate(policy.CreateContext(ctx), r, call)
			if r.SettleNeeds(call.source, true) || err == nil {
				continue
			}
			// A patch whose result does not decode is an API error, which no failurePolicy ignores.
			var status *apierrors.StatusError
			r.Violation(call.source, policy.failsClosed || errors.As(err, &status), err.Error(), "")
		}
	}
}

func (p *mutatingPolicy) mutate(ctx context.Context, r *request.Request, call invocation) error {
	defer watchdog.Step(ctx, call.source.Policy)()
	if p.matcher != nil {
		versioned, err := r.Versioned(call.Kind)
		if err != nil {
			return err
		}
		if result := p.matcher.Match(ctx, versioned, call.parameter, &r.Answer); !result.Matches {
			return result.Error
		}
	}
	key := [2]any{call.binding, nil}
	if parameter, err := meta.Accessor(call.parameter); err == nil {
		key[1] = parameter.GetNamespace() + "/" + parameter.GetName()
	}
	var errs []error
	r.Invoke(key, p.reinvocable, func() {
		for _, patcher := range p.patchers {
			errs = append(errs, applyPatch(ctx, r, call, patcher))
		}
	})
	return errors.Join(errs...)
}

func applyPatch(ctx context.Context, r *request.Request, call invocation, patcher patch.Patcher) error {
	versioned, err := admission.NewVersionedAttributes(r.Attributes, call.Kind, r.Kind.Types)
	if err != nil {
		return err
	}
	kind, err := r.View.Kinds.Kind(call.Kind)
	if err != nil {
		return err
	}
	converter, err := kind.TypeConverter()
	if err != nil {
		return err
	}
	patched, err := patcher.Patch(ctx, patch.Request{
		MatchedResource: call.Resource, VersionedAttributes: versioned, ObjectInterfaces: r.Kind.Types,
		Namespace: r.Namespace(), TypeConverter: converter,
		OptionalVariables: plugincel.OptionalVariableBindings{VersionedParams: call.parameter, Authorizer: &r.Answer},
	}, celconfig.RuntimeCELCostBudget)
	if err != nil {
		return err
	}
	gvk := call.Kind
	if !r.Kind.IsCustom() {
		// The API server converts straight back, which fails between versions of a built-in kind.
		gvk = r.Kind.GVK
		if patched, err = r.Kind.Types.GetObjectConvertor().ConvertToVersion(patched, gvk.GroupVersion()); err != nil {
			return err
		}
	}
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(patched)
	if err != nil {
		return err
	}
	return r.Patched(gvk, content)
}
