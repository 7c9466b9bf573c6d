package github

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"time"
)

// Access is a level of one permission.
type Access string

// The levels of access.
const (
	Read  Access = "read"
	Write Access = "write"
)

// Permissions maps GitHub's names, such as "contents" and "pull_requests", to levels.
type Permissions map[string]Access

// Covers reports whether p grants all that other does.
func (p Permissions) Covers(other Permissions) bool {
	for name, level := range other {
		// Every token can read metadata.
		implied := level == Read && (name == "metadata" || p[name] == Write)
		if p[name] != level && !implied {
			return false
		}
	}
	return true
}

const revokeTimeout = 5 * time.Second

// Session is one piece of work on one repository, with a token that never leaves it.
// It is safe for concurrent use.
type Session struct {
	client
	app   *App
	repo  Repo
	token *token
	// grantedBranch is the repository's default branch, if GitHub named it along with the token.
	grantedBranch string
	// memos holds what memo has computed, and others the sessions that reading has opened.
	memos, others *sync.Map
}

// Open mints a token for one repository with the given permissions. The caller must Close the session.
func (a *App) Open(ctx context.Context, repo Repo, permissions Permissions) (*Session, error) {
	if !repo.valid() || len(permissions) == 0 {
		return nil, fmt.Errorf("ask for a token for %q: %w", repo.String(), ErrScope)
	}
	wanted := scope{Repositories: []string{repo.Name}, Permissions: permissions}
	var session *Session
	var err error
	id, known := a.installations.Load(strings.ToLower(repo.Owner))
	if known {
		session, err = a.openSession(ctx, id.(int64), wanted)
	}
	// A refusal may mean that the App was installed anew, or not on this repository.
	if !known || IsNotFound(err) || Status(err) == http.StatusUnprocessableEntity {
		installation, lookupErr := a.Installation(ctx, repo)
		if lookupErr != nil {
			return nil, lookupErr
		}
		session, err = a.openSession(ctx, installation.ID, wanted)
	}
	if Status(err) == http.StatusUnprocessableEntity {
		err = fmt.Errorf("%w; grant the App %v there", err, permissions)
	}
	if err != nil {
		return nil, fmt.Errorf("get a token for %s: %w", repo, err)
	}
	session.repo, session.token.repo = repo, repo
	return session, nil
}

func (a *App) openSession(ctx context.Context, installation int64, wanted scope) (*Session, error) {
	budget := a.budget(installation)
	if err := budget.await(ctx); err != nil {
		return nil, err
	}
	token := &token{app: a, installation: installation, scope: wanted}
	granted, err := token.mint(ctx)
	if err != nil {
		return nil, err
	}
	session := &Session{client: newClient(a.root.Load().rest.BaseURL, token, budget), app: a, token: token}
	session.memos, session.others = new(sync.Map), new(sync.Map)
	if len(granted.Repositories) == 1 {
		session.grantedBranch = granted.Repositories[0].DefaultBranch
	}
	return session, nil
}

// Repo names the session's repository.
func (s *Session) Repo() Repo { return s.repo }

// Close revokes the token, even if ctx has ended. If GitHub will not, it expires within the hour.
func (s *Session) Close(ctx context.Context) {
	for _, other := range s.others.Range {
		other.(*Session).Close(ctx)
	}
	s.token.mu.Lock()
	secret := s.token.secret
	s.token.secret = ""
	s.token.mu.Unlock()
	s.app.revoke(ctx, secret)
}

// path gives the address of something in the session's repository.
func (s *Session) path(format string, args ...any) string {
	return "repos/" + s.repo.String() + "/" + fmt.Sprintf(format, args...)
}

// scope is what a token is asked to reach.
type scope struct {
	Repositories []string    `json:"repositories,omitempty"`
	Permissions  Permissions `json:"permissions"`
}

// grant is GitHub's answer to a scope.
type grant struct {
	Token        string
	Permissions  Permissions
	Selection    string `json:"repository_selection"`
	Repositories []Repository
}

func (g grant) exceeds(wanted scope) bool {
	switch {
	case !wanted.Permissions.Covers(g.Permissions):
		return true
	case len(wanted.Repositories) == 0:
		return false
	case g.Selection == "all" || len(g.Repositories) > 1:
		return true
	}
	return len(g.Repositories) == 1 && !strings.EqualFold(g.Repositories[0].Name, wanted.Repositories[0])
}

// token is the credential of a session.
type token struct {
	app          *App
	installation int64
	scope        scope
	// repo is zero for a token that spans an account.
	repo Repo

	mu     sync.Mutex
	secret string
	minted time.Time
	// proven says that GitHub has served a request with this secret.
	proven bool
}

func (t *token) mint(ctx context.Context) (granted grant, err error) {
	err = t.app.asApp(func(c client) error {
		path := fmt.Sprintf("app/installations/%d/access_tokens", t.installation)
		_, err := c.call(repeatable(ctx), http.MethodPost, path, t.scope, &granted)
		return err
	})
	switch {
	case err != nil:
		return grant{}, err
	case granted.Token == "":
		return grant{}, incomplete("token")
	case granted.exceeds(t.scope):
		t.app.revoke(ctx, granted.Token)
		return grant{}, fmt.Errorf("GitHub granted more than was asked for: %w", ErrScope)
	}
	t.secret, t.minted, t.proven = granted.Token, time.Now(), false
	return granted, nil
}

func (t *token) RoundTrip(request *http.Request) (*http.Response, error) {
	// A redirect to another host, as for an archive, carries its own authority.
	if request.URL.Host == t.app.root.Load().rest.BaseURL.Host {
		t.mu.Lock()
		request.Header.Set("Authorization", "Bearer "+t.secret)
		t.mu.Unlock()
	}
	return t.app.network.RoundTrip(request)
}

func (t *token) replace(ctx context.Context, refused *http.Request) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	old := t.secret
	if old == "" || refused.Header.Get("Authorization") != "Bearer "+old {
		return old != ""
	}
	if _, err := t.mint(ctx); err != nil {
		return false
	}
	t.app.revoke(ctx, old)
	return true
}

// revoke goes round the budget: a rate limit is no reason to leave a token alive.
func (a *App) revoke(ctx context.Context, secret string) {
	if secret == "" {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), revokeTimeout)
	defer cancel()
	c := a.clientWith(secret, "revocation")
	_, err := c.call(repeatable(ctx), http.MethodDelete, "installation/token", nil, nil)
	if err != nil && Status(err) != http.StatusUnauthorized {
		a.log.WarnContext(ctx, "a GitHub token was not revoked; it expires within the hour", "error", err)
	}
}

// clientWith calls with a token that is never replaced, under a budget of its own.
func (a *App) clientWith(secret, budget string) client {
	credential := fixedCredential{&token{app: a, secret: secret}}
	return newClient(a.root.Load().rest.BaseURL, credential, newBudget(budget, a.metrics))
}

// fixedCredential is one that nothing replaces, such as a token on its way to being revoked.
type fixedCredential struct{ http.RoundTripper }

func (fixedCredential) replace(context.Context, *http.Request) bool { return false }
