package e2e

import (
	"strings"
	"testing"

	"github.com/signalbox-dev/signalbox/internal/dev/testenv/workdir"
	"github.com/signalbox-dev/signalbox/internal/sim/githubtest"
	"github.com/signalbox-dev/signalbox/internal/sim/githubtest/strict"
)

func layoutPod(image string) string {
	return "apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: web}\nspec:\n  selector: {matchLabels: {app: web}}\n  template:\n" +
		"    metadata: {labels: {app: web}}\n    spec:\n      containers:\n      - name: main\n        image: " + image + "\n"
}

func TestOneKustomizationsNamespaceBindsAnothersPods(t *testing.T) {
	kustomization := func(name, more string) string {
		return "---\napiVersion: kustomize.toolkit.fluxcd.io/v1\nkind: Kustomization\nmetadata: {name: " + name + ", namespace: flux-system}\n" +
			"spec: {interval: 5m, prune: true, path: " + name + ", sourceRef: {kind: GitRepository, name: flux-system}" + more + "}\n"
	}
	namespace := func(level string) map[string]string {
		return map[string]string{"spaces/shop.yaml": "{apiVersion: v1, kind: Namespace, metadata: {name: shop, labels: {pod-security.kubernetes.io/enforce: " + level + "}}}"}
	}
	dir := workdir.New(t, "fleet", namespace("baseline"))
	dir.Commit(map[string]string{
		"clusters/prod/all.yaml": kustomization("spaces", "") + kustomization("web", ", targetNamespace: shop, postBuild: {substitute: {TAG: '1.0'}}"),
		"web/web.yaml":           layoutPod("shop:${TAG}"),
	})
	if result := (Command{Dir: dir.Path}).Run(t, "check", "--all", "--no-policies", "--offline"); result.Code != 0 {
		t.Fatalf("%+v", result)
	}
	dir.Write(namespace("restricted"))
	// The pods that run stay, so only a rebuild is refused.
	for code, flag := range []string{"--fail-on-rebuild=false", "--fail-on-rebuild"} {
		result := Command{Dir: dir.Path}.Run(t, "check", "--base", "HEAD", "--no-policies", "--offline", flag)
		const told = "on a cluster built from nothing: its pods would be refused: violates PodSecurity"
		if result.Code != code || !strings.Contains(result.Stdout, told) || strings.Count(result.Stdout, "Deployment/web") != 1 {
			t.Errorf("%+v", result)
		}
	}
}

func TestTheAppChecksTheApplicationsThatAChangeReaches(t *testing.T) {
	g := startGitOps(t, githubtest.Options{}, Options{})
	const url = "https://github.com/acme/fleet"
	fleet := g.hub.CreateRepo("acme/fleet", githubtest.Files{
		"set.yaml": "apiVersion: argoproj.io/v1alpha1\nkind: ApplicationSet\nmetadata: {name: set}\nspec:\n" +
			"  generators: [{git: {repoURL: '" + url + "', revision: main, directories: [{path: 'apps/*'}]}}]\n" +
			"  template:\n    metadata: {name: 'shop-{{path.basename}}'}\n" +
			"    spec: {project: default, destination: {name: prod-1, namespace: '{{path.basename}}'}, source: {repoURL: '" + url + "', targetRevision: main, path: '{{path}}'}}\n",
		"base/kustomization.yaml": "resources: [web.yaml]", "base/web.yaml": layoutPod("shop:1.0"), "apps/overlay/kustomization.yaml": "resources: [../../base]",
		"apps/jsonnet/main.jsonnet": "{apiVersion: 'v1', kind: 'ConfigMap', metadata: {name: 'a'}}",
	})
	pull := fleet.OpenPull(githubtest.PullOptions{Author: "author", Files: githubtest.Files{"base/web.yaml": layoutPod("shop:latest"), ".signalbox.yaml": "exclude: ['**']"}})
	run := strict.Concluded(t, fleet, pull.Head(), "policy-validation", 1)
	comment := onlyComment(t, pull)
	if run.Conclusion != "failure" || !strings.Contains(comment, "| ❌ deny") || !strings.Contains(comment, "shop-overlay") || strings.Contains(comment, "shop-jsonnet") {
		t.Errorf("%s:\n%s", run.Conclusion, comment)
	}
	if notes := run.Output.Annotations; len(notes) == 0 || notes[0].Path != "base/web.yaml" {
		t.Errorf("the annotations are %+v", notes)
	}
}
