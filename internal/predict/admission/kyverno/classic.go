package kyverno

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"

	kyvernoapi "github.com/kyverno/kyverno/api/kyverno"
	kyvernov1 "github.com/kyverno/kyverno/api/kyverno/v1"
	"github.com/kyverno/kyverno/pkg/autogen"
	"github.com/kyverno/kyverno/pkg/clients/dclient"
	"github.com/kyverno/kyverno/pkg/policycache"
	"github.com/kyverno/kyverno/pkg/utils/match"
	policyvalidation "github.com/kyverno/kyverno/pkg/validation/policy"
	registrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/predict/admission/request"
)

// classicPolicy is a ClusterPolicy or a Policy.
type classicPolicy struct {
	// name is "Kind/name".
	name   string
	policy kyvernov1.PolicyInterface
	// kinds are those that any rule matches, generated rules included.
	kinds []string
	// matchedKinds keeps the answers of hasKind.
	matchedKinds sync.Map
	failsClosed  bool
	conditions   request.WebhookConditions
	// byAction is Kyverno's own sorting of rules into enforced and audited ones.
	byAction policycache.Cache
	// probes are the names of the rules that verify a manifest's signature.
	probes []string
	// expanded keeps each kyvernov1.PolicyInterface that expand has made.
	expanded sync.Map
	// blames keeps the *blame.Rules of each CEL rule that has failed, by its name.
	blames sync.Map
}

func compileClassic(object manifest.Object) (*classicPolicy, error) {
	var policy kyvernov1.PolicyInterface = &kyvernov1.ClusterPolicy{}
	if object.Kind() == "Policy" {
		policy = &kyvernov1.Policy{}
	}
	object = asStored(object, policy.IsNamespaced())
	defaultAPICalls(object.Content["spec"])
	if err := decode(object, policy); err != nil {
		return nil, err
	}
	spec := policy.GetSpec()
	if err := errors.Join(checkEnums(spec), validateClassic(policy)); err != nil {
		return nil, err
	}
	prepareVerifications(spec, object)
	onFailure := spec.GetFailurePolicy(context.Background())
	p := &classicPolicy{
		name: object.Ref(), policy: policy, failsClosed: onFailure == kyvernov1.Fail, byAction: policycache.NewCache(),
		conditions: request.NewWebhookConditions(spec.GetMatchConditions(), registrationv1.FailurePolicyType(onFailure)),
		probes:     probeManifestRules(spec),
	}
	if !policy.AdmissionProcessingEnabled() {
		return p, nil
	}
	for _, rule := range spec.Rules {
		if rule.HasValidateCEL() {
			// The engine would fill these in as it runs, on many goroutines at once.
			for i := range rule.Validation.CEL.Expressions {
				if expression := &rule.Validation.CEL.Expressions[i]; expression.Message == "" {
					expression.Message = rule.Validation.Message
				}
			}
		}
	}
	for _, rule := range autogen.Default.ComputeRules(policy, "") {
		p.kinds = append(p.kinds, rule.MatchResources.GetKinds()...)
	}
	slices.Sort(p.kinds)
	p.kinds = slices.Compact(p.kinds)
	return p, p.byAction.Set(policy.GetName(), withRules(policy, spec.Rules), oneResource{})
}

// defaultAPICalls applies the one default of the CRD that the engine does not know.
func defaultAPICalls(value any) {
	switch typed := value.(type) {
	case []any:
		for _, item := range typed {
			defaultAPICalls(item)
		}
	case map[string]any:
		for _, entry := range manifest.Maps(typed, "context") {
			if call := manifest.Map(entry, "apiCall"); call != nil && call["method"] == nil {
				call["method"] = "GET"
			}
		}
		for _, key := range []string{"rules", "validate", "mutate", "foreach"} {
			defaultAPICalls(typed[key])
		}
	}
}

func checkEnums(spec *kyvernov1.Spec) error {
	actions := []*kyvernov1.ValidationFailureAction{&spec.ValidationFailureAction}
	overrides := spec.ValidationFailureActionOverrides
	for _, rule := range spec.Rules {
		if rule.Validation != nil {
			actions = append(actions, rule.Validation.FailureAction)
			overrides = slices.Concat(overrides, rule.Validation.FailureActionOverrides)
		}
	}
	for _, override := range overrides {
		actions = append(actions, &override.Action)
	}
	errs := []error{oneOf("failurePolicy", spec.FailurePolicy, kyvernov1.Fail, kyvernov1.Ignore)}
	for _, action := range actions {
		errs = append(errs, oneOf("a failure action", action, kyvernov1.Enforce, kyvernov1.Audit, "enforce", "audit"))
	}
	return errors.Join(errs...)
}

// validateClassic runs the checks of Kyverno's policy webhook that need no cluster.
func validateClassic(policy kyvernov1.PolicyInterface) error {
	checked := policy.CreateDeepCopy()
	placeTargets(checked)
	if spec := checked.GetSpec(); spec.CustomWebhookMatchConditions() {
		if err := policyvalidation.ValidateCustomWebhookMatchConditions(spec.GetMatchConditions()); err != nil {
			return err
		}
		// With these, Validate would ask a cluster for its version.
		spec.WebhookConfiguration.MatchConditions = nil
	}
	_, err := policyvalidation.Validate(checked, nil, nil, true, "background", "reports")
	return err
}

func (p *classicPolicy) mutates() bool { return p.policy.GetSpec().HasMutateStandard() }

func (p *classicPolicy) verifies() bool { return p.policy.GetSpec().HasVerifyImages() }

func (p *classicPolicy) hasKind(kind schema.GroupVersionKind) bool {
	has, known := p.matchedKinds.Load(kind)
	if !known {
		has = match.CheckKind(p.kinds, kind, "", false)
		p.matchedKinds.Store(kind, has)
	}
	return has == true
}

// oneResource files every policy under one key, since sentAs has already matched the kind.
type oneResource struct{}

func (oneResource) FindResources(_, _, _, _ string) (map[dclient.TopLevelApiDescription]metav1.APIResource, error) {
	return map[dclient.TopLevelApiDescription]metav1.APIResource{{}: {}}, nil
}

// validatingRules returns the policy with only the rules that are enforced in a namespace, or only
// those that are audited; nil if there are none.
func (p *classicPolicy) validatingRules(
	enforced bool, namespace *corev1.Namespace, kind string,
) kyvernov1.PolicyInterface {
	if p.hasOwnWebhook() {
		// That webhook runs all the policy's rules as the enforced ones are run.
		if !enforced {
			return nil
		}
		return p.expand(p.policy.GetSpec().Rules, kind)
	}
	action := policycache.ValidateAudit
	if enforced {
		action = policycache.ValidateEnforce
	}
	for _, part := range p.byAction.GetPolicies(action, schema.GroupVersionResource{}, "", namespace) {
		return p.expand(part.GetSpec().Rules, kind)
	}
	return nil
}

// expand generates the rules for pod controllers once, where the engine would for every request.
func (p *classicPolicy) expand(rules []kyvernov1.Rule, kind string) kyvernov1.PolicyInterface {
	key := []string{kind}
	for _, rule := range rules {
		key = append(key, rule.Name)
	}
	kept, ok := p.expanded.Load(strings.Join(key, "\x00"))
	if !ok {
		part := p.policy.CreateDeepCopy()
		part.GetSpec().SetRules(rules)
		generated := withRules(p.policy, autogen.Default.ComputeRules(part, kind))
		kept, _ = p.expanded.LoadOrStore(strings.Join(key, "\x00"), generated)
	}
	expanded, _ := kept.(kyvernov1.PolicyInterface)
	return expanded
}

// withRules returns a copy with these rules, from which the engine will generate no others.
func withRules(policy kyvernov1.PolicyInterface, rules []kyvernov1.Rule) kyvernov1.PolicyInterface {
	policy = policy.CreateDeepCopy()
	policy.GetSpec().SetRules(rules)
	policy.SetAnnotations(map[string]string{kyvernoapi.AnnotationAutogenControllers: "none"})
	return policy
}
