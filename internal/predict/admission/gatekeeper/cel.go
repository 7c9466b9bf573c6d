package gatekeeper

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"sync"

	core "github.com/open-policy-agent/frameworks/constraint/pkg/core/templates"
	celschema "github.com/open-policy-agent/gatekeeper/v3/pkg/drivers/k8scel/schema"
	"github.com/open-policy-agent/gatekeeper/v3/pkg/drivers/k8scel/transform"
	admissionv1 "k8s.io/api/admission/v1"
	registrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	apiadmission "k8s.io/apiserver/pkg/admission"
	plugincel "k8s.io/apiserver/pkg/admission/plugin/cel"
	"k8s.io/apiserver/pkg/admission/plugin/policy/validating"
	"k8s.io/apiserver/pkg/admission/plugin/webhook/matchconditions"
	celconfig "k8s.io/apiserver/pkg/apis/cel"
	"k8s.io/apiserver/pkg/cel/environment"

	"github.com/signalbox-dev/signalbox/internal/predict/admission/request"
)

// celProgram is a template in CEL. Gatekeeper's driver is not used, since it decodes the object
// anew for each call.
type celProgram struct {
	// plain is the validator as Gatekeeper builds it.
	plain func() validating.Validator
	// together has the validations and then their messages, which so share one evaluation of the
	// variables. It is nil for a template with match conditions.
	together  plugincel.ConditionEvaluator
	onFailure *registrationv1.FailurePolicyType
	// Converting the request and the namespace takes as long as most templates do.
	readsRequest, readsNamespace bool
}

// anyObject is Gatekeeper's variable of that name, put so that it does not need the request.
var anyObject = validating.Variable{Name: celschema.ObjectName, Expression: "object == null ? oldObject : object"}

// compileCEL leaves an expression that does not compile to fail when it runs, as Gatekeeper does.
func compileCEL(decoded *core.ConstraintTemplate) (program, error) {
	source, err := celschema.GetSourceFromTemplate(decoded)
	if err != nil {
		return nil, err
	}
	variables, variablesErr := source.GetVariables()
	conditions, conditionsErr := source.GetMatchConditions()
	validations, validationsErr := source.GetValidations()
	messages, messagesErr := source.GetMessageExpressions()
	onFailure, failureErr := source.GetFailurePolicy()
	text, textErr := json.Marshal(source)
	compiler, err := plugincel.NewCompositedCompiler(request.BaseEnvironment())
	if err := errors.Join(err, variablesErr, conditionsErr, validationsErr, messagesErr, failureErr, textErr); err != nil {
		return nil, err
	}
	variables = append([]plugincel.NamedExpressionAccessor{&anyObject, transform.BindParamsCEL()}, variables...)
	compiler.CompileAndStoreVariables(
		variables, plugincel.OptionalVariableDeclarations{HasParams: true}, environment.StoredExpressions)
	compile := func(expressions []plugincel.ExpressionAccessor) plugincel.ConditionEvaluator {
		return compiler.CompileCondition(expressions, plugincel.OptionalVariableDeclarations{}, environment.StoredExpressions)
	}
	p := &celProgram{
		onFailure:      onFailure,
		readsRequest:   strings.Contains(string(text), plugincel.RequestVarName),
		readsNamespace: strings.Contains(string(text), plugincel.NamespaceVarName),
	}
	p.plain = sync.OnceValue(func() validating.Validator {
		matcher := matchconditions.NewMatcher(compile(conditions), onFailure, "policy", "validate", decoded.Name)
		return validating.NewValidator(compile(validations), matcher, evaluated{}, compile(messages), onFailure, nil)
	})
	if len(conditions) == 0 {
		p.together = compile(slices.Concat(validations, messages))
	}
	return p, nil
}

func (p *celProgram) run(ctx context.Context, review *review, c *constraint) (answer, error) {
	attributes, err := review.attributes()
	if err != nil {
		return answer{}, err
	}
	result := p.validator(ctx, attributes, review.namespace, c).Validate(
		ctx, attributes.GetResource(), attributes, c.object, review.namespace, celconfig.PerCallLimit, nil)
	var said answer
	for _, decision := range result.Decisions {
		if decision.Action == validating.ActionDeny {
			said.violations = append(said.violations, decision.Message)
		}
	}
	return said, ctx.Err()
}

// validator returns one that has its results already, if they take at most half of the budget: the
// plain one, which pays twice for the variables, could then not have run out either.
func (p *celProgram) validator(
	ctx context.Context, attributes *apiadmission.VersionedAttributes, namespace *corev1.Namespace, c *constraint,
) validating.Validator {
	if p.together == nil {
		return p.plain()
	}
	var sent *admissionv1.AdmissionRequest
	if p.readsRequest {
		sent = plugincel.CreateAdmissionRequest(attributes.Attributes,
			metav1.GroupVersionResource(attributes.GetResource()), metav1.GroupVersionKind(attributes.VersionedKind))
	}
	if !p.readsNamespace {
		namespace = nil
	}
	parameters := plugincel.OptionalVariableBindings{VersionedParams: c.object}
	results, _, err := p.together.ForInput(
		ctx, attributes, sent, parameters, plugincel.CreateNamespaceObject(namespace), celconfig.PerCallLimit/2)
	if err != nil {
		return p.plain()
	}
	validations, messages := evaluated(results[:len(results)/2]), evaluated(results[len(results)/2:])
	return validating.NewValidator(validations, nil, evaluated{}, messages, p.onFailure, nil)
}

// evaluated is a plugincel.ConditionEvaluator whose results are known.
type evaluated []plugincel.EvaluationResult

func (e evaluated) ForInput(
	_ context.Context, _ *apiadmission.VersionedAttributes, _ *admissionv1.AdmissionRequest,
	_ plugincel.OptionalVariableBindings, _ *corev1.Namespace, budget int64,
) ([]plugincel.EvaluationResult, int64, error) {
	return e, budget, nil
}

func (evaluated) CompilationErrors() []error { return nil }
