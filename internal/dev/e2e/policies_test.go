package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"strings"
	"testing"

	"github.com/signalbox-dev/signalbox/internal/predict/bundle"
	"github.com/signalbox-dev/signalbox/internal/sim/githubtest"
	"github.com/signalbox-dev/signalbox/internal/sim/githubtest/strict"
)

// readerToken makes a service account that may get one thing of one kind.
func readerToken(t *testing.T, s *Server, account, kind, name string) string {
	t.Helper()
	resources := strings.NewReplacer("ACCOUNT", account, "HEAD", "apiVersion: signalbox.dev/v1alpha1, metadata: {name: "+account+"}").Replace(fmt.Sprintf(`
{HEAD, kind: ServiceAccount}
---
{HEAD, kind: Role, spec: {rules: [{verbs: [get], kinds: [%s], names: [%s]}]}}
---
{HEAD, kind: RoleBinding, spec: {roleRef: {name: ACCOUNT}, subjects: [{kind: ServiceAccount, name: ACCOUNT}]}}`, kind, name))
	applied := s.Client(AdminToken, resources).Run(t, "apply", "-f", "-")
	created := s.Client(AdminToken, "").Run(t, "token", "create", account)
	if applied.Code != 0 || created.Code != 0 {
		t.Fatalf("%+v\n%+v", applied, created)
	}
	return strings.TrimSpace(created.Stdout)
}

func saveFiles(t *testing.T, dir string, files githubtest.Files) string {
	t.Helper()
	for name, content := range files {
		name = filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(name), 0o750); err != nil {
			t.Fatal(err)
		}
		writeFile(t, filepath.Dir(name), filepath.Base(name), []byte(content))
	}
	return dir
}

func TestPolicyBundlesGoOnlyToThoseGrantedThem(t *testing.T) {
	g := startGitOps(t, githubtest.Options{}, Options{Config: "policyValidation:\n  clusters:\n    far: {repoURL: 'https://git.example/acme/far'}\n"})
	token := readerToken(t, g.Server, "ci", "PolicyBundle", "acme/prod-1")
	ask := func(cluster string) string { return `{"cluster": "` + cluster + `", "owner": "acme"}` }
	for _, tc := range []struct {
		token, body string
		want        int
	}{
		{"", ask("prod-1"), http.StatusUnauthorized},
		{"wrong", ask("prod-1"), http.StatusUnauthorized},
		{token, ask("prod-2"), http.StatusForbidden},
		{token, `{"cluster": "prod-1", "owner": "rival"}`, http.StatusForbidden},
		{token, ask("../prod-1"), http.StatusBadRequest},
		{token, "cluster=prod-1", http.StatusBadRequest},
		{AdminToken, ask("far"), http.StatusBadRequest},
		{AdminToken, ask("prod-2"), http.StatusBadGateway},
	} {
		if status, body := g.Do(http.MethodPost, bundle.Route, tc.token, tc.body); status != tc.want || !strings.HasPrefix(body, `{"files":0,"documents":null,"error":"`) {
			t.Errorf("%s: got %d %s, want %d", tc.body, status, body, tc.want)
		}
	}
	status, body := g.Do(http.MethodPost, bundle.Route, token, ask("prod-1"))
	var got bundle.Response
	if err := json.Unmarshal([]byte(body), &got); err != nil || status != http.StatusOK || got.Commit != g.cluster.Resolve("main") ||
		got.Files != 1 || len(got.Documents) != 2 || strings.Contains(body, PolicyPassword) {
		t.Errorf("got %d %s", status, body)
	}

	dir := saveFiles(t, saveFiles(t, filepath.Join(t.TempDir(), "gitops-shop"), AppFiles()), Image("latest"))
	if result := g.Client(token, "").Run(t, "check", dir, "--all", "--owner", "acme"); result.Code != 1 || !strings.Contains(result.Stdout, got.Commit[:12]) {
		t.Errorf("check with the server's policies: %+v", result)
	}
	if result := g.Client(token, "").Run(t, "check", dir, "--all", "--owner", "rival"); result.Code != 3 || !strings.Contains(result.Stdout, "403") {
		t.Errorf("check with no grant: %+v", result)
	}
}

func TestAServerWithNoAppServesNoBundle(t *testing.T) {
	if status, body := Start(t, Options{}).Do(http.MethodPost, bundle.Route, AdminToken, `{"cluster": "prod-1", "owner": "acme"}`); status != http.StatusServiceUnavailable {
		t.Errorf("got %d %s", status, body)
	}
}

func TestAPolicyChangeShowsItsImpactAndThenTurnsGreenPullRequestsRed(t *testing.T) {
	g := startGitOps(t, githubtest.Options{}, Options{})
	g.cluster.Commit("main", "Only warn", PolicyFiles("Warn"))
	g.shop.Commit("main", "Follow latest", Image("latest"))
	open := g.shop.OpenPull(githubtest.PullOptions{Author: "author", Files: githubtest.Files{LiveValues: "replicas: 3\ntag: latest\n"}})
	g.expect(open.Head(), 1, "success", "⚠️ warn")

	stricter := g.cluster.OpenPull(githubtest.PullOptions{Author: "operator", Files: PolicyFiles("Deny")})
	impact := strict.Concluded(t, g.cluster, stricter.Head(), "policy-impact", 1)
	if text := impact.Output.Summary; impact.Conclusion != "failure" || !strings.Contains(text, "1 environment would start being refused") || strings.Contains(text, "prod-1/live") {
		t.Errorf("policy-impact concluded %s:\n%s", impact.Conclusion, text)
	}
	if own := strict.Concluded(t, g.cluster, stricter.Head(), validation, 1); own.Conclusion == "failure" {
		t.Errorf("the cluster's own repository fails its check:\n%s", own.Output.Summary)
	}
	details := "/v0/checks/" + path.Base(impact.DetailsURL)
	for repository, want := range map[string]string{"gitops-shop": "pin the image", "gitops-prod-1": `"startRefused":1`, "other": "may not"} {
		_, body := g.Do(http.MethodGet, details, readerToken(t, g.Server, repository, "CheckReport", "acme/"+repository), "")
		if !strings.Contains(body, want) || strings.Contains(body, "prod-1/live") != (repository == "gitops-shop") {
			t.Errorf("a reader of %s got %s", repository, body)
		}
	}

	g.cluster.Commit("main", "Leave the policies alone", githubtest.Files{"README.md": "prod-1"})
	merged := g.cluster.Commit("main", "Enforce", PolicyFiles("Deny"))
	g.expect(open.Head(), 2, "failure", merged[:12])
	g.cluster.Commit("main", "Break", githubtest.Files{"30-policy/broken.yaml": "{"})
	g.expect(open.Head(), 3, "failure", "could not evaluate", "broken.yaml")
	g.cluster.Commit("main", "Mend", githubtest.Files{"30-policy/broken.yaml": githubtest.Deleted})
	g.expect(open.Head(), 4, "failure", "pinned-images")
	if runs := g.shop.CheckRuns(open.Head(), "policy-impact"); len(runs) != 0 {
		t.Errorf("an application's pull request got %d runs of policy-impact", len(runs))
	}
}

func TestTheSweepNoticesAPolicyChangeWhosePushWasLost(t *testing.T) {
	g := startGitOps(t, githubtest.Options{}, Options{Config: "github:\n  sweepInterval: 1s\n"})
	pull := g.shop.OpenPull(githubtest.PullOptions{Author: "author", Files: Image("latest")})
	g.expect(pull.Head(), 1, "failure")
	g.hub.Intercept(func(githubtest.Event) {})
	g.cluster.Commit("main", "Only warn", PolicyFiles("Warn"))
	g.expect(pull.Head(), 2, "success")
}

func TestCheckComparesTwoSetsOfPolicies(t *testing.T) {
	dir := saveFiles(t, saveFiles(t, filepath.Join(t.TempDir(), "gitops-shop"), AppFiles()), Image("latest"))
	lenient, enforced := saveFiles(t, t.TempDir(), PolicyFiles("Warn")), saveFiles(t, t.TempDir(), PolicyFiles("Deny"))
	for _, tc := range []struct {
		old, current, want string
		code               int
	}{
		{lenient, enforced, "1 environment would start being refused", 1},
		{enforced, lenient, "1 environment would stop being refused", 0},
		{filepath.Join(dir, "typo"), lenient, "under the old policies", 3},
	} {
		result := Command{}.Run(t, "check", dir, "--all", "--policies", tc.current, "--base-policies", tc.old)
		if result.Code != tc.code || !strings.Contains(result.Stdout, tc.want) || !strings.Contains(result.Stdout, "prod-1/live") {
			t.Errorf("want %d and %q, got %+v", tc.code, tc.want, result)
		}
	}
}
