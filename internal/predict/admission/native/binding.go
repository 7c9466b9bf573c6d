package native

import (
	"context"
	"fmt"
	"slices"

	registrationv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/admission/plugin/policy/generic"
	"k8s.io/client-go/tools/cache"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/predict/admission"
	"github.com/signalbox-dev/signalbox/internal/predict/admission/catalog"
	"github.com/signalbox-dev/signalbox/internal/predict/admission/request"
)

// binding is a binding of either kind.
type binding struct {
	name string
	// policy is "Kind/name".
	policy   string
	criteria *request.Criteria
	paramRef *registrationv1.ParamRef
	denies   bool
}

func compileBinding(ctx context.Context, kinds *catalog.Catalog, object manifest.Object) (*binding, error) {
	b := &binding{name: object.Name()}
	var resources *registrationv1.MatchResources
	var err error
	if object.Kind() == validatingKind+"Binding" {
		var typed registrationv1.ValidatingAdmissionPolicyBinding
		err = admit(ctx, kinds, object, &typed)
		b.policy = validatingKind + "/" + typed.Spec.PolicyName
		b.paramRef, resources = typed.Spec.ParamRef, typed.Spec.MatchResources
		b.denies = slices.Contains(typed.Spec.ValidationActions, registrationv1.Deny)
	} else {
		var typed registrationv1.MutatingAdmissionPolicyBinding
		err = admit(ctx, kinds, object, &typed)
		b.policy = mutatingKind + "/" + typed.Spec.PolicyName
		b.paramRef, resources = typed.Spec.ParamRef, typed.Spec.MatchResources
	}
	if err != nil {
		return nil, err
	}
	b.criteria, err = request.NewCriteria(resources)
	return b, err
}

// bound is what policies of both kinds have.
type bound struct {
	// name is "Kind/name".
	name        string
	criteria    *request.Criteria
	paramKind   *registrationv1.ParamKind
	failsClosed bool
	bindings    []*binding
}

func newBound(
	object manifest.Object, constraints *registrationv1.MatchResources, paramKind *registrationv1.ParamKind,
	onFailure *registrationv1.FailurePolicyType,
) (bound, error) {
	criteria, err := request.NewCriteria(constraints)
	failsClosed := onFailure == nil || *onFailure == registrationv1.Fail
	return bound{name: object.Ref(), criteria: criteria, paramKind: paramKind, failsClosed: failsClosed}, err
}

// invocation is one evaluation of a policy, for one binding and one parameter object.
type invocation struct {
	request.Match
	source    request.Source
	binding   *binding
	parameter runtime.Object
}

// invocations lists the evaluations that a request calls for. What is wrong with the configuration
// refuses the request, whatever the binding's actions, unless the policy ignores failures.
func (p *bound) invocations(r *request.Request) []invocation {
	if len(p.bindings) == 0 || isExempt(r) {
		return nil
	}
	match, matches, err := r.Matches(p.criteria)
	if err != nil {
		r.Violation(request.Source{Policy: p.name}, p.failsClosed, "failed to configure policy: "+err.Error(), "")
	}
	if !matches {
		return nil
	}
	var invocations []invocation
	for _, b := range p.bindings {
		source := request.Source{Policy: p.name, Rule: b.name}
		var parameters []runtime.Object
		if _, matches, err = r.Matches(b.criteria); matches {
			parameters, err = p.parameters(r, b)
		}
		if err != nil {
			r.Violation(source, p.failsClosed, "failed to configure binding: "+err.Error(), "")
		} else if matches && len(parameters) == 0 && b.paramRef.Name != "" && b.paramRef.Namespace != "" {
			const format = "skipped: its parameters, %s %s/%s, are not in the policy bundle"
			r.Warn(source, fmt.Sprintf(format, p.paramKind.Kind, b.paramRef.Namespace, b.paramRef.Name))
		}
		for _, parameter := range parameters {
			invocations = append(invocations, invocation{match, source, b, parameter})
		}
	}
	return invocations
}

// isExempt holds for the policies' own kinds, so that a broken policy can be mended, and for reviews.
func isExempt(r *request.Request) bool {
	switch r.Kind.GVK.Group {
	case registrationv1.GroupName:
		return r.Kind.GVK.Kind != "ValidatingWebhookConfiguration" && r.Kind.GVK.Kind != "MutatingWebhookConfiguration"
	case "authentication.k8s.io", "authorization.k8s.io":
		return true
	}
	return false
}

func (p *bound) parameters(r *request.Request, b *binding) ([]runtime.Object, error) {
	if p.paramKind == nil || b.paramRef == nil {
		return generic.CollectParams(p.paramKind, nil, nil, b.paramRef, r.GetNamespace())
	}
	gvk := schema.FromAPIVersionAndKind(p.paramKind.APIVersion, p.paramKind.Kind)
	if gvk.GroupKind() == (schema.GroupKind{Kind: "Secret"}) {
		r.Undecided(request.Source{Policy: p.name, Rule: b.name}, true, "a Secret as its parameters")
		return nil, nil
	}
	mapping, served := r.View.Kinds.Mapping(gvk)
	if !served {
		return generic.CollectParams(p.paramKind, nil, nil, b.paramRef, r.GetNamespace())
	}
	byNamespace := cache.Indexers{cache.NamespaceIndex: cache.MetaNamespaceIndexFunc}
	store := cache.NewIndexer(cache.MetaNamespaceKeyFunc, byNamespace)
	for _, entry := range r.View.Parameters(admission.GroupKind(gvk.GroupKind())) {
		if err := store.Add(&unstructured.Unstructured{Object: entry.Content()}); err != nil {
			return nil, err
		}
	}
	scope := meta.RESTScope(meta.RESTScopeRoot)
	if mapping.Namespaced {
		scope = meta.RESTScopeNamespace
	}
	informer := filledInformer{lister: cache.NewGenericLister(store, mapping.Resource.GroupResource())}
	return generic.CollectParams(p.paramKind, informer, scope, b.paramRef, r.GetNamespace())
}

// filledInformer is an informer that has nothing to wait for.
type filledInformer struct {
	cache.SharedIndexInformer
	lister cache.GenericLister
}

func (f filledInformer) Informer() cache.SharedIndexInformer { return f }
func (f filledInformer) Lister() cache.GenericLister         { return f.lister }
func (filledInformer) HasSynced() bool                       { return true }
