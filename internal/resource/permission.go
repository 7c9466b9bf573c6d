package resource

import (
	"fmt"
	"slices"
	"strings"
	"sync"
)

// Wildcard stands for every verb, kind, name or namespace.
const Wildcard = "*"

// The verbs that every kind has.
const (
	VerbGet    = "get"
	VerbList   = "list"
	VerbCreate = "create"
	VerbUpdate = "update"
	VerbDelete = "delete"
	VerbStatus = "status"
)

// The verbs of the access kinds.
const (
	// VerbImpersonate is the right to act as a service account, by naming it in a resource.
	VerbImpersonate = "impersonate"
	// VerbToken is the right to create, list and revoke a service account's tokens.
	VerbToken = "token"
	// VerbApprove is the right to approve or reject an Approval.
	VerbApprove = "approve"
	// VerbReject ends something as bad. On an Approval, it takes VerbApprove.
	VerbReject = "reject"
	// VerbWithdraw is the right to withdraw another's Approval. Everyone may withdraw their own.
	VerbWithdraw = "withdraw"
	// VerbUse is the right to name a repository or a registry in a resource.
	VerbUse = "use"
)

// Kinds that roles grant but that are not resources.
const (
	// KindRepository has names like "acme/web".
	KindRepository = "Repository"
	// KindRegistry has names like "ghcr.io/acme/web".
	KindRegistry = "Registry"
	// KindPolicyBundle has names like "acme/prod-1", an owner and a cluster. It is in no namespace.
	KindPolicyBundle = "PolicyBundle"
	// KindCheckReport has a repository's name. It is in no namespace.
	KindCheckReport = "CheckReport"
	// KindAuditEvent is a namespace's part of the audit log.
	KindAuditEvent = "AuditEvent"
)

// Permission is one thing that a subject may or may not do. An empty Name means every name.
type Permission struct {
	Verb      string `json:"verb"`
	Kind      string `json:"kind"`
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name,omitempty"`
}

// Do returns the permission to do something to this resource.
func (r Ref) Do(verb string) Permission {
	return Permission{Verb: verb, Kind: r.Kind, Namespace: r.Namespace, Name: r.Name}
}

// PermissionTo returns the permission that doing something to an object takes.
func PermissionTo(verb string, object Object) Permission {
	permission := RefOf(object).Do(verb)
	if owned, ok := object.(Owned); ok {
		permission.Name = owned.AccessName()
	}
	return permission
}

// String returns, for instance, `update Project "web" in namespace default`.
func (p Permission) String() string {
	text := p.Verb + " " + p.Kind
	if p.Name != "" {
		text += fmt.Sprintf(" %q", p.Name)
	}
	switch {
	case IsServerWide(p.Kind):
		return text
	case p.Namespace == "" || p.Namespace == Wildcard:
		return text + " in all namespaces"
	default:
		return text + " in namespace " + p.Namespace
	}
}

// IsServerWide reports whether a kind is in no namespace.
func IsServerWide(kind string) bool { return kind == KindPolicyBundle || kind == KindCheckReport }

// Grantable is a kind that a rule can name, with the verbs that mean something for it.
type Grantable struct {
	Kind, Plural string
	Verbs        []string
}

// Grantables returns everything that a rule can name.
func Grantables() []Grantable { return grantables() }

var grantables = sync.OnceValue(func() []Grantable {
	var all []Grantable
	for _, kind := range Kinds() {
		verbs := []string{VerbGet, VerbList, VerbCreate, VerbUpdate, VerbDelete, VerbStatus}
		all = append(all, Grantable{kind.Name, kind.Plural, append(verbs, kind.Verbs...)})
	}
	return append(all,
		Grantable{KindRepository, "repositories", []string{VerbUse}},
		Grantable{KindRegistry, "registries", []string{VerbUse}},
		Grantable{KindPolicyBundle, "policybundles", []string{VerbGet}},
		Grantable{KindCheckReport, "checkreports", []string{VerbGet}},
		Grantable{KindAuditEvent, "auditevents", []string{VerbList}},
	)
})

// CanonicalKind returns the proper name of a grantable kind written in any case or number,
// and whether there is one. An unknown name comes back as it is.
func CanonicalKind(name string) (string, bool) {
	for _, grantable := range Grantables() {
		if strings.EqualFold(name, grantable.Kind) || strings.EqualFold(name, grantable.Plural) {
			return grantable.Kind, true
		}
	}
	return name, name == Wildcard
}

// VerbsMeant returns the verbs that a word in a rule stands for: itself, unless it is "apply".
func VerbsMeant(word string) []string {
	if word == "apply" {
		return []string{VerbCreate, VerbUpdate}
	}
	return []string{word}
}

// Verbs returns every verb, sorted.
func Verbs() []string {
	var verbs []string
	for _, grantable := range Grantables() {
		verbs = append(verbs, grantable.Verbs...)
	}
	slices.Sort(verbs)
	return slices.Compact(verbs)
}
