package kyverno

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	policiesv1 "github.com/kyverno/api/api/policies.kyverno.io/v1beta1"
	celcompiler "github.com/kyverno/kyverno/pkg/cel/compiler"
	admissionv1 "k8s.io/api/admission/v1"
	registrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apiserver/pkg/admission"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/predict/admission/blame"
	"github.com/signalbox-dev/signalbox/internal/predict/admission/request"
	"github.com/signalbox-dev/signalbox/internal/predict/worker/watchdog"
	"github.com/signalbox-dev/signalbox/internal/text/lazy"
)

// celPolicy is a policy of the CEL family, whose compiled form is T.
type celPolicy[T any] struct {
	// name is "Kind/name".
	name      string
	namespace string
	// refuses says that a violation, or a mutation's error, refuses the request.
	refuses bool
	mutates bool
	// readsRequest and readsObjects say that an expression may read the `request` variable, and the
	// objects inside it. Converting what none reads would take longer than evaluating.
	readsRequest, readsObjects bool
	library                    *library
	exceptions                 []*policiesv1.PolicyException
	onFailure                  registrationv1.FailurePolicyType
	// webhook holds the rules of the webhook that the policy is behind, which others may share.
	webhook       *request.Criteria
	hasOwnWebhook bool
	// idle says which of its rules can match no request.
	idle []string
	// variants are the policy as written and then those generated for pod controllers. There are
	// none if it does not run at admission.
	variants []*variant[T]
}

type variant[T any] struct {
	criteria   *request.Criteria
	conditions request.WebhookConditions
	// rules is nil for a mutator.
	rules   *blame.Rules
	compile func(exceptions []*policiesv1.PolicyException) (T, error)

	// podSpec, if set, says where a workload keeps its pod's spec. The variant is then not compiled:
	// the policy as written is run on that spec.
	podSpec []string
	// mutex guards what follows: the compiled form, and how many exceptions it was compiled with.
	mutex          sync.Mutex
	program        func() (T, error)
	exceptionCount int
}

// compiled compiles on first use, since most runs never meet a CronJob, and again when an
// exception has expired, since a server keeps its policies for days.
func (p *celPolicy[T]) compiled(v *variant[T]) (T, error) {
	inForce := slices.DeleteFunc(slices.Clone(p.exceptions), (*policiesv1.PolicyException).IsExpired)
	v.mutex.Lock()
	if v.program == nil || v.exceptionCount != len(inForce) {
		v.exceptionCount = len(inForce)
		v.program = sync.OnceValues(func() (compiled T, err error) {
			p.library.bind(func() { compiled, err = v.compile(inForce) })
			return compiled, err
		})
	}
	program := v.program
	v.mutex.Unlock()
	return program()
}

var anyRequest = lazy.Regexp(`\brequest\b`)

// wholeRequest finds `request` other than before one of its small fields.
var wholeRequest = lazy.Regexp(`\brequest\b\s*($|[^.\s]|\.\??\s*(object|oldObject)\b)`)

// newCELPolicy decodes a policy into typed, and sets up what both kinds have in common.
func newCELPolicy[T any](
	object manifest.Object, exceptions []*policiesv1.PolicyException, typed any,
) (*celPolicy[T], error) {
	object = asStored(object, strings.HasPrefix(object.Kind(), "Namespaced"))
	var expressions []string
	collect := func(expression string) string {
		expressions = append(expressions, expression)
		return expression
	}
	eachExpression(object.Content["spec"], collect)
	callsOut := celcompiler.ExpressionsUseHTTP(expressions...) || celcompiler.ExpressionsUseGlobalContext(expressions...)
	if object.Namespace() != "" && callsOut {
		return nil, errors.New("a namespaced policy may use neither http nor globalContext")
	}
	eachExpression(withoutHTTP(object).Content["spec"], collect)
	for _, exception := range exceptions {
		for _, condition := range exception.Spec.MatchConditions {
			collect(condition.Expression)
		}
	}
	onFailure := registrationv1.FailurePolicyType(manifest.String(object.Content, "spec", "failurePolicy"))
	failureErr := oneOf("failurePolicy", &onFailure, registrationv1.Fail, registrationv1.Ignore)
	if err := errors.Join(decode(object, typed), failureErr); err != nil {
		return nil, err
	}
	if onFailure == "" {
		onFailure = registrationv1.Fail
	}
	return &celPolicy[T]{
		name: object.Ref(), namespace: object.Namespace(), library: libraryFor(expressions),
		exceptions: exceptions, onFailure: onFailure,
		hasOwnWebhook: manifest.Field(object.Content, "spec", "webhookConfiguration", "timeoutSeconds") != nil,
		readsRequest:  slices.ContainsFunc(expressions, anyRequest().MatchString),
		readsObjects:  slices.ContainsFunc(expressions, wholeRequest().MatchString),
	}, nil
}

func (p *celPolicy[T]) addVariant(
	constraints *registrationv1.MatchResources, conditions []registrationv1.MatchCondition,
	compile func([]*policiesv1.PolicyException) (T, error),
) error {
	asWritten := len(p.variants) == 0
	switch {
	case constraints == nil && !asWritten:
		// Kyverno generates nothing from a rule with no operations.
		return nil
	case constraints == nil || len(constraints.ResourceRules) == 0:
		return errors.New("spec.matchConstraints needs at least one resource rule")
	case asWritten:
		exact := constraints.MatchPolicy != nil && *constraints.MatchPolicy == registrationv1.Exact
		p.idle, p.hasOwnWebhook = idleRules(constraints), p.hasOwnWebhook || exact || len(conditions) > 0
	}
	criteria, err := request.NewCriteria(constraints)
	if err != nil {
		return err
	}
	// Kyverno copies the conditions to its webhook, but for those that read the namespace.
	conditions = slices.DeleteFunc(slices.Clone(conditions), func(condition registrationv1.MatchCondition) bool {
		return strings.Contains(condition.Expression, celcompiler.NamespaceObjectKey)
	})
	ofWebhook := request.NewWebhookConditions(conditions, p.onFailure)
	p.variants = append(p.variants, &variant[T]{criteria: criteria, conditions: ofWebhook, compile: compile})
	return nil
}

// idleRules describes the rules that lack a list. Kyverno accepts them, and they match nothing.
func idleRules(constraints *registrationv1.MatchResources) []string {
	var idle []string
	for i, rule := range constraints.ResourceRules {
		lengths := []int{len(rule.APIGroups), len(rule.APIVersions), len(rule.Resources), len(rule.Operations)}
		if lacking := slices.Index(lengths, 0); lacking >= 0 {
			list := []string{"apiGroups", "apiVersions", "resources", "operations"}[lacking]
			const format = "spec.matchConstraints.resourceRules[%d] has no %s, so it matches no request; list them"
			idle = append(idle, fmt.Sprintf(format, i, list))
		}
	}
	return idle
}

// finish proves that the policy as written compiles.
func (p *celPolicy[T]) finish(runsAtAdmission bool) (*celPolicy[T], error) {
	_, err := p.compiled(p.variants[0])
	if !runsAtAdmission {
		p.variants = nil
	}
	return p, err
}

// call is a request as Kyverno's CEL engines take it.
type call struct {
	attributes admission.Attributes
	review     *admissionv1.AdmissionRequest
	namespace  *corev1.Namespace
}

// run evaluates each variant that matches the request. The error of an evaluation is the policy's.
func (p *celPolicy[T]) run(ctx context.Context, s *session, evaluate func(T, call) error) {
	r, source := s.r, request.Source{Policy: p.name}
	if len(p.variants) == 0 || p.namespace != "" && p.namespace != r.GetNamespace() {
		return
	}
	defer watchdog.Step(ctx, p.name)()
	match := p.sentAs(r)
	for _, v := range p.variants {
		if !r.MatchesAs(match, v.criteria) || !s.meets(ctx, source, v.conditions, match) {
			continue
		}
		program := v
		if v.podSpec != nil {
			program = p.variants[0]
		}
		compiled, err := p.compiled(program)
		var input call
		if err == nil {
			input, err = s.newCall(match, p.readsObjects, v.podSpec)
		}
		if err != nil {
			r.Fail(source, err)
			continue
		}
		p.library.serve(ctx, r, func() { err = evaluate(compiled, input) })
		if !r.SettleNeeds(source, p.refuses || p.mutates) && err != nil {
			r.ViolationOfCEL(source, p.refuses, err.Error(), r.Blame(v.rules, indexOfValidation(err), match.Kind, nil))
		}
	}
}

func (s *session) newCall(match request.Match, withObjects bool, podSpec []string) (call, error) {
	r := s.r
	versioned, err := r.Versioned(match.Kind)
	if err != nil {
		return call{}, err
	}
	old := versioned.VersionedOldObject
	if old == nil {
		old = &unstructured.Unstructured{}
	}
	object := versioned.VersionedObject
	if workload, ok := object.(*unstructured.Unstructured); ok && podSpec != nil {
		object = &unstructured.Unstructured{Object: map[string]any{"spec": manifest.Field(workload.Object, podSpec...)}}
	}
	input := call{attributes: admission.NewAttributesRecord(object, old, match.Kind,
		r.GetNamespace(), r.GetName(), match.Resource, "", r.GetOperation(), nil, false, r.GetUserInfo())}
	input.namespace = r.StoredNamespace()
	input.review, err = s.review(match, withObjects)
	return input, err
}
