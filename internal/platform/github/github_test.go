package github_test

import (
	"testing"

	"github.com/signalbox-dev/signalbox/internal/platform/github"
	"github.com/signalbox-dev/signalbox/internal/sim/githubtest"
	"github.com/signalbox-dev/signalbox/internal/sim/githubtest/strict"
)

var shop = github.Repo{Owner: "acme", Name: "gitops-shop"}

// hub is a fake GitHub with one repository, and the App on it.
type hub struct {
	*githubtest.Server
	repo *githubtest.Repo
	app  *github.App
}

func newHub(t *testing.T, options githubtest.Options, files githubtest.Files) hub {
	t.Helper()
	server := strict.Start(t, options)
	return hub{server, server.CreateRepo(shop.String(), files), strict.App(t, server)}
}

func (h hub) open(t *testing.T) *github.Session {
	t.Helper()
	session, err := h.app.Open(t.Context(), shop, github.Permissions{"contents": github.Read, "checks": github.Write, "pull_requests": github.Write})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { session.Close(t.Context()) })
	return session
}
