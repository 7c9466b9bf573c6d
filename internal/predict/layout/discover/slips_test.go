package discover_test

import (
	"strings"
	"testing"

	"github.com/signalbox-dev/signalbox/internal/files/tree"
	"github.com/signalbox-dev/signalbox/internal/predict/layout"
)

func TestAnObjectWithHalfItsTypeIsNotTakenForDeleted(t *testing.T) {
	for _, line := range []string{"apiVersion: apps/v1\n", "kind: Deployment\n"} {
		repo := files{"web/a.yaml": strings.Replace(deployment("web", "web:1"), line, "", 1)}
		find(t, repo).are("web").fails("web", "web/a.yaml", "give it an apiVersion and a kind")
		find(t, repo.with(files{"app.yaml": application("shop", "path: web")})).are("shop").fails("shop", "web/a.yaml", "give it an apiVersion and a kind")
	}
	values := files{"web/a.yaml": configMap("a"), "web/values.yaml": "kind: Deployment\nmetadata: {labels: {a: b}}\n"}
	find(t, values).env("web").sends("ConfigMap/a")
	find(t, values.with(files{"app.yaml": application("shop", "path: web")})).env("shop").sends("ConfigMap/a")
}

func TestABrokenFileIsNotTakenForDeleted(t *testing.T) {
	pod := "apiVersion: v1\nkind: Pod\nmetadata:\n  name: a\nspec: {}\n"
	base := files{"web/a.yaml": pod, "apps/app.yaml": application("shop", "path: dir"), "dir/a.yaml": configMap("a")}
	for _, text := range []string{strings.Replace(pod, "name: a", "name: {{ name }}", 1), strings.Replace(pod, "metadata", " metadata", 1)} {
		find(t, base.with(files{"web/a.yaml": text}), basedOn(base)).fails("web", "web/a.yaml")
		find(t, base.with(files{"web/a.yaml": text})).are("shop")
	}
	find(t, base.with(files{"apps/app.yaml": application("shop", "path: dir, helm: {values: 'a: {{ b }}'")}), basedOn(base)).fails("apps/app.yaml", "line")

	find(t, base.with(files{"web/a.yaml": " " + pod})).fails("web", "web/a.yaml")

	misspelt := func(name string) files {
		return base.with(files{name: strings.Replace(base[name], "metadata", "metdata", 1)})
	}
	find(t, misspelt("web/a.yaml")).env("web").sends("Pod/")
	find(t, misspelt("apps/app.yaml")).fails("apps/app.yaml", "metadata.name")
	find(t, files{"audit.yaml": "apiVersion: audit.k8s.io/v1\nkind: Policy\nrules: []", "tool.yaml": "apiVersion: tool.example/v1\nkind: Config\nspec: {}"}).are()
}

func TestWhatIsNotCheckedIsSaid(t *testing.T) {
	find(t, files{"README.md": "", "prod/live/values.yaml": ""}).are().notes("No environment was found")
	find(t, files{"cicd.yaml": "deploy: {target: ecs}", "prod/live/values.yaml": ""}).are().notes("deploy.target is ecs")
	empty := find(t, files{"apps/app.yaml": application("shop", "path: dir"), "dir/below/a.yaml": configMap("a")}).env("shop")
	empty.is("notes", empty.Notes, []string{"Application/shop in apps/app.yaml renders no object."})

	named := func(repo *layout.Repository) { repo.Name = "gitops-shop" }
	repo := files{"overlay/kustomization.yaml": "resources: [a.yaml]", "overlay/a.yaml": configMap("a"), "prod/live/values.yaml": ""}
	find(t, repo, named).are("overlay").notes("not checked: prod/live/values.yaml")
	find(t, repo.with(files{"prod/live/release.yaml": ""}), named).are("overlay", "prod/live").fails("prod/live", "no chart is named")
}

func TestAnApplicationNeedsADestination(t *testing.T) {
	app := strings.Replace(application("shop", "path: web"), "destination", "target", 1)
	find(t, files{"app.yaml": app, "web/a.yaml": configMap("a")}).fails("shop", "has no spec.destination")
}

func TestADeclarationIsHeldToItsSchema(t *testing.T) {
	web, db, app := kustomization("web", "path: dir"), release("web", gitChart), application("web", "path: dir")
	edited := func(text, old, replacement string) string { return strings.Replace(text, old, replacement, 1) }
	set := func(fields string) string {
		return applicationSet("web", "generators: [{list: {elements: [{}]}}]\n"+fields)
	}
	for name, tc := range map[string]struct{ declaration, want, text string }{
		"a sound Kustomization": {web, "", ""},
		"a sound HelmRelease":   {edited(db, "spec: {", "spec: {values: {prun: x}, "), "", ""},
		"a sound Application":   {app, "", ""},
		"a sound set":           {set(""), "", ""},

		"a lost letter":        {kustomization("web", "path: dir, targetNamespce: a"), "deny unknown-field", "spec.targetNamespce is not a field, and server-side apply refuses it; write targetNamespace"},
		"swapped letters":      {kustomization("web", "path: dir, wiat: true"), "deny unknown-field", "write wait"},
		"a slip in a list":     {kustomization("web", "path: dir, images: [{name: a}, {name: b, newtag: x}]"), "deny unknown-field", "spec.images[1].newtag"},
		"a slip in a release":  {release("web", gitChart+", install: {createNamespaces: true}"), "deny unknown-field", "write createNamespace"},
		"a slip in a source":   {web + fluxSource("GitRepository", "flux-system", "url: '"+ownURL+"', ref: {brach: a}"), "deny unknown-field", "GitRepository/flux-system spec.ref.brach"},
		"perhaps a new field":  {kustomization("web", "path: dir, telemetry: {}"), "undecided unknown-field", "spec.telemetry"},
		"a required field":     {edited(web, "prune: true, ", ""), "undecided required-field", "spec.prune"},
		"a duration in days":   {edited(web, "5m", "1d"), "deny duration", "spec.interval"},
		"a bare number":        {edited(db, "5m", "300"), "deny duration", "spec.interval"},
		"a variable":           {edited(web, "5m", "'${EVERY}'"), "", ""},
		"a version never made": {edited(db, "io/v2", "io/v1"), "deny version", "write helm.toolkit.fluxcd.io/v2"},

		"a slip in helm":     {application("web", "path: chart, helm: {valuesFiles: [prod.yaml], version: v3}"), "warn unknown-field", "spec.source.helm.valuesFiles is not a field, and has no effect; write valueFiles"},
		"a slip in sources":  {applicationOf("web", "sources: ["+source("path: dir, revision: main")+"]"), "warn unknown-field", "spec.sources[0].revision"},
		"a misplaced field":  {applicationOf("web", "helm: {}, source: "+source("path: dir")), "warn unknown-field", "spec.helm"},
		"a slip in a policy": {edited(app, "spec: {", "spec: {syncPolicy: {syncOption: []}, "), "warn unknown-field", "write syncOptions"},
		"a slip in a set":    {set("gotemplate: true"), "warn unknown-field", "ApplicationSet/set spec.gotemplate"},
		"two destinations":   {edited(app, here, here+", name: in-cluster"), "deny invalid-spec", "both a name and a server"},
		"no cluster":         {edited(app, here+", ", ""), "undecided required-field", "spec.destination.server"},
		"no path":            {application("web", "targetRevision: HEAD"), "deny invalid-spec", "neither a path nor a chart"},
		"no chart version":   {application("web", "chart: web"), "deny invalid-spec", "targetRevision"},
	} {
		t.Run(name, func(t *testing.T) {
			find(t, probe("chart").with(files{"apps/web.yaml": tc.declaration, "dir/a.yaml": configMap("a")})).named("web").opposed(tc.want, tc.text)
		})
	}
}

func TestAGeneratedApplicationNeedsAValidName(t *testing.T) {
	repo := files{"set.yaml": applicationSet("{{.name}}", "generators: [{list: {elements: [{name: a}]}}]"), "dir/a.yaml": configMap("a")}
	find(t, repo).env("{{.name}}").opposed("deny name", "metadata.name")
}

func TestASetThatASlipEmptiesIsReported(t *testing.T) {
	repo := files{"set.yaml": applicationSet("web", "generators: [{list: {element: [{name: a}]}}]")}
	find(t, repo).are("set").env("set").opposed("warn unknown-field", "write elements")
}

func TestADeclarationInAMistypedGroupIsNamed(t *testing.T) {
	repo := files{"apps/web.yaml": strings.Replace(kustomization("web", "path: dir"), ".toolkit", "", 1)}
	find(t, repo).fails("web", "write the group kustomize.toolkit.fluxcd.io")
}

func TestFluxLeavesSymlinksOut(t *testing.T) {
	with := func(content files, link, target string) result {
		content = probe("chart").with(files{"shared/a.yaml": configMap("shared"), "dir/b.yaml": configMap("b")}, content)
		all := map[string]tree.File{link: {Kind: tree.Symlink, Data: []byte(target)}}
		for name, text := range content {
			all[name] = tree.File{Data: []byte(text)}
		}
		linked, err := tree.Snapshot(all)
		if err != nil {
			t.Fatal(err)
		}
		return find(t, nil, func(repo *layout.Repository) { repo.Files = linked })
	}
	web := files{"apps/web.yaml": kustomization("web", "path: dir")}
	with(web, "dir/a.yaml", "../shared/a.yaml").env("web").sends("ConfigMap/b").warns("symlink")
	with(web, "dir/README.md", "../shared/a.yaml").env("web").warns()
	with(web.with(files{"dir/kustomization.yaml": "resources: [more/a.yaml]"}), "dir/more", "../shared").fails("web", "leaves the symlink dir/more out")
	with(files{"apps/web.yaml": kustomization("web", "path: alias")}, "alias", "dir").fails("web", "leaves the symlink alias out")
	with(files{"apps/web.yaml": release("web", gitChart)}, "chart/templates/a.yaml", "../../shared/a.yaml").env("web").sends("ConfigMap/probe").warns("symlink")
	with(files{"apps/web.yaml": application("web", "path: dir")}, "dir/a.yaml", "../shared/a.yaml").env("web").sends("ConfigMap/b ConfigMap/shared").warns()
}

func TestASparseCheckoutHoldsOnlyItsDirectories(t *testing.T) {
	with := func(dirs string) result {
		return find(t, files{
			"apps/web.yaml":                kustomization("web", "path: envs/prod") + fluxSource("GitRepository", "flux-system", "url: '"+ownURL+"', ref: {branch: main}, sparseCheckout: ["+dirs+"]"),
			"envs/prod/kustomization.yaml": "resources: [../../base]", "base/kustomization.yaml": "resources: [a.yaml]", "base/a.yaml": configMap("a"),
		})
	}
	with("./envs/prod/, base").env("web").sends("ConfigMap/a")
	with("envs/prod").fails("web", "base")
	with("base").fails("web", "spec.sparseCheckout")
}

func TestFluxRefusesWhatAChartRepeats(t *testing.T) {
	with := func(fields, template string) environment {
		return find(t, probe("chart").with(files{"apps/web.yaml": release("web", gitChart+fields), "chart/templates/more.yaml": template})).env("web")
	}
	hook := object("v1", "ConfigMap", "name: probe, annotations: {helm.sh/hook: pre-install}", "data: {a: b, a: c}")
	with("", configMap("probe")).opposed("deny repeated", "renders an object twice")
	with("", hook).opposed("deny repeated", "repeated key")
	with(", postRenderStrategy: nohooks", hook).opposed("", "")
}

func TestAnInputThatNoKustomizationListsIsUndecided(t *testing.T) {
	repo := probe("chart").with(files{
		"clusters/prod/apps.yaml": kustomization("apps", "path: apps"), "apps/values.yaml": data("ConfigMap", "values", "data: {values.yaml: 'a: b'}"),
		"apps/web.yaml": release("web", gitChart+", valuesFrom: [{kind: ConfigMap, name: values}]"),
	})
	find(t, repo.with(files{"apps/kustomization.yaml": "resources: [web.yaml, values.yaml]"})).env("web").warns()
	find(t, repo.with(files{"apps/kustomization.yaml": "resources: [web.yaml]"})).env("web").warns("unlisted?")
}

func TestSettingsThatSayNothingChooseNoRenderer(t *testing.T) {
	repo := files{"dir/kustomization.yaml": "resources: [a.yaml]\nnamePrefix: built-", "dir/a.yaml": configMap("a")}
	for fields, want := range map[string]string{
		"directory: {recurse: false, jsonnet: {}}": "ConfigMap/built-a", "helm: {valueFiles: []}, kustomize: {nameSuffix: -z}": "ConfigMap/built-a-z",
		"directory: {include: a.yaml}, kustomize: {}": "ConfigMap/a",
	} {
		find(t, repo.with(files{"app.yaml": application("web", "path: dir, "+fields)})).env("web").sends(want)
	}
}

func TestAnApplicationMayLieBesideItsChart(t *testing.T) {
	repo := probe("apps/web").with(files{"apps/web/application.yaml": application("web", "path: apps/web, helm: {values: 'a: set'}"), "apps/web/sample.yaml": configMap("a")})
	find(t, repo).are("web").env("web").values(`{"a":"set","b":"chart","c":"chart","d":"chart"}`)
}

func TestAFieldOfTheWrongTypeIsNamedAsItIsWritten(t *testing.T) {
	find(t, files{"app.yaml": application("web", "path: dir, targetRevision: 1.10")}).fails("web", "spec.source.targetRevision must be a string")
	find(t, files{"app.yaml": kustomization("web", "targetNamespace: [a]")}).fails("web", "spec.targetNamespace must be a string")
}

func TestAChartInGitIsTakenFromTheSourcesArtifact(t *testing.T) {
	repo := probe("chart").with(files{"apps/web.yaml": release("web", gitChart), ".sourceignore": "/*\n!/apps/"})
	find(t, repo).fails("web", "left out", ".sourceignore")
}

func TestAMistypedKindOfFluxOperatorIsNamed(t *testing.T) {
	find(t, files{"flux.yaml": operator("Fluxinstance", "flux", "distribution: {version: 2.x}")}).fails("flux", "write FluxInstance")
	find(t, files{"set.yaml": operator("Resourceset", "set", "resources: []")}).fails("set", "write ResourceSet")
}
