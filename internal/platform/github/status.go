package github

import (
	"context"
	"fmt"
	"net/url"
	"regexp"
	"strconv"
	"strings"
)

// creator is who set a commit status.
type creator struct {
	Login, Type string
	Avatar      string `json:"avatar_url"`
}

func stateOfStatus(state string) CheckState {
	switch strings.ToLower(state) {
	case "success":
		return CheckPassed
	case "failure", "error":
		return CheckFailed
	}
	return CheckPending
}

// Statuses reads the newest status of each context on a commit. The combined status would be
// shorter, but does not say who set them.
func (s *Session) Statuses(ctx context.Context, commit string) (results []CheckResult, err error) {
	type status struct {
		Context, State, Description string
		URL                         string `json:"target_url"`
		Creator                     creator
	}
	newestFirst, err := list[status](ctx, s.client, s.path("commits/%s/statuses", escapePath(commit)))
	if err != nil {
		return nil, fmt.Errorf("list the statuses of %s@%s: %w", s.repo, commit, err)
	}
	seen := map[string]bool{}
	for _, status := range newestFirst {
		if seen[strings.ToLower(status.Context)] {
			continue
		}
		seen[strings.ToLower(status.Context)] = true
		app, err := s.appOf(ctx, status.Creator)
		if err != nil {
			return nil, err
		}
		results = append(results, CheckResult{
			Name: status.Context, State: stateOfStatus(status.State), App: app, Description: status.Description, URL: status.URL,
		})
	}
	return results, nil
}

// appAvatar matches the path under which GitHub serves the logo of the App with an id.
var appAvatar = regexp.MustCompile(`^(?:/avatars)?/in/(\d+)$`)

// appOf gives the App that a bot acts for, or zero for a person and for an App that cannot be told.
// GitHub does not look up another's private App, so the address of its logo is asked first.
func (s *Session) appOf(ctx context.Context, who creator) (int64, error) {
	if who.Type != "Bot" {
		return 0, nil
	}
	if avatar, err := url.Parse(who.Avatar); err == nil {
		if match := appAvatar.FindStringSubmatch(avatar.Path); match != nil {
			return strconv.ParseInt(match[1], 10, 64)
		}
	}
	slug := strings.TrimSuffix(who.Login, "[bot]")
	return memo(s, "app "+slug, func() (int64, error) {
		var app struct{ ID int64 }
		err := s.get(refusalExpected(ctx), "apps/"+url.PathEscape(slug), &app)
		if err != nil && !Refused(err) {
			return 0, fmt.Errorf("look up the App %s: %w", slug, err)
		}
		return app.ID, nil
	})
}
