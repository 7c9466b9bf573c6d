package sources_test

import (
	"net/http/cgi"
	"net/http/httptest"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/signalbox-dev/signalbox/internal/dev/testenv"
	"github.com/signalbox-dev/signalbox/internal/dev/testenv/workdir"
	"github.com/signalbox-dev/signalbox/internal/predict/render"
	"github.com/signalbox-dev/signalbox/internal/predict/render/sources"
)

func TestGitRevisions(t *testing.T) {
	repo := workdir.New(t, "charts", nil)
	release := func(version string) string {
		// Large files are kept compressed, and are the bases of one another's deltas.
		padding := strings.Repeat("# A line of a long file.\n", 1000)
		return repo.Commit(map[string]string{"web/Chart.yaml": padding + chartYAML(version)})
	}
	first := release("0.1.0")
	release("1.0.0")
	repo.Git("tag", "v1.0.0")
	release("1.1.0")
	repo.Git("tag", "--annotate", "--message=Release", "v1.1.0")
	repo.Git("switch", "--create", "team/next")
	release("3.0.0")
	repo.Git("switch", "main")
	release("2.0.0")
	server := httptest.NewServer(&cgi.Handler{
		Path: testenv.Tool(t, "git"), Args: []string{"http-backend"}, Stderr: t.Output(),
		Env: []string{"GIT_PROJECT_ROOT=" + filepath.Dir(repo.Path), "GIT_HTTP_EXPORT_ALL=1"},
	})
	defer server.Close()
	source := render.Source{RepoURL: server.URL + "/charts", Path: "web"}
	wants := map[string]string{
		"": "got 2.0.0", "HEAD": "got 2.0.0", "main": "got 2.0.0", "team/next": "got 3.0.0", "v1.0.0": "got 1.0.0", "v1.1.0": "got 1.1.0",
		"1.x": "got 1.1.0", first: "got 0.1.0", "absent": `no "absent"`, first[:10]: "write all of it", strings.Repeat("1", 40): "cannot be fetched",
	}
	for _, byCommit := range []bool{false, true} {
		repo.Git("config", "uploadpack.allowAnySHA1InWant", strconv.FormatBool(byCommit))
		expect(t, sources.Options{}, source, wants)
	}
	user := sources.AsUser(t.TempDir())
	expect(t, user, source, wants)
	expect(t, user, render.Source{RepoURL: "file://" + repo.Path, Path: "web"}, map[string]string{"main": "got 2.0.0"})
	expect(t, sources.Options{}, render.Source{RepoURL: "file://" + repo.Path}, map[string]string{"main": "https://"})
	for _, options := range []sources.Options{{}, user} {
		expect(t, options, render.Source{RepoURL: strings.Replace(server.URL, "//", "//user:hunter2@", 1) + "/absent"}, map[string]string{"main": "cannot be fetched"})
	}
	server.Close()
	user.Offline = true
	expect(t, user, source, map[string]string{"main": "got 2.0.0", first: "got 0.1.0", "never": "--offline"})
}
