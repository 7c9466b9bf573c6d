package discover_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/signalbox-dev/signalbox/internal/files/tree"
	"github.com/signalbox-dev/signalbox/internal/predict/layout"
)

func (r result) undeployed(want ...string) result {
	r.Helper()
	var got []string
	for _, environment := range r.Environments {
		if environment.Undeployed {
			got = append(got, environment.Name)
		}
	}
	if fmt.Sprint(got) != fmt.Sprint(want) {
		r.Errorf("undeployed: %q, want %q", got, want)
	}
	return r
}

func TestWhatARepositoryDoesNotDeclareIsNotDeployed(t *testing.T) {
	rest := files{
		"tests/data/a.yaml": configMap("a"), "old/kustomization.yaml": "resources: [a.yaml]", "old/a.yaml": configMap("a"),
	}
	find(t, rest).undeployed()
	find(t, rest.with(files{"argocd/web.yaml": application("web", "path: tests/data"), "argocd/a.yaml": configMap("beside")})).undeployed("old")
	find(t, rest.with(files{"examples/web.yaml": application("web", "path: tests/data")})).undeployed()
	find(t, rest.with(files{"argocd/web.yaml": application("web", "path: tests/data"), ".signalbox.yaml": "environments: [{path: old}]"})).undeployed()
	find(t, rest.with(files{
		"clusters/prod/apps.yaml": kustomization("apps", "path: apps"), "clusters/prod/more/a.yaml": configMap("along"),
		"apps/kustomization.yaml": "resources: [a.yaml]", "apps/a.yaml": configMap("a"),
		"apps/off/ks.yaml": kustomization("paused", "path: old"), "stray/patch.yaml": release("patch", "values: {}"),
	})).undeployed("patch", "paused", "tests/data")
}

func TestARootThatDeclaresItselfIsBuiltAsFluxBuildsIt(t *testing.T) {
	repo := files{"shared/web.yaml": kustomization("web", "path: 'web/${N}'"), "web/one/a.yaml": configMap("one"), "web/two/a.yaml": configMap("two")}
	for _, name := range []string{"one", "two"} {
		dir := "clusters/dev/" + name
		repo[dir+"/kustomization.yaml"] = "resources: [sync.yaml, ../../../shared/web.yaml]"
		repo[dir+"/sync.yaml"] = kustomization("root", "path: "+dir+", commonMetadata: {labels: {of: '${N}'}}, postBuild: {substituteFrom: [{kind: ConfigMap, name: vars}]}") +
			data("ConfigMap", "vars", "data: {'N': "+name+"}")
	}
	found := find(t, repo).are("clusters/dev/one/root", "clusters/dev/one/web", "clusters/dev/two/root", "clusters/dev/two/web").undeployed()
	one, two := found.env("clusters/dev/one/web").sends("ConfigMap/one"), found.env("clusters/dev/two/web").sends("ConfigMap/two")
	one.is("shares its cluster", one.Installation == two.Installation, false)
}

func TestPoliciesAreKnownByWhatTheyAre(t *testing.T) {
	policy := object("kyverno.io/v1", "ClusterPolicy", "name: a", "spec: {}")
	find(t, files{
		"refund-policy/a.yaml": configMap("a"), "policies/a.yaml": policy + deployment("web", "web"), "rules/a.yaml": policy,
	}).are("policies", "refund-policy").notes("policies, and not for environments: rules")
}

func TestAChangedInputThatNothingReadsIsNamed(t *testing.T) {
	base := probe("chart")
	head := base.with(files{
		"config/prod.values.yaml": "x: 1", "config/east.yaml": "a: 1", "helmfile.yaml": "releases: []", "mkdocs.yml": "site_name: a",
		"chart/ci/test-values.yaml": "a: 1", "chart/values-prod.yaml": "a: 1",
	})
	find(t, head, func(repo *layout.Repository) { repo.Trusted = tree.Of(base) }).
		are("chart@prod", "config/east.yaml", "config/prod.values.yaml", "helmfile.yaml").undecided("config/east.yaml", "Helm values")
}

func TestPlugins(t *testing.T) {
	repo := probe("chart").with(files{
		"chart/prod.yaml": "a: prod", "common/size.cue": "", "base/kustomization.yaml": "resources: [a.yaml]", "base/a.yaml": configMap("a"),
		"site/kustomization.yaml": "resources: [../base]",
	})
	with := func(path, script string) result {
		app := application("web", "path: "+path+", plugin: {name: ours, env: [{name: STAGE, value: prod}]}")
		return find(t, repo.with(files{
			"app.yaml":         strings.Replace(app, "name: web", "name: web, annotations: {argocd.argoproj.io/manifest-generate-paths: '.; /common'}", 1),
			"argo/values.yaml": fmt.Sprintf("configs: {cmp: {plugins: {ours: {generate: {command: [sh, -c], args: [%q]}}}}}", script),
		}))
	}
	with("site", "kustomize build --enable-helm").env("web").sends("ConfigMap/a")
	with("chart", `helm dep build >/dev/null && helm template $ARGOCD_APP_NAME . -n "$ARGOCD_APP_NAMESPACE" -f ${ARGOCD_ENV_STAGE}.yaml --set b=2`).
		env("web").values(`{"a":"prod","b":2,"c":"chart","d":"chart"}`).has("ConfigMap/probe", "data|release", "shop/web")
	for _, script := range []string{
		"kustomize build . | envsubst", "sed -i s/a/b/ a.yaml; kustomize build", "kustomize build other", "kustomize build $FLAGS",
		"helm template a . --post-renderer ./fill", "kustomize build `pwd`/other",
	} {
		with("site", script).undecided("web", "plugin ours").named("web").reads("base/a.yaml", "common/size.cue")
	}
	discovering := object("argoproj.io/v1alpha1", "ConfigManagementPlugin", "name: cue", "spec: {discover: {fileName: '*.cue'}, generate: {command: [cue, export]}}")
	find(t, repo.with(files{"plugin.yaml": discovering, "app.yaml": application("web", "path: common")})).undecided("web", "plugin cue")
}

func TestAnApplicationOutsideArgoCDsNamespaceHasItInItsName(t *testing.T) {
	app := application("web", "path: chart, helm: {parameters: [{name: a, value: $ARGOCD_APP_NAME}]}")
	find(t, probe("chart").with(files{"a.yaml": strings.Replace(app, "namespace: argocd", "namespace: team", 1) + application("other", "path: chart")})).
		env("web").values(`{"a":"team_web","b":"chart","c":"chart","d":"chart"}`).has("ConfigMap/probe", "data|release", "shop/web")
}

func TestAClientSideApplyLosesTheNullsOfValuesObject(t *testing.T) {
	repo := probe("chart").with(files{"apps/web.yaml": application("web", "path: chart, helm: {valuesObject: {a: null}}")})
	find(t, repo.with(files{"root.yaml": application("root", "path: apps")})).
		env("web").warns("null").values(`{"a":"chart","b":"chart","c":"chart","d":"chart"}`)
	find(t, repo.with(files{"root.yaml": applicationOf("root", "syncPolicy: {syncOptions: [ServerSideApply=true]}, source: "+source("path: apps"))})).
		env("web").warns().values(`{"b":"chart","c":"chart","d":"chart"}`)
}

func TestTwoSetsCannotOwnOneApplication(t *testing.T) {
	set := applicationSet("web", "generators: [{list: {elements: [{}]}}]")
	repo := files{"dir/a.yaml": configMap("a"), "sets.yaml": set + strings.Replace(set, "name: set", "name: other", 1)}
	find(t, repo).named("web").opposed("deny owner", "only one set")
}

func TestWhatTheValuesOfAnUndecidedSetNameIsDeployed(t *testing.T) {
	set := applicationSet("{{name}}", "generators: [{clusters: {selector: {matchLabels: {a: b}}}}]")
	find(t, probe("chart").with(files{
		"set.yaml":         strings.Replace(set, "path: dir", "path: chart, helm: {valueFiles: ['/addons/{{name}}.yaml']}", 1),
		"addons/east.yaml": "dns: {repoURL: '" + ownURL + "', path: dns}",
		"dns/a.yaml":       configMap("a"), "spare/a.yaml": configMap("a"),
	})).undeployed("spare")
}

func TestAnOverlayThatAnUnknownClusterMayGetIsStillJudged(t *testing.T) {
	set := applicationSet("{{name}}", "generators: [{clusters: {selector: {matchLabels: {a: b}}, values: {root: sites}}}]")
	found := find(t, files{
		"set.yaml":                      strings.Replace(set, "path: dir", "path: '{{values.root}}/{{name}}'", 1),
		"sites/east/kustomization.yaml": "resources: [a.yaml]", "sites/east/a.yaml": configMap("a"), "spare/a.yaml": configMap("a"),
	}).are("set", "sites/east", "spare").undeployed("spare").undecided("set", "matches none")
	found.named("set").reads("sites/east/a.yaml")
}

func TestWhatAChartThatCannotBeHadMayDeclareCountsAsDeployed(t *testing.T) {
	remote := applicationOf("apps", "source: {repoURL: 'https://charts.example', chart: apps, targetRevision: 1.0.0, "+
		"helm: {valuesObject: {repo: '"+ownURL+"', all: [{path: 'teams/*'}]}}}")
	find(t, files{
		"argocd/all.yaml": application("web", "path: web") + remote,
		"web/a.yaml":      configMap("a"), "teams/red/a.yaml": configMap("a"), "old/a.yaml": configMap("a"),
	}).undeployed("old")
}

func TestAnApplicationThatItsListLeavesOutIsSwitchedOff(t *testing.T) {
	find(t, files{
		"apps/kustomization.yaml": "resources: [web.yaml]", "apps/root.yaml": application("root", "path: apps"),
		"apps/web.yaml": application("web", "path: web"), "apps/old.yaml": application("old", "path: gone"), "web/a.yaml": configMap("a"),
	}).undeployed("old")
}

func TestAnArtifactMayBePushedFromADirectory(t *testing.T) {
	find(t, files{
		"k8s/flux/flux.yaml": operator("FluxInstance", "flux", "sync: {kind: OCIRepository, url: 'oci://registry.example/all', ref: main, path: ./prod}"),
		"k8s/prod/a.yaml":    configMap("a"),
	}).are("flux", "flux-system").env("flux-system").sends("ConfigMap/a").reads("k8s/prod/a.yaml")
}

func TestAKustomizePluginIsUndecidedButUnderFlux(t *testing.T) {
	repo := files{"site/kustomization.yaml": "generators: [a.yaml]", "site/a.yaml": object("tools.example/v1", "Maker", "name: a", "")}
	find(t, repo.with(files{"app.yaml": application("web", "path: site")})).undecided("web", "plugin Maker")
	web := find(t, repo.with(files{"app.yaml": kustomization("web", "path: site")})).fails("web", "Maker").named("web")
	web.is("cause", layout.CauseOf(web.Err), "")
}

func TestArgoCDsSettingsMayBeGenerated(t *testing.T) {
	find(t, files{
		"argo/kustomization.yaml": "configMapGenerator: [{name: argocd-cm, envs: [all.env], files: [application.instanceLabelKey=key]}]",
		"argo/all.env":            "# how\r\napplication.resourceTrackingMethod=label\r\n", "argo/key": "owner",
		"app.yaml": application("web", "path: web"), "web/a.yaml": configMap("a"),
	}).env("web").has("ConfigMap/a", "metadata|labels|owner", "web")
}

func TestAPatchOfADeclarationIsNotDeployed(t *testing.T) {
	repo := files{"clusters/prod/apps.yaml": kustomization("apps", "path: apps"), "apps/a.yaml": configMap("a")}
	stray := func(spec string) files {
		return repo.with(files{"local/ks.yaml": object("kustomize.toolkit.fluxcd.io/v1", "Kustomization", "name: other", "spec: {"+spec+"}")})
	}
	find(t, stray("suspend: true")).undeployed("other")
	find(t, stray("interval: 5m, path: apps")).undeployed().fails("other", "source")
}

func TestOnlyFluxGivesTheManagedByLabelNoVersion(t *testing.T) {
	repo := files{"web/kustomization.yaml": "resources: [a.yaml]\nbuildMetadata: [managedByLabel]", "web/a.yaml": configMap("a")}
	const label = "metadata|labels|app.kubernetes.io/managed-by"
	find(t, repo).env("web").has("ConfigMap/a", label, "kustomize-v5.8.1")
	find(t, repo.with(files{"a.yaml": application("web", "path: web")})).env("web").has("ConfigMap/a", label, "kustomize-v5.8.1")
	find(t, repo.with(files{"a.yaml": kustomization("web", "path: web")})).env("web").has("ConfigMap/a", label, "kustomize-(devel)")
}
