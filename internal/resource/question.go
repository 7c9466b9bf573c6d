package resource

import (
	"slices"
	"strings"
)

// AccessQuestion asks whether a subject may do something.
type AccessQuestion struct {
	Permission
	// As names the subject, as in "serviceaccount:default/ci". It is the caller by default.
	As string `json:"as,omitempty"`
}

// AccessAnswer answers an AccessQuestion.
type AccessAnswer struct {
	Subject string `json:"subject"`
	Allowed bool   `json:"allowed"`
	Reason  string `json:"reason,omitempty"`
}

// Permissions returns what the question is about, however it spells its verb and kind.
func (q AccessQuestion) Permissions() ([]Permission, error) {
	permission := q.Permission
	var known bool
	if permission.Kind, known = CanonicalKind(q.Kind); !known {
		return nil, Invalidf("unknown kind %q; use one of %s", q.Kind, strings.Join(grantableKinds(), ", "))
	}
	var permissions []Permission
	for _, permission.Verb = range VerbsMeant(q.Verb) {
		if permission.Verb != Wildcard && !slices.Contains(Verbs(), permission.Verb) {
			return nil, Invalidf("unknown verb %q; use one of %s", q.Verb, strings.Join(Verbs(), ", "))
		}
		permissions = append(permissions, permission)
	}
	return permissions, nil
}

func grantableKinds() []string {
	var kinds []string
	for _, grantable := range Grantables() {
		kinds = append(kinds, grantable.Kind)
	}
	return kinds
}

// ParseSubject reads what Subject.String writes. A bare name is a service account in namespace,
// and a workflow may be followed by "@ref" and "#environment".
func ParseSubject(text, namespace string) (Subject, error) {
	kind, name, hasKind := strings.Cut(text, ":")
	switch {
	case text == Admin().Name:
		return Admin(), nil
	case !hasKind:
		kind, name = SubjectServiceAccount, text
	}
	switch {
	case name == "":
	case strings.EqualFold(kind, SubjectServiceAccount):
		if own, account, ok := strings.Cut(name, "/"); ok {
			return Account(own, account), nil
		}
		return Account(namespace, name), nil
	case strings.EqualFold(kind, SubjectUser):
		return Subject{Kind: SubjectUser, Name: name}, nil
	case strings.EqualFold(kind, SubjectGitHubActions):
		run := Subject{Kind: SubjectGitHubActions}
		name, run.Environment, _ = strings.Cut(name, "#")
		run.Name, run.Ref, _ = strings.Cut(name, "@")
		return run, nil
	}
	return Subject{}, Invalidf("%q is not a subject; "+
		"write serviceaccount:NAMESPACE/NAME, user:LOGIN or githubactions:OWNER/NAME[@REF][#ENVIRONMENT]", text)
}
