package githubtest

import (
	"maps"
	"slices"
	"strings"
)

// TeamID is the id that a team, "organization/slug", has at first.
func TeamID(name string) int64 { return userID(name) }

func init() {
	extend(func(s *Server) {
		s.route("GET /orgs/{org}/teams", "members:read", func(r *request) reply {
			var slugs []string
			for _, name := range slices.Sorted(maps.Keys(s.people.teams)) {
				if slug, ours := strings.CutPrefix(name, strings.ToLower(r.PathValue("org"))+"/"); ours {
					slugs = append(slugs, slug)
				}
			}
			return paged(r, slugs, func(slug string) object {
				id := s.idOf(r.PathValue("org") + "/" + slug)
				address := s.apiURL("teams/%d", id)
				return addURLs(object{
					"id": id, "node_id": nodeID("T", slug), "slug": slug, "name": slug, "url": address,
					"description": nil, "permission": "push", "parent": nil, "type": "organization",
				}, address, "html members repositories")
			})
		})
	})
}
