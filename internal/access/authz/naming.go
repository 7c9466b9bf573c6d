package authz

import (
	"context"
	"errors"
	"fmt"

	"github.com/signalbox-dev/signalbox/internal/resource"
)

// UseRegistry is the permission to name a registry's repository, "host/path".
func UseRegistry(namespace, repository string) resource.Permission {
	return resource.Ref{Kind: resource.KindRegistry, Namespace: namespace, Name: repository}.Do(resource.VerbUse)
}

// ToName returns the permissions that it takes to name all that an object names.
func ToName(object resource.Object) []resource.Permission {
	needs, namespace := resource.NeedsOf(object), object.Head().Metadata.Namespace
	var permissions []resource.Permission
	for _, account := range needs.ServiceAccounts {
		permissions = append(permissions, ActAs(namespace, account))
	}
	for _, name := range needs.Repositories {
		repository := resource.Ref{Kind: resource.KindRepository, Namespace: namespace, Name: name}
		permissions = append(permissions, repository.Do(resource.VerbUse))
	}
	for _, name := range needs.Registries {
		permissions = append(permissions, UseRegistry(namespace, name))
	}
	return append(permissions, needs.Permissions...)
}

// MayConfer refuses a valid Role or RoleBinding that gives more than the subject holds.
func (g *Grants) MayConfer(ctx context.Context, reader resource.Reader, object resource.Object) error {
	namespace := object.Head().Metadata.Namespace
	if role, ok := object.(*resource.Role); ok {
		return g.mayGrant(namespace, role.Spec.Rules)
	}
	binding, ok := object.(*resource.RoleBinding)
	if !ok || g.All() {
		return nil
	}
	role, err := resource.Get[resource.Role](ctx, reader, namespace, binding.Spec.RoleRef.Name)
	if err == nil {
		err = g.mayGrant(namespace, role.Spec.Rules)
		if err != nil && !g.AllowsOn(resource.VerbGet, role) && !g.AllowsOn(resource.VerbList, role) {
			// The right that is lacking would quote the role.
			err = resource.Forbiddenf("%s may not grant %s, as it does not hold every right in it", g.subject, binding.Role())
		}
		return err
	}
	if !errors.Is(err, resource.ErrNotFound) {
		return err
	}
	// A role that is yet to come may turn out to allow anything.
	if g.Allows(resource.Permission{Verb: resource.Wildcard, Kind: resource.Wildcard, Namespace: namespace}) {
		return nil
	}
	return resource.Forbiddenf("%s may not bind %s before it exists, as its rights cannot be compared; "+
		"apply the role first", g.subject, binding.Role())
}

// ReviewAuthor asks whether the author of a policy, which acts while they are away, may still name all that it names.
func ReviewAuthor(ctx context.Context, reader Reader, policy resource.Object) error {
	if err := Review(ctx, reader, policy.Head().Metadata.Author, ToName(policy)...); err != nil {
		return fmt.Errorf("%w; that is the policy's author, and whoever next changes the policy becomes its author", err)
	}
	return nil
}
