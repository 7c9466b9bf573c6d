package cli_test

import (
	"os"
	"strings"
	"testing"

	"github.com/signalbox-dev/signalbox/internal/dev/testenv/workdir"
)

func TestInitListsWhatItFindsAndLosesNothing(t *testing.T) {
	dir := enterShop(t)
	dir.Write(map[string]string{"dev/test/values.yaml": "["})
	before := runCheck(t, "", "check --all --no-policies --output json").verdicts(t)

	runCheck(t, "", "init").expect(t, 0, "Environments found: 2", "dev/test (does not render)")
	written, err := os.ReadFile(".signalbox.yaml")
	if err != nil || !strings.Contains(string(written), "- name: prod/live # prod/live/values.yaml\n    cluster: prod\n") {
		t.Fatalf("%v:\n%s", err, written)
	}
	if after := runCheck(t, "", "check --all --no-policies --output json").verdicts(t); after != before {
		t.Errorf("the file changed %s to %s", before, after)
	}

	dir.Write(map[string]string{".signalbox.yaml": "exclude: broken"})
	runCheck(t, "", "init").expect(t, 1, "--force")
	runCheck(t, "", "init --print").expect(t, 0, string(written))
	runCheck(t, "", "check --all --no-policies").expect(t, 3, "exclude must be a list")
	runCheck(t, "", "init --force").expect(t, 0, "Environments found: 2")
}

func TestSourcesFollowTheBranchThatAChangeIsFor(t *testing.T) {
	application := func(revision string) string {
		return "---\napiVersion: argoproj.io/v1alpha1\nkind: Application\nmetadata: {name: " + revision + "}\nspec: {destination: {namespace: " + revision +
			"}, source: {repoURL: 'https://git.example/shop/fleet', path: web, targetRevision: " + revision + "}}\n"
	}
	manifest := func(result string) map[string]string {
		return map[string]string{"web/a.yaml": "{apiVersion: v1, kind: ConfigMap, metadata: {name: a, labels: {result: " + result + "}}}"}
	}
	enterShop(t)
	dir := workdir.New(t, "checkout", manifest("warn"))
	t.Chdir(dir.Path)
	dir.Commit(map[string]string{"apps.yaml": application("main") + application("next") + application("v1")})
	dir.Git("tag", "v1")
	dir.Git("checkout", "-q", "-b", "next")
	dir.Commit(manifest("deny"))
	for flags, want := range map[string]string{
		"--all": "1 deny main=deny next=deny v1=warn", "--base main": "1 deny main=deny", "--base HEAD~1": "1 deny main=deny next=deny",
	} {
		if got := runCheck(t, "", "check --offline --no-policies --output json "+flags).verdicts(t); got != want {
			t.Errorf("%s gave %s, want %s", flags, got, want)
		}
	}
}
