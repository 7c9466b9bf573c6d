package discover_test

import (
	"strings"
	"testing"
)

const (
	ownSource = "sourceRef: {kind: GitRepository, name: flux-system}"
	cipher    = "'ENC[AES256_GCM,data:c2VhbGVk,iv:aXY=,tag:dGFn,type:str]'"
	sopsBlock = "\nsops: {version: 3.9.0, mac: " + cipher + "}"
)

func fluxObject(group, kind, name, spec string) string {
	version := "v1"
	if kind == "HelmRelease" {
		version = "v2"
	}
	return object(group+".fluxcd.io/"+version, kind, "name: "+name+", namespace: flux-system", "spec: {interval: 5m, "+spec+"}")
}

func kustomizationOf(name, spec string) string {
	return fluxObject("kustomize.toolkit", "Kustomization", name, "prune: true, "+spec)
}

func kustomization(name, spec string) string { return kustomizationOf(name, ownSource+", "+spec) }

func fluxSource(kind, name, spec string) string {
	return fluxObject("source.toolkit", kind, name, spec)
}

func data(kind, name, fields string) string {
	return object("v1", kind, "name: "+name+", namespace: flux-system", fields)
}

func TestKustomizationEdits(t *testing.T) {
	repo := files{
		"clusters/prod/web.yaml": kustomization("web", `path: ./web, targetNamespace: shop, namePrefix: a-, nameSuffix: -z, components: [../extra], force: true,
  images: [{name: shop, newTag: "2"}], commonMetadata: {labels: {team: b}, annotations: {note: x}},
  patches: [{patch: '[{"op": "replace", "path": "/spec/replicas", "value": 4}]', target: {kind: Deployment}}]`),
		"web/kustomization.yaml":   "namespace: other\nresources: [web.yaml]\nlabels: [{pairs: {team: a}}]\nimages: [{name: shop, newName: mirror/shop}]",
		"web/web.yaml":             deployment("web", "shop:1"),
		"extra/kustomization.yaml": "kind: Component\nresources: [extra.yaml]", "extra/extra.yaml": configMap("extra"),
	}
	const ref = "Deployment/a-web-z"
	web := find(t, repo).are("web").env("web").sends("ConfigMap/a-extra-z "+ref).has(ref, imagePath, "mirror/shop:2").has(ref, "spec|replicas", 4).
		has(ref, "metadata|namespace", "shop").has(ref, "metadata|annotations", map[string]string{"note": "x"}).
		has(ref, "metadata|labels", map[string]string{"team": "b", "kustomize.toolkit.fluxcd.io/name": "web", "kustomize.toolkit.fluxcd.io/namespace": "flux-system"})
	web.is("cluster, user, tool", []any{web.Cluster, web.User.Name, string(web.Deployer.Tool)}, []any{"prod", "system:serviceaccount:flux-system:kustomize-controller", "Flux Kustomization"})
	web.is("position", web.object(ref).Position(), "web/web.yaml:2").reads("web/web.yaml", "extra/extra.yaml")
}

func TestAKustomizationIsGeneratedWhereThereIsNone(t *testing.T) {
	repo := files{
		"clusters/prod/web.yaml": kustomization("web", "path: ./web"), "web/a.yaml": configMap("a"), "web/sub/b.yml": configMap("b"),
		"web/unit/kustomization.yaml": "resources: [c.yaml]", "web/unit/c.yaml": configMap("c"), "web/unit/unlisted.yaml": configMap("unlisted"),
		"web/.sops.yaml": "creation_rules: []", "web/data.json": "{}",
	}
	find(t, repo).are("web").env("web").sends("ConfigMap/a ConfigMap/b ConfigMap/c")
	stray := repo.with(files{"web/values.yaml": "replicas: 2"})
	find(t, stray).are("web").fails("web", "web/values.yaml", "not a Kubernetes object")
	find(t, stray.with(files{".sourceignore": "/*\r\n!/web/sub/\r\n"})).env("web").sends("ConfigMap/b")
	find(t, stray.with(files{"web/.sourceignore": "values.yaml\nsub/\n.sops.yaml"})).env("web").sends("ConfigMap/a ConfigMap/c")
	find(t, repo.with(files{"docs/.sourceignore": "drafts/"})).fails("web", "web/.sops.yaml")
	find(t, stray.with(files{".sourceignore": "web/"})).fails("web", "left out", ".sourceignore")
	ignoring := fluxSource("GitRepository", "flux-system", "url: '"+ownURL+"', ref: {branch: main}, ignore: \"values.yaml\\n.sops.yaml\\nsub\"")
	find(t, stray.with(files{"clusters/prod/source.yaml": ignoring})).are("web").env("web").sends("ConfigMap/a ConfigMap/c")
}

func TestSubstitution(t *testing.T) {
	repo := files{
		"clusters/prod/vars.yaml": data("ConfigMap", "first", "data: {A: first, B: first, C: first}") + data("Secret", "second", "data: {B: c2Vjb25k, C: c2Vjb25k}"),
		"web/web.yaml": object("v1", "ConfigMap", "name: web", "data: {all: '${A} ${B} ${C} ${D:=default} $A $${A}', size: '${N}'}") +
			object("v1", "ConfigMap", "name: spared, labels: {kustomize.toolkit.fluxcd.io/substitute: disabled}", "data: {all: '${UNSET}'}"),
	}
	with := func(postBuild string, more ...files) result {
		return find(t, repo.with(files{"clusters/prod/web.yaml": kustomization("web", "path: web, postBuild: {"+postBuild+"}")}).with(more...))
	}
	const from = "substituteFrom: [{kind: ConfigMap, name: first}, {kind: Secret, name: second}]"
	with(from+", substitute: {C: inline, 'N': '3'}").are("web").env("web").warns().
		has("ConfigMap/web", "data|all", "first second inline default $A ${A}").has("ConfigMap/web", "data|size", 3).has("ConfigMap/spared", "data|all", "${UNSET}")
	with("").env("web").has("ConfigMap/web", "data|size", "${N}")
	with("substituteStrategy: Always").fails("web", `"A"`)
	with(from).fails("web", "web/web.yaml", `"N"`, "not set")
	strict := with(from, files{"clusters/prod/flux-system/flags.txt": "image: registry.example/fluxcd/kustomize-controller:v1.9.0"})
	strict.fails("web", "web/web.yaml", `"N"`, "not set").named("web").sends("")
	with("substitute: {a-b: c}").fails("web", "cannot name a variable")
	for _, lenient := range []files{
		{".signalbox.yaml": "flux: {lenientSubstitution: true}"},
		{"clusters/prod/flux-system/flags.txt": "- --feature-gates=Other=true,StrictPostBuildSubstitutions=false"},
		{"clusters/prod/flux-system/flags.txt": "image: registry.example/fluxcd/kustomize-controller:v1.8.2"},
	} {
		with(from, lenient).env("web").has("ConfigMap/web", "data|size", nil)
	}

	const outside = "substituteFrom: [{kind: ConfigMap, name: first}, {kind: ConfigMap, name: outside}]"
	with(outside).env("web").warns("input?").has("ConfigMap/web", "data|size", "stand-in-n").has("ConfigMap/web", "data|all", "first first first default $A ${A}")
	with(outside + ", substitute: {D: d, 'N': x}").env("web").warns("input?").guesses("ConfigMap/web data.all")
	with(outside, files{".signalbox.yaml": "clusters: {prod: {variables: {A: a, B: b, C: c, D: d, 'N': x}}}"}).env("web").warns().has("ConfigMap/web", "data|all", "a b c d $A ${A}")
}

func TestInputsComeFromTheSameClusterWhoeverRendersThem(t *testing.T) {
	repo := files{"web/web.yaml": object("v1", "ConfigMap", "name: web", "data: {of: '${CLUSTER}'}")}
	for _, cluster := range []string{"prod", "test"} {
		repo["clusters/"+cluster+"/all.yaml"] = kustomization("web", "path: web, postBuild: {substituteFrom: [{kind: ConfigMap, name: vars, optional: true}]}") +
			kustomization("infra", "path: infra/"+cluster)
		repo["infra/"+cluster+"/next.yaml"] = kustomization("vars", "targetNamespace: flux-system, path: vars/"+cluster)
		repo["vars/"+cluster+"/kustomization.yaml"] = "configMapGenerator: [{name: vars, literals: [CLUSTER=" + cluster + "], options: {disableNameSuffixHash: true}}]"
	}
	found := find(t, repo).are("prod/infra", "prod/vars", "prod/web", "test/infra", "test/vars", "test/web")
	found.env("prod/web").has("ConfigMap/web", "data|of", "prod")
	found.env("test/web").has("ConfigMap/web", "data|of", "test")
}

func TestABootstrappedCluster(t *testing.T) {
	sync := fluxSource("GitRepository", "flux-system", "url: 'ssh://git@git.example/shop/fleet', ref: {branch: main}") + kustomization("flux-system", "path: ./clusters/prod")
	found := find(t, files{
		"clusters/prod/flux-system/kustomization.yaml": "resources: [gotk-sync.yaml]", "clusters/prod/flux-system/gotk-sync.yaml": sync,
		"clusters/prod/web.yaml": kustomization("web", "path: ./web"), "clusters/prod/space.yaml": object("v1", "Namespace", "name: shop, labels: {level: strict}", ""),
		"web/a.yaml": object("v1", "ConfigMap", "name: a, namespace: shop", ""),
	}).are("flux-system", "web")
	found.env("flux-system").sends("Namespace/shop Kustomization/flux-system Kustomization/web GitRepository/flux-system")
	found.env("web").is("neighbours", refs(found.env("web").Neighbours), "Namespace/shop")
}

func TestTenants(t *testing.T) {
	tenant := func(name, spec string) string {
		return strings.Replace(kustomizationOf(name, spec), "namespace: flux-system", "namespace: team", 1)
	}
	const own = "sourceRef: {kind: GitRepository, name: team}"
	found := find(t, files{
		"clusters/prod/flux-system/gotk-sync.yaml": "# Flux writes this.",
		"clusters/prod/flux-system/kustomization.yaml": `resources: [gotk-sync.yaml]
# --default-service-account=commented
patches:
- target: {kind: Deployment}
  patch: |
    - {op: add, path: /spec/template/spec/containers/0/args/-, value: --default-service-account=nobody}
    - {op: add, path: /spec/template/spec/containers/0/args/-, value: --no-cross-namespace-refs=true}`,
		"clusters/prod/tenants.yaml": kustomization("tenants", "path: tenants"),
		"tenants/team.yaml": object("source.toolkit.fluxcd.io/v1", "GitRepository", "name: team, namespace: team", "spec: {url: '"+ownURL+"', ref: {branch: team}}") +
			tenant("named", own+", serviceAccountName: dev") + tenant("unnamed", own) + tenant("across", "sourceRef: {kind: GitRepository, name: flux-system, namespace: flux-system}"),
	}, revisions(map[string]files{"team": {"a.yaml": configMap("on-branch")}})).are("across", "named", "tenants", "unnamed")
	named := found.fails("across", "--no-cross-namespace-refs").env("named").sends("ConfigMap/on-branch")
	named.is("users", []string{named.User.Name, found.env("unnamed").User.Name}, []string{"system:serviceaccount:team:dev", "system:serviceaccount:team:nobody"})
	named.is("reads", len(named.Reads), 0)
}

func TestOtherSourcesOfAKustomization(t *testing.T) {
	from := func(kind, name string) string {
		return kustomizationOf(name, "path: ./dir, sourceRef: {kind: "+kind+", name: "+name+"}")
	}
	served := remotes(map[string]files{"oci://registry.example/app@1.x": {"dir/a.yaml": configMap("packed")}, "https://git.example/other@v1": {"in/b.yaml": configMap("included")}})
	found := find(t, files{
		"all.yaml": from("OCIRepository", "oci") + from("OCIRepository", "undeclared") + from("Bucket", "bucket") + from("GitRepository", "joined") +
			fluxSource("OCIRepository", "oci", "url: 'oci://registry.example/app', ref: {semver: 1.x}") +
			fluxSource("GitRepository", "other", "url: 'https://git.example/other', ref: {tag: v1}") +
			fluxSource("GitRepository", "joined", "url: '"+ownURL+"', ref: {branch: main}, include: [{repository: {name: other}, fromPath: in, toPath: dir/in}]"),
		"dir/a.yaml": configMap("own"),
	}, served).are("bucket", "joined", "oci", "undeclared").fails("undeclared", "not declared").fails("bucket", "Bucket")
	found.env("oci").sends("ConfigMap/packed")
	found.env("joined").sends("ConfigMap/included ConfigMap/own")
}

func TestArtifactGenerator(t *testing.T) {
	generator := fluxObject("source.extensions", "ArtifactGenerator", "parts", `sources: [{alias: repo, kind: GitRepository, name: flux-system}], artifacts: [
  {name: apps, copy: [{from: "@repo/apps/base/**", to: "@artifact/base/", exclude: ["*.md"]}, {from: "@repo/apps/prod", to: "@artifact/"}]},
  {name: chart, copy: [{from: "@repo/chart/**", to: "@artifact/probe/"}, {from: "@repo/more.yaml", to: "@artifact/probe/values.yaml", strategy: Merge}]}]`)
	found := find(t, probe("chart").with(files{
		"clusters/prod/all.yaml": generator + kustomizationOf("apps", "path: ./prod, sourceRef: {kind: ExternalArtifact, name: apps}") +
			release("db", "chartRef: {kind: ExternalArtifact, name: chart}"),
		"apps/base/kustomization.yaml": "resources: [a.yaml]", "apps/base/a.yaml": configMap("a"), "apps/prod/kustomization.yaml": "resources: [../base]",
		"more.yaml": "a: merged",
	})).are("apps", "db")
	apps := found.env("apps").sends("ConfigMap/a").reads("apps/base/a.yaml")
	apps.is("file", apps.Objects[0].File, "apps/base/a.yaml")
	found.env("db").values(`{"a":"merged","b":"chart","c":"chart","d":"chart"}`)
}

func TestEncryptedValuesAreNoError(t *testing.T) {
	secret := data("Secret", "vars", "data: {HOST: "+cipher+"}\nstringData: {values.yaml: "+cipher+", .dockerconfigjson: "+cipher+"}"+sopsBlock)
	repo := probe("chart").with(files{
		"secrets/a.yaml": secret, "clusters/prod/all.yaml": kustomization("secrets", "path: secrets, decryption: {provider: sops}") +
			release("db", gitChart+", valuesFrom: [{kind: Secret, name: vars}, {kind: Secret, name: vars, valuesKey: HOST, targetPath: a}]"),
	})
	found := find(t, repo)
	found.env("secrets").warns().has("Secret/vars", "sops", nil).has("Secret/vars", "data|HOST", "c29wcy1lbmNyeXB0ZWQ=").
		has("Secret/vars", "stringData|.dockerconfigjson", `{"sops-encrypted": {}}`)
	found.env("db").warns("sops?", "sops?").values(`{"a":"sops-encrypted","b":"chart","c":"chart","d":"chart"}`)

	find(t, repo.with(files{"clusters/prod/all.yaml": kustomization("secrets", "path: secrets")})).fails("secrets", "spec.decryption")

	find(t, files{
		"clusters/prod/vars.yaml": data("Secret", "vars", "stringData: {HOST: "+cipher+"}"+sopsBlock), "web/a.yaml": object("v1", "ConfigMap", "name: a", "data: {at: 'www.${HOST}'}"),
		"clusters/prod/web.yaml": kustomization("web", "path: web, postBuild: {substituteFrom: [{kind: Secret, name: vars}]}"),
	}).env("web").warns("sops?").has("ConfigMap/a", "data|at", "www.sops-encrypted")

	values := "a: " + cipher + "\nb: " + strings.Replace(cipher, "type:str", "type:int", 1) + sopsBlock
	find(t, probe("chart").with(files{"chart/sealed.yaml": values, "app.yaml": application("web", "path: chart, helm: {valueFiles: ['secrets://sealed.yaml']}")})).
		env("web").warns("sops?").values(`{"a":"sops-encrypted","b":1,"c":"chart","d":"chart"}`)

	find(t, files{"dir/a.yaml": object("v1", "ConfigMap", "name: a", "data: {a: "+cipher+"}"+sopsBlock)}).env("dir").warns("sops?").has("ConfigMap/a", "sops", nil)
}

func TestAPathThatLeavesItsArtifactStaysAtTheTop(t *testing.T) {
	find(t, files{"clusters/prod/web.yaml": kustomization("web", "path: ../../web"), "web/a.yaml": configMap("a")}).
		are("web").env("web").sends("ConfigMap/a")
}
