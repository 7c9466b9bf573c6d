package policyvalidation

import (
	"context"
	"errors"
	"io/fs"
	"path"
	"strings"
	"testing"

	"github.com/signalbox-dev/signalbox/checks/broker"
	"github.com/signalbox-dev/signalbox/checks/runner"
	"github.com/signalbox-dev/signalbox/config"
	"github.com/signalbox-dev/signalbox/internal/files/tree"
	"github.com/signalbox-dev/signalbox/internal/platform/github"
	"github.com/signalbox-dev/signalbox/internal/predict"
	"github.com/signalbox-dev/signalbox/internal/predict/render"
	"github.com/signalbox-dev/signalbox/internal/sim/githubtest"
	"github.com/signalbox-dev/signalbox/internal/sim/githubtest/strict"
)

var change = &runner.Change{Repo: github.Repo{Owner: "acme", Name: "gitops-shop"}, Change: predict.Change{Branch: "main"}}

func newCheck(t *testing.T, hub *githubtest.Server, settings config.PolicyValidation) Check {
	t.Helper()
	app := strict.App(t, hub)
	return Check{GitHub: app, Settings: settings, Broker: broker.New(app, settings, nil), Remote: func() render.Sources {
		return render.SourcesFunc(func(context.Context, render.Source) (render.Fetched, error) {
			return render.Fetched{Files: tree.Of(map[string]string{"origin": "anonymous"})}, nil
		})
	}}
}

func TestWhatAChangeMayFetch(t *testing.T) {
	hub := strict.Start(t, githubtest.Options{})
	for _, name := range []string{"acme/gitops-shop", "acme/default-chart", "acme/payroll", "acme/gitops-prod-1", "acme/gitops-cart"} {
		hub.CreateRepo(name, githubtest.Files{"chart/origin": name})
	}
	hub.Repo("acme/gitops-prod-1").Commit("main", "Add policies", githubtest.Files{"30-policy/policy.yaml": ""})
	chart := hub.Repo("acme/default-chart")
	for _, tag := range []string{"v1.2.0", "v1.10.0", "v2.0.0"} {
		chart.SetRef("refs/tags/"+tag, chart.Commit("releases", tag, githubtest.Files{"chart/origin": tag}))
	}
	settings := config.PolicyValidation{Clusters: map[string]config.ClusterSettings{"open": {AllowedSources: []string{"github.com/{owner}/gitops-*", "github.com/public", "oci://registry.example.com"}}}}
	settings.DefaultChart = config.Chart{RepoURL: "https://github.com/{owner}/default-chart.git", Path: "chart"}
	request, done := newCheck(t, hub, settings).Request(t.Context(), change)

	for _, test := range []struct{ cluster, url, revision, want string }{
		{"prod-1", "git@github.com:Acme/gitops-shop.git", "main", "acme/gitops-shop"},
		{"prod-1", "https://github.com/acme/default-chart", "", "acme/default-chart"},
		{"prod-1", "https://github.com/acme/default-chart", "v1.2.0", "v1.2.0"},
		{"prod-1", "https://github.com/acme/default-chart", "1.*", "v1.10.0"},
		{"prod-1", "https://github.com/acme/default-chart", "absent", "no such branch"},
		{"prod-1", "https://github.com/acme/default-chart/../payroll", "", "not an allowed source"},
		{"prod-1", "https://github.com/acme/payroll", "", "not an allowed source"},
		{"prod-1", "https://github.com/acme/gitops-cart", "", "not an allowed source"},
		{"prod-1", "oci://registry.example.com/chart", "1.0.0", "not an allowed source"},
		{"prod-1", render.DirectoryScheme + t.TempDir(), "", "not an allowed source"},
		{"open", "https://github.com/acme/gitops-cart", "", "acme/gitops-cart"},
		{"open", "https://github.com/acme/gitops-prod-1", "", "holds a cluster's policies"},
		{"open", "https://github.com/public/charts", "", "anonymous"},
		{"open", "oci://registry.example.com/chart", "1.0.0", "anonymous"},
	} {
		fetched, err := request.Sources.For(test.cluster).Fetch(t.Context(), render.Source{RepoURL: test.url, Path: "chart", TargetRevision: test.revision})
		var content []byte
		if err == nil {
			content, err = fetched.Files.ReadFile(path.Join(fetched.Dir, "origin"))
		}
		if string(content) != test.want && (err == nil || !strings.Contains(err.Error(), test.want)) {
			t.Errorf("%+v: got %q, %v", test, content, err)
		}
	}
	done()
	for _, token := range hub.Tokens() {
		if !token.Revoked || token.Repositories[0] == "payroll" || token.Permissions["contents"] != "read" {
			t.Errorf("the token for %v with %v is still alive, or was not to be minted", token.Repositories, token.Permissions)
		}
	}
}

func TestTheApplicationsOwnConfiguration(t *testing.T) {
	hub := strict.Start(t, githubtest.Options{})
	hub.CreateRepo(change.Repo.String(), nil)
	check := newCheck(t, hub, config.PolicyValidation{})
	read := func() (string, error) {
		request, done := check.Request(t.Context(), change)
		defer done()
		content, err := request.Sources.AppConfig(t.Context())
		return string(content), err
	}
	if _, err := read(); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("with no repository: got %v", err)
	}
	app := hub.CreateRepo("acme/shop", githubtest.Files{"ci/cicd.yaml": "linked"})
	if _, err := read(); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("with no file: got %v", err)
	}
	for content, want := range map[string]string{"plain": "plain", githubtest.Symlink("ci/cicd.yaml"): "linked"} {
		app.Commit("main", "Configure", githubtest.Files{"cicd.yaml": content})
		if got, err := read(); got != want {
			t.Errorf("got %q, %v; want %q", got, err, want)
		}
	}
	hub.Inject(githubtest.Fault{Match: "/repos/acme/shop/commits/"})
	if _, err := read(); err == nil || errors.Is(err, fs.ErrNotExist) {
		t.Errorf("an outage must not pass for a missing file: got %v", err)
	}
}
