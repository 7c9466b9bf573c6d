package github

import (
	"context"
	"time"
)

// shortcutPause is how long an installation keeps to REST once a query has failed.
const shortcutPause = time.Minute

// shortcut reads through GraphQL, which has an hourly budget of its own, what REST can give as well.
// It reports whether that worked; if not, the caller asks REST, whose error is the one that counts.
func (s *Session) shortcut(ctx context.Context, query string, variables map[string]any, repository any) bool {
	pausedUntil := &s.app.budget(s.token.installation).shortcutsPausedUntil
	if time.Now().Unix() < pausedUntil.Load() {
		return false
	}
	variables["owner"], variables["name"] = s.repo.Owner, s.repo.Name
	err := s.Noting(nil).graphQL(ctx, query, variables, &struct{ Repository any }{repository})
	if err != nil && ctx.Err() == nil {
		pausedUntil.Store(time.Now().Add(shortcutPause).Unix())
	}
	return err == nil
}
