package resource

import (
	"fmt"
	"slices"
	"strings"

	"github.com/signalbox-dev/signalbox/internal/text/lazy"
)

const maxSubjects = 200

// RoleBinding gives a role of its namespace to subjects.
type RoleBinding struct {
	Header
	Spec   RoleBindingSpec `json:"spec"`
	Status Status          `json:"status,omitzero"`
}

// RoleBindingSpec says which role goes to whom.
type RoleBindingSpec struct {
	RoleRef  RoleRef      `json:"roleRef"`
	Subjects []SubjectRef `json:"subjects"`
}

// RoleRef names a Role in the binding's namespace.
type RoleRef struct {
	// Kind may be left out; it is always Role.
	Kind string `json:"kind,omitempty"`
	Name string `json:"name"`
}

// SubjectRef selects subjects, in a binding or a list of approvers.
type SubjectRef struct {
	// Kind is ServiceAccount, User, Team or GitHubActions; among approvers also Admin.
	Kind string `json:"kind"`
	// Name is a service account's name, a GitHub login, a team's "org/slug", or the "owner/name" of a
	// workflow's repository.
	Name string `json:"name,omitempty"`
	// Namespace is a service account's, by default that of the resource.
	Namespace string `json:"namespace,omitempty"`
	// Repository may stand in for Name with GitHubActions.
	Repository string `json:"repository,omitempty"`
	// Ref limits GitHubActions to runs on a ref such as refs/heads/main; "*" stands for any text.
	// It is required without an Environment.
	Ref string `json:"ref,omitempty"`
	// Environment limits GitHubActions to jobs in a deployment environment; "*" stands for any text.
	Environment string `json:"environment,omitempty"`
}

// Default fills in the role's kind and the service accounts' namespace.
func (b *RoleBinding) Default() {
	if b.Spec.RoleRef.Kind == "" {
		b.Spec.RoleRef.Kind = KindRole
	}
	defaultSubjects(b.Spec.Subjects, b.Metadata.Namespace)
}

// Validate checks the role's name and the subjects.
func (b *RoleBinding) Validate(problems *Problems) {
	problems.OneOf("spec.roleRef.kind", b.Spec.RoleRef.Kind, KindRole)
	problems.Name("spec.roleRef.name", b.Spec.RoleRef.Name)
	if len(b.Spec.Subjects) == 0 {
		problems.Addf("spec.subjects", "is required; to take the role from everyone, delete the binding")
	}
	problems.subjects("spec.subjects", b.Spec.Subjects)
}

// Role names the role that the binding gives.
func (b *RoleBinding) Role() Ref {
	return Ref{Kind: KindRole, Namespace: b.Metadata.Namespace, Name: b.Spec.RoleRef.Name}
}

// Needs names the role and the service accounts.
func (b *RoleBinding) Needs() Needs {
	return Needs{References: append([]Ref{b.Role()}, accountsAmong(b.Spec.Subjects)...)}
}

// IndexTerms lets a subject's bindings be found by its Terms.
func (b *RoleBinding) IndexTerms() []string {
	return subjectTerms(b.Spec.Subjects)
}

func subjectTerms(refs []SubjectRef) []string {
	terms := teamTerms(refs)
	for _, ref := range refs {
		terms = append(terms, ref.Term())
	}
	return terms
}

// SubjectsOf returns those whom a binding, an approval policy or an approval names.
func SubjectsOf(object Object) []SubjectRef {
	switch object := object.(type) {
	case *RoleBinding:
		return object.Spec.Subjects
	case *ApprovalPolicy:
		return object.Spec.Approvers
	case *Approval:
		return object.Approvers()
	}
	return nil
}

// Columns shows the role and the subjects.
func (b *RoleBinding) Columns() []Column {
	return []Column{{"ROLE", b.Spec.RoleRef.Name}, {"SUBJECTS", JoinSubjects(b.Spec.Subjects)}}
}

// NamesTeams is the index term of every binding, approval policy and waiting approval that names a GitHub team.
const NamesTeams = "teams"

func teamTerms(refs []SubjectRef) []string {
	if slices.ContainsFunc(refs, func(r SubjectRef) bool { return r.Kind == SubjectTeam }) {
		return []string{NamesTeams}
	}
	return nil
}

// Terms returns the index terms of the bindings that may select the subject.
func (s Subject) Terms() []string {
	terms := []string{s.Term()}
	for _, team := range s.Teams {
		terms = append(terms, SubjectRef{Kind: SubjectTeam, Name: team}.Term())
	}
	return terms
}

// Term is the index term of the bindings and approval policies that name the subject itself.
func (s Subject) Term() string { return "subject:" + s.String() }

// Term is that of the subjects that are meant.
func (r SubjectRef) Term() string {
	return Subject{Kind: r.Kind, Namespace: r.Namespace, Name: r.Name}.Term()
}

// String names the subjects as Subject.String does.
func (r SubjectRef) String() string {
	return Subject{Kind: r.Kind, Namespace: r.Namespace, Name: r.Name}.String()
}

// JoinSubjects lists subjects for people.
func JoinSubjects(refs []SubjectRef) string {
	names := make([]string, len(refs))
	for i, ref := range refs {
		names[i] = ref.String()
	}
	return strings.Join(names, ", ")
}

// Selects reports whether the subject is one of those meant.
func (r SubjectRef) Selects(subject Subject) bool {
	if !slices.Contains(subject.Terms(), r.Term()) {
		return false
	}
	// A limit is never met by a claim that is absent. GitHub ignores the case of an environment.
	return (r.Ref == "" || r.Ref == Wildcard || subject.Ref != "" && Matches(r.Ref, subject.Ref)) &&
		(r.Environment == "" || subject.Environment != "" &&
			Matches(strings.ToLower(r.Environment), strings.ToLower(subject.Environment)))
}

func defaultSubjects(refs []SubjectRef, namespace string) {
	for i := range refs {
		ref := &refs[i]
		switch ref.Kind {
		case SubjectAdmin:
			ref.Name = Admin().Name
		case SubjectServiceAccount:
			if ref.Namespace == "" {
				ref.Namespace = namespace
			}
		case SubjectGitHubActions:
			if ref.Name == "" || ref.Name == ref.Repository {
				ref.Name, ref.Repository = ref.Repository, ""
			}
		}
	}
}

var githubLogin = lazy.Regexp(`^[A-Za-z0-9][A-Za-z0-9_-]{0,38}(\[bot\])?$`)

func (p *Problems) subjects(field string, refs []SubjectRef, moreKinds ...string) {
	if len(refs) > maxSubjects {
		p.Addf(field, "has more than %d entries; name a team instead", maxSubjects)
		return
	}
	for i, ref := range refs {
		field := fmt.Sprintf("%s[%d]", field, i)
		kinds := []string{SubjectServiceAccount, SubjectUser, SubjectTeam, SubjectGitHubActions}
		p.OneOf(field+".kind", ref.Kind, append(kinds, moreKinds...)...)
		ref.validateName(p, field)
		if ref.Kind != SubjectServiceAccount && ref.Namespace != "" {
			p.Addf(field+".namespace", "is only for a ServiceAccount; remove it")
		}
		if ref.Kind != SubjectGitHubActions && ref.Repository+ref.Ref+ref.Environment != "" {
			p.Addf(field, "repository, ref and environment are only for GitHubActions; remove them")
		}
	}
}

func (r SubjectRef) validateName(problems *Problems, field string) {
	switch r.Kind {
	case SubjectServiceAccount:
		problems.Name(field+".name", r.Name)
		problems.Namespace(field+".namespace", r.Namespace)
	case SubjectUser:
		if !githubLogin().MatchString(r.Name) {
			problems.Addf(field+".name", "%q is not a GitHub login", r.Name)
		}
	case SubjectTeam:
		if !repositoryName().MatchString(r.Name) {
			problems.Addf(field+".name", "%q is not a GitHub team; write it as org/slug", r.Name)
		}
	case SubjectGitHubActions:
		problems.Repository(field+".name", r.Name)
		if r.Repository != "" {
			problems.Addf(field+".repository", "differs from name; give one of them")
		}
		if r.Ref == "" && r.Environment == "" {
			problems.Addf(field+".ref", `is required without an environment; write it like refs/heads/main, `+
				`or "*" to mean whoever can push a branch`)
		}
		if r.Ref != "" && r.Ref != Wildcard && !strings.HasPrefix(r.Ref, "refs/") {
			problems.Addf(field+".ref", "%q is not a full ref; write it like refs/heads/main or refs/tags/v*", r.Ref)
		}
	}
}

func accountsAmong(refs []SubjectRef) []Ref {
	var accounts []Ref
	for _, ref := range refs {
		if ref.Kind == SubjectServiceAccount {
			accounts = append(accounts, Ref{Kind: KindServiceAccount, Namespace: ref.Namespace, Name: ref.Name})
		}
	}
	return accounts
}
