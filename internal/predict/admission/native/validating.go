package native

import (
	"context"

	registrationv1 "k8s.io/api/admissionregistration/v1"
	plugincel "k8s.io/apiserver/pkg/admission/plugin/cel"
	"k8s.io/apiserver/pkg/admission/plugin/policy/validating"
	"k8s.io/apiserver/pkg/admission/plugin/webhook/matchconditions"
	celconfig "k8s.io/apiserver/pkg/apis/cel"
	"k8s.io/apiserver/pkg/cel/environment"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/predict/admission/blame"
	"github.com/signalbox-dev/signalbox/internal/predict/admission/catalog"
	"github.com/signalbox-dev/signalbox/internal/predict/admission/request"
	"github.com/signalbox-dev/signalbox/internal/predict/worker/watchdog"
)

type validatingPolicy struct {
	bound
	validator validating.Validator
	rules     *blame.Rules
}

// expressions compiles what policies of both kinds have: variables and match conditions.
type expressions struct {
	*plugincel.CompositedCompiler
	declared plugincel.OptionalVariableDeclarations
	matcher  matchconditions.Matcher
}

func newExpressions(
	hasParams bool, variables []registrationv1.Variable, conditions []registrationv1.MatchCondition,
	onFailure *registrationv1.FailurePolicyType,
) (*expressions, error) {
	compiler, err := plugincel.NewCompositedCompiler(request.BaseEnvironment())
	if err != nil {
		return nil, err
	}
	declared := plugincel.OptionalVariableDeclarations{HasParams: hasParams, HasAuthorizer: true}
	e := &expressions{CompositedCompiler: compiler, declared: declared}
	for _, variable := range variables {
		accessor := &validating.Variable{Name: variable.Name, Expression: variable.Expression}
		compiler.CompileAndStoreVariable(accessor, declared, environment.StoredExpressions)
	}
	if len(conditions) > 0 {
		e.matcher = matchconditions.NewMatcher(e.compile(request.Conditions(conditions)), onFailure, "policy", "validate", "")
	}
	return e, nil
}

func (e *expressions) compile(accessors []plugincel.ExpressionAccessor) plugincel.ConditionEvaluator {
	return e.CompileCondition(accessors, e.declared, environment.StoredExpressions)
}

func compileValidating(ctx context.Context, kinds *catalog.Catalog, object manifest.Object) (*validatingPolicy, error) {
	var typed registrationv1.ValidatingAdmissionPolicy
	if err := admit(ctx, kinds, object, &typed); err != nil {
		return nil, err
	}
	spec := typed.Spec
	compiled, err := newExpressions(spec.ParamKind != nil, spec.Variables, spec.MatchConditions, spec.FailurePolicy)
	if err != nil {
		return nil, err
	}
	var validations, annotations []plugincel.ExpressionAccessor
	messages := make([]plugincel.ExpressionAccessor, len(spec.Validations))
	for i, v := range spec.Validations {
		condition := &validating.ValidationCondition{Expression: v.Expression, Message: v.Message, Reason: v.Reason}
		validations = append(validations, condition)
		if v.MessageExpression != "" {
			messages[i] = &validating.MessageExpressionCondition{MessageExpression: v.MessageExpression}
		}
	}
	for _, a := range spec.AuditAnnotations {
		condition := &validating.AuditAnnotationCondition{Key: a.Key, ValueExpression: a.ValueExpression}
		annotations = append(annotations, condition)
	}
	withoutAuthorizer := plugincel.OptionalVariableDeclarations{HasParams: spec.ParamKind != nil}
	conditions, audits := compiled.compile(validations), compiled.compile(annotations)
	policy := &validatingPolicy{validator: validating.NewValidator(conditions, compiled.matcher, audits,
		compiled.CompileCondition(messages, withoutAuthorizer, environment.StoredExpressions), spec.FailurePolicy, nil)}
	policy.rules = blame.New(spec.Validations, spec.Variables)
	policy.bound, err = newBound(object, spec.MatchConstraints, spec.ParamKind, spec.FailurePolicy)
	return policy, err
}

// Validate runs every ValidatingAdmissionPolicy. The API server tells the first denial; we tell all.
func (p *Policies) Validate(ctx context.Context, r *request.Request) {
	for _, policy := range p.validating {
		for _, call := range policy.invocations(r) {
			policy.validate(ctx, r, call)
		}
	}
}

func (p *validatingPolicy) validate(ctx context.Context, r *request.Request, call invocation) {
	defer watchdog.Step(ctx, call.source.Policy)()
	versioned, err := r.Versioned(call.Kind)
	if err != nil {
		r.Violation(call.source, p.failsClosed, err.Error(), "")
		return
	}
	const budget = celconfig.RuntimeCELCostBudget
	result := p.validator.Validate(ctx, call.Resource, versioned, call.parameter, r.Namespace(), budget, &r.Answer)
	if r.SettleNeeds(call.source, call.binding.denies) {
		return
	}
	for i, decision := range result.Decisions {
		if decision.Action == validating.ActionDeny {
			read := r.Blame(p.rules, i, call.Kind, call.parameter)
			r.ViolationOfCEL(call.source, call.binding.denies, decision.Message, read)
		} else if decision.Evaluation == validating.EvalError {
			r.Warn(call.source, "ignored, as its failurePolicy says: "+decision.Message)
		}
	}
	for _, annotation := range result.AuditAnnotations {
		if annotation.Action == validating.AuditAnnotationActionError {
			r.Deny(call.source, annotation.Error)
		}
	}
}
