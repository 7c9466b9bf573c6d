package resource

// The names of the access kinds.
const (
	KindServiceAccount = "ServiceAccount"
	KindRole           = "Role"
	KindRoleBinding    = "RoleBinding"
	KindApprovalPolicy = "ApprovalPolicy"
	KindApproval       = "Approval"
)

func accessKinds() []Kind {
	return []Kind{
		{
			Plural: "serviceaccounts", Description: "An identity for a pipeline, or for the server to act as.",
			New: func() Object { return &ServiceAccount{} }, Verbs: []string{VerbImpersonate, VerbToken},
		},
		{
			Plural: "roles", Description: "What may be done in a namespace.",
			New: func() Object { return &Role{} }, Narrowing: []string{"spec.rules.names"},
		},
		{
			Plural: "rolebindings", Description: "Who holds a Role.",
			New: func() Object { return &RoleBinding{} }, Narrowing: []string{"spec.subjects.ref", "spec.subjects.environment"},
		},
		{
			Plural: "approvalpolicies", Description: "Which writes wait for approval, and whose.",
			New:       func() Object { return &ApprovalPolicy{} },
			Narrowing: []string{"spec.approvers", "spec.approvers.ref", "spec.approvers.environment"},
		},
		{
			Plural: "approvals", Description: "One write that waits for approval, or once did.",
			New: func() Object { return &Approval{} }, Verbs: []string{VerbApprove, VerbWithdraw}, ServerMade: true,
		},
	}
}

// ServiceAccount is an identity that tokens stand for and that resources can act as.
type ServiceAccount struct {
	Header
	Spec   ServiceAccountSpec `json:"spec,omitzero"`
	Status Status             `json:"status,omitzero"`
}

// ServiceAccountSpec describes a service account.
type ServiceAccountSpec struct {
	Description string `json:"description,omitempty"`
	// Disabled takes away all the account's rights, and keeps its tokens and bindings for later.
	Disabled bool `json:"disabled,omitempty"`
}

// Validate has nothing to refuse.
func (*ServiceAccount) Validate(*Problems) {}
