package githubtest

import (
	"crypto/rand"
	"net/http"
	"strings"
)

// people are the users and teams that the fake knows.
type people struct {
	// logins are by token, and teams by "org/slug" in lower case.
	logins map[string]string
	teams  map[string][]string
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

func init() {
	extend(func(s *Server) {
		s.people = people{logins: map[string]string{}, teams: map[string][]string{}}
		s.route("GET /user", anyone, authenticatedUser)
		s.route("GET /orgs/{org}/installation", asApp, func(r *request) reply {
			for _, known := range s.installations {
				if strings.EqualFold(known.owner, r.PathValue("org")) {
					return ok(s.installationJSON(known))
				}
			}
			return notFound()
		})
		s.route("GET /orgs/{org}/teams/{team_slug}/members", "members:read", func(r *request) reply {
			members, exists := s.people.teams[strings.ToLower(r.PathValue("org")+"/"+r.PathValue("team_slug"))]
			if !exists || !strings.EqualFold(r.token.installation.owner, r.PathValue("org")) {
				return notFound()
			}
			return paged(r, members, s.userJSON)
		})
	})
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
