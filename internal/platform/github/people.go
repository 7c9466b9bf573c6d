package github

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
)

// Answers about people that no retry changes.
var (
	ErrNoUser = errors.New("the token stands for no user")
	ErrNoTeam = errors.New("the App cannot see the team")
)

// UserOf returns the login of the person whose token it is.
func (a *App) UserOf(ctx context.Context, secret string) (string, error) {
	// This finds out where the API is.
	if _, err := a.Identity(ctx); err != nil {
		return "", err
	}
	var user User
	c := a.clientWith(secret, "user")
	switch err := c.get(ctx, "user", &user); {
	case Status(err) == http.StatusUnauthorized:
		return "", ErrNoUser
	case err != nil:
		return "", err
	case user.Login == "":
		return "", incomplete("login")
	}
	return user.Login, nil
}

// TeamMembers lists the logins in a team and in the teams below it. Teams belong to no
// repository, so the token names none; it can read members alone, and is revoked before the call returns.
func (a *App) TeamMembers(ctx context.Context, organization, slug string) ([]string, error) {
	var installation Installation
	path := "orgs/" + url.PathEscape(organization)
	err := a.asApp(func(c client) error { return c.get(ctx, path+"/installation", &installation) })
	switch {
	case IsNotFound(err):
		return nil, fmt.Errorf("%w; install it on the organization %s", ErrNoTeam, organization)
	case err != nil:
		return nil, err
	case installation.ID == 0:
		return nil, incomplete("installation id")
	}
	wanted := Permissions{"members": Read}
	if !installation.Permissions.Covers(wanted) {
		return nil, fmt.Errorf("%w; grant it members: read on %s", ErrNoTeam, organization)
	}
	session, err := a.openSession(ctx, installation.ID, scope{Permissions: wanted})
	if err != nil {
		return nil, err
	}
	defer session.Close(ctx)
	members, err := list[User](ctx, session.client, path+"/teams/"+url.PathEscape(slug)+"/members")
	if IsNotFound(err) {
		return nil, fmt.Errorf("%w; check its slug", ErrNoTeam)
	}
	logins := make([]string, len(members))
	for i, member := range members {
		logins[i] = member.Login
	}
	return logins, err
}
