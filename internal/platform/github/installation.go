package github

import (
	"context"
	"fmt"
	"strings"
)

// Installation is the App on one account.
type Installation struct {
	ID          int64       `json:"id"`
	Account     User        `json:"account"`
	Permissions Permissions `json:"permissions"`
	URL         string      `json:"html_url"`
	// SuspendedAt is empty while the installation works.
	SuspendedAt string `json:"suspended_at"`
}

// User is a person, an organisation or a bot.
type User struct {
	Login string `json:"login"`
	Type  string `json:"type"`
}

// Is reports whether the user has this login, in any case.
func (u User) Is(login string) bool { return login != "" && strings.EqualFold(u.Login, login) }

// IsBot reports whether the user is an App.
func (u User) IsBot() bool { return u.Type == "Bot" || strings.HasSuffix(u.Login, "[bot]") }

// Installation asks GitHub which installation covers a repository. None is ErrNotInstalled.
func (a *App) Installation(ctx context.Context, repo Repo) (Installation, error) {
	var found Installation
	err := a.asApp(func(c client) error { return c.get(ctx, "repos/"+repo.String()+"/installation", &found) })
	switch {
	case IsNotFound(err):
		const advice = "or the repository does not exist; install the App on it"
		return Installation{}, fmt.Errorf("%s: %w, %s", repo, ErrNotInstalled, advice)
	case err != nil:
		return Installation{}, fmt.Errorf("find the App's installation on %s: %w", repo, err)
	case found.ID == 0:
		return Installation{}, incomplete("installation id")
	}
	a.NoteInstallation(repo.Owner, found.ID)
	return found, nil
}

// NoteInstallation spares a look-up where an event has named an owner's installation.
func (a *App) NoteInstallation(owner string, id int64) {
	if id != 0 {
		a.installations.Store(strings.ToLower(owner), id)
	}
}

// Installations lists the accounts that have installed the App.
func (a *App) Installations(ctx context.Context) (all []Installation, err error) {
	err = a.asApp(func(c client) error {
		all, err = list[Installation](ctx, c, "app/installations")
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("list the App's installations: %w", err)
	}
	return all, nil
}

// Repository is what GitHub says of a repository.
type Repository struct {
	ID            int64  `json:"id"`
	Name          string `json:"name"`
	FullName      string `json:"full_name"`
	Owner         User   `json:"owner"`
	DefaultBranch string `json:"default_branch"`
	Private       bool   `json:"private"`
	Archived      bool   `json:"archived"`
	URL           string `json:"html_url"`
}

// Repo names the repository.
func (r Repository) Repo() Repo {
	if owner, name, ok := strings.Cut(r.FullName, "/"); ok {
		return Repo{Owner: owner, Name: name}
	}
	return Repo{Owner: r.Owner.Login, Name: r.Name}
}

// Repositories lists what an installation covers. GitHub tells that only to a token that spans
// them all, so this one can read nothing but metadata, and is revoked before the call returns.
func (a *App) Repositories(ctx context.Context, installation int64) ([]Repository, error) {
	session, err := a.openSession(ctx, installation, scope{Permissions: Permissions{"metadata": Read}})
	if err != nil {
		return nil, fmt.Errorf("list the repositories of installation %d: %w", installation, err)
	}
	defer session.Close(ctx)
	type page struct{ Repositories []Repository }
	listed := func(p page) []Repository { return p.Repositories }
	all, err := listIn(ctx, session.client, "installation/repositories", listed)
	if err != nil {
		return nil, fmt.Errorf("list the repositories of installation %d: %w", installation, err)
	}
	return all, nil
}

// RepositoriesOf is Repositories for the installation on an account. None is ErrNotInstalled.
func (a *App) RepositoriesOf(ctx context.Context, owner string) ([]Repository, error) {
	if id, known := a.installations.Load(strings.ToLower(owner)); known {
		// A 404 may mean that the App was installed anew.
		if all, err := a.Repositories(ctx, id.(int64)); !IsNotFound(err) {
			return all, err
		}
	}
	installations, err := a.Installations(ctx)
	if err != nil {
		return nil, err
	}
	for _, installation := range installations {
		if installation.Account.Is(owner) {
			return a.Repositories(ctx, installation.ID)
		}
	}
	return nil, fmt.Errorf("%s: %w; install the App on that account", owner, ErrNotInstalled)
}

// Repository reads the session's repository.
func (s *Session) Repository(ctx context.Context) (Repository, error) {
	var repository Repository
	if err := s.get(ctx, "repos/"+s.repo.String(), &repository); err != nil {
		return Repository{}, fmt.Errorf("read %s: %w", s.repo, err)
	}
	return repository, nil
}

// Role gives a user's permission on the repository: "admin", "write", "read" or "none".
// GitHub counts maintain as write, and triage as read.
func (s *Session) Role(ctx context.Context, login string) (string, error) {
	var reply struct{ Permission string }
	err := s.get(ctx, s.path("collaborators/%s/permission", escapePath(login)), &reply)
	if IsNotFound(err) {
		return "none", nil
	}
	if err != nil {
		return "", fmt.Errorf("read %s's permission on %s: %w", login, s.repo, err)
	}
	return reply.Permission, nil
}

// CanWrite reports whether a user may push to the repository.
func (s *Session) CanWrite(ctx context.Context, login string) (bool, error) {
	role, err := s.Role(ctx, login)
	return role == "admin" || role == "maintain" || role == "write", err
}
