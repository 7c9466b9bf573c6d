package githubtest

import (
	"cmp"
	"encoding/json"
	"reflect"
	"strings"

	"github.com/go-git/go-git/v5/storage/memory"
)

// DefaultBranch is every repository's default branch.
const DefaultBranch = "main"

// Maintainer is who pushes and opens pull requests unless another is named. They may write everywhere.
const Maintainer = "maintainer"

// Repo is one repository.
type Repo struct {
	Owner, Name string

	server *Server
	id     int64
	// installation is nil while the App is not installed here.
	installation *installation
	git          *memory.Storage
	// refs maps full names, such as refs/heads/main, to commits.
	refs    map[string]string
	pulls   []*Pull
	roles   map[string]string
	states  map[reflect.Type]any
	encoded json.RawMessage
}

// CreateRepo makes "owner/name" with one commit on main, and installs the App on it.
func (s *Server) CreateRepo(fullName string, files Files) *Repo {
	defer s.lock()()
	owner, name, _ := strings.Cut(fullName, "/")
	r := &Repo{
		Owner: owner, Name: name, server: s, id: s.nextID(), installation: s.installationOf(owner), git: memory.NewStorage(),
		refs: map[string]string{}, roles: map[string]string{Maintainer: "admin"}, states: map[reflect.Type]any{},
	}
	s.repos[strings.ToLower(fullName)] = r
	r.refs["refs/heads/"+DefaultBranch] = r.commitFiles("", "Begin", files)
	r.emitInstallation("added")
	return r
}

// Repo returns the repository "owner/name", or nil.
func (s *Server) Repo(fullName string) *Repo {
	defer s.lock()()
	return s.repos[strings.ToLower(fullName)]
}

// Uninstall takes the repository away from the App.
func (r *Repo) Uninstall() {
	defer r.server.lock()()
	r.emitInstallation("removed")
	r.installation = nil
}

func (r *Repo) emitInstallation(action string) {
	payload := object{
		"action": action, "installation": r.server.installationJSON(r.installation), "sender": r.server.userJSON(Maintainer),
		"repository_selection": "selected", "requester": nil, "repositories_added": []object{},
		"repositories_removed": []object{},
	}
	payload["repositories_"+action] = []object{
		{"id": r.id, "node_id": nodeID("R", r.id), "name": r.Name, "full_name": r.FullName(), "private": true},
	}
	r.server.queue("installation_repositories", payload)
}

// FullName is "owner/name".
func (r *Repo) FullName() string { return r.Owner + "/" + r.Name }

// SetRole gives a user a role: admin, maintain, write, triage or read.
func (r *Repo) SetRole(login, role string) {
	defer r.server.lock()()
	r.roles[strings.ToLower(login)] = role
}

func (r *Repo) apiURL(format string, args ...any) string {
	return r.server.apiURL("repos/"+r.FullName()+"/"+format, args...)
}

func (r *Repo) webURL() string { return r.server.URL + "/" + r.FullName() }

// json is the repository as replies embed it.
func (r *Repo) json() json.RawMessage {
	if r.encoded == nil {
		r.encoded = must(json.Marshal(r.fields()))
	}
	return r.encoded
}

func (r *Repo) fields() object {
	address := r.server.apiURL("repos/%s", r.FullName())
	fields := addURLs(object{
		"id": r.id, "node_id": nodeID("R", r.id), "name": r.Name, "full_name": r.FullName(),
		"owner":   r.server.userJSON(r.Owner),
		"private": true, "default_branch": DefaultBranch, "url": address, "html_url": r.webURL(),
		"clone_url":  r.webURL() + ".git",
		"created_at": epoch, "updated_at": epoch, "pushed_at": epoch,
	}, address, `archive assignees blobs branches collaborators comments commits compare contents contributors
		deployments downloads events forks git git_commits git_refs git_tags hooks issue_comment issue_events issues keys
		labels languages merges milestones notifications pulls releases ssh stargazers statuses subscribers subscription
		svn tags teams trees`)
	for value, names := range map[any]string{
		nil:   "description homepage language license mirror_url",
		false: "fork archived disabled has_downloads has_issues has_projects has_wiki has_pages has_discussions",
		0: `forks forks_count open_issues open_issues_count size stargazers_count watchers watchers_count network_count
			subscribers_count`,
	} {
		for name := range strings.FieldsSeq(names) {
			fields[name] = value
		}
	}
	return fields
}

func init() {
	extend(func(s *Server) {
		s.route("GET /repos/{owner}/{repo}", "metadata:read", func(r *request) reply { return ok(r.repo.json()) })
		s.route("GET /repos/{owner}/{repo}/collaborators/{username}/permission", "metadata:read", func(r *request) reply {
			role, known := r.repo.roles[strings.ToLower(r.PathValue("username"))]
			if !known {
				return notFound()
			}
			user := s.userJSON(r.PathValue("username"))
			user["role_name"] = role
			permission := cmp.Or(map[string]string{"maintain": "write", "triage": "read"}[role], role)
			return ok(object{"permission": permission, "role_name": role, "user": user})
		})
	})
}
