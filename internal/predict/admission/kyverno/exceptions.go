package kyverno

import (
	"context"
	"slices"

	policiesv1 "github.com/kyverno/api/api/policies.kyverno.io/v1beta1"
	kyvernov2 "github.com/kyverno/kyverno/api/kyverno/v2"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/predict/admission"
	"github.com/signalbox-dev/signalbox/internal/predict/admission/request"
)

// exceptions holds the bundled exceptions of both families.
type exceptions struct {
	classic []*kyvernov2.PolicyException
	cel     []*policiesv1.PolicyException
}

func newExceptions(ctx context.Context, bundled []manifest.Object) (*exceptions, error) {
	compiled, err := request.CompileEach(ctx, bundled, func(object manifest.Object) bool {
		return object.Is(admission.KyvernoGroup, exceptionKind) || object.Is(admission.KyvernoCELGroup, exceptionKind)
	}, compileException)
	all := &exceptions{}
	for _, one := range compiled {
		all.classic, all.cel = append(all.classic, one.classic...), append(all.cel, one.cel...)
	}
	return all, err
}

func compileException(object manifest.Object) (exceptions, error) {
	object = asStored(object, true)
	if object.Group() == admission.KyvernoGroup {
		exception := &kyvernov2.PolicyException{}
		if err := decode(object, exception); err != nil {
			return exceptions{}, err
		}
		return exceptions{classic: []*kyvernov2.PolicyException{exception}}, exception.Validate().ToAggregate()
	}
	exception := &policiesv1.PolicyException{}
	if err := decode(withoutHTTP(object), exception); err != nil {
		return exceptions{}, err
	}
	return exceptions{cel: []*policiesv1.PolicyException{exception}}, exception.Validate().ToAggregate()
}

// List implements Kyverno's lister of classic exceptions.
func (e *exceptions) List(labels.Selector) ([]*kyvernov2.PolicyException, error) {
	return e.classic, nil
}

// of returns the CEL exceptions that name a policy.
func (e *exceptions) of(policy manifest.Object) []*policiesv1.PolicyException {
	return slices.DeleteFunc(slices.Clone(e.cel), func(exception *policiesv1.PolicyException) bool {
		return !slices.ContainsFunc(exception.Spec.PolicyRefs, func(ref policiesv1.PolicyRef) bool {
			return ref.Kind == policy.Kind() && ref.Name == policy.Name()
		})
	})
}
