package resource

import (
	"encoding/json"
	"time"
)

// Outcomes in the audit log, besides those of a Result.
const (
	// Done is the outcome of an action or a status write.
	Done = "done"
	// Refused is the outcome of everything that did not happen.
	Refused = "refused"
)

// AuditOutcomes returns all that an event's outcome can be.
func AuditOutcomes() []string { return []string{Created, Configured, Staged, Deleted, Done, Refused} }

// AuditEvent is one write or refusal. The ID of a write is the resourceVersion that it made.
type AuditEvent struct {
	ID   int64     `json:"id"`
	Time time.Time `json:"time"`
	// Subject is who asked, and Source by which way.
	Subject   string `json:"subject"`
	Source    string `json:"source"`
	Verb      string `json:"verb"`
	Kind      string `json:"kind"`
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name,omitempty"`
	// Outcome is created, configured, staged, deleted, done or refused.
	Outcome string `json:"outcome"`
	Detail  string `json:"detail,omitempty"`
	// Object is what was declared, for a create or an update. It is left out for those who may not read the resource.
	Object json.RawMessage `json:"object,omitempty"`
}

// AuditQuery selects events, newest first. Empty fields select everything.
type AuditQuery struct {
	Subject, Source, Verb, Kind, Namespace, Name, Outcome string
	Since                                                 time.Time
	// Limit is the size of a page, and Continue comes from the page before.
	Limit    int
	Continue string
}

// AuditPage is part of the audit log. Continue is empty on the last.
type AuditPage struct {
	Items    []AuditEvent `json:"items"`
	Continue string       `json:"continue,omitempty"`
}

// Token describes a service account's token. The secret is known only when it is created.
type Token struct {
	ID             string    `json:"id"`
	Secret         string    `json:"token,omitempty"`
	Namespace      string    `json:"namespace"`
	ServiceAccount string    `json:"serviceAccount"`
	CreatedBy      string    `json:"createdBy"`
	CreatedAt      time.Time `json:"createdAt"`
	ExpiresAt      time.Time `json:"expiresAt"`
	// AccountUID keeps the token from a later account of the same name.
	AccountUID string `json:"-"`
}

// TokenRequest asks for a token.
type TokenRequest struct {
	// ExpiresAfter is 30d by default, and 366d at most.
	ExpiresAfter Duration `json:"expiresAfter,omitempty"`
}

// Tokens lists a service account's tokens, without their secrets.
type Tokens struct {
	Items []Token `json:"items"`
}
