package resource

import "strings"

// The kinds of subject.
const (
	// SubjectAdmin holds the server's administrator token, and every right.
	SubjectAdmin = "Admin"
	// SubjectSystem is a part of the server. It holds every right, and no token stands for it.
	SubjectSystem         = "System"
	SubjectServiceAccount = KindServiceAccount
	// SubjectUser is a GitHub login.
	SubjectUser = "User"
	// SubjectTeam is a GitHub team, "org/slug". It occurs only in bindings.
	SubjectTeam = "Team"
	// SubjectGitHubActions is a workflow run, named after its repository.
	SubjectGitHubActions = "GitHubActions"
)

// DefaultAudience is the audience that a workflow's OIDC token must have, unless the server names another.
const DefaultAudience = "signalbox"

// Subject is who does something. The zero value holds no right.
type Subject struct {
	Kind      string `json:"kind"`
	Name      string `json:"name"`
	Namespace string `json:"namespace,omitempty"`
	// UID tells the subject from a later one of the same name. For a user or a repository, it is GitHub's ID.
	UID string `json:"uid,omitempty"`
	// Ref, Environment, Actor and ActorID are a workflow run's claims.
	Ref         string `json:"ref,omitempty"`
	Environment string `json:"environment,omitempty"`
	Actor       string `json:"actor,omitempty"`
	ActorID     string `json:"actorID,omitempty"`
	// Teams are filled in by the access review. They are never stored, since people leave teams.
	Teams []string `json:"-"`
}

// Admin returns the administrator.
func Admin() Subject { return Subject{Kind: SubjectAdmin, Name: "admin"} }

// System returns a part of the server, such as "train".
func System(component string) Subject { return Subject{Kind: SubjectSystem, Name: component} }

// Account returns a service account.
func Account(namespace, name string) Subject {
	return Subject{Kind: SubjectServiceAccount, Namespace: namespace, Name: name}
}

// IsOnGitHub reports whether the subject's name is one that GitHub can give to another.
func (s Subject) IsOnGitHub() bool {
	return s.Kind == SubjectUser || s.Kind == SubjectTeam || s.Kind == SubjectGitHubActions
}

// Is reports whether two subjects are one identity. A repository's workflows on different refs or
// in different environments are not, as bindings give them different rights.
func (s Subject) Is(other Subject) bool {
	return s.String() == other.String() && s.Ref == other.Ref && s.Environment == other.Environment &&
		(s.UID == other.UID || s.UID == "" || other.UID == "")
}

// String returns "admin", "serviceaccount:default/ci", "user:reviewer" and so on.
func (s Subject) String() string {
	switch s.Kind {
	case "":
		return "anonymous"
	case SubjectAdmin:
		return s.Name
	case SubjectServiceAccount:
		return "serviceaccount:" + s.Namespace + "/" + s.Name
	default:
		return strings.ToLower(s.Kind + ":" + s.Name)
	}
}
