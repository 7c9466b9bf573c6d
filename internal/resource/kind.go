package resource

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"
)

// Kind describes one kind of resource. Its name is that of its Go type.
type Kind struct {
	// Name is filled in from New.
	Name string
	// Plural is the lower-case name in URLs, such as "releasepolicies".
	Plural      string
	Description string
	New         func() Object
	// Immutable lists the dotted JSON paths that an update may not change, such as "spec.projectRef".
	Immutable []string
	// Narrowing lists the dotted JSON paths that mean "all" when left out. A document may not leave one blank.
	Narrowing []string
	// Verbs lists the kind's actions, such as "cancel".
	Verbs []string
	// Reconciled says that a controller owns Ready. When references resolve, Ready then
	// becomes Unknown instead of True.
	Reconciled bool
	// ServerMade says that only the server creates and changes resources of this kind.
	ServerMade bool
}

// Defaulter is an Object with defaults. Default runs before anything else looks at the
// object, so it must bear invalid input; it may derive the name; twice is the same as once.
type Defaulter interface{ Default() }

// Inheritor is an Object that, before it is validated, takes over parts of the one it replaces,
// unless it carries a resourceVersion.
type Inheritor interface{ Inherit(previous Object) }

// Owned is an Object whose own name is generated, so that the names in a Role's rules match
// what it belongs to instead, such as a run's project.
type Owned interface{ AccessName() string }

// Dependent is an Object that names other things.
type Dependent interface{ Needs() Needs }

// Needs lists what an object names. Empty names are ignored, and an empty namespace is the object's.
type Needs struct {
	// References must exist or be staged.
	References []Ref
	// ServiceAccounts are references too, and the writer must have the right to act as them.
	ServiceAccounts []string
	// Repositories ("owner/name") and Registries ("host/path", no tag) each need a grant to use them.
	Repositories []string
	Registries   []string
	// Images ("host/path:tag" or "host/path@digest") must exist, where that check is on.
	// Looking one up needs a grant to use its registry.
	Images []string
	// Permissions are any further rights that the writer must hold.
	Permissions []Permission
}

// Indexed is an Object that can be listed by terms of its own, such as "repository=acme/web".
// Terms may come from the status, and are stored again with every write.
type Indexed interface{ IndexTerms() []string }

// ApprovalSeeker is an Object whose creation may wait for one approval although no
// ApprovalPolicy matches it. Writes by a System subject never wait.
type ApprovalSeeker interface{ SeeksApproval() bool }

// Tabular is an Object with columns of its own in `signalbox get`.
type Tabular interface{ Columns() []Column }

// Column is one cell of a table, with its heading.
type Column struct{ Heading, Value string }

// Kinds returns every kind.
func Kinds() []*Kind { return kinds() }

var kinds = sync.OnceValue(func() []*Kind {
	var all []*Kind
	for _, kind := range slices.Concat(releaseKinds(), trackKinds(), accessKinds()) {
		kind.Name = reflect.TypeOf(kind.New()).Elem().Name()
		all = append(all, &kind)
	}
	return all
})

// KindOf returns the kind of an object.
func KindOf(object Object) *Kind {
	name := reflect.TypeOf(object).Elem().Name()
	for _, kind := range Kinds() {
		if kind.Name == name {
			return kind
		}
	}
	panic(fmt.Sprintf("%T is in no list of kinds", object))
}

// FindKind returns a kind by its name or plural, in any case.
func FindKind(name string) (*Kind, error) {
	for _, kind := range Kinds() {
		if strings.EqualFold(name, kind.Name) || strings.EqualFold(name, kind.Plural) {
			return kind, nil
		}
	}
	var names []string
	for _, kind := range Kinds() {
		names = append(names, kind.Name)
	}
	return nil, fmt.Errorf("unknown kind %q; use one of %s", name, strings.Join(names, ", "))
}

// NeedsOf returns what an object names, without empty names, with namespaces filled in
// and with its service accounts among the references.
func NeedsOf(object Object) Needs {
	dependent, ok := object.(Dependent)
	if !ok {
		return Needs{}
	}
	declared, namespace := dependent.Needs(), object.Head().Metadata.Namespace
	needs := Needs{
		ServiceAccounts: nonEmpty(declared.ServiceAccounts),
		Repositories:    nonEmpty(declared.Repositories),
		Registries:      nonEmpty(declared.Registries),
		Images:          nonEmpty(declared.Images),
	}
	references := slices.Clone(declared.References)
	for _, name := range needs.ServiceAccounts {
		references = append(references, Ref{Kind: KindServiceAccount, Name: name})
	}
	for _, ref := range references {
		if ref.Namespace == "" {
			ref.Namespace = namespace
		}
		if ref.Name != "" && !slices.Contains(needs.References, ref) {
			needs.References = append(needs.References, ref)
		}
	}
	for _, permission := range declared.Permissions {
		if permission.Namespace == "" {
			permission.Namespace = namespace
		}
		needs.Permissions = append(needs.Permissions, permission)
	}
	return needs
}

func nonEmpty(names []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return name == "" })
}
