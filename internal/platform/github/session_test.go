package github_test

import (
	"errors"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/signalbox-dev/signalbox/internal/platform/github"
	"github.com/signalbox-dev/signalbox/internal/sim/githubtest"
	"github.com/signalbox-dev/signalbox/internal/sim/githubtest/strict"
)

var readContents = github.Permissions{"contents": github.Read}

func TestATokenReachesOneRepositoryUntilItIsClosed(t *testing.T) {
	t.Parallel()
	h := newHub(t, githubtest.Options{}, nil)
	h.CreateRepo("acme/other", nil)
	session, err := h.app.Open(t.Context(), shop, readContents)
	if err != nil {
		t.Fatal(err)
	}
	_, err = session.StartCheckRun(t.Context(), github.NewCheckRun{Name: "x", HeadSHA: h.repo.Resolve("main")})
	if github.Status(err) != http.StatusForbidden || github.Temporary(err) {
		t.Errorf("a write with a token that reads: got %v, want a lasting 403", err)
	}
	session.Close(t.Context())
	tokens := h.Tokens()
	if len(tokens) != 1 || !tokens[0].Revoked || !slices.Equal(tokens[0].Repositories, []string{shop.Name}) || len(tokens[0].Permissions) != 1 {
		t.Errorf("got %+v, want one revoked token with one permission on one repository", tokens)
	}
	if _, err := session.Resolve(t.Context(), "main"); err == nil || len(h.Tokens()) != 1 {
		t.Errorf("a closed session: got %v and %d tokens, want an error and no new token", err, len(h.Tokens()))
	}
}

func TestFault11NoTokenIsTooWide(t *testing.T) {
	h := newHub(t, githubtest.Options{}, nil)
	for repo, permissions := range map[github.Repo]github.Permissions{
		{Owner: "acme"}: readContents, {Owner: "acme", Name: ".."}: readContents, shop: {},
	} {
		if _, err := h.app.Open(t.Context(), repo, permissions); !errors.Is(err, github.ErrScope) || h.RequestCount() > 0 {
			t.Errorf("%s with %v: got %v after %d requests, want ErrScope after none", repo, permissions, err, h.RequestCount())
		}
	}
	for i, grant := range []string{
		`"permissions": {"contents": "read"}, "repository_selection": "all"`,
		`"permissions": {"contents": "read"}, "repositories": [{"name": "gitops-shop"}, {"name": "other"}]`,
		`"permissions": {"contents": "read"}, "repositories": [{"name": "other"}]`,
		`"permissions": {"contents": "write"}, "repositories": [{"name": "gitops-shop"}]`,
		`"permissions": {"contents": "read", "checks": "read"}, "repositories": [{"name": "gitops-shop"}]`,
	} {
		h.Inject(githubtest.Fault{Match: "access_tokens", Times: 1, Status: http.StatusCreated, Body: `{"token": "ghs_wide", ` + grant + `}`})
		_, err := h.app.Open(t.Context(), shop, readContents)
		if !errors.Is(err, github.ErrScope) || strings.Contains(err.Error(), "ghs_") {
			t.Errorf("%s: got %v, want ErrScope", grant, err)
		}
		if revoked := h.Requests()["DELETE /installation/token"]; revoked != i+1 {
			t.Errorf("%s: the token was not revoked", grant)
		}
	}
}

func TestOpenSaysWhatIsMissing(t *testing.T) {
	h := newHub(t, githubtest.Options{Permissions: map[string]string{"contents": "read"}}, nil)
	if _, err := h.app.Open(t.Context(), shop, github.Permissions{"checks": github.Write}); err == nil || !strings.Contains(err.Error(), "grant the App") {
		t.Errorf("a permission that the App lacks: got %v", err)
	}
	h.repo.Uninstall()
	if _, err := h.app.Open(t.Context(), shop, readContents); !errors.Is(err, github.ErrNotInstalled) {
		t.Errorf("got %v, want ErrNotInstalled", err)
	}
}

func TestAnOutdatedInstallationIsLookedUpAgain(t *testing.T) {
	h := newHub(t, githubtest.Options{}, nil)
	h.app.NoteInstallation("ACME", 1)
	if _, err := h.open(t).Repository(t.Context()); err != nil {
		t.Error(err)
	}
}

func TestEnterpriseServerIsFoundBelowItsHost(t *testing.T) {
	h := newHub(t, githubtest.Options{Enterprise: true}, nil)
	if commit, err := h.open(t).Resolve(t.Context(), "main"); err != nil || commit != h.repo.Resolve("main") {
		t.Errorf("got %q, %v", commit, err)
	}
}

func TestTheNextKeyIsTriedWhenOneIsRefused(t *testing.T) {
	server := strict.Start(t, githubtest.Options{})
	old, outdated := server.PrivateKey(), strict.App(t, server)
	if err := server.RotateKey(); err != nil {
		t.Fatal(err)
	}
	if _, err := outdated.Identity(t.Context()); github.Status(err) != http.StatusUnauthorized {
		t.Errorf("the old key alone: got %v, want 401", err)
	}
	app, err := github.NewApp(github.Config{URL: server.URL, AppID: githubtest.AppID, PrivateKeys: [][]byte{old, server.PrivateKey()}})
	if err != nil {
		t.Fatal(err)
	}
	if identity, err := app.Identity(t.Context()); err != nil || identity.Login() != githubtest.Bot {
		t.Errorf("both keys: got %+v, %v", identity, err)
	}
}

func TestInstallationsAndTheirRepositoriesAreListedWhole(t *testing.T) {
	h := newHub(t, githubtest.Options{PageSize: 1}, nil)
	h.CreateRepo("acme/other", nil)
	h.CreateRepo("umbrella/lab", nil)
	installations, err := h.app.Installations(t.Context())
	if err != nil || len(installations) != 2 {
		t.Fatalf("got %+v, %v", installations, err)
	}
	repositories, err := h.app.Repositories(t.Context(), installations[0].ID)
	if err != nil || len(repositories) != 2 || repositories[0].Repo() != shop {
		t.Errorf("got %+v, %v", repositories, err)
	}
	if token := h.Tokens()[0]; !token.Revoked || len(token.Permissions) != 1 || token.Permissions["metadata"] != "read" {
		t.Errorf("the token that spans them is %+v, want it revoked and for metadata alone", token)
	}
}

func TestCanWrite(t *testing.T) {
	h := newHub(t, githubtest.Options{}, nil)
	session := h.open(t)
	for role, want := range map[string]bool{"admin": true, "maintain": true, "write": true, "triage": false, "read": false, "stranger": false} {
		if role != "stranger" {
			h.repo.SetRole(role, role)
		}
		if got, err := session.CanWrite(t.Context(), role); got != want || err != nil {
			t.Errorf("%s: got %v, %v", role, got, err)
		}
	}
}
