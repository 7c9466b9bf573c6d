package discover_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/signalbox-dev/signalbox/internal/predict/layout"
	"github.com/signalbox-dev/signalbox/internal/predict/layout/discover"
)

func TestOverlaysAreWhatNoKustomizationBuildsOn(t *testing.T) {
	found := find(t, archive(`
-- base/kustomization.yaml --
resources: [a.yaml]
-- base/a.yaml --
{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}
-- base/unlisted.yaml --
{apiVersion: v1, kind: ConfigMap, metadata: {name: unlisted}}
-- unused/kustomization.yaml --
kind: Component
-- overlays/dev/Kustomization --
bases: [../../base]
namePrefix: dev-
-- overlays/prod/kustomization.yml --
resources: [../../base]
-- loop/a/kustomization.yaml --
resources: [../b]
-- loop/b/kustomization.yaml --
resources: [../a]
`)).are("loop/a", "overlays/dev", "overlays/prod").fails("loop/a", "cycle")
	dev := found.env("overlays/dev").sends("ConfigMap/dev-a").has("ConfigMap/dev-a", "metadata", map[string]string{"name": "dev-a"}).reads("base/a.yaml")
	dev.is("shares an installation with another overlay", dev.Installation == found.env("overlays/prod").Installation, false)
}

func TestPlainManifests(t *testing.T) {
	found := find(t, files{
		"app/web/a.yaml": configMap("a") + "---\nnot: an object\n", "app/web/b.json": `{"apiVersion": "v1", "kind": "List", "items": [{"apiVersion": "v1", "kind": "Service", "metadata": {"name": "b", "namespace": "shop"}}]}`,
		"app/common/space.yml": object("v1", "Namespace", "name: shop", ""), "broken/a.yaml": "apiVersion: v1\nkind: Pod\nmetadata:\n\tname: a\n",
		"kindless/a.yaml": "apiVersion: v1\nmetadata: {name: a}\n", "ansible/a.yaml": "apiVersion: v1\nkind: Pod\nmetadata:\n  name: {{ name }}\n",
		"docs/api.yaml": "openapi: 3.0.0\nexample: {apiVersion: v1, kind: Pod, metadata: {}}", "compose.yaml": "services: [",
		"skaffold.yaml": object("skaffold/v4", "Config", "name: a", ""), ".tekton/run.yaml": object("tekton.dev/v1", "PipelineRun", "name: a", ""),
		"node_modules/x/a.yaml": configMap("a"), "policies/a.yaml": object("kyverno.io/v1", "ClusterPolicy", "name: a", ""),
	}).are("app/common", "app/web", "broken", "kindless").fails("broken", "broken/a.yaml").fails("kindless", "give it an apiVersion and a kind")
	web := found.notes("templates, and not checked: ansible/a.yaml").notes("for environments: policies").env("app/web").sends("ConfigMap/a Service/b")
	web.is("neighbours", refs(web.Neighbours), "Namespace/shop")
}

func TestDeclarationsAmongPlainManifestsAreFollowed(t *testing.T) {
	found := find(t, files{"setup/all.yaml": application("web", "path: dir") + object("v1", "Namespace", "name: shop", ""), "dir/a.yaml": configMap("a")}).are("setup", "web")
	found.env("setup").sends("Application/web Namespace/shop")
	found.env("web").is("neighbours", refs(found.env("web").Neighbours), "Namespace/shop")
}

func TestABrokenDeclarationIsNamed(t *testing.T) {
	find(t, files{"apps/bad.yaml": application("bad", "path: [dir"), "apps/set.yaml": applicationSet("x", "name: {{name}}")}).
		are("apps/bad.yaml", "apps/set.yaml").fails("apps/bad.yaml", "line").fails("apps/set.yaml", "template")
	find(t, files{"nameless.yaml": application("''", "path: dir"), "typo.yaml": strings.Replace(application("web", "path: dir"), "Application", "APPLICATION", 1)}).
		are("nameless.yaml", "web").fails("nameless.yaml", "metadata.name").fails("web", "write Application")
}

func TestALoneChartIsRenderedOnceForEachValuesFile(t *testing.T) {
	found := find(t, probe("one").with(probe("many"), probe("common"), probe("library"), files{
		"many/values-dev.yaml": "a: dev", "many/values-prod.yml": "a: prod", "library/Chart.yaml": "apiVersion: v2\nname: library\ntype: library\nversion: 1.0.0",
		"top/Chart.yaml": "apiVersion: v2\nname: top\nversion: 1.0.0\ndependencies: [{name: probe, version: 1.2.3, repository: 'file://../common'}]",
	})).are("many@dev", "many@prod", "one", "top")
	found.env("many@prod").values(`{"a":"prod","b":"chart","c":"chart","d":"chart"}`).has("ConfigMap/probe", "data|release", "default/probe")
	found.env("top").reads("common/templates/probe.yaml")
}

// threeDeep has a chart that needs an input, which names a chart that declares Applications.
func threeDeep() files {
	const chart = "apiVersion: v2\nname: chart\nversion: 1.0.0\n"
	return probe("generic").with(files{
		"bootstrap/Chart.yaml": chart, "bootstrap/templates/config.yaml": application("config", "path: config, helm: {valueFiles: ['values-{{ .Values.env }}.yaml']}"),
		"config/Chart.yaml": chart, "config/values-prod.yaml": "env: prod", "config/values-test.yaml": "env: test", "config/tags/prod": "one", "config/tags/test": "two",
		"config/templates/web.yaml": application("web", `path: generic, helm: {values: 'a: {{ .Files.Get (printf "tags/%s" .Values.env) }}'}`),
	})
}

func TestApplicationsThatExistOnlyAfterRendering(t *testing.T) {
	found := find(t, threeDeep()).are("bootstrap", "config", "config@prod", "config@prod/web", "config@test", "config@test/web").fails("config", "values-.yaml")
	test := found.env("config@test/web").values(`{"a":"two","b":"chart","c":"chart","d":"chart"}`)
	test.is("shares an installation with production", test.Installation == found.env("config@prod/web").Installation, false)

	found = find(t, threeDeep().with(files{".signalbox.yaml": "environments: [{name: live, path: bootstrap, values: {env: prod}, cluster: prod-1}]"}))
	web := found.are("config", "live", "web").env("web").values(`{"a":"one","b":"chart","c":"chart","d":"chart"}`)
	web.is("cluster", web.Cluster, "prod-1")
}

func TestTheClusterEnvLayoutIsLeftToItself(t *testing.T) {
	repo := probe("chart").with(probe("spare"), files{"cicd.yaml": "deploy: {chart: {path: chart}}", "prod-1/live/values.yaml": "a: live"})
	find(t, repo).are("prod-1/live").notes("not checked: spare.")
	find(t, probe("chart").with(files{"cicd.yaml": "stages: []"})).are("chart")
	find(t, repo.with(files{"app.yaml": application("mask", "path: prod-1, directory: {recurse: true}")})).are("mask", "prod-1/live")
	find(t, files{"test/case/values.yaml": "a: b", "dir/a.yaml": configMap("a"), "app.yaml": application("web", "path: dir")},
		func(repo *layout.Repository) { repo.Name = "gitops-shop" }).are("web")
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	clean := files{
		"apps/web.yml": "# The shop.\n---\n" + application("web", "path: dir") + "---\n", "dir/kustomization.yaml": "resources:\n- a.yaml\n", "dir/a.yaml": configMap("a") + configMap("b"),
		"clusters/prod/db.yaml": kustomization("db", "path: db"), "db/a.yaml": configMap("a") + configMap("b"), "plain/a.yaml": configMap("a") + configMap("b"),
		".signalbox.yaml": "environments:\n- &entry {name: web, cluster: east}\n- {<<: *entry, name: plain}\n",
	}
	for name, save := range map[string]func(string) string{
		"CRLF": func(text string) string { return strings.ReplaceAll(text, "\n", "\r\n") },
		"BOM":  func(text string) string { return "\uFEFF" + text },
	} {
		saved := files{}
		for path, text := range clean {
			saved[path] = save(text)
		}
		found := find(t, saved).are("db", "plain", "web")
		for _, each := range found.names() {
			found.env(each).sends("ConfigMap/a ConfigMap/b")
		}
		found.env("plain").is(name+" cluster", found.env("plain").Cluster, "east")
	}
}

func FuzzDiscover(f *testing.F) {
	for _, seed := range []string{
		application("web", "path: dir, helm: {valueFiles: [$a/b]}"), applicationSet("{{a}}", "generators: ["+git("files: [{path: '*'}]")+"]"),
		kustomization("web", "path: ., postBuild: {substitute: {a: b}}"), release("db", gitChart+", valuesFrom: [{kind: Secret, name: a}]"), "resources: [dir]",
	} {
		f.Add(seed)
	}
	runner := engines()
	f.Fuzz(func(t *testing.T, text string) {
		repo := repository(probe("chart").with(files{"a.yaml": text, "dir/kustomization.yaml": text}))
		repo.Runner = runner
		found, err := discover.All(t.Context(), repo)
		if err != nil {
			t.Fatalf("one file's trouble failed the repository: %v", err)
		}
		seen := map[string]bool{}
		for _, environment := range found.Environments {
			if seen[environment.Name] {
				t.Errorf("two environments are named %q", environment.Name)
			}
			seen[environment.Name] = true
		}
	})
}

func BenchmarkDiscover(b *testing.B) {
	for _, count := range []int{200, 2000} {
		repo := files{}
		for i := range count {
			name := fmt.Sprintf("app-%d", i)
			repo["apps/"+name+".yaml"], repo["manifests/"+name+"/a.yaml"] = application(name, "path: manifests/"+name), deployment(name, "shop:1")
			for j := range 10 {
				repo[fmt.Sprintf("source/%s/%d.yaml", name, j)] = "unrelated: file\n"
			}
		}
		b.Run(fmt.Sprint(count, " Applications"), func(b *testing.B) {
			for b.Loop() {
				if found, err := discover.All(b.Context(), repository(repo)); err != nil || len(found.Environments) != count {
					b.Fatal(len(found.Environments), err)
				}
			}
		})
	}
}
