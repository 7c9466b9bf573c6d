package clusterenv_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"strings"
	"testing"

	"github.com/signalbox-dev/signalbox/internal/files/tree"
	"github.com/signalbox-dev/signalbox/internal/predict/layout"
	"github.com/signalbox-dev/signalbox/internal/predict/layout/clusterenv"
	"github.com/signalbox-dev/signalbox/internal/predict/render"
)

type files = map[string]string

const (
	ownChart = "deploy: {chart: {path: chart}}"
	lambda   = "deploy: {target: lambda, chart: {path: chart}}"
)

// describer stands in for Helm, and gives its request back as a note.
func describer() render.Engines {
	return render.Engines{render.Helm.Engine(func(_ context.Context, _ render.Scope, request render.HelmRequest) (render.Output, error) {
		note, err := json.Marshal(request)
		return render.Output{Notes: []string{string(note)}}, err
	})}
}

func repository(content files, cluster layout.Cluster) layout.Repository {
	all := tree.Of(content)
	return layout.Repository{Files: all, Trusted: all, App: "shop", Runner: describer(), Cluster: func(string) layout.Cluster { return cluster }}
}

func discover(t *testing.T, repo layout.Repository) layout.Found {
	t.Helper()
	found, err := clusterenv.Discover(t.Context(), repo, func(path string) bool { return strings.HasPrefix(path, "claimed/") })
	if err != nil {
		t.Fatal(err)
	}
	return found
}

func only(t *testing.T, repo layout.Repository) layout.Environment {
	t.Helper()
	found := discover(t, repo)
	if len(found.Environments) != 1 {
		t.Fatalf("found %+v", found)
	}
	return found.Environments[0]
}

func requestOf(t *testing.T, environment layout.Environment) (request render.HelmRequest) {
	t.Helper()
	if environment.Err != nil || json.Unmarshal([]byte(environment.Notes[len(environment.Notes)-1]), &request) != nil {
		t.Fatalf("%s was not rendered: %v", environment.Name, environment.Err)
	}
	return request
}

func names(found layout.Found) string {
	var all []string
	for _, environment := range found.Environments {
		all = append(all, environment.Name)
	}
	return strings.Join(all, " ")
}

func TestWhichDirectoriesAreEnvironments(t *testing.T) {
	got := names(discover(t, repository(files{
		"cicd.yaml": ownChart, "prod/base.yaml": "", "prod/a/values.yaml": "", "prod/b/release.yaml": "", "prod/c/values.yml": "", "prod/d/other.yaml": "",
		"dev/a/values.yaml": "apiVersion: v1\nkind: Service", "prod/a/deeper/values.yaml": "", "top/values.yaml": "", ".github/x/values.yaml": "",
		"claimed/a/values.yaml": "", "charts/web/Chart.yaml": "", "charts/web/values.yaml": "", "chart/Chart.yaml": "", "chart/ci/values.yaml": "",
		"overlays/a/kustomization.yaml": "", "overlays/a/values.yaml": "",
		"apps/web/release.yaml": "{apiVersion: helm.toolkit.fluxcd.io/v2, kind: HelmRelease, metadata: {name: web}}",
	}, layout.Cluster{})))
	if want := "dev/a prod/a prod/b prod/c"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAStrayValuesFileIsNoEnvironmentButAnUnnamedChartIsTrouble(t *testing.T) {
	repo := repository(files{"docs/sample/values.yaml": ""}, layout.Cluster{})
	if got := names(discover(t, repo)); got != "" {
		t.Errorf("found %s", got)
	}
	repo.Name = "gitops-shop"
	for _, repo := range []layout.Repository{repo, repository(files{"prod/base.yaml": "", "prod/a/values.yaml": ""}, layout.Cluster{})} {
		if environment := only(t, repo); !errors.Is(environment.Err, clusterenv.ErrNoChart) || len(environment.Reads) == 0 {
			t.Errorf("got %+v", environment)
		}
	}
}

func TestTheReleaseIsTheDeployers(t *testing.T) {
	const injected = `{"appName":"shop","cluster":"prod","envName":"live","namespace":{"labels":{"hangar.io/managed-secrets":"true"}}`
	cluster := layout.Cluster{
		KubeVersion: "1.34", NamespaceType: "infra", DefaultChart: render.Source{RepoURL: "https://git.test/charts", Path: "web"},
		Observability: map[string]any{"zone": "a"},
	}
	const forDefault = injected + `,"observability":{"zone":"a"},"serviceNamespacePattern":"{type}-{app}-{env}"}`
	for config, want := range map[string]string{"": forDefault, "deploy: {chart: {targetRevision: v2}}": forDefault, ownChart: injected + "}"} {
		environment := only(t, repository(files{"cicd.yaml": config, "prod/base.yaml": "b", "prod/live/values.yaml": "v", "prod/live/release.yaml": "r"}, cluster))
		request := requestOf(t, environment)
		got := fmt.Sprint(request.ReleaseName, " ", request.Namespace, " ", request.KubeVersion, " ", environment.File)
		for _, layer := range request.Values {
			got += " " + string(layer.Data)
		}
		if want = "shop infra-shop-live 1.34 prod/live/values.yaml b v r " + want; got != want {
			t.Errorf("%q:\n got %s\nwant %s", config, got, want)
		}
	}
}

func TestChartsAreLayered(t *testing.T) {
	git := render.Source{RepoURL: "https://git.test/charts", Path: "web", TargetRevision: "v1"}
	for _, tc := range []struct {
		fallback       render.Source
		app, env, want string
	}{
		{git, "{}", "{}", "https://git.test/charts//web@v1"},
		{git, "{path: api}", "{targetRevision: 1.10}", "https://git.test/charts//api@1.10"},
		{git, "{path: api, targetRevision: ''}", "null", "https://git.test/charts//api@v1"},
		{git, "{repoURL: 'https://git.test/own'}", "{}", "https://git.test/own@main"},
		{git, "{repoURL: 'oci://registry.test', chart: web, targetRevision: 2.0.0}", "{chart: api}", "oci://registry.test/api@2.0.0"},
		{git, "{repoURL: 'https://git.test/own', chart: web}", "{path: api}", "https://git.test/own//api@main"},
		{git, "{path: api}", "{repoURL: 'https://charts.test', chart: db}", "https://charts.test/db"},
		{git, "{repoURL: 'git@git.test:org/gitops-shop.git', path: chart}", "{}", "chart"},
		{git, "{repoURL: 'git@git.test:org/gitops-shop.git', path: chart}", "{targetRevision: v1}", "git@git.test:org/gitops-shop.git//chart@v1"},
		{render.Source{}, "{path: chart, targetRevision: v9}", "{}", "chart"},
		{render.Source{RepoURL: render.DirectoryScheme + "/charts", Path: "web"}, "{path: chart}", "{}", "chart"},
	} {
		config := fmt.Sprintf("deploy: {chart: %s, environments: [{name: other, chart: {path: no}}, {name: live, chart: %s}]}", tc.app, tc.env)
		repo := repository(files{"cicd.yaml": config, "prod/live/values.yaml": ""}, layout.Cluster{DefaultChart: tc.fallback})
		repo.URL, repo.Branch = "https://git.test/org/gitops-shop", "main"
		if got := requestOf(t, only(t, repo)).Chart.String(); got != tc.want {
			t.Errorf("%s: got %s, want %s", config, got, tc.want)
		}
	}
}

func TestConfigAsPeopleSaveIt(t *testing.T) {
	for _, content := range []files{
		{"cicd.yaml": "\uFEFFdeploy:\r\n  chart:\r\n    path: chart\r\n"},
		{"cicd.yaml": "x: &chart {path: chart}\ndeploy:\n  chart:\n    <<: *chart\n"},
		{"cicd.yaml": "---\n# nothing\n---\nbuild: {}\n---\n" + ownChart + "\n---\n"},
		{"cicd.yml": ownChart},
	} {
		content["prod/live/values.yaml"] = ""
		if got := requestOf(t, only(t, repository(content, layout.Cluster{}))).Chart.Path; got != "chart" {
			t.Errorf("%q: got %q", content, got)
		}
	}
}

func TestTroubleIsTheEnvironments(t *testing.T) {
	for want, more := range map[string]files{
		"cicd.yaml: line 1":                 {"cicd.yaml": "deploy: ["},
		"cicd.yaml: line 2: deploy must be": {"cicd.yaml": "deploy:\n  chart: web"},
		"already defined":                   {"cicd.yaml": ownChart + "\n" + lambda},
		"two charts":                        {"cicd.yaml": "deploy: {environments: [{name: a, chart: {path: a}}, {name: a}]}"},
		"but no repoURL":                    {"cicd.yaml": "deploy: {chart: {chart: web}}"},
		"both prod/live/values.yaml and":    {"prod/live/values.yml": ""},
		"prod/base.yaml: is a directory":    {"prod/base.yaml/x": ""},
		`"Live_1" has more than lower-case`: {"prod/Live_1/values.yaml": ""},
	} {
		content := files{"cicd.yaml": ownChart, "prod/live/values.yaml": ""}
		maps.Copy(content, more)
		if err := discover(t, repository(content, layout.Cluster{})).Environments[0].Err; err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestTheApplicationsRepositorySuppliesTheConfig(t *testing.T) {
	repo := repository(files{"prod/live/values.yaml": ""}, layout.Cluster{DefaultChart: render.Source{Path: "default"}})
	answer := func(text string, err error) layout.Repository {
		repo.AppConfig = func(context.Context) ([]byte, error) { return []byte(text), err }
		return repo
	}
	if got := requestOf(t, only(t, answer(ownChart, nil))).Chart.Path; got != "chart" {
		t.Errorf("with its file, the chart is %s", got)
	}
	if got := requestOf(t, only(t, answer("", fs.ErrNotExist))).Chart.Path; got != "default" {
		t.Errorf("with no file, the chart is %s", got)
	}
	if err := only(t, answer("", fs.ErrPermission)).Err; !errors.Is(err, fs.ErrPermission) {
		t.Errorf("with a file that cannot be fetched, got %v", err)
	}
	if found := discover(t, answer(lambda, nil)); names(found) != "" || len(found.Notes) != 1 {
		t.Errorf("with a cloud target, found %+v", found)
	}
}

func TestAChangeCannotExemptItself(t *testing.T) {
	for name, tc := range map[string]struct {
		trusted, head files
		want          string
	}{
		"a cloud target all along": {files{"cicd.yaml": lambda}, files{"cicd.yaml": lambda}, ""},
		"a new cloud target":       {files{"cicd.yaml": ownChart}, files{"cicd.yaml": lambda}, "prod/live"},
		"a new file that says so":  {files{}, files{"cicd.yaml": lambda}, "prod/live"},
		"a broken file before":     {files{"cicd.yaml": "["}, files{"cicd.yaml": lambda}, "prod/live"},
		"a move to Kubernetes":     {files{"cicd.yaml": lambda}, files{"cicd.yaml": ownChart}, "prod/live"},
		"no config any more":       {files{"cicd.yaml": ownChart}, files{}, "prod/live"},
		"a disguise as a chart":    {files{"cicd.yaml": ownChart}, files{"cicd.yaml": ownChart, "prod/live/Chart.yaml": ""}, "prod/live"},
	} {
		tc.trusted["prod/live/values.yaml"], tc.head["prod/live/values.yaml"] = "", ""
		repo := repository(tc.head, layout.Cluster{})
		repo.Trusted = tree.Of(tc.trusted)
		if got := names(discover(t, repo)); got != tc.want {
			t.Errorf("%s: got %q, want %q", name, got, tc.want)
		}
	}
}

func FuzzConfig(f *testing.F) {
	f.Add(ownChart)
	f.Add("deploy: {target: ecs, environments: [{name: live, chart: {repoURL: 'oci://a', chart: b}}]}")
	f.Fuzz(func(t *testing.T, config string) {
		found := discover(t, repository(files{"cicd.yaml": config, "prod/live/values.yaml": ""}, layout.Cluster{}))
		if len(found.Environments)+len(found.Notes) != 1 {
			t.Errorf("the environment is neither found nor said to be left out: %+v", found)
		}
	})
}
