package resource

import (
	"encoding/json"
	"fmt"
	"slices"
	"time"
)

// Approved is an Approval's condition: Unknown while it waits, then True or False for good.
const Approved = "Approved"

// The reasons of Approved.
const (
	ApprovalPending   = "Pending"
	ApprovalApplied   = "Applied"
	ApprovalRejected  = "Rejected"
	ApprovalWithdrawn = "Withdrawn"
	ApprovalExpired   = "Expired"
	// ApprovalFailed means that enough approved, and the write was then refused.
	ApprovalFailed = "Failed"
)

// Approval is one staged write. It is in the namespace of its target.
type Approval struct {
	Header
	Spec   ApprovalSpec   `json:"spec"`
	Status ApprovalStatus `json:"status,omitzero"`
}

// ApprovalSpec is the request, which never changes.
type ApprovalSpec struct {
	// Verb is create, update or delete.
	Verb      string  `json:"verb"`
	Target    Ref     `json:"target"`
	Requester Subject `json:"requester"`
	// Scope is what the names in a rule for Approval match: the target's kind and its name in rules, as
	// in "Promotion/web".
	Scope string `json:"scope"`
	// Source is where the request came from.
	Source string `json:"source"`
	// Object is what will be written or, for a delete, removed.
	Object json.RawMessage `json:"object"`
	// BaseUID and BaseGeneration are those of the target when the request was made.
	BaseUID        string `json:"baseUID,omitempty"`
	BaseGeneration int64  `json:"baseGeneration,omitempty"`
	// Diff is the change, as a unified diff of YAML.
	Diff string `json:"diff"`
	// Quorums must all be met.
	Quorums   []Quorum  `json:"quorums"`
	ExpiresAt time.Time `json:"expiresAt"`
}

// Quorum is what one policy asks for.
type Quorum struct {
	// Policy is "namespace/name", or empty for a kind that waits by default.
	Policy            string       `json:"policy,omitempty"`
	Approvers         []SubjectRef `json:"approvers,omitempty"`
	RequiredApprovals int          `json:"requiredApprovals"`
}

// ApprovalStatus says who has approved, and how the request ended.
type ApprovalStatus struct {
	Status
	Approvals []Vote `json:"approvals,omitempty"`
	// LaterQuorums come from policies that were made or changed after the request.
	LaterQuorums []Quorum `json:"laterQuorums,omitempty"`
}

// Vote is one subject's approval.
type Vote struct {
	By Subject `json:"by"`
	// Teams are those of the approver's teams that the quorums name.
	Teams   []string  `json:"teams,omitempty"`
	Time    time.Time `json:"time"`
	Comment string    `json:"comment,omitempty"`
}

// Decision is the body of a request to approve, reject or withdraw.
type Decision struct {
	Comment string `json:"comment,omitempty"`
}

// Validate has nothing to refuse, as only the server makes approvals.
func (*Approval) Validate(*Problems) {}

// AccessName lets a rule say what its holder approves.
func (a *Approval) AccessName() string { return a.Spec.Scope }

// Quorums returns all that must be met.
func (a *Approval) Quorums() []Quorum { return slices.Concat(a.Spec.Quorums, a.Status.LaterQuorums) }

// Approvers returns those whom the quorums name.
func (a *Approval) Approvers() []SubjectRef {
	var approvers []SubjectRef
	for _, quorum := range a.Quorums() {
		approvers = append(approvers, quorum.Approvers...)
	}
	return approvers
}

// State is the reason of Approved. A request past its time is expired, even before that is stored.
func (a *Approval) State(now time.Time) string {
	state := a.Status.Condition(Approved).Reason
	if state == ApprovalPending && !now.Before(a.Spec.ExpiresAt) {
		return ApprovalExpired
	}
	return state
}

// Staged returns the object of the request.
func (a *Approval) Staged() (Object, error) { return Unmarshal(a.Spec.Target.Kind, a.Spec.Object) }

// Counts reports whether a subject's approval counts towards the quorum.
func (q Quorum) Counts(subject Subject) bool {
	return len(q.Approvers) == 0 || slices.ContainsFunc(q.Approvers, func(r SubjectRef) bool { return r.Selects(subject) })
}

// Voter returns the approver with the teams that mattered.
func (v Vote) Voter() Subject {
	voter := v.By
	voter.Teams = v.Teams
	return voter
}

// Missing returns the most approvals that any quorum still lacks.
func (a *Approval) Missing() int {
	missing := 0
	for _, quorum := range a.Quorums() {
		missing = max(missing, a.Lacks(quorum))
	}
	return missing
}

// Lacks returns how many more approvals a quorum needs.
func (a *Approval) Lacks(quorum Quorum) int {
	lacking := quorum.RequiredApprovals
	for _, vote := range a.Status.Approvals {
		if quorum.Counts(vote.Voter()) {
			lacking--
		}
	}
	return max(lacking, 0)
}

// PendingApproval is the index term of approvals that have not been settled.
const PendingApproval = "pending"

// PendingFor is the index term of unsettled approvals whose target is ref, or with only a
// Kind in ref, of that kind.
func PendingFor(ref Ref) string { return "pending:" + ref.Kind + "/" + ref.Namespace + "/" + ref.Name }

// RequestedBy is the index term of a subject's requests.
func RequestedBy(subject Subject) string { return "requester:" + subject.String() }

// IndexTerms lets approvals be found by requester and, while they wait, by target.
func (a *Approval) IndexTerms() []string {
	terms := []string{RequestedBy(a.Spec.Requester)}
	if a.Status.Condition(Approved).Reason == ApprovalPending {
		terms = append(terms, PendingApproval, PendingFor(a.Spec.Target), PendingFor(Ref{Kind: a.Spec.Target.Kind}))
		terms = append(terms, teamTerms(a.Approvers())...)
	}
	return terms
}

// Columns shows the request and how far it is.
func (a *Approval) Columns() []Column {
	given := len(a.Status.Approvals)
	return []Column{
		{"STATE", a.State(time.Now())},
		{"VERB", a.Spec.Verb},
		{"TARGET", a.Spec.Target.Kind + "/" + a.Spec.Target.Name},
		{"REQUESTER", a.Spec.Requester.String()},
		{"APPROVALS", fmt.Sprintf("%d/%d", given, given+a.Missing())},
	}
}
