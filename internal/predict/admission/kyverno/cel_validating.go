package kyverno

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	policiesv1 "github.com/kyverno/api/api/policies.kyverno.io/v1beta1"
	celautogen "github.com/kyverno/kyverno/pkg/cel/autogen"
	celengine "github.com/kyverno/kyverno/pkg/cel/engine"
	"github.com/kyverno/kyverno/pkg/cel/policies/vpol/autogen"
	"github.com/kyverno/kyverno/pkg/cel/policies/vpol/compiler"
	"github.com/kyverno/kyverno/pkg/cel/policies/vpol/engine"
	engineapi "github.com/kyverno/kyverno/pkg/engine/api"
	corev1 "k8s.io/api/core/v1"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/predict/admission/blame"
	"github.com/signalbox-dev/signalbox/internal/text/lazy"
)

// validator is one compiled variant of a ValidatingPolicy.
type validator = engine.Policy

func compileValidating(object manifest.Object, all *exceptions) (*celPolicy[validator], error) {
	exceptions := all.of(object)
	var typed policiesv1.ValidatingPolicyLike = &policiesv1.ValidatingPolicy{}
	if strings.HasPrefix(object.Kind(), "Namespaced") {
		typed = &policiesv1.NamespacedValidatingPolicy{}
	}
	p, err := newCELPolicy[validator](object, exceptions, typed)
	if err != nil {
		return nil, err
	}
	spec := typed.GetValidatingPolicySpec()
	if p.refuses, err = denies(spec.ValidationActions()); err != nil {
		return nil, err
	}
	if err := addValidator(p, typed, false); err != nil {
		return nil, err
	}
	generated, err := autogen.Autogen(typed)
	if err != nil {
		return nil, err
	}
	sharesProgram := len(exceptions) == 0 && readsOnlySpec(spec)
	for _, target := range slices.Sorted(maps.Keys(generated)) {
		variant, _ := typed.DeepCopyObject().(policiesv1.ValidatingPolicyLike)
		*variant.GetValidatingPolicySpec() = *generated[target].Spec
		if err := addValidator(p, variant, target == autogen.ExtractionReplacementsRef); err != nil {
			return nil, err
		}
		for _, replacement := range celautogen.ReplacementsMap[target] {
			if sharesProgram && replacement.From == "spec" && generated[target].Spec.MatchConstraints != nil {
				p.variants[len(p.variants)-1].podSpec = strings.Split(replacement.To, ".")
			}
		}
	}
	return p.finish(spec.AdmissionEnabled() && spec.EvaluationMode() == "Kubernetes")
}

var specOfObject = lazy.Regexp(`(^|[^\w.'"])object\.spec\b`)

// readsOnlySpec reports whether the policy mentions an object only as object.spec. Kyverno generates
// its variants by rewriting just that, so they need no program of their own, and compiling takes
// longer than all the evaluations of a check.
func readsOnlySpec(spec *policiesv1.ValidatingPolicySpec) bool {
	var expressions []string
	for _, variable := range spec.Variables {
		expressions = append(expressions, variable.Expression)
	}
	for _, condition := range spec.MatchConditions {
		expressions = append(expressions, condition.Expression)
	}
	for _, annotation := range spec.AuditAnnotations {
		expressions = append(expressions, annotation.ValueExpression)
	}
	for _, validation := range spec.Validations {
		if strings.Contains(strings.ToLower(validation.Message), "object.") {
			return false
		}
		expressions = append(expressions, validation.Expression, validation.MessageExpression)
	}
	rest := specOfObject().ReplaceAllString(strings.Join(expressions, "\n"), "$1")
	return !strings.Contains(rest, "object") && !strings.Contains(rest, "oldObject")
}

// addValidator adds a variant. One that extracts looks for pod templates inside a custom resource.
func addValidator(p *celPolicy[validator], policy policiesv1.ValidatingPolicyLike, extracts bool) error {
	spec := policy.GetValidatingPolicySpec()
	conditions := spec.MatchConditions
	if extracts {
		conditions, p.readsObjects = nil, true
	}
	known := len(p.variants)
	constraints := spec.MatchConstraints
	err := p.addVariant(constraints, conditions, func(exceptions []*policiesv1.PolicyException) (validator, error) {
		compiled, errs := compiler.NewCompiler().Compile(policy, exceptions)
		if len(errs) > 1 {
			// The first says only that compiling failed.
			errs = errs[1:]
		}
		return validator{Policy: policy, CompiledPolicy: compiled, ExtractionMode: extracts}, errs.ToAggregate()
	})
	for _, added := range p.variants[known:] {
		added.rules = blame.New(spec.Validations, spec.Variables)
	}
	return err
}

// validateWithCEL takes an error for a violation, as Kyverno does whatever the failurePolicy.
func (s *session) validateWithCEL(ctx context.Context, policy *celPolicy[validator]) {
	policy.run(ctx, s, func(compiled validator, input call) error {
		if compiled.ExtractionMode {
			return validateExtracted(ctx, compiled, input)
		}
		if !policy.readsRequest {
			input.review = nil
		}
		namespace := s.unstructured(input.namespace)
		result, err := compiled.CompiledPolicy.Evaluate(ctx, nil, input.attributes, input.review, namespace, nil)
		switch {
		case err != nil:
			return err
		case result == nil || len(result.Exceptions) > 0 || result.Result:
			return nil
		case result.Error != nil:
			return errors.New("error: " + result.Error.Error())
		}
		return validationError{result.Index, result.Message}
	})
}

// validateExtracted goes through Kyverno's engine, which alone knows how to find the pod templates.
func validateExtracted(ctx context.Context, compiled validator, input call) error {
	only := []engine.Policy{compiled}
	provider := engine.ProviderFunc(func(context.Context) ([]engine.Policy, error) { return only, nil })
	response, err := engine.NewEngine(provider, func(string) *corev1.Namespace { return input.namespace }, nil).
		Handle(ctx, celengine.RequestFromAdmission(nil, *input.review), nil)
	if err != nil {
		return err
	}
	for _, rule := range response.Policies[0].Rules {
		if rule.Status() == engineapi.RuleStatusFail || rule.Status() == engineapi.RuleStatusError {
			return errors.New(rule.Message())
		}
	}
	return nil
}
