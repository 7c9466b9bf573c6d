package sources_test

import (
	"context"
	"strings"
	"testing"

	"github.com/signalbox-dev/signalbox/internal/dev/testenv/workdir"
	"github.com/signalbox-dev/signalbox/internal/files/tree"
	"github.com/signalbox-dev/signalbox/internal/predict/render"
	"github.com/signalbox-dev/signalbox/internal/predict/render/sources"
)

const platform = "https://git.test/acme/platform.git"

func platformSources(t *testing.T) render.Sources {
	t.Helper()
	files, err := tree.Snapshot(map[string]tree.File{
		"charts/web/Chart.yaml": {Data: []byte(`dependencies: [{name: common, repository: "file://../../lib/common"},
  {name: none, repository: "file://../../secrets"}, {name: db, repository: "https://charts.test"}]`)},
		"charts/web/leak":       {Kind: tree.Symlink, Data: []byte("../../secrets/db.yaml")},
		"charts/other/x":        {},
		"lib/common/Chart.yaml": {},
		"secrets/db.yaml":       {Data: []byte("hunter2")},
	})
	if err != nil {
		t.Fatal(err)
	}
	return render.SourcesFunc(func(_ context.Context, source render.Source) (render.Fetched, error) {
		return render.Fetched{Files: files, Dir: source.Dir(), Digest: "commit"}, nil
	})
}

func TestOnlyTheAllowedPartOfARepositoryCanBeRead(t *testing.T) {
	const chart, dependency, other = "charts/web/Chart.yaml", "lib/common/Chart.yaml", "charts/other/x"
	for name, tc := range map[string]struct {
		sources.Allowance
		readable string
	}{
		"the default chart": {sources.Allowance{Chart: render.Source{RepoURL: platform, Path: "charts/web"}}, chart + dependency},
		"after //":          {sources.Allowance{Patterns: []string{platform + "//charts/web"}}, chart},
		"after .git":        {sources.Allowance{Patterns: []string{platform + "/charts"}}, chart + other},
		"after the name":    {sources.Allowance{Patterns: []string{"https://git.test/acme/*/charts/w*/"}}, chart},
	} {
		allowed := tc.Over(platformSources(t))
		fetched, err := allowed.Fetch(t.Context(), render.Source{RepoURL: platform})
		if err != nil || fetched.View == "" {
			t.Fatal(name, fetched, err)
		}
		for _, file := range []string{
			chart, dependency, other, "secrets/db.yaml", "secrets/absent", "charts/web/leak", "charts/web/../../secrets/db.yaml",
		} {
			_, err := fetched.Files.ReadFile(file)
			if want := strings.Contains(tc.readable, file); want != (err == nil) || !want && !strings.Contains(err.Error(), "allowedSources") {
				t.Errorf("%s: %s gave %v", name, file, err)
			}
		}
		if names, err := fetched.Files.Glob("**"); err == nil {
			t.Errorf("%s: a part passed for the whole: %s", name, names)
		}
		if _, err := allowed.Fetch(t.Context(), render.Source{RepoURL: platform, Path: "charts/web/../../secrets"}); err == nil {
			t.Errorf("%s: a directory beside it is a source", name)
		}
	}
}

func TestTheDefaultChartAllowsItsOwnDependenciesAndNoNeighbour(t *testing.T) {
	inGit := render.Source{RepoURL: platform, Path: "charts/web"}
	inRegistry := render.Source{RepoURL: "oci://registry.test/acme", Chart: "web"}
	for _, tc := range []struct {
		chart, source render.Source
		want          bool
	}{
		{inGit, render.Source{RepoURL: "https://charts.test/", Chart: "db"}, true},
		{inGit, render.Source{RepoURL: "https://charts.test", Chart: "cache"}, false},
		{inRegistry, render.Source{RepoURL: "oci://registry.test/acme/web", TargetRevision: "2.0.0"}, true},
		{inRegistry, render.Source{RepoURL: "oci://registry.test/acme", Chart: "private"}, false},
		{inRegistry, render.Source{RepoURL: "oci://registry.test/acme/web", Chart: "private"}, false},
	} {
		_, err := sources.Allowance{Chart: tc.chart}.Over(platformSources(t)).Fetch(t.Context(), tc.source)
		if (err == nil) != tc.want {
			t.Errorf("%s under %s gave %v", tc.source, tc.chart, err)
		}
	}
}

func TestACheckoutStandsForItsRepository(t *testing.T) {
	dir := workdir.New(t, "base", map[string]string{"charts/web/Chart.yaml": chartYAML("1.0.0")})
	checkouts, err := sources.ParseCheckouts([]string{"git@github.com:Acme/base.git=" + dir.Path})
	if err != nil {
		t.Fatal(err)
	}
	session := checkouts.Before(sources.New(sources.Options{Offline: true}).Session())
	for source, want := range map[render.Source]string{
		{RepoURL: "https://github.com/acme/base", Path: "charts/web", TargetRevision: "v1"}: "got 1.0.0",
		{RepoURL: "https://github.com/acme/base", Chart: "web"}:                             "got 1.0.0",
		{RepoURL: "https://github.com/acme/other"}:                                          "offline",
	} {
		if got := versionOf(t, session, source); !strings.Contains(got, want) {
			t.Errorf("%s: %s, want %s", source, got, want)
		}
	}
	raw := render.FileAt("https://raw.githubusercontent.com/acme/base/refs/tags/v1/charts/web/Chart.yaml")
	if fetched, err := session.Fetch(t.Context(), raw); err != nil || fetched.Dir != "charts/web/Chart.yaml" {
		t.Error(fetched, err)
	}
}

func TestAFileIsCachedAndServesOffline(t *testing.T) {
	s := newSite(t, map[string]string{"/a.yaml": "a: 1"})
	cache := t.TempDir()
	for _, offline := range []bool{false, true} {
		session := sources.New(sources.Options{CacheDir: cache, Offline: offline}).Session()
		fetched, err := session.Fetch(t.Context(), render.FileAt(s.URL+"/a.yaml"))
		if err != nil {
			t.Fatal(err)
		}
		if data, _ := fetched.Files.ReadFile(fetched.Dir); string(data) != "a: 1" {
			t.Errorf("got %q", data)
		}
	}
	if got := s.drain(); got != "/a.yaml:" {
		t.Errorf("the requests were %s", got)
	}
}
