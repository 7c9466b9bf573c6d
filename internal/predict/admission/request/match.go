package request

import (
	"context"
	"sync"

	registrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/admission"
	plugincel "k8s.io/apiserver/pkg/admission/plugin/cel"
	"k8s.io/apiserver/pkg/admission/plugin/policy/matching"
	"k8s.io/apiserver/pkg/admission/plugin/webhook/matchconditions"
	"k8s.io/apiserver/pkg/cel/environment"
	corelisters "k8s.io/client-go/listers/core/v1"

	"github.com/signalbox-dev/signalbox/internal/predict/admission/lookup"
)

// Criteria is the match constraints of a policy, a binding or a webhook, with selectors parsed once.
type Criteria struct {
	resources           registrationv1.MatchResources
	namespaces, objects labels.Selector
}

// NewCriteria applies the API's defaults: an absent selector selects all, and equivalent versions match.
func NewCriteria(resources *registrationv1.MatchResources) (*Criteria, error) {
	criteria := &Criteria{}
	if resources != nil {
		criteria.resources = *resources
	}
	if criteria.resources.MatchPolicy == nil {
		criteria.resources.MatchPolicy = new(registrationv1.Equivalent)
	}
	var err error
	if criteria.namespaces, err = selectorOf(criteria.resources.NamespaceSelector); err != nil {
		return nil, err
	}
	criteria.objects, err = selectorOf(criteria.resources.ObjectSelector)
	return criteria, err
}

func selectorOf(selector *metav1.LabelSelector) (labels.Selector, error) {
	if selector == nil {
		return labels.Everything(), nil
	}
	return metav1.LabelSelectorAsSelector(selector)
}

// GetMatchResources implements matching.MatchCriteria.
func (c *Criteria) GetMatchResources() registrationv1.MatchResources { return c.resources }

// GetParsedNamespaceSelector implements matching.MatchCriteria.
func (c *Criteria) GetParsedNamespaceSelector() (labels.Selector, error) { return c.namespaces, nil }

// GetParsedObjectSelector implements matching.MatchCriteria.
func (c *Criteria) GetParsedObjectSelector() (labels.Selector, error) { return c.objects, nil }

// Match is the version in which a policy wants to see a request.
type Match struct {
	Resource schema.GroupVersionResource
	Kind     schema.GroupVersionKind
}

// Matches applies criteria with the API server's matcher.
func (r *Request) Matches(criteria *Criteria) (Match, bool, error) {
	matcher := matching.NewMatcher(NamespaceLister(r.View), nil)
	matches, resource, kind, err := matcher.Matches(r.Attributes, r.Kind.Types, criteria)
	return Match{resource, kind}, matches, err
}

// NamespaceLister serves a view's namespaces to the libraries.
func NamespaceLister(view *lookup.View) corelisters.NamespaceLister {
	return namespaceLister{view: view}
}

type namespaceLister struct {
	corelisters.NamespaceLister
	view *lookup.View
}

func (l namespaceLister) Get(name string) (*corev1.Namespace, error) {
	return l.view.Namespace(name), nil
}

// ConfiguresAdmission reports whether the object is one that no webhook is ever shown.
func (r *Request) ConfiguresAdmission() bool { return r.Kind.GVK.Group == registrationv1.GroupName }

// BaseEnvironment is the API server's CEL environment at the emulated version.
func BaseEnvironment() *environment.EnvSet {
	return environment.MustBaseEnvSet(environment.DefaultCompatibilityVersion())
}

var webhookCompiler = sync.OnceValue(func() plugincel.ConditionCompiler {
	return plugincel.NewConditionCompiler(BaseEnvironment())
})

// Conditions lists match conditions as the CEL compiler takes them.
func Conditions(conditions []registrationv1.MatchCondition) []plugincel.ExpressionAccessor {
	accessors := make([]plugincel.ExpressionAccessor, len(conditions))
	for i := range conditions {
		accessors[i] = (*matchconditions.MatchCondition)(&conditions[i])
	}
	return accessors
}

// WebhookConditions are the match conditions of a webhook. The zero value always holds.
type WebhookConditions struct {
	matcher func() matchconditions.Matcher
}

// NewWebhookConditions compiles on first use. If the API server could not compile one of the
// conditions, a webhook has none.
func NewWebhookConditions(
	conditions []registrationv1.MatchCondition, failurePolicy registrationv1.FailurePolicyType,
) WebhookConditions {
	if len(conditions) == 0 {
		return WebhookConditions{}
	}
	return WebhookConditions{sync.OnceValue(func() matchconditions.Matcher {
		declared := plugincel.OptionalVariableDeclarations{HasAuthorizer: true}
		compiled := webhookCompiler().CompileCondition(Conditions(conditions), declared, environment.StoredExpressions)
		if len(compiled.CompilationErrors()) > 0 {
			return nil
		}
		return matchconditions.NewMatcher(compiled, &failurePolicy, "webhook", "admit", "")
	})}
}

// Meets evaluates the conditions. An error means that the API server would refuse the request.
func (r *Request) Meets(ctx context.Context, conditions WebhookConditions, kind schema.GroupVersionKind) (bool, error) {
	if conditions.matcher == nil || conditions.matcher() == nil {
		return true, nil
	}
	versioned, err := r.Versioned(kind)
	if err != nil {
		return false, err
	}
	result := conditions.matcher().Match(ctx, versioned, nil, &r.Answer)
	return result.Matches, result.Error
}

// CoversNamespace reports whether the criteria select a namespace with these labels.
func (c *Criteria) CoversNamespace(set map[string]string) bool {
	return c.namespaces.Matches(labels.Set(set))
}

// Equivalents lists the other versions in which the request could be sent to a webhook.
func (r *Request) Equivalents() []Match {
	var others []Match
	mapper := r.Kind.Types.GetEquivalentResourceMapper()
	for _, resource := range mapper.EquivalentResourcesFor(r.Kind.Resource, "") {
		if resource != r.Kind.Resource {
			others = append(others, Match{resource, mapper.KindFor(resource, "")})
		}
	}
	return others
}

// MatchesAs applies criteria to the request as a webhook gets it, in one version and no other.
func (r *Request) MatchesAs(sent Match, criteria *Criteria) bool {
	exact := *criteria
	exact.resources.MatchPolicy = new(registrationv1.Exact)
	matcher := matching.NewMatcher(NamespaceLister(r.View), nil)
	matches, _, _, _ := matcher.Matches(inVersion{r.Attributes, sent.Resource}, r.Kind.Types, &exact)
	return matches
}

type inVersion struct {
	admission.Attributes
	resource schema.GroupVersionResource
}

func (v inVersion) GetResource() schema.GroupVersionResource { return v.resource }
