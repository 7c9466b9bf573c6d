package github

import (
	"context"
	"encoding/json"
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

// Account is a person. The login can pass to another, and the ID cannot.
type Account struct {
	Login string      `json:"login"`
	ID    json.Number `json:"id"`
}

// Team is a team with its members and those of the teams below it.
type Team struct {
	ID      json.Number `json:"id"`
	Members []Account   `json:"-"`
}

// UserOf returns the person whose token it is.
func (a *App) UserOf(ctx context.Context, secret string) (Account, error) {
	// This finds out where the API is.
	if _, err := a.Identity(ctx); err != nil {
		return Account{}, err
	}
	var user Account
	c := a.clientWith(secret, "user")
	switch err := c.get(ctx, "user", &user); {
	case Status(err) == http.StatusUnauthorized:
		return Account{}, ErrNoUser
	case err != nil:
		return Account{}, err
	case user.Login == "" || user.ID == "":
		return Account{}, incomplete("login or id")
	}
	return user, nil
}

// Team reads a team. Teams belong to no repository, so the token names none; it can read members
// alone, and is revoked before the call returns.
func (a *App) Team(ctx context.Context, organization, slug string) (team Team, _ error) {
	var installation Installation
	path := "orgs/" + url.PathEscape(organization)
	err := a.asApp(func(c client) error { return c.get(ctx, path+"/installation", &installation) })
	switch {
	case IsNotFound(err):
		return team, fmt.Errorf("%w; install it on the organization %s", ErrNoTeam, organization)
	case err != nil:
		return team, err
	case installation.ID == 0:
		return team, incomplete("installation id")
	}
	wanted := Permissions{"members": Read}
	if !installation.Permissions.Covers(wanted) {
		return team, fmt.Errorf("%w; grant it members: read on %s", ErrNoTeam, organization)
	}
	session, err := a.openSession(ctx, installation.ID, scope{Permissions: wanted})
	if err != nil {
		return team, err
	}
	defer session.Close(ctx)
	path += "/teams/" + url.PathEscape(slug)
	if err = session.get(ctx, path, &team); err == nil {
		team.Members, err = list[Account](ctx, session.client, path+"/members")
	}
	switch {
	case IsNotFound(err):
		return Team{}, fmt.Errorf("%w; check its slug", ErrNoTeam)
	case err == nil && team.ID == "":
		return Team{}, incomplete("team id")
	}
	return team, err
}
