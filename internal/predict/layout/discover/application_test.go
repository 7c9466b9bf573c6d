package discover_test

import (
	"fmt"
	"testing"

	"github.com/signalbox-dev/signalbox/internal/predict/layout"
)

const here = "server: 'https://kubernetes.default.svc'"

// applicationOf makes an Application from the fields of its spec, less the destination.
func applicationOf(name, fields string) string {
	return object("argoproj.io/v1alpha1", "Application", "name: "+name+", namespace: argocd",
		fmt.Sprintf("spec: {project: default, destination: {%s, namespace: shop}, %s}", here, fields))
}

func source(fields string) string { return "{repoURL: '" + ownURL + "', " + fields + "}" }

func application(name, fields string) string { return applicationOf(name, "source: "+source(fields)) }

func TestHelmValuesHaveArgoCDsPrecedence(t *testing.T) {
	repo := probe("chart").with(files{
		"chart/one.yaml": "a: one\nb: one\nc: one\n", "two.yaml": "b: two\nc: two\n", "chart/note.txt": "x,y=z",
		"chart/all/1.yaml": "a: 1\nb: 1\n", "chart/all/2.yaml": "a: 2\nb: 2\nc: 2\n", "chart/all/0/deep.yaml": "c: deep\n", "web.yaml": "d: named\n",
	})
	for name, tc := range map[string]struct{ helm, want string }{
		"files in order, from the chart and from the root": {`valueFiles: [one.yaml, /two.yaml]`, `{"a":"one","b":"two","c":"two","d":"chart"}`},
		"inline over files, parameters over inline": {
			`valueFiles: [one.yaml], values: "b: inline\nc: inline", parameters: [{name: c, value: "3"}]`, `{"a":"one","b":"inline","c":3,"d":"chart"}`},
		"valuesObject replaces values whole": {`values: "a: text\nb: text", valuesObject: {a: object}`, `{"a":"object","b":"chart","c":"chart","d":"chart"}`},
		"string and file parameters": {
			`parameters: [{name: a, value: "1", forceString: true}, {name: b, value: "x,y"}, {name: c, value: "{x,y}"}], fileParameters: [{name: d, path: note.txt}]`,
			`{"a":"1","b":"x,y","c":["x","y"],"d":"x,y=z"}`},
		"a glob in lexical order":           {`valueFiles: ["all/*.yaml"]`, `{"a":2,"b":2,"c":2,"d":"chart"}`},
		"a listed file keeps its position":  {`valueFiles: [all/2.yaml, "all/*.yaml"]`, `{"a":1,"b":1,"c":2,"d":"chart"}`},
		"** takes files before directories": {`valueFiles: ["all/**/*.yaml"]`, `{"a":2,"b":2,"c":"deep","d":"chart"}`},
		"missing files may be ignored":      {`valueFiles: [no.yaml, "no/*.yaml"], ignoreMissingValueFiles: true`, `{"a":"chart","b":"chart","c":"chart","d":"chart"}`},
		"the build environment": {
			`valueFiles: ["../$ARGOCD_APP_NAME.yaml"], parameters: [{name: a, value: "$ARGOCD_APP_NAMESPACE$$$OTHER"}]`, `{"a":"shop$","b":"chart","c":"chart","d":"named"}`},
		"null deletes a default": {`values: "a: null"`, `{"b":"chart","c":"chart","d":"chart"}`},
	} {
		t.Run(name, func(t *testing.T) {
			find(t, repo.with(files{"app.yaml": application("web", "path: chart, helm: {"+tc.helm+"}")})).are("web").env("web").values(tc.want)
		})
	}
}

func TestAnApplicationThatCannotBeRenderedIsNamedAndOthersAreChecked(t *testing.T) {
	for name, tc := range map[string]struct{ spec, want string }{
		"a missing values file": {"source: " + source("path: chart, helm: {valueFiles: [no.yaml]}"), "chart/no.yaml does not exist"},
		"an empty glob":         {"source: " + source(`path: chart, helm: {valueFiles: ["no/*.yaml"]}`), "no values file matches"},
		"values outside":        {"source: " + source(`path: chart, helm: {valueFiles: [../../x.yaml], ignoreMissingValueFiles: true}`), "outside the repository"},
		"values at a URL":       {"source: " + source(`path: chart, helm: {valueFiles: ["https://files.example/v.yaml"]}`), "not fetched"},
		"a plugin":              {"source: " + source("path: chart, plugin: {name: tanka}"), "plugin tanka"},
		"two types":             {"source: " + source("path: chart, helm: {skipCrds: true}, directory: {recurse: true}"), "more than one"},
		"a missing path":        {"source: " + source("path: gone"), "gone does not exist"},
		"a number for a string": {"source: " + source("path: chart, targetRevision: 1.10"), "targetRevision must be a string"},
		"no source":             {"info: []", "neither spec.source"},
		"an unreachable chart":  {"source: {repoURL: 'https://charts.example', chart: db, targetRevision: 1.0.0}", "https://charts.example/db@1.0.0: cannot be reached"},
		"an unknown ref":        {"sources: [" + source("path: chart, helm: {valueFiles: [$values/a.yaml]}") + "]", "ref: values"},
		"a chart as a ref":      {"sources: [{repoURL: 'https://charts.example', chart: db, ref: values}]", "is a chart"},
	} {
		t.Run(name, func(t *testing.T) {
			found := find(t, probe("chart").with(files{"apps.yaml": applicationOf("bad", tc.spec) + application("good", "path: chart")}), remotes(nil))
			found.are("bad", "good").fails("bad", tc.want, "Application/bad in apps.yaml").env("good").sends("ConfigMap/probe")
		})
	}
}

func TestHelmOptions(t *testing.T) {
	repo := probe("chart").with(files{
		"chart/crds/crd.yaml":        object("apiextensions.k8s.io/v1", "CustomResourceDefinition", "name: things.example.com", ""),
		"chart/templates/test.yaml":  object("v1", "Pod", "name: test, annotations: {helm.sh/hook: test}", ""),
		"chart/templates/gated.yaml": "{{ if .Capabilities.APIVersions.Has \"x.example/v1\" }}\n" + configMap("gated") + "{{ end }}",
		"chart/values.schema.json":   `{"properties": {"a": {"type": "string"}}}`,
		"apps.yaml": application("plain", "path: chart") + application("invalid", "path: chart, helm: {valuesObject: {a: 1}}") +
			application("tuned", `path: chart, helm: {releaseName: other, namespace: elsewhere, kubeVersion: "1.30", apiVersions: [x.example/v1],
  skipCrds: true, skipTests: true, skipSchemaValidation: true, valuesObject: {a: 1}}`),
	})
	found := find(t, repo).fails("invalid", "schema")
	found.env("plain").sends("ConfigMap/probe CustomResourceDefinition/things.example.com Pod/test").
		has("ConfigMap/probe", "data|release", "shop/plain").has("ConfigMap/probe", "data|kube", "33")
	found.env("tuned").sends("ConfigMap/gated ConfigMap/probe").has("ConfigMap/probe", "data|release", "elsewhere/other").has("ConfigMap/probe", "data|kube", "30")
}

func TestANullThatHelm3TreatsOtherwiseWarns(t *testing.T) {
	repo := probe("chart").with(files{"app.yaml": application("web", "path: chart"), "chart/values.yaml": "a: null\n"})
	if warnings := find(t, repo).env("web").Warnings; len(warnings) != 1 {
		t.Errorf("the warnings are %v, want one about Helm 3", warnings)
	}
}

func TestSourceFilesOverrideTheApplication(t *testing.T) {
	repo := probe("chart").with(files{
		"apps.yaml":                     application("web", "path: chart, helm: {releaseName: kept, valuesObject: {a: app}}") + application("other", "path: chart"),
		"chart/.argocd-source.yaml":     "path: ignored\nhelm: {parameters: [{name: b, value: all}]}",
		"chart/.argocd-source-web.yaml": "helm: {parameters: [{name: c, value: web}]}",
	})
	found := find(t, repo)
	found.env("web").values(`{"a":"app","b":"chart","c":"web","d":"chart"}`).has("ConfigMap/probe", "data|release", "shop/kept")
	found.env("other").values(`{"a":"chart","b":"all","c":"chart","d":"chart"}`).reads("chart/.argocd-source-other.yaml")
}

func TestSeveralSources(t *testing.T) {
	chart := "{repoURL: 'https://charts.example', chart: probe, targetRevision: 1.2.3, helm: {valueFiles: [own.yaml, $values/envs/prod/values.yaml]}}"
	repo := files{
		"app.yaml":              applicationOf("web", "sources: ["+chart+", "+source("path: first, ref: values")+", "+source("path: last")+", "+source("ref: unused")+"]"),
		"envs/prod/values.yaml": "a: ref\n",
		"first/a.yaml":          object("v1", "ConfigMap", "name: same", "data: {from: first}"),
		"last/a.yaml":           object("v1", "ConfigMap", "name: same, namespace: shop", "data: {from: last}"),
	}
	served := remotes(map[string]files{"https://charts.example/probe@1.2.3": probe("probe").with(files{"probe/own.yaml": "a: own\nb: own\n"})})
	web := find(t, repo, served).are("web").env("web").sends("ConfigMap/probe ConfigMap/same")
	web.values(`{"a":"ref","b":"own","c":"chart","d":"chart"}`).has("ConfigMap/same", "data|from", "last")
	web.is("the file of a remote template", web.object("ConfigMap/probe").File, "")

	find(t, repo, remotes(nil)).are("web").fails("web", "cannot be reached").named("web").reads("envs/prod/values.yaml", "last/a.yaml")
}

func TestKustomizeOverrides(t *testing.T) {
	repo := files{
		"web/kustomization.yaml":   "resources: [web.yaml]\nnamePrefix: old-\nimages: [{name: shop, newName: mirror/shop, newTag: '1'}]\ncommonLabels: {team: a}\n",
		"web/web.yaml":             deployment("web", "shop:0"),
		"extra/kustomization.yaml": "kind: Component\nconfigMapGenerator: [{name: extra, options: {disableNameSuffixHash: true}}]\n",
		"apps.yaml": application("all", `path: web, kustomize: {namePrefix: new-, nameSuffix: -x, namespace: other, images: ["shop=new/shop:2"],
  replicas: [{name: web, count: "3"}], commonLabels: {app.io/of: $ARGOCD_APP_NAME}, commonAnnotations: {note: $KEPT},
  components: [../extra, ../gone], ignoreMissingComponents: true,
  patches: [{target: {kind: Deployment}, patch: '[{"op": "add", "path": "/spec/paused", "value": true}]'}]}`) +
			application("unselected", `path: web, kustomize: {commonLabels: {tier: b}, labelWithoutSelector: true, images: ["shop:3"]}`) +
			application("clash", `path: web, kustomize: {commonLabels: {team: b}}`) +
			application("forced", `path: web, kustomize: {commonLabels: {team: b}, forceCommonLabels: true, images: ["shop=*:4"]}`),
	}
	found := find(t, repo).are("all", "clash", "forced", "unselected").fails("clash", "forceCommonLabels")
	const web = "Deployment/new-web-x"
	found.env("all").sends("ConfigMap/new-extra-x "+web).has(web, imagePath, "new/shop:2").has(web, "spec|replicas", 3).has(web, "spec|paused", true).
		has(web, "metadata|namespace", "other").has(web, "spec|selector|matchLabels|app.io/of", "all").has(web, "metadata|annotations|note", "$KEPT")
	found.env("unselected").has("Deployment/old-web", "metadata|labels|tier", "b").has("Deployment/old-web", "spec|selector|matchLabels|tier", nil).
		has("Deployment/old-web", imagePath, "shop:3")
	found.env("forced").has("Deployment/old-web", "metadata|labels|team", "b").has("Deployment/old-web", imagePath, "mirror/shop:4")
}

func TestDirectorySources(t *testing.T) {
	repo := files{
		"dir/a.yaml": configMap("a"), "dir/b.yml": configMap("b"), "dir/c.json": `{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "c"}}`,
		"dir/skipped.yaml": "# +argocd:skip-file-rendering\n" + configMap("skipped"), "dir/values.yaml": "just: values\n", "dir/notes.txt": configMap("text"),
		"dir/sub/d.yaml": configMap("d"), "dir/sub/deep/e.yaml": configMap("e"),
	}
	for options, want := range map[string]string{
		"":              "ConfigMap/a ConfigMap/b ConfigMap/c",
		"recurse: true": "ConfigMap/a ConfigMap/b ConfigMap/c ConfigMap/d ConfigMap/e",
		"recurse: true, include: '{*.yaml,*.json}', exclude: 'sub/*e.yaml'": "ConfigMap/a ConfigMap/c ConfigMap/d",
	} {
		web := find(t, repo.with(files{"app.yaml": application("web", "path: dir, directory: {"+options+"}")})).are("web").env("web").sends(want)
		web.is("namespace", web.Namespace, "shop")
	}
	broken := repo.with(files{"app.yaml": application("web", "path: dir"), "dir/a.yaml": configMap("a") + "  bad: [\n"})
	find(t, broken).are("web").fails("web", "dir/a.yaml")
}

func TestJsonnet(t *testing.T) {
	repo := files{
		"dir/main.jsonnet":   "local lib = import 'make.libsonnet';\nfunction(count, name) [lib(name + count), lib(std.extVar('other'))]",
		"lib/make.libsonnet": "function(name) {apiVersion: 'v1', kind: 'ConfigMap', metadata: {name: name}}",
		"out/main.jsonnet":   "importstr '../../outside'",
		"apps.yaml": application("out", "path: out") + application("web", `path: dir, directory: {jsonnet: {libs: [lib],
  tlas: [{name: count, value: "1 + 1", code: true}, {name: name, value: $ARGOCD_APP_NAME}], extVars: [{name: other, value: ext}]}}`),
	}
	find(t, repo).fails("out", "outside the repository").env("web").sends("ConfigMap/ext ConfigMap/web2").reads("lib/make.libsonnet")
}

func TestTrackingMarks(t *testing.T) {
	const id, label = "metadata|annotations|argocd.argoproj.io/tracking-id", "metadata|labels|app.kubernetes.io/instance"
	repo := files{
		"app.yaml":   application("web", "path: dir"),
		"dir/a.yaml": deployment("web", "shop:1") + object("apiextensions.k8s.io/v1", "CustomResourceDefinition", "name: crd", ""),
	}
	find(t, repo).env("web").has("Deployment/web", id, "web:apps/Deployment:shop/web").has("Deployment/web", label, nil).has("CustomResourceDefinition/crd", id, nil)
	find(t, repo.with(files{".signalbox.yaml": "argocd: {trackingMethod: label}"})).env("web").has("Deployment/web", id, nil).has("Deployment/web", label, "web")
	config := object("v1", "ConfigMap", "name: argocd-cm", "data: {application.resourceTrackingMethod: annotation+label, application.instanceLabelKey: owner}")
	find(t, repo.with(files{"argocd/cm.yaml": config})).are("web").env("web").
		has("Deployment/web", id, "web:apps/Deployment:shop/web").has("Deployment/web", "metadata|labels|owner", "web")
}

func TestHooksAndOrder(t *testing.T) {
	job := func(name, annotations string) string {
		return object("batch/v1", "Job", "name: "+name+", annotations: {"+annotations+"}", "")
	}
	helmOnly := job("post", "helm.sh/hook: post-install") + job("test", "helm.sh/hook: test") + object("x.example/v1", "Thing", "name: a", "") +
		job("late", "argocd.argoproj.io/sync-wave: '2'") + deployment("web", "shop:1") + object("v1", "Namespace", "name: z", "") + job("pre", "helm.sh/hook: pre-upgrade")
	generated := object("batch/v1", "Job", "generateName: run-, annotations: {argocd.argoproj.io/hook: PreSync}", "")
	found := find(t, files{
		"apps.yaml":   application("helm", "path: helm") + application("mixed", "path: mixed"),
		"helm/a.yaml": helmOnly, "mixed/a.yaml": job("post", "helm.sh/hook: post-install") + generated + generated + job("skip", "argocd.argoproj.io/hook: Skip"),
	})
	found.env("helm").sends("Job/pre Namespace/z Deployment/web Thing/a Job/late Job/post Job/test")
	found.env("mixed").sends("Job/run- Job/run- Job/post")
}

func TestCreateNamespace(t *testing.T) {
	const managed = ", syncPolicy: {syncOptions: [CreateNamespace=true], managedNamespaceMetadata: {labels: {level: strict}, annotations: {note: x}}}"
	repo := files{"dir/a.yaml": configMap("a"), "own/a.yaml": object("v1", "Namespace", "name: shop, labels: {level: own}", "")}
	app := func(name, dir, policy string) files {
		return files{name + ".yaml": applicationOf(name, "source: "+source("path: "+dir)+policy)}
	}
	bare := app("web", "dir", ", syncPolicy: {syncOptions: [CreateNamespace=true]}")
	find(t, bare.with(files{"dir/a.yaml": configMap("a")})).env("web").sends("Namespace/shop ConfigMap/a")
	find(t, repo.with(app("web", "dir", ", syncPolicy: {managedNamespaceMetadata: {labels: {level: strict}}}"))).env("web").sends("ConfigMap/a")
	find(t, repo.with(app("web", "dir", managed))).env("web").has("Namespace/shop", "metadata|labels|level", "strict").has("Namespace/shop", "metadata|annotations|note", "x")
	find(t, repo.with(app("web", "own", managed))).env("web").sends("Namespace/shop").has("Namespace/shop", "metadata|labels|level", "own")

	web := find(t, repo.with(bare, app("spaces", "own", ""))).env("web").sends("ConfigMap/a")
	web.is("neighbours", refs(web.Neighbours), "Namespace/shop")
}

func TestSyncOptionsAndIdentity(t *testing.T) {
	project := object("argoproj.io/v1alpha1", "AppProject", "name: default", "spec: {destinationServiceAccounts: [{server: '*', namespace: 'sh*', defaultServiceAccount: deployer}]}")
	repo := files{"dir/a.yaml": configMap("a"), "apps.yaml": application("usual", "path: dir") +
		applicationOf("forced", "source: "+source("path: dir")+", syncPolicy: {syncOptions: [Replace=true, Force=true]}")}
	usual, forced := find(t, repo).env("usual"), find(t, repo.with(files{"project.yaml": project})).are("forced", "usual").env("forced")
	usual.is("server, projects", []any{usual.Deployer.Argo.Server, len(usual.Deployer.Argo.Projects)}, []any{"https://kubernetes.default.svc", 0})
	forced.is("tool, projects", []any{string(forced.Deployer.Tool), len(forced.Deployer.Argo.Projects)}, []any{"Argo CD", 1})
}

func TestAppOfApps(t *testing.T) {
	to := func(name, destination, dir string) string {
		return object("argoproj.io/v1alpha1", "Application", "name: "+name, "spec: {destination: {"+destination+"}, source: "+source("path: "+dir)+"}")
	}
	repo := files{
		"apps/root.yaml": application("root", "path: apps"), "apps/edge.yaml": to("edge", "name: edge-1", "edge"),
		"edge/web.yaml": to("web", here, "web") + to("far", "server: 'https://far.example:6443'", "web"), "web/a.yaml": configMap("a"),
	}
	found := find(t, repo).are("edge", "far", "root", "web")
	root := found.env("root").sends("Application/edge Application/root")
	root.is("clusters", []string{root.Cluster, found.env("edge").Cluster, found.env("web").Cluster, found.env("far").Cluster}, []string{"", "edge-1", "edge-1", "far.example"})

	found = find(t, repo.with(files{"apps/bad.yaml": "apiVersion: v1\nkind: [\nmetadata:"})).are("edge", "far", "root", "web").fails("root", "apps/bad.yaml")
	found.env("web").sends("ConfigMap/a")
}

func TestAnEndlessChainOfApplicationsEnds(t *testing.T) {
	found := find(t, files{
		"app.yaml": application("a", "path: chart"), "chart/Chart.yaml": "apiVersion: v2\nname: chain\nversion: 1.0.0\n",
		"chart/templates/next.yaml": application("{{ .Release.Name }}a", "path: chart"),
	})
	found.fails(found.names()[len(found.Environments)-1], "break the chain")
}

func TestWhichSourcesSeeTheChange(t *testing.T) {
	other := files{"dir/a.yaml": configMap("other")}
	noRemote := func(repo *layout.Repository) { repo.URL, repo.Branch, repo.Name = "", "", "checkout" }
	for name, tc := range map[string]struct {
		url, revision, want string
		option              func(*layout.Repository)
	}{
		"with .git":                    {url: ownURL + ".git/", revision: "HEAD", want: "head"},
		"over SSH":                     {url: "git@git.example:shop/fleet.git", revision: "refs/heads/main", want: "head"},
		"over SSH with no colon":       {url: "git@git.example/Shop/fleet", want: "head"},
		"the repository of a fork":     {url: "https://git.example/upstream/fleet", want: "head"},
		"a checkout with no remote":    {url: "https://git.example/a/b", revision: "master", want: "head", option: noRemote},
		"a tag":                        {url: ownURL, revision: "v1", want: "other"},
		"another branch":               {url: ownURL, revision: "main", want: "other", option: func(r *layout.Repository) { r.Branch = "next" }},
		"a revision that is not local": {url: ownURL, revision: "v2", want: "other"},
		"another repository":           {url: "https://git.example/shop/other", want: "other"},
	} {
		t.Run(name, func(t *testing.T) {
			options := []func(*layout.Repository){
				revisions(map[string]files{"v1": other, "main": other}), remotes(map[string]files{ownURL + "@v2": other, "https://git.example/shop/other": other}),
			}
			if tc.option != nil {
				options = append(options, tc.option)
			}
			app := applicationOf("web", fmt.Sprintf("source: {repoURL: %q, targetRevision: %q, path: dir}", tc.url, tc.revision))
			found := find(t, files{"app.yaml": app, "dir/a.yaml": configMap("head")}, options...)
			if found.env("web").sends("ConfigMap/" + tc.want); name != "another repository" {
				found.are("web")
			}
		})
	}
}

func TestNamesakesAreToldApart(t *testing.T) {
	on := func(cluster string) string {
		return object("argoproj.io/v1alpha1", "Application", "name: twin", "spec: {destination: {name: "+cluster+"}, source: "+source("path: dir")+"}")
	}
	repo := files{"dir/a.yaml": configMap("a"), "prod/web.yaml": application("web", "path: dir"), "prod/db.yaml": application("db", "path: dir")}
	alone := find(t, repo).are("db", "web").env("web")
	found := find(t, repo.with(files{"test/web.yaml": application("web", "path: dir"), "x/twins.yaml": on("east") + on("west")}))
	prod := found.are("east/twin", "prod/db", "prod/web", "test/web", "west/twin").env("prod/web")
	prod.is("key", prod.Key, alone.Key).is("shares an installation with its namesake", prod.Installation == found.env("test/web").Installation, false)
}
