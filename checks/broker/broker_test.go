package broker_test

import (
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/signalbox-dev/signalbox/checks/broker"
	"github.com/signalbox-dev/signalbox/config"
	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/files/tree"
	"github.com/signalbox-dev/signalbox/internal/platform/github"
	"github.com/signalbox-dev/signalbox/internal/predict"
	"github.com/signalbox-dev/signalbox/internal/predict/bundle"
	"github.com/signalbox-dev/signalbox/internal/predict/render"
	"github.com/signalbox-dev/signalbox/internal/predict/render/helm"
	"github.com/signalbox-dev/signalbox/internal/predict/render/kustomize"
	"github.com/signalbox-dev/signalbox/internal/sim/githubtest"
	"github.com/signalbox-dev/signalbox/internal/sim/githubtest/strict"
)

var shop = github.Repo{Owner: "acme", Name: "gitops-shop"}

const (
	password = "correct-horse-battery"
	secret   = "apiVersion: v1\nkind: Secret\nmetadata: {name: db}\nstringData: {password: " + password + "}\n"
	chart    = "apiVersion: v2\nname: policies\nversion: 1.0.0\n"
)

func policy(name string) string {
	const kind, spec = "apiVersion: kyverno.io/v1\nkind: ClusterPolicy\n", "spec:\n  webhookTimeoutSeconds: 10\n"
	return kind + "metadata:\n  name: " + name + "\n" + spec
}

func names(b bundle.Bundle) string {
	var all []string
	for _, object := range b.Objects {
		all = append(all, object.Name())
	}
	return strings.Join(all, " ")
}

func newBroker(t *testing.T, settings config.PolicyValidation) (*broker.Broker, *githubtest.Server) {
	t.Helper()
	fake := strict.Start(t, githubtest.Options{})
	validator := predict.Validator{Runner: render.Engines{helm.Engine(), kustomize.Engine()}}
	return broker.New(strict.App(t, fake), settings, func(github.Repo) predict.Checker { return validator }), fake
}

func general(settings config.ClusterSettings) config.PolicyValidation {
	return config.PolicyValidation{ClusterSettings: settings}
}

func TestOnlyABundlesObjectsLeaveAndTheTokenIsDropped(t *testing.T) {
	b, fake := newBroker(t, config.PolicyValidation{})
	fake.CreateRepo("acme/gitops-shop", githubtest.Files{"README.md": "shop"})
	repo := fake.CreateRepo("acme/gitops-prod-1", githubtest.Files{
		"30-policy/a.yaml": policy("a") + "  rules: [{context: [{configMap: {name: registries}}]}]\n---\n" + secret,
		"30-policy/b.yaml": "{apiVersion: v1, kind: ConfigMap, metadata: {name: registries}}\n---\n" +
			"{apiVersion: v1, kind: ConfigMap, metadata: {name: grafana}, data: {admin: " + password + "}}\n---\n" +
			"{apiVersion: v1, kind: Namespace, metadata: {name: shop}}\n---\n{apiVersion: v1, kind: Pod, metadata: {name: " + password + "}}",
		"10-apps/c.yaml": policy("elsewhere"),
	})
	got, err := b.Load(t.Context(), shop, "prod-1")
	if err != nil || names(got) != "a registries shop" || strings.Contains(fmt.Sprint(got), password) {
		t.Fatalf("got %v, %v", got, err)
	}
	want := bundle.Source{Cluster: "prod-1", RepoURL: fake.URL + "/acme/gitops-prod-1.git", Path: "30-policy", Revision: "main", Commit: repo.Resolve("main")}
	if diff := cmp.Diff(want, got.Source); diff != "" {
		t.Error(diff)
	}
	tokens := fake.Tokens()
	if len(tokens) != 1 || !tokens[0].Revoked || len(tokens[0].Repositories) != 1 || !strings.HasSuffix(tokens[0].Repositories[0], "gitops-prod-1") {
		t.Fatalf("tokens: %+v", tokens)
	}
	delete(tokens[0].Permissions, "metadata")
	if diff := cmp.Diff(map[string]string{"contents": "read"}, tokens[0].Permissions); diff != "" {
		t.Error(diff)
	}
}

func TestACommitIsReadOnceAndAPushIsSeenAtOnce(t *testing.T) {
	b, fake := newBroker(t, config.PolicyValidation{})
	repo := fake.CreateRepo("acme/gitops-prod-1", githubtest.Files{"30-policy/a.yaml": policy("a")})
	loaded := make([]bundle.Bundle, 5)
	var loads sync.WaitGroup
	for i := range loaded {
		loads.Go(func() { loaded[i], _ = b.Load(t.Context(), shop, "prod-1") })
	}
	loads.Wait()
	for _, b := range loaded {
		if len(b.Objects) != 1 || &b.Objects[0] != &loaded[0].Objects[0] {
			t.Fatalf("loads do not share one bundle: %v", loaded)
		}
	}
	before := fake.RequestCount()
	if _, err := b.Load(t.Context(), shop, "prod-1"); err != nil || fake.RequestCount()-before != 3 {
		t.Errorf("a warm load made %d requests, want 3: %v", fake.RequestCount()-before, err)
	}
	commit := repo.Commit("main", "Add b", githubtest.Files{"30-policy/b.yaml": policy("b")})
	if got, err := b.Load(t.Context(), shop, "prod-1"); err != nil || names(got) != "a b" || got.Source.Commit != commit {
		t.Errorf("after a push, got %q at %s: %v", names(got), got.Source.Commit, err)
	}
	repo.Uninstall()
	if _, err := b.Load(t.Context(), shop, "prod-1"); !errors.Is(err, github.ErrNotInstalled) {
		t.Errorf("the cache outlived the App's access: %v", err)
	}
}

func TestBrokerRefusesWithoutQuotingTheRepository(t *testing.T) {
	for name, tc := range map[string]struct {
		files githubtest.Files
		want  string
		is    error
	}{
		"a missing path":  {githubtest.Files{"policy/a.yaml": policy("a")}, "policyValidation.path", fs.ErrNotExist},
		"an empty bundle": {githubtest.Files{"30-policy/a.yaml": secret}, "no policies", bundle.ErrEmpty},
		"a broken file":   {githubtest.Files{"30-policy/a.yaml": policy("a"), "30-policy/b.yaml": "a: !!int " + password}, "30-policy/b.yaml", nil},
		"a broken anchor": {githubtest.Files{"30-policy/a.yaml": policy("a"), "30-policy/b.yaml": "password: *" + password}, "30-policy/b.yaml", nil},
		"a submodule":     {githubtest.Files{"30-policy/a.yaml": policy("a"), "30-policy/lib": githubtest.Submodule(strings.Repeat("1", 40))}, "submodule", nil},
		"a chart that fails": {
			githubtest.Files{"30-policy/Chart.yaml": chart, "30-policy/values.yaml": "p: " + password, "30-policy/templates/a.yaml": "{{ fail .Values.p }}"},
			"does not build with Helm", nil,
		},
	} {
		t.Run(name, func(t *testing.T) {
			b, fake := newBroker(t, config.PolicyValidation{})
			commit := fake.CreateRepo("acme/gitops-prod-1", tc.files).Resolve("main")
			got, err := b.Load(t.Context(), shop, "prod-1")
			if err == nil || !strings.Contains(err.Error(), tc.want) || tc.is != nil && !errors.Is(err, tc.is) || strings.Contains(err.Error(), password) {
				t.Errorf("got %v, want %q", err, tc.want)
			}
			if got.Source.Commit != commit || got.Objects != nil || !fake.Tokens()[0].Revoked {
				t.Errorf("got %+v, and tokens %+v", got, fake.Tokens())
			}
		})
	}
}

func TestAnOutageIsNotRemembered(t *testing.T) {
	b, fake := newBroker(t, config.PolicyValidation{})
	fake.CreateRepo("acme/gitops-prod-1", githubtest.Files{"30-policy/a.yaml": policy("a")})
	lift := fake.Inject(githubtest.Fault{Match: "/git/trees/"})
	if _, err := b.Load(t.Context(), shop, "prod-1"); !github.Temporary(err) {
		t.Errorf("during the outage: %v", err)
	}
	lift()
	if _, err := b.Load(t.Context(), shop, "prod-1"); err != nil {
		t.Errorf("afterwards: %v", err)
	}
}

func TestAChartGetsItsClustersValuesFromItsOwnRevision(t *testing.T) {
	settings := general(config.ClusterSettings{RepoURL: "platform", Path: "/chart/", ValuesFiles: []string{"values/{cluster}.yaml"}})
	settings.Clusters = map[string]config.ClusterSettings{"staging": {Revision: "next"}}
	b, fake := newBroker(t, settings)
	repo := fake.CreateRepo("acme/platform", githubtest.Files{
		"chart/Chart.yaml": chart, "chart/templates/a.yaml": policy("{{ .Values.name }}"), "values/prod.yaml": "name: strict", "values/staging.yaml": "name: old",
	})
	repo.Commit("next", "Try", githubtest.Files{"values/staging.yaml": "name: lenient"})
	for cluster, want := range map[string]string{"prod": "strict", "staging": "lenient"} {
		got, err := b.Load(t.Context(), shop, cluster)
		if err != nil || names(got) != want || manifest.Field(got.Objects[0].Content, "spec", "webhookTimeoutSeconds") != int64(10) {
			t.Errorf("%s: got %v, %v", cluster, got.Objects, err)
		}
	}
}

func TestOutdatedPassesOverPushesThatLeaveThePoliciesAlone(t *testing.T) {
	b, fake := newBroker(t, config.PolicyValidation{})
	repo := fake.CreateRepo("acme/gitops-prod-1", githubtest.Files{"30-policy/a.yaml": "{"})
	broken, lost := repo.Resolve("main"), strings.Repeat("1", 40)
	old := repo.Commit("main", "Mend", githubtest.Files{"30-policy/a.yaml": policy("old")})
	same := repo.Commit("main", "Change", githubtest.Files{"30-policy/a.yaml": policy("a")})
	tip := repo.Commit("main", "Explain", githubtest.Files{"30-policy/a.yaml": "# Why.\n" + policy("a"), "README.md": "prod"})
	location, _ := b.Locate(shop, "prod-1")
	current, outdated, err := b.Outdated(t.Context(), location, []string{broken, lost, old, same, tip})
	if diff := cmp.Diff([]string{broken, lost, old}, outdated); err != nil || current != tip || diff != "" {
		t.Errorf("current %s, error %v\n%s", current, err, diff)
	}
}

func TestLocate(t *testing.T) {
	for _, tc := range []struct{ repoURL, cluster, want string }{
		{"", "prod-1", "acme/gitops-prod-1"},
		{"https://github.com/{owner}/gitops-{cluster}.git", "prod-1", "acme/gitops-prod-1"},
		{"git@github.com:platform/policies.git", "", "platform/policies"},
		{"platform/policies", "https://kubernetes.default.svc", "platform/policies"},
		{"{repo}", "prod-1", "acme/gitops-shop"},
		{"", "", "acme/gitops-shop"},
		{"cluster-{cluster}", "", "defaultCluster"},
		{"", "x/../../other/secrets", "not a DNS label"},
		{"https://git.example/{owner}/policies", "prod-1", "is not a repository on"},
	} {
		b, _ := newBroker(t, general(config.ClusterSettings{RepoURL: tc.repoURL}))
		location, err := b.Locate(shop, tc.cluster)
		if location.Repo.String() != tc.want && (!errors.Is(err, broker.ErrSource) || !strings.Contains(err.Error(), tc.want)) {
			t.Errorf("%q for %q: got %s, %v; want %s", tc.repoURL, tc.cluster, location.Repo, err, tc.want)
		}
	}
}

func TestLocationsInFindsTheClustersThatReadFromARepository(t *testing.T) {
	commit := tree.Of(map[string]string{"clusters/a/policy/p.yaml": "", "clusters/b/policy/p.yaml": "", "clusters/c/apps.yaml": ""})
	overridden := config.PolicyValidation{Clusters: map[string]config.ClusterSettings{"edge": {RepoURL: "gitops-prod-1", Path: "edge"}, "lab": {}}}
	for name, tc := range map[string]struct {
		settings   config.PolicyValidation
		repo, want string
	}{
		"by the repository's name": {overridden, "GitOps-Prod-1", "edge:edge prod-1:30-policy "},
		"none":                     {overridden, "web", ""},
		"one for all":              {general(config.ClusterSettings{RepoURL: "platform"}), "platform", ":30-policy "},
		"by directory":             {general(config.ClusterSettings{RepoURL: "platform", Path: "clusters/{cluster}/policy"}), "platform", "a:clusters/a/policy b:clusters/b/policy "},
	} {
		b, _ := newBroker(t, tc.settings)
		locations, err := b.LocationsIn(github.Repo{Owner: "acme", Name: tc.repo}, commit)
		got := ""
		for _, location := range locations {
			got += location.Name + ":" + location.Path + " "
		}
		if err != nil || got != tc.want {
			t.Errorf("%s: got %q, %v; want %q", name, got, err, tc.want)
		}
	}
}

func TestHoldsPoliciesTellsAClustersRepositoryFromAnApplications(t *testing.T) {
	b, fake := newBroker(t, config.PolicyValidation{Clusters: map[string]config.ClusterSettings{"lab": {RepoURL: "lab"}}})
	fake.CreateRepo("acme/gitops-prod-1", githubtest.Files{"30-policy/a.yaml": policy("a")})
	fake.CreateRepo("acme/gitops-charts", githubtest.Files{"Chart.yaml": chart})
	for name, want := range map[string]bool{"gitops-prod-1": true, "lab": true, "gitops-charts": false, "gitops-absent": false, "charts": false} {
		if got, err := b.HoldsPolicies(t.Context(), github.Repo{Owner: "acme", Name: name}); err != nil || got != want {
			t.Errorf("%s: got %t, %v", name, got, err)
		}
	}
}

func TestAnOutageDuringABuildIsToldFromBrokenPolicies(t *testing.T) {
	b, fake := newBroker(t, config.PolicyValidation{})
	fake.CreateRepo("acme/gitops-prod-1", githubtest.Files{"30-policy/kustomization.yaml": "resources: [../base]\n", "base/kustomization.yaml": "resources: [a.yaml]\n", "base/a.yaml": policy("a")})
	fake.Inject(githubtest.Fault{Match: "/graphql", Status: http.StatusNotFound})
	lift := fake.Inject(githubtest.Fault{Match: "/git/blobs/" + tree.BlobID([]byte(policy("a")))})
	if _, err := b.Load(t.Context(), shop, "prod-1"); !github.Temporary(err) {
		t.Errorf("got %v", err)
	}
	lift()
	if got, err := b.Load(t.Context(), shop, "prod-1"); names(got) != "a" {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestClustersThatShareARepositoryAreReadAtOneCommit(t *testing.T) {
	b, fake := newBroker(t, general(config.ClusterSettings{RepoURL: "platform", Path: "{cluster}"}))
	repo := fake.CreateRepo("acme/platform", githubtest.Files{"prod/a.yaml": policy("a"), "lab/b.yaml": policy("b")})
	load, first := b.Pinned(), repo.Resolve("main")
	for _, cluster := range []string{"prod", "lab", "prod", "lab"} {
		if got, err := load(t.Context(), shop, cluster); err != nil || got.Source.Commit != first || got.Source.Revision != "main" {
			t.Errorf("%s: got %+v, %v", cluster, got.Source, err)
		}
		repo.Commit("main", "Move on", githubtest.Files{"README.md": cluster})
	}
	if tokens := len(fake.Tokens()); tokens != 2 {
		t.Errorf("%d tokens were minted, want one for each bundle that was not cached", tokens)
	}
}
