// Package authz says who a caller is and what they may do.
package authz

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/signalbox-dev/signalbox/internal/resource"
)

// Reader is what access is decided from. The apply service and its transactions are Readers.
type Reader interface {
	resource.Reader
	// TeamsOf returns a GitHub user's teams from the server's copy, without asking GitHub.
	TeamsOf(ctx context.Context, user resource.Subject) ([]string, error)
	// PinnedID returns GitHub's ID of whom a subject's name stood for at its first use, or "".
	PinnedID(ctx context.Context, subject resource.Subject) (string, error)
}

// Review answers "may this subject do this?": nil if so, an error that wraps
// resource.ErrForbidden if not, and any other error if it cannot tell. It makes no network
// call, and goes by what the subject holds now, however long ago it was stored.
func Review(ctx context.Context, reader Reader, subject resource.Subject, permissions ...resource.Permission) error {
	grants, err := GrantsOf(ctx, reader, subject)
	if err != nil {
		return err
	}
	return grants.Review(permissions...)
}

// ReviewMetrics is Review for the server's metrics. They hold only counts, so any account of the
// server's own may read them; anyone on GitHub can be a user.
func ReviewMetrics(ctx context.Context, reader Reader, subject resource.Subject) error {
	grants, err := GrantsOf(ctx, reader, subject)
	if err != nil || grants.All() || subject.Kind == resource.SubjectServiceAccount && grants.void == "" {
		return err
	}
	return resource.Forbiddenf("%s may not read the metrics; use the token of an enabled service account", subject)
}

// ReadBundle is the permission to fetch a cluster's policies.
func ReadBundle(owner, cluster string) resource.Permission {
	return resource.Permission{Verb: resource.VerbGet, Kind: resource.KindPolicyBundle, Name: owner + "/" + cluster}
}

// ReadReports is the permission to see the check reports of a repository, "owner/name".
func ReadReports(repository string) resource.Permission {
	return resource.Permission{Verb: resource.VerbGet, Kind: resource.KindCheckReport, Name: repository}
}

// ActAs is the permission to act as a service account.
func ActAs(namespace, account string) resource.Permission {
	ref := resource.Ref{Kind: resource.KindServiceAccount, Namespace: namespace, Name: account}
	return ref.Do(resource.VerbImpersonate)
}

// Grants is all that one subject holds at one moment, for asking many questions at the cost of one.
type Grants struct {
	subject resource.Subject
	// rules are by namespace.
	rules map[string][]resource.Rule
	// void says why the subject holds nothing.
	void string
}

// GrantsOf gathers the rules of every role that is bound to a subject.
func GrantsOf(ctx context.Context, reader Reader, subject resource.Subject) (*Grants, error) {
	subject.Teams = nil
	grants := &Grants{subject: subject, rules: map[string][]resource.Rule{}}
	if grants.All() {
		return grants, nil
	}
	if err := grants.gather(ctx, reader); err != nil {
		return nil, fmt.Errorf("review the access of %s: %w", subject, err)
	}
	return grants, nil
}

func (g *Grants) gather(ctx context.Context, reader Reader) (err error) {
	if g.void, err = whyVoid(ctx, reader, g.subject); g.void != "" || err != nil {
		return err
	}
	if g.subject.Kind == resource.SubjectUser {
		if g.subject.Teams, err = reader.TeamsOf(ctx, g.subject); err != nil {
			return err
		}
	}
	for _, term := range g.subject.Terms() {
		bindings, err := resource.List[resource.RoleBinding](ctx, reader, resource.Query{Terms: []string{term}})
		if err != nil {
			return err
		}
		for _, binding := range bindings {
			if err := g.add(ctx, reader, binding); err != nil {
				return err
			}
		}
	}
	return nil
}

// None reports whether the subject holds no right at all.
func (g *Grants) None() bool {
	for _, rules := range g.rules {
		if len(rules) > 0 {
			return false
		}
	}
	return !g.All()
}

// Usurps says why a user, team or repository is not the one that its name is pinned to, if it is not.
func Usurps(ctx context.Context, reader Reader, subject resource.Subject) (string, error) {
	if !subject.IsOnGitHub() || subject.UID == "" {
		return "", nil
	}
	pinned, err := reader.PinnedID(ctx, subject)
	if err != nil || pinned == "" || pinned == subject.UID {
		return "", err
	}
	return "the name has changed hands on GitHub since its first use here; to trust its new holder, " +
		"take it out of every RoleBinding and ApprovalPolicy, and then add it again", nil
}

func whyVoid(ctx context.Context, reader Reader, subject resource.Subject) (string, error) {
	if subject.Kind != resource.SubjectServiceAccount {
		return Usurps(ctx, reader, subject)
	}
	account, err := resource.Get[resource.ServiceAccount](ctx, reader, subject.Namespace, subject.Name)
	switch {
	case errors.Is(err, resource.ErrNotFound):
		return "the account does not exist", nil
	case err != nil:
		return "", err
	case account.Terminating() || subject.UID != "" && subject.UID != account.Metadata.UID:
		return "the account was deleted", nil
	case account.Spec.Disabled:
		return "the account is disabled", nil
	}
	return "", nil
}

func (g *Grants) add(ctx context.Context, reader Reader, binding *resource.RoleBinding) error {
	selected := slices.ContainsFunc(binding.Spec.Subjects, func(ref resource.SubjectRef) bool {
		return ref.Selects(g.subject)
	})
	if !selected || binding.Terminating() {
		return nil
	}
	namespace := binding.Metadata.Namespace
	role, err := resource.Get[resource.Role](ctx, reader, namespace, binding.Spec.RoleRef.Name)
	if errors.Is(err, resource.ErrNotFound) {
		return nil
	}
	if err == nil && !role.Terminating() {
		g.rules[namespace] = append(g.rules[namespace], role.Spec.Rules...)
	}
	return err
}

// Subject returns the holder, with a user's teams.
func (g *Grants) Subject() resource.Subject { return g.subject }

// All reports whether the subject holds every right.
func (g *Grants) All() bool {
	return g.subject.Kind == resource.SubjectAdmin || g.subject.Kind == resource.SubjectSystem
}

// Allows is the one place where access is decided.
func (g *Grants) Allows(permission resource.Permission) bool {
	if g.All() {
		return true
	}
	covers := func(rule resource.Rule) bool { return rule.Covers(permission) }
	if !resource.IsServerWide(permission.Kind) {
		return slices.ContainsFunc(g.rules[permission.Namespace], covers)
	}
	for namespace, rules := range g.rules {
		for _, rule := range rules {
			// A team that runs its own namespace must not thereby read everyone's policies and reports.
			if namespace != resource.DefaultNamespace {
				rule.Kinds = slices.DeleteFunc(slices.Clone(rule.Kinds), func(kind string) bool {
					return kind == resource.Wildcard
				})
			}
			if covers(rule) {
				return true
			}
		}
	}
	return false
}

// Review is Allows for several permissions, with an error that names the first that is lacking.
func (g *Grants) Review(permissions ...resource.Permission) error {
	for _, permission := range permissions {
		if !g.Allows(permission) {
			return g.Refuse(permission)
		}
	}
	return nil
}

// AllowsOn is Allows for a verb on a stored object. Requesters may see and withdraw their own
// approvals, and approvers may see what they can approve.
func (g *Grants) AllowsOn(verb string, object resource.Object) bool {
	if g.Allows(resource.PermissionTo(verb, object)) {
		return true
	}
	approval, isApproval := object.(*resource.Approval)
	if !isApproval || g.void != "" {
		return false
	}
	reads, own := verb == resource.VerbGet || verb == resource.VerbList, g.subject.Is(approval.Spec.Requester)
	approves := g.Allows(resource.PermissionTo(resource.VerbApprove, object))
	return reads && (own || approves) || own && verb == resource.VerbWithdraw
}

// Refuse returns the error for a permission that is lacking.
func (g *Grants) Refuse(permission resource.Permission) error {
	advice := "ask for a Role with that rule"
	if g.void != "" {
		advice = g.void
	}
	return resource.Forbiddenf("%s may not %s; %s", g.subject, permission, advice)
}

// Namespaces returns, sorted, those in which roles allow a verb on a kind for at least some names.
func (g *Grants) Namespaces(verb, kind string) []string {
	var namespaces []string
	for namespace, rules := range g.rules {
		if slices.ContainsFunc(rules, func(rule resource.Rule) bool { return rule.CoversSome(verb, kind) }) {
			namespaces = append(namespaces, namespace)
		}
	}
	slices.Sort(namespaces)
	return namespaces
}

// mayGrant refuses rules that allow, in a namespace, anything that the subject does not hold.
func (g *Grants) mayGrant(namespace string, rules []resource.Rule) error {
	if g.All() {
		return nil
	}
	for _, rule := range rules {
		for permission := range permissionsOf(namespace, rule) {
			if !g.Allows(permission) {
				return resource.Forbiddenf("%s may not grant the right to %s, as it does not hold that right",
					g.subject, permission)
			}
		}
	}
	return nil
}
