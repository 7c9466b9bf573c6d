package githubtest

import (
	"crypto/rand"
	"maps"
	"net/http"
	"strings"
)

// people are the users and teams that the fake knows.
type people struct {
	// logins are by token, and teams by "org/slug" in lower case.
	logins map[string]string
	teams  map[string][]string
	// reassigned counts how often a name, in lower case, has changed hands.
	reassigned map[string]int64
}

// UserToken returns a new token of a person's own.
func (s *Server) UserToken(login string) string {
	defer s.lock()()
	token := "gho_" + rand.Text()
	s.people.logins[token] = login
	return token
}

// SetTeam gives an organization a team with these members, and installs the App there.
func (s *Server) SetTeam(organization, slug string, logins ...string) {
	defer s.lock()()
	s.installationOf(organization)
	s.people.teams[strings.ToLower(organization+"/"+slug)] = logins
}

// Reassign gives a login, or a team's "org/slug", to someone else, who has another ID.
func (s *Server) Reassign(name string) {
	defer s.lock()()
	s.people.reassigned[strings.ToLower(name)]++
}

func (s *Server) idOf(name string) int64 {
	return userID(name) + s.people.reassigned[strings.ToLower(name)]<<32
}

func init() {
	extend(func(s *Server) {
		s.people = people{logins: map[string]string{}, teams: map[string][]string{}, reassigned: map[string]int64{}}
		s.route("GET /user", anyone, authenticatedUser)
		s.route("GET /orgs/{org}/installation", asApp, func(r *request) reply {
			for _, known := range s.installations {
				if strings.EqualFold(known.owner, r.PathValue("org")) {
					return ok(s.installationJSON(known))
				}
			}
			return notFound()
		})
		s.route("GET /orgs/{org}/teams/{team_slug}", "members:read", ofTeam(describeTeam))
		s.route("GET /orgs/{org}/teams/{team_slug}/members", "members:read", ofTeam(func(r *request, members []string) reply {
			return paged(r, members, s.userJSON)
		}))
	})
}

func ofTeam(handle func(r *request, members []string) reply) func(*request) reply {
	return func(r *request) reply {
		members, exists := r.server.people.teams[strings.ToLower(r.PathValue("org")+"/"+r.PathValue("team_slug"))]
		if !exists || !strings.EqualFold(r.token.installation.owner, r.PathValue("org")) {
			return notFound()
		}
		return handle(r, members)
	}
}

func describeTeam(r *request, members []string) reply {
	s, owner, slug := r.server, r.PathValue("org"), r.PathValue("team_slug")
	organization := addURLs(s.userJSON(owner), s.apiURL("orgs/%s", owner), "hooks issues members public_members")
	maps.Copy(organization, object{
		"type": "Organization", "description": nil, "has_organization_projects": false, "has_repository_projects": false,
		"public_repos": 0, "public_gists": 0, "followers": 0, "following": 0,
		"created_at": epoch, "updated_at": epoch, "archived_at": nil,
	})
	address := s.apiURL("orgs/%s/teams/%s", owner, slug)
	return ok(addURLs(object{
		"id": s.idOf(owner + "/" + slug), "node_id": nodeID("T", slug), "url": address, "name": slug, "slug": slug,
		"description": nil, "permission": "pull", "type": "organization", "organization": organization,
		"members_count": len(members), "repos_count": 0, "created_at": epoch, "updated_at": epoch,
	}, address, "html members repositories"))
}

func authenticatedUser(r *request) reply {
	_, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	login, known := r.server.people.logins[token]
	if !known {
		return refuse(http.StatusUnauthorized, "Bad credentials")
	}
	user := r.server.userJSON(login)
	user["blog"], user["created_at"], user["updated_at"] = "", epoch, epoch
	user["user_view_type"] = "public"
	for field := range strings.FieldsSeq("name company location email hireable bio") {
		user[field] = nil
	}
	for field := range strings.FieldsSeq("public_repos public_gists followers following") {
		user[field] = 0
	}
	return ok(user)
}
