package githubtest

import (
	"fmt"
	"net/http"
	"strconv"
	"strings"
)

// OtherApp says how much of another App ours can see. By default it is public and has a logo.
type OtherApp struct {
	// Private hides it from GraphQL and from a look-up by name.
	Private bool
	// NoLogo gives its bot its owner's avatar, whose address does not have the App's id.
	NoLogo bool
}

// SetOtherApp describes the App with an id.
func (s *Server) SetOtherApp(id int64, app OtherApp) {
	defer s.lock()()
	s.otherApps[id] = app
}

func slugOf(app int64) string {
	switch app {
	case AppID:
		return AppSlug
	case CIAppID:
		return "github-actions"
	}
	return fmt.Sprint("app-", app)
}

// creatorJSON is an App's bot, or for zero a person.
func (s *Server) creatorJSON(app int64) object {
	if app == 0 {
		return s.userJSON(Maintainer)
	}
	bot := s.userJSON(slugOf(app) + "[bot]")
	if !s.otherApps[app].NoLogo {
		bot["avatar_url"] = fmt.Sprintf("%s/in/%d?v=4", s.URL, app)
	}
	return bot
}

func init() {
	extend(func(s *Server) {
		s.otherApps = map[int64]OtherApp{}
		s.route("GET /apps/{app_slug}", anyToken, func(r *request) reply {
			slug := r.PathValue("app_slug")
			id, err := strconv.ParseInt(strings.TrimPrefix(slug, "app-"), 10, 64)
			switch {
			case err != nil:
				return notFound()
			case s.otherApps[id].Private:
				return refuse(http.StatusForbidden, "Resource not accessible by integration")
			}
			return ok(s.appJSON(id, slug))
		})
	})
}
