// Package rbac asks Kubernetes' RBAC authorizer, and its check against escalation, about a request.
package rbac

import (
	"context"
	"fmt"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/apiserver/pkg/authorization/authorizer"
	endpoints "k8s.io/apiserver/pkg/endpoints/request"
	"k8s.io/kubernetes/pkg/registry/rbac/validation"
	rbacauthorizer "k8s.io/kubernetes/plugin/pkg/auth/authorizer/rbac"

	"github.com/signalbox-dev/signalbox/internal/predict/admission"
	"github.com/signalbox-dev/signalbox/internal/predict/admission/lookup"
	"github.com/signalbox-dev/signalbox/internal/predict/admission/request"
)

// Name is the policy of this package's findings.
const Name = "RBAC"

// Sender is a user all of whose bindings are in a view.
type Sender struct {
	user.Info
	View *lookup.View
	// IsAbsent reports whether a role that the view lacks is known not to exist.
	IsAbsent func(admission.Key) bool
}

// Request is what a sender asks for.
type Request struct {
	admission.Key
	// Resource is the kind's plural.
	Resource string
	Verbs    []string
	// Content is the object that is written, if any.
	Content map[string]any
}

// Authorize refuses a request that the sender may not make, or that grants more than the sender has.
func (s Sender) Authorize(ctx context.Context, asked Request, answer *request.Answer) {
	if slices.Contains(s.GetGroups(), user.SystemPrivilegedGroup) {
		return
	}
	known := &roles{view: s.View, isAbsent: s.IsAbsent}
	source := request.Source{Policy: Name, Rule: "authorization"}
	refusal, groups := s.refusal(ctx, known, asked), []string{asked.Group}
	if refusal == "" && asked.Group == rbacv1.GroupName && asked.Content != nil {
		source.Rule = "escalation"
		refusal, groups = s.escalation(ctx, known, asked)
	}
	isCustom := func(group string) bool { return !admission.GroupKind{Group: group}.IsBuiltIn() }
	switch {
	case refusal == "":
	case known.unseen != "":
		answer.Undecided(source, true, known.unseen+", to know what "+s.GetName()+" may do")
	case known.isOpen && slices.ContainsFunc(groups, isCustom):
		answer.Undecided(source, true, "the ClusterRoles that add to those of "+s.GetName())
	default:
		answer.Deny(source, refusal)
	}
}

func (s Sender) may(ctx context.Context, known *roles, verb, resource string, key admission.Key) bool {
	decision, _, _ := rbacauthorizer.New(known, known, known, known).Authorize(ctx, authorizer.AttributesRecord{
		User: s.Info, Verb: verb, ResourceRequest: true,
		APIGroup: key.Group, Resource: resource, Namespace: key.Namespace, Name: key.Name,
	})
	return decision == authorizer.DecisionAllow
}

func (s Sender) refusal(ctx context.Context, known *roles, asked Request) string {
	for _, verb := range asked.Verbs {
		key, scope := asked.Key, "at the cluster scope"
		switch {
		case verb == "create" && !slices.Contains(asked.Verbs, "patch"):
			// The URL of a plain create has no name.
			key.Name = ""
		case key.GroupKind == admission.NamespaceKind:
			// That of a Namespace is in the namespace.
			key.Namespace = key.Name
		}
		if asked.Namespace != "" {
			scope = fmt.Sprintf("in the namespace %q", asked.Namespace)
		}
		if !s.may(ctx, known, verb, asked.Resource, key) {
			return fmt.Sprintf("User %q cannot %s resource %q in API group %q %s, for %s; bind it to a role "+
				"that may, or deploy as another account", s.GetName(), verb, asked.Resource, asked.Group, scope, asked.Key)
		}
	}
	return ""
}

// escalation returns why a role or a binding grants too much, and the API groups that it is about.
func (s Sender) escalation(ctx context.Context, known *roles, asked Request) (string, []string) {
	resolver := validation.NewDefaultRuleResolver(known, known, known, known)
	var role rbacv1.ClusterRole
	var binding rbacv1.RoleBinding
	// What does not decode is refused as such.
	if !strings.HasSuffix(asked.Kind, "Binding") {
		err := runtime.DefaultUnstructuredConverter.FromUnstructured(asked.Content, &role)
		if err != nil || s.may(ctx, known, "escalate", asked.Resource, asked.Key) {
			return "", nil
		}
		if role.AggregationRule != nil {
			role.Rules = []rbacv1.PolicyRule{{Verbs: []string{"*"}, APIGroups: []string{"*"}, Resources: []string{"*"}}}
		}
	} else {
		err := runtime.DefaultUnstructuredConverter.FromUnstructured(asked.Content, &binding)
		bound := asked.Key
		bound.Name = binding.RoleRef.Name
		if err != nil || s.may(ctx, known, "bind", strings.ToLower(binding.RoleRef.Kind)+"s", bound) {
			return "", nil
		}
		if role.Rules, err = resolver.GetRoleReferenceRules(ctx, binding.RoleRef, asked.Namespace); err != nil {
			return fmt.Sprintf("%v, and %s may bind only to a role that exists; deploy the role first", err, s.GetName()), nil
		}
	}
	ctx = endpoints.WithNamespace(endpoints.WithUser(ctx, s.Info), asked.Namespace)
	err := validation.ConfirmNoEscalation(ctx, resolver, role.Rules)
	if err == nil {
		return "", nil
	}
	var groups []string
	for _, rule := range role.Rules {
		groups = append(groups, rule.APIGroups...)
	}
	return strings.Join(strings.Fields(err.Error()), " "), groups
}
