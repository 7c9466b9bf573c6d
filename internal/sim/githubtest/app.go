package githubtest

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
)

// installation is the App on one owner's account.
type installation struct {
	id    int64
	owner string
	// remaining requests are allowed until reset.
	remaining int
	reset     time.Time
}

func (s *Server) installationOf(owner string) *installation {
	for _, known := range s.installations {
		if strings.EqualFold(known.owner, owner) {
			return known
		}
	}
	s.installations = append(s.installations, &installation{id: s.nextID(), owner: owner})
	return s.installations[len(s.installations)-1]
}

func init() {
	extend(func(s *Server) {
		s.route("GET /app", asApp, func(*request) reply { return ok(s.appJSON(AppID, AppSlug)) })
		s.route("GET /app/installations", asApp, func(r *request) reply {
			return paged(r, s.installations, s.installationJSON)
		})
		s.route("GET /repos/{owner}/{repo}/installation", asApp, func(r *request) reply {
			if r.repo == nil || r.repo.installation == nil {
				return notFound()
			}
			return ok(s.installationJSON(r.repo.installation))
		})
		s.route("GET /installation/repositories", anyToken, func(r *request) reply {
			var covered []*Repo
			for _, name := range slices.Sorted(maps.Keys(s.repos)) {
				if r.token.covers(s.repos[name]) {
					covered = append(covered, s.repos[name])
				}
			}
			return pagedIn(r, "repositories", covered, (*Repo).fields)
		})
	})
}

func (s *Server) appJSON(id int64, slug string) object {
	return object{
		"id": id, "node_id": nodeID("A", id), "slug": slug, "name": slug, "description": nil, "owner": s.userJSON("octo-org"),
		"external_url": s.URL, "html_url": s.URL + "/apps/" + slug, "created_at": epoch, "updated_at": epoch,
		"permissions": s.permissions(), "events": s.events(), "client_id": ClientID,
	}
}

func (s *Server) events() []string {
	if s.options.Events != nil {
		return s.options.Events
	}
	return strings.Fields(`check_run check_suite deployment_status issue_comment merge_group pull_request
		pull_request_review push release repository_dispatch status`)
}

func (s *Server) installationJSON(i *installation) object {
	address := s.apiURL("app/installations/%d", i.id)
	// GitHub's description has an account be a user and an enterprise at once.
	account := s.userJSON(i.owner)
	maps.Copy(account, object{"name": i.owner, "slug": i.owner, "created_at": epoch, "updated_at": epoch})
	return object{
		"id": i.id, "app_id": AppID, "app_slug": AppSlug, "account": account, "target_id": userID(i.owner),
		"target_type": "Organization", "repository_selection": "selected", "single_file_name": nil,
		"access_tokens_url": address + "/access_tokens", "html_url": address,
		"repositories_url": s.apiURL("installation/repositories"),
		"permissions":      s.permissions(), "events": s.events(),
		"created_at": epoch, "updated_at": epoch, "suspended_by": nil, "suspended_at": nil,
	}
}

// epoch is when everything that has no history of its own was made.
const epoch = "2024-01-01T00:00:00Z"

func stamp(t time.Time) string { return t.UTC().Format(time.RFC3339) }

func nodeID(kind string, id any) string { return fmt.Sprintf("%s_%v", kind, id) }

// orNull turns an empty string into JSON's null.
func orNull(text string) any {
	if text == "" {
		return nil
	}
	return text
}

func (s *Server) apiURL(format string, args ...any) string {
	return s.URL + s.api + "/" + fmt.Sprintf(format, args...)
}

// addURLs gives an object a "<name>_url" field for each of some names, which are parted by spaces.
func addURLs(to object, base, names string) object {
	for name := range strings.FieldsSeq(names) {
		to[name+"_url"] = base + "/" + name
	}
	return to
}

func userID(login string) (id int64) {
	for _, letter := range strings.ToLower(login) {
		id = (id*31 + int64(letter)) % 1_000_000_007
	}
	return id
}

func (s *Server) userJSON(login string) object {
	kind := "User"
	if strings.HasSuffix(login, "[bot]") {
		kind = "Bot"
	}
	address := s.apiURL("users/%d", userID(login))
	return addURLs(object{
		"login": login, "id": s.idOf(login), "node_id": nodeID("U", login), "type": kind, "site_admin": false,
		"gravatar_id": "", "url": address,
	}, address, "avatar events followers following gists html organizations received_events repos starred subscriptions")
}
