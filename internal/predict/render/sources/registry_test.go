package sources_test

import (
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/signalbox-dev/signalbox/internal/dev/registrytest"
	"github.com/signalbox-dev/signalbox/internal/dev/testenv"
	"github.com/signalbox-dev/signalbox/internal/dev/testenv/workdir"
	"github.com/signalbox-dev/signalbox/internal/predict/render"
	"github.com/signalbox-dev/signalbox/internal/predict/render/sources"
)

func TestChartsThatHelmPushedToARegistry(t *testing.T) {
	helm, registry := testenv.Tool(t, "helm"), registrytest.Debian(t, registrytest.DeletesOff)
	t.Setenv("HELM_REGISTRY_CONFIG", filepath.Join(registry.DockerConfig(), "config.json"))
	t.Setenv("DOCKER_CONFIG", t.TempDir())
	source := render.Source{RepoURL: "oci://" + registry.Host + "/charts", Chart: "web"}
	for _, version := range []string{"1.0.0", "1.2.0+build", "2.0.0"} {
		archive := workdir.New(t, "out", map[string]string{"web.tgz": packaged(version)}).Join("web.tgz")
		if output, err := exec.CommandContext(t.Context(), helm, "push", "--plain-http", archive, source.RepoURL).CombinedOutput(); err != nil {
			t.Fatalf("helm push: %v\n%s", err, output)
		}
	}
	user := sources.AsUser(t.TempDir())
	newest, err := sources.New(user).Session().Fetch(t.Context(), source)
	if err != nil || newest.Version != "2.0.0" {
		t.Fatalf("got %+v, %v", newest, err)
	}
	expect(t, user, source, map[string]string{
		"1.0.0": "got 1.0.0", "1.2.0+build": "got 1.2.0+build", "1.x": "got 1.2.0+build", "<1.1": "got 1.0.0", newest.Digest: "got 2.0.0",
		"3.0.0": "none of its 3 versions", "main": "not found",
	})
	expect(t, user, render.Source{RepoURL: source.RepoURL + "/web"}, map[string]string{"1.0.0": "got 1.0.0"})
	expect(t, user, render.Source{RepoURL: registry.Host + "/charts", Chart: "web"}, map[string]string{"1.0.0": "got 1.0.0"})
	expect(t, sources.Options{CacheDir: user.CacheDir}, source, map[string]string{"1.0.0": "log in"})
	expect(t, sources.Options{CacheDir: user.CacheDir, Offline: true}, source, map[string]string{"1.x": "got 1.2.0+build"})
}
