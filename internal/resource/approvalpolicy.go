package resource

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

const (
	// DefaultApprovalLife is how long a request waits when no policy says otherwise.
	DefaultApprovalLife = Duration(7 * day)
	maxApprovals        = 20
)

// ApprovalPolicy makes some writes wait for approval.
type ApprovalPolicy struct {
	Header
	Spec   ApprovalPolicySpec `json:"spec"`
	Status Status             `json:"status,omitzero"`
}

// ApprovalPolicySpec says which writes wait, and for whom.
type ApprovalPolicySpec struct {
	// Kinds are kinds of resource, or "*".
	Kinds []string `json:"kinds"`
	// Verbs are any of create, update and delete; all three by default.
	Verbs []string `json:"verbs,omitzero"`
	// Namespaces are namespaces or "*"; by default the policy's own.
	Namespaces []string `json:"namespaces,omitzero"`
	// Names limits the policy as it does a Role's rule.
	Names []string `json:"names,omitzero"`
	// Approvers limits who may approve. Each also needs the verb approve on Approval.
	Approvers []SubjectRef `json:"approvers,omitzero"`
	// RequiredApprovals is how many different approvers must agree; 1 by default.
	RequiredApprovals *int `json:"requiredApprovals,omitempty"`
	// ExpiresAfter is how long a request waits; 7 days by default.
	ExpiresAfter Duration `json:"expiresAfter,omitempty"`
}

func stagedVerbs() []string { return []string{VerbCreate, VerbUpdate, VerbDelete} }

// Default makes the policy hold every write of its kinds in its namespace for one approval.
func (p *ApprovalPolicy) Default() {
	spec := &p.Spec
	if spec.Verbs == nil {
		spec.Verbs = stagedVerbs()
	}
	if spec.Namespaces == nil {
		spec.Namespaces = []string{p.Metadata.Namespace}
	}
	if spec.RequiredApprovals == nil {
		spec.RequiredApprovals = new(1)
	}
	if spec.ExpiresAfter == 0 {
		spec.ExpiresAfter = DefaultApprovalLife
	}
	defaultSubjects(spec.Approvers, p.Metadata.Namespace)
}

// Validate refuses a policy that is mistyped, holds nothing or can never be met.
func (p *ApprovalPolicy) Validate(problems *Problems) {
	spec := &p.Spec
	var kinds []string
	for _, kind := range Kinds() {
		if !kind.ServerMade {
			kinds = append(kinds, kind.Name)
		}
	}
	problems.words("spec.kinds", spec.Kinds, kinds, func(word string) bool {
		kind, _ := CanonicalKind(word)
		return slices.Contains(kinds, kind)
	})
	problems.words("spec.verbs", spec.Verbs, stagedVerbs(), func(word string) bool {
		return slices.Contains(stagedVerbs(), VerbsMeant(word)[0])
	})
	problems.words("spec.namespaces", spec.Namespaces, nil, func(namespace string) bool {
		problems.Namespace("spec.namespaces", namespace)
		return true
	})
	problems.patterns("spec.names", spec.Names)
	problems.subjects("spec.approvers", spec.Approvers, SubjectAdmin)
	p.validateQuorum(problems)
	if spec.ExpiresAfter < Duration(time.Second) || spec.ExpiresAfter > Duration(365*day) {
		problems.Addf("spec.expiresAfter", "must be from 1s to 365d")
	}
}

func (p *ApprovalPolicy) validateQuorum(problems *Problems) {
	required, approvers := *p.Spec.RequiredApprovals, p.Spec.Approvers
	people := map[string]bool{}
	for _, approver := range approvers {
		people[approver.String()] = true
	}
	open := approvers == nil || slices.ContainsFunc(approvers, func(r SubjectRef) bool {
		return r.Kind == SubjectTeam || r.Kind == SubjectGitHubActions
	})
	switch {
	case required < 1 || required > maxApprovals:
		problems.Addf("spec.requiredApprovals", "must be from 1 to %d", maxApprovals)
	case !open && len(people) < required:
		problems.Addf("spec.approvers", "names %d, fewer than the %d who must approve; "+
			"add some, or leave the list out to let anyone with the verb approve do so", len(people), required)
	}
}

// Needs names the approvers' accounts, and the right to make policy in each namespace that is governed.
func (p *ApprovalPolicy) Needs() Needs {
	needs := Needs{References: accountsAmong(p.Spec.Approvers)}
	for _, namespace := range p.Spec.Namespaces {
		if namespace != p.Metadata.Namespace {
			needs.Permissions = append(needs.Permissions, Permission{
				Verb: VerbCreate, Kind: KindApprovalPolicy, Namespace: namespace,
			})
		}
	}
	return needs
}

// Governs is the index term of the approval policies for a namespace, or for Wildcard.
func Governs(namespace string) string { return "governs:" + namespace }

// IndexTerms lets the policies for a namespace, or that name a subject, be found.
func (p *ApprovalPolicy) IndexTerms() []string {
	var terms []string
	for _, namespace := range p.Spec.Namespaces {
		terms = append(terms, Governs(namespace))
	}
	return append(terms, subjectTerms(p.Spec.Approvers)...)
}

// Holds reports whether the policy makes a write wait.
func (p *ApprovalPolicy) Holds(write Permission) bool {
	inNamespace := slices.Contains(p.Spec.Namespaces, Wildcard) || slices.Contains(p.Spec.Namespaces, write.Namespace)
	return inNamespace && Rule{Verbs: p.Spec.Verbs, Kinds: p.Spec.Kinds, Names: p.Spec.Names}.Covers(write)
}

// Columns shows what waits and for how many.
func (p *ApprovalPolicy) Columns() []Column {
	return []Column{
		{"KINDS", strings.Join(p.Spec.Kinds, ",")},
		{"VERBS", strings.Join(p.Spec.Verbs, ",")},
		{"APPROVALS", fmt.Sprint(*p.Spec.RequiredApprovals)},
	}
}
