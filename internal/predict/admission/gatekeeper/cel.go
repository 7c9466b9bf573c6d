package gatekeeper

import (
	"context"
	"errors"

	core "github.com/open-policy-agent/frameworks/constraint/pkg/core/templates"
	celschema "github.com/open-policy-agent/gatekeeper/v3/pkg/drivers/k8scel/schema"
	"github.com/open-policy-agent/gatekeeper/v3/pkg/drivers/k8scel/transform"
	plugincel "k8s.io/apiserver/pkg/admission/plugin/cel"
	"k8s.io/apiserver/pkg/admission/plugin/policy/validating"
	"k8s.io/apiserver/pkg/admission/plugin/webhook/matchconditions"
	celconfig "k8s.io/apiserver/pkg/apis/cel"
	"k8s.io/apiserver/pkg/cel/environment"

	"github.com/signalbox-dev/signalbox/internal/predict/admission/request"
)

// celProgram is a template in CEL. Gatekeeper's driver is not used, since it decodes the object
// anew for each call.
type celProgram struct{ validator validating.Validator }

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
	compiler, err := plugincel.NewCompositedCompiler(request.BaseEnvironment())
	if err := errors.Join(err, variablesErr, conditionsErr, validationsErr, messagesErr, failureErr); err != nil {
		return nil, err
	}
	compiler.CompileAndStoreVariables(append(transform.AllVariablesCEL(), variables...),
		plugincel.OptionalVariableDeclarations{HasParams: true}, environment.StoredExpressions)
	compile := func(expressions []plugincel.ExpressionAccessor) plugincel.ConditionEvaluator {
		return compiler.CompileCondition(expressions, plugincel.OptionalVariableDeclarations{}, environment.StoredExpressions)
	}
	var matcher matchconditions.Matcher
	if len(conditions) > 0 {
		matcher = matchconditions.NewMatcher(compile(conditions), onFailure, "policy", "validate", decoded.Name)
	}
	return celProgram{
		validating.NewValidator(compile(validations), matcher, compile(nil), compile(messages), onFailure, nil),
	}, nil
}

func (p celProgram) run(ctx context.Context, review *review, c *constraint) (answer, error) {
	attributes, err := review.attributes()
	if err != nil {
		return answer{}, err
	}
	result := p.validator.Validate(
		ctx, attributes.GetResource(), attributes, c.object, review.namespace, celconfig.PerCallLimit, nil)
	var said answer
	for _, decision := range result.Decisions {
		if decision.Action == validating.ActionDeny {
			said.violations = append(said.violations, decision.Message)
		}
	}
	return said, ctx.Err()
}
