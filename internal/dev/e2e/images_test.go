package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/signalbox-dev/signalbox/internal/dev/registrytest"
	"github.com/signalbox-dev/signalbox/internal/dev/registrytest/signing"
	"github.com/signalbox-dev/signalbox/internal/dev/testenv"
	"github.com/signalbox-dev/signalbox/internal/dev/testenv/workdir"
	"github.com/signalbox-dev/signalbox/internal/sim/githubtest"
)

// pulling is AppFiles with its images in a repository.
func pulling(repository string) githubtest.Files {
	const template = "chart/templates/deployment.yaml"
	files := AppFiles()
	files[template] = strings.Replace(files[template], "registry.example.com/{{ .Release.Name }}", repository, 1)
	return files
}

func signedBy(key *signing.Key) githubtest.Files {
	return githubtest.Files{"30-policy/signed.yaml": fmt.Sprintf(`{apiVersion: kyverno.io/v1, kind: ClusterPolicy, metadata: {name: signed},
  spec: {rules: [{name: ours, match: {any: [{resources: {kinds: [Pod]}}]}, verifyImages: [{imageReferences: ["*"], failureAction: Enforce,
    attestors: [{entries: [{keys: {publicKeys: %q, rekor: {ignoreTlog: true}}}]}]}]}]}}`, key.Public)}
}

func TestTheCommandLooksUpWhatAChangeAdds(t *testing.T) {
	registry := registrytest.Debian(t, registrytest.DeletesOff)
	key := signing.NewKey(t, registry)
	key.Sign(registry.Release("1.1"))
	registry.Release("1.2")
	// The base's own image, 1.0, is not in the registry.
	dir := workdir.New(t, "gitops-shop", pulling(registry.Repository))
	base, policies := dir.Commit(nil), workdir.New(t, "policies", signedBy(key))
	loggedIn, stranger := registry.DockerConfig(), t.TempDir()
	for _, tc := range []struct {
		name, values, docker, flags string
		code, requests              int
		want                        []string
	}{
		{"an image that exists", `tag: "1.1"`, loggedIn, "", 0, 1, []string{`"verdict": "pass"`}},
		{"no new image", "replicas: 3", loggedIn, "", 0, 0, []string{`"verdict": "pass"`}},
		{"a missing tag", "replicas: 2\ntag: v9", loggedIn, "", 1, 1, []string{`"rule": "missing"`, `"file": "` + LiveValues, `"line": 2`, `"status": "new"`, `"failed": true`}},
		{"a missing tag, offline", "tag: v9", loggedIn, "--offline", 0, 0, []string{`"verdict": "pass"`}},
		{"a number, offline", "replicas: 2\ntag: 1234567", loggedIn, "--offline", 1, 0, []string{"1.234567e+06", `"file": "` + LiveValues, `"line": 2`}},
		{"no login", "tag: v9", stranger, "", 0, 1, []string{`"result": "undecided"`, "refused access"}},
		{"no login, strict", "tag: v9", stranger, "--strict", 3, 1, nil},
		{"no login and no base", "tag: v9", stranger, "--all", 0, 2, []string{`"verdict": "pass"`, "It is not known whether"}},
		{"no base", `tag: "1.1"`, loggedIn, "--all", 1, 2, []string{":1.0 does not exist"}},
		{"signed", `tag: "1.1"`, loggedIn, "--policies", 0, -1, []string{`"verdict": "pass"`}},
		{"unsigned", `tag: "1.2"`, loggedIn, "--policies", 1, -1, []string{"no signatures found"}},
		{"signed, offline", `tag: "1.1"`, loggedIn, "--policies --offline", 0, 0, []string{"it needs a registry"}},
	} {
		dir.Write(map[string]string{LiveValues: tc.values + "\n"})
		flags := strings.Replace(tc.flags, "--policies", "--policies="+policies.Path, 1)
		if flags == tc.flags {
			flags += " --no-policies"
		}
		if !strings.Contains(flags, "--all") {
			flags += " --base=" + base
		}
		heads, all := len(registry.Requests("HEAD")), len(registry.Requests(""))
		command := Command{Dir: dir.Path, Env: []string{"DOCKER_CONFIG=" + tc.docker, "SIGNALBOX_CACHE_DIR=" + t.TempDir()}}
		got := command.Run(t, append([]string{"check", "--output=json"}, strings.Fields(flags)...)...)
		heads, all = len(registry.Requests("HEAD"))-heads, len(registry.Requests(""))-all
		if got.Code != tc.code || tc.requests > 0 && heads != tc.requests || tc.requests == 0 && all > 0 {
			t.Errorf("%s: exit code %d after %d HEADs of %d requests:\n%s%s", tc.name, got.Code, heads, all, got.Stdout, got.Stderr)
		}
		for _, text := range tc.want {
			if !strings.Contains(got.Stdout, text) {
				t.Errorf("%s: no %s in:\n%s", tc.name, text, got.Stdout)
			}
		}
	}
}

func TestARedCheckTurnsGreenOnceItsImageIsPushedAndSigned(t *testing.T) {
	registry := registrytest.Debian(t, registrytest.DeletesOff)
	key := signing.NewKey(t, registry)
	g := startGitOps(t, githubtest.Options{}, Options{
		Env:    []string{"DOCKER_CONFIG=" + registry.DockerConfig()},
		Config: "github: {sweepInterval: 1s}\npolicyValidation: {allowedRegistries: ['" + registry.Host + "/{owner}/app']}",
	})
	change := func(repository, tag string) *githubtest.Pull {
		files := pulling(repository)
		files["chart/values.yaml"], files[LiveValues] = "replicas: 1\ntag: "+tag+"\n", Image(tag)[LiveValues]
		return g.shop.OpenPull(githubtest.PullOptions{Files: files})
	}
	g.expect(change(registry.Host+"/payroll/app", "v1").Head(), 1, "success", "allowedRegistries")
	if requests := registry.Requests(""); len(requests) > 0 {
		t.Errorf("a repository that is not allowed was looked up: %q", requests)
	}

	pull := change(registry.Repository, "v2")
	g.expect(pull.Head(), 1, "failure", "v2 does not exist")
	// Neither a sweep that finds nothing new nor one that meets an outage makes a run.
	sweeps := func() int { return len(registry.Requests("HEAD manifests/v2")) }
	for _, prepare := range []func(){registry.Heal, func() { registry.Fail("HEAD", http.StatusForbidden) }} {
		prepare()
		seen := sweeps()
		testenv.Eventually(t, "a sweep", func() bool { return sweeps() > seen })
	}
	registry.Release("v2")
	registry.Heal()
	g.expect(pull.Head(), 2, "success")
	pull.Close()

	g.cluster.Commit("main", "Require signatures", signedBy(key))
	g.hub.Flush()
	digest := registry.Release("v3")
	pull = change(registry.Repository, "v3")
	g.expect(pull.Head(), 1, "failure", "no signatures found")
	key.Sign(digest)
	g.expect(pull.Head(), 2, "success")
	if strings.Contains(g.Log()+onlyComment(t, pull), registrytest.Password) {
		t.Error("the registry's password is on show")
	}
}
