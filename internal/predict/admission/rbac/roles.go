package rbac

import (
	"context"
	"fmt"
	"slices"
	"sync"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/kubernetes/plugin/pkg/auth/authorizer/rbac/bootstrappolicy"

	"github.com/signalbox-dev/signalbox/internal/predict/admission"
	"github.com/signalbox-dev/signalbox/internal/predict/admission/lookup"
)

// The roles and bindings that every API server starts with. They depend on its feature gates.
var (
	builtInRoles    = sync.OnceValue(bootstrappolicy.ClusterRoles)
	builtInBindings = sync.OnceValue(bootstrappolicy.ClusterRoleBindings)
)

// roles serves a view's roles and bindings to the authorizer, for one question.
type roles struct {
	view     *lookup.View
	isAbsent func(admission.Key) bool
	// unseen is a role that was asked for and that the cluster may have.
	unseen string
	// isOpen says that a role was asked for to which unseen ones may add, as operators' do to admin.
	isOpen bool
}

func (r *roles) missing(key admission.Key) error {
	if !r.isAbsent(key) {
		r.unseen = key.String()
	}
	return fmt.Errorf("%s not found", key)
}

func (r *roles) GetRole(_ context.Context, namespace, name string) (*rbacv1.Role, error) {
	key := admission.Key{GroupKind: admission.RoleKind, Namespace: namespace, Name: name}
	for _, role := range lookup.Typed[rbacv1.Role](r.view.Find(key)) {
		return role, nil
	}
	return nil, r.missing(key)
}

func (r *roles) GetClusterRole(_ context.Context, name string) (*rbacv1.ClusterRole, error) {
	key := admission.Key{GroupKind: admission.ClusterRoleKind, Name: name}
	found := lookup.Typed[rbacv1.ClusterRole](r.view.Find(key))
	if i := slices.IndexFunc(builtInRoles(), func(role rbacv1.ClusterRole) bool { return role.Name == name }); i >= 0 {
		found = append(found, &builtInRoles()[i])
	}
	if len(found) == 0 {
		return nil, r.missing(key)
	}
	return &rbacv1.ClusterRole{Rules: r.rulesOf(found[0], map[string]bool{})}, nil
}

// rulesOf does the work of the controller that aggregates roles.
func (r *roles) rulesOf(role *rbacv1.ClusterRole, visited map[string]bool) []rbacv1.PolicyRule {
	rules := slices.Clone(role.Rules)
	if visited[role.Name] = true; role.AggregationRule == nil {
		return rules
	}
	r.isOpen = r.isOpen || !r.view.Bundle.IsComplete(admission.ClusterRoleKind)
	candidates := lookup.Typed[rbacv1.ClusterRole](r.view.All(admission.ClusterRoleKind)...)
	for i := range builtInRoles() {
		candidates = append(candidates, &builtInRoles()[i])
	}
	for _, written := range role.AggregationRule.ClusterRoleSelectors {
		selector, err := metav1.LabelSelectorAsSelector(&written)
		for _, other := range candidates {
			if err == nil && !visited[other.Name] && selector.Matches(labels.Set(other.Labels)) {
				rules = append(rules, r.rulesOf(other, visited)...)
			}
		}
	}
	return rules
}

func (r *roles) ListRoleBindings(_ context.Context, namespace string) ([]*rbacv1.RoleBinding, error) {
	return lookup.Typed[rbacv1.RoleBinding](r.view.In(admission.RoleBindingKind, namespace)...), nil
}

func (r *roles) ListClusterRoleBindings(context.Context) ([]*rbacv1.ClusterRoleBinding, error) {
	bindings := lookup.Typed[rbacv1.ClusterRoleBinding](r.view.All(admission.ClusterRoleBindingKind)...)
	for i := range builtInBindings() {
		bindings = append(bindings, &builtInBindings()[i])
	}
	return bindings, nil
}
