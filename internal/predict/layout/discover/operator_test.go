package discover_test

import "testing"

func operator(kind, name, spec string) string {
	return object("fluxcd.controlplane.io/v1", kind, "name: "+name+", namespace: flux-system, labels: {for: web}", "spec: {"+spec+"}")
}

func TestAFluxInstanceSyncsItsPath(t *testing.T) {
	with := func(fields string) result {
		return find(t, files{
			"bootstrap/flux.yaml":    operator("FluxInstance", "flux", "sync: {kind: GitRepository, url: '"+ownURL+"', ref: refs/heads/main, path: clusters/prod}, "+fields),
			"clusters/prod/web.yaml": kustomization("web", "path: web, postBuild: {substitute: {A: a}}"),
			"web/a.yaml":             object("v1", "ConfigMap", "name: a", "data: {a: 'x${UNSET}'}"),
		}).are("flux", "flux-system", "web")
	}
	found := with("distribution: {version: 2.x}").fails("web", "UNSET")
	found.env("flux").sends("GitRepository/flux-system Kustomization/flux-system")
	sync := found.env("flux-system").sends("Kustomization/web")
	sync.is("cluster", sync.Cluster, "prod")

	web := with("distribution: {version: 2.7.x}, cluster: {multitenant: true, tenantDefaultServiceAccount: tenant}").env("web")
	web.is("user", web.User.Name, "system:serviceaccount:flux-system:tenant")

	found = with(`kustomize: {patches: [
  {target: {kind: Deployment}, patch: '[{op: add, path: /x/-, value: --feature-gates=StrictPostBuildSubstitutions=false}]'},
  {target: {kind: Kustomization}, patch: '[{"op": "add", "path": "/spec/commonMetadata", "value": {"labels": {"a": "b"}}}]'}]}`)
	found.env("web").has("ConfigMap/a", "data|a", "x")
	found.env("flux-system").has("Kustomization/web", "metadata|labels|a", "b")
}

func TestResourceSets(t *testing.T) {
	providers := operator("ResourceSetInputProvider", "fixed-one", "type: Static, defaultValues: {name: static}")
	with := func(inputs, name string, more ...string) result {
		set := operator("ResourceSet", "set", inputs+", resources: [{apiVersion: v1, kind: ConfigMap, metadata: {name: '"+name+"'}}]")
		for _, each := range more {
			set += each
		}
		return find(t, files{"clusters/prod/set.yaml": set + providers})
	}
	const two = "inputs: [{name: A b}, {name: c}]"
	with(two, "<< inputs.name | slugify >>").env("set").sends("ConfigMap/a-b ConfigMap/c").warns().
		has("ConfigMap/c", "metadata|labels|resourceset.fluxcd.controlplane.io/name", "set")
	with(two+", steps: [{name: a, resources: [{apiVersion: v1, kind: Secret, metadata: {name: step}}]}]", "a").env("set").sends("ConfigMap/a Secret/step")
	with(two, "shared").env("set").sends("ConfigMap/shared")
	with("inputs: []", "once").env("set").sends("ConfigMap/once")
	with(two, "<< inputs.nope >>").fails("set", "nope")
	with("inputsFrom: [{name: fixed-one}]", "<< inputs.name >>-<< inputs.provider.name >>").env("set").sends("ConfigMap/static-fixed-one")
	with("inputsFrom: [{selector: {matchLabels: {for: web}}}]", "<< inputs.name >>",
		operator("ResourceSetInputProvider", "second", "type: Static, defaultValues: {name: also}")).env("set").sends("ConfigMap/static ConfigMap/also")
	with("inputStrategy: {name: Permute}, inputs: [{n1: a}, {n1: b}], inputsFrom: [{name: fixed-one}]", "<< inputs.set.n1 >>-<< inputs.fixed_one.name >>").
		env("set").sends("ConfigMap/a-static ConfigMap/b-static")
	with("inputsFrom: [{name: pulls}]", "pr-<< inputs.id >>", operator("ResourceSetInputProvider", "pulls", "type: GitHubPullRequest")).
		env("set").warns("input?").guesses("ConfigMap/pr-stand-in-id metadata.name")
	with("inputsFrom: [{name: elsewhere}]", "<< inputs.anything >>").undecided("set", "not all known")
}

func TestAResourceSetCopiesDataAndLeadsToWhatItDeclares(t *testing.T) {
	set := operator("ResourceSet", "set", `inputs: [{}], resourcesTemplate: "
  {apiVersion: v1, kind: ConfigMap, metadata: {name: copy, namespace: flux-system, annotations: {fluxcd.controlplane.io/copyFrom: flux-system/vars}}}\n---\n
  {apiVersion: kustomize.toolkit.fluxcd.io/v1, kind: Kustomization, metadata: {name: web, namespace: flux-system},
   spec: {interval: 1m, prune: true, path: web, `+ownSource+`, postBuild: {substituteFrom: [{kind: ConfigMap, name: copy}]}}}"`)
	repo := files{"clusters/prod/set.yaml": set, "web/a.yaml": configMap("'${NAME}'")}
	find(t, repo.with(files{"clusters/prod/vars.yaml": data("ConfigMap", "vars", "data: {NAME: copied}")})).env("web").sends("ConfigMap/copied")
	find(t, repo).env("web").sends("ConfigMap/stand-in-name").warns("input?")
}
