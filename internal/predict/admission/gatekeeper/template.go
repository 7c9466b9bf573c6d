package gatekeeper

import (
	"context"
	"errors"
	"slices"
	"sync"

	regoschema "github.com/open-policy-agent/frameworks/constraint/pkg/client/drivers/rego/schema"
	core "github.com/open-policy-agent/frameworks/constraint/pkg/core/templates"
	celschema "github.com/open-policy-agent/gatekeeper/v3/pkg/drivers/k8scel/schema"
	admissionv1 "k8s.io/api/admission/v1"
	registrationv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/predict/admission/gatekeeper/templates"
)

// template is a ConstraintTemplate that Gatekeeper's webhook accepts. Its code may still not compile.
type template struct {
	source     manifest.Object
	definition *apiextensions.CustomResourceDefinition
	operations []registrationv1.OperationType
	program    func() (program, error)
	// generatesPolicy says that Gatekeeper also makes a ValidatingAdmissionPolicy of it.
	generatesPolicy bool
}

// program is a template's code in one language.
type program interface {
	// run fails with a *policyError if the code itself goes wrong.
	run(ctx context.Context, review *review, constraint *constraint) (answer, error)
}

// answer is what a constraint says of an object, as far as we can know it.
type answer struct {
	violations []string
	doubts     doubts
}

// policyError is a fault that Gatekeeper reports as a violation of each of the template's constraints.
type policyError struct{ error }

func newTemplate(ctx context.Context, object manifest.Object) (*template, error) {
	decoded, err := templates.Decode(object)
	if err != nil {
		return nil, err
	}
	t := &template{source: object, program: sync.OnceValues(func() (program, error) { return compileCode(decoded) })}
	if t.definition, err = templates.Definition(ctx, decoded); err != nil {
		return nil, err
	}
	t.operations = decoded.Spec.Targets[0].Operations
	if len(t.operations) > 1 && slices.Contains(t.operations, registrationv1.OperationAll) {
		return nil, errors.New("if '*' is among the operations, there must be no other")
	}
	if source, err := celschema.GetSourceFromTemplate(decoded); err == nil {
		t.generatesPolicy = source.GenerateVAP == nil || *source.GenerateVAP
	}
	return t, nil
}

// compileCode prefers CEL to Rego, as Gatekeeper does.
func compileCode(decoded *core.ConstraintTemplate) (program, error) {
	if celschema.HasCELEngine(decoded) {
		return compileCEL(decoded)
	}
	for _, code := range decoded.Spec.Targets[0].Code {
		if code.Engine == regoschema.Name && code.Source != nil {
			return compileRego(code)
		}
	}
	return nil, errors.New("it has neither Rego nor CEL")
}

func (t *template) covers(operation admissionv1.Operation) bool {
	return len(t.operations) == 0 || slices.Contains(t.operations, registrationv1.OperationAll) ||
		slices.Contains(t.operations, registrationv1.OperationType(operation))
}
