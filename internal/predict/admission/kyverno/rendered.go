package kyverno

import (
	"context"
	"errors"
	"strings"

	policiesv1 "github.com/kyverno/api/api/policies.kyverno.io/v1beta1"
	celcompiler "github.com/kyverno/kyverno/pkg/cel/compiler"
	"github.com/kyverno/kyverno/pkg/cel/policies/dpol"
	"github.com/kyverno/kyverno/pkg/cel/policies/gpol"
	"github.com/kyverno/kyverno/pkg/cel/policies/mpol"
	"github.com/kyverno/kyverno/pkg/image/verification/evaluator"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/predict/admission"
	"github.com/signalbox-dev/signalbox/internal/predict/admission/request"
)

// CheckPolicy refuses a rendered policy or exception that Kyverno would not accept.
func CheckPolicy(_ context.Context, r *request.Request) {
	group := r.Kind.GVK.Group
	if r.GetObject() == nil || group != admission.KyvernoGroup && group != admission.KyvernoCELGroup {
		return
	}
	content, err := r.Kind.Content(r.GetObject(), r.Kind.GVK)
	switch object := (manifest.Object{Content: content}); {
	case err != nil:
	case isClassic(object):
		err = checkClassic(r, object)
	case object.Kind() == exceptionKind:
		err = checkException(r, object)
	case object.Group() == admission.KyvernoCELGroup:
		err = checkCEL(r, object)
	}
	if err != nil {
		r.Deny(request.Source{Policy: "Kyverno"}, "Kyverno would refuse this policy: "+err.Error())
	}
}

func checkClassic(r *request.Request, object manifest.Object) error {
	compiled, err := compileClassic(object)
	if err != nil {
		return err
	}
	_, errs := compiled.policy.Validate(clusterWideKinds(r.View.Kinds, compiled.policy))
	return errs.ToAggregate()
}

func checkException(r *request.Request, object manifest.Object) error {
	compiled, err := compileException(object)
	for _, exception := range compiled.cel {
		faults := celcompiler.CompilePolicyExceptionMatchConditions(exception.Spec.MatchConditions, nil)
		err = errors.Join(err, faults.ToAggregate())
	}
	if err == nil {
		r.Warn(request.Source{Policy: object.Ref()}, "an exception that a release brings exempts nothing in this check "+
			"from the cluster's policies; it counts once it is among them")
	}
	return err
}

func checkCEL(r *request.Request, object manifest.Object) error {
	switch strings.TrimPrefix(object.Kind(), "Namespaced") {
	case "ValidatingPolicy":
		compiled, err := compileValidating(object, &exceptions{})
		if err == nil {
			for _, message := range compiled.idle {
				r.Warn(request.Source{Policy: compiled.name}, message)
			}
		}
		return err
	case "MutatingPolicy":
		return validateAs(object, func(policy *policiesv1.NamespacedMutatingPolicy) ([]string, error) {
			return mpol.Validate(policy)
		})
	case "GeneratingPolicy":
		return validateAs(object, func(policy *policiesv1.NamespacedGeneratingPolicy) ([]string, error) {
			return gpol.Validate(policy)
		})
	case "DeletingPolicy":
		if r.Kind.Namespaced {
			// Kyverno's webhook is not asked about these.
			return nil
		}
		return validateAs(object, func(policy *policiesv1.NamespacedDeletingPolicy) ([]string, error) {
			return dpol.Validate(policy)
		})
	case "ImageValidatingPolicy":
		return validateAs(object, func(policy *policiesv1.NamespacedImageValidatingPolicy) ([]string, error) {
			// Nothing is fetched, so no Secret need be looked up.
			policy.Spec.Credentials = nil
			return evaluator.Validate(policy, nil)
		})
	}
	return nil
}

// validateAs runs one of Kyverno's validators, which compile a policy and never run it.
// A namespaced type serves for the cluster-wide kind too: they differ only in the namespace.
func validateAs[T any](object manifest.Object, validate func(*T) ([]string, error)) error {
	policy := new(T)
	err := decode(asStored(object, strings.HasPrefix(object.Kind(), "Namespaced")), policy)
	if err == nil {
		(*library)(nil).bind(func() { _, err = validate(policy) })
	}
	return err
}
