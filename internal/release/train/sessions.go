package train

import (
	"context"
	"fmt"
	"net/http"

	"github.com/signalbox-dev/signalbox/internal/platform/github"
)

func (s *submitter) session(ctx context.Context, permissions github.Permissions) (session *github.Session, err error) {
	key := fmt.Sprint(permissions)
	if session = s.sessions[key]; session == nil {
		if session, err = s.open(ctx, s.project(), permissions); err == nil {
			s.sessions[key] = session
		}
	}
	return session, err
}

func (s *submitter) reader(ctx context.Context) (*github.Session, error) {
	return s.session(ctx, readAccess())
}

// writer may also change workflow files if the App may, as a merge needs that
// when it gives one a content that no branch has.
func (s *submitter) writer(ctx context.Context) (*github.Session, error) {
	if s.GitHub == nil {
		return nil, errNoGitHub
	}
	identity, err := s.GitHub.Identity(ctx)
	if err != nil {
		return nil, err
	}
	if identity.Permissions["workflows"] == github.Write {
		// An installation may not have accepted that permission.
		session, err := s.session(ctx, github.Permissions{"contents": github.Write, "workflows": github.Write})
		if github.Status(err) != http.StatusUnprocessableEntity {
			return session, err
		}
	}
	return s.session(ctx, github.Permissions{"contents": github.Write})
}
