package e2e

import (
	"net/http"
	"path"
	"strings"
	"testing"

	"github.com/signalbox-dev/signalbox/internal/dev/testenv"
	"github.com/signalbox-dev/signalbox/internal/sim/githubtest"
	"github.com/signalbox-dev/signalbox/internal/sim/githubtest/strict"
)

const validation = "policy-validation"

// gitops is the App on an application's repository and its cluster's.
type gitops struct {
	*Server
	hub           *githubtest.Server
	shop, cluster *githubtest.Repo
}

func startGitOps(t testing.TB, github githubtest.Options, options Options) gitops {
	t.Helper()
	g := gitops{hub: strict.Start(t, github)}
	g.shop, g.cluster = g.hub.CreateRepo("acme/gitops-shop", AppFiles()), g.hub.CreateRepo("acme/gitops-prod-1", PolicyFiles("Deny"))
	options.GitHub = g.hub
	g.Server = Start(t, options)
	return g
}

// expect waits for a run of policy-validation, and checks its conclusion and its summary.
func (g gitops) expect(commit string, nth int, conclusion string, mentions ...string) githubtest.CheckRun {
	g.t.Helper()
	run := strict.Concluded(g.t, g.shop, commit, validation, nth)
	if run.Conclusion != conclusion {
		g.t.Fatalf("run %d concluded %s, want %s:\n%s", nth, run.Conclusion, conclusion, run.Output.Summary)
	}
	for _, text := range mentions {
		if !strings.Contains(run.Output.Summary, text) {
			g.t.Errorf("the summary does not mention %q:\n%s", text, run.Output.Summary)
		}
	}
	return run
}

func onlyComment(t testing.TB, pull *githubtest.Pull) string {
	t.Helper()
	comments := pull.BotComments()
	if len(comments) != 1 {
		t.Fatalf("the App has %d comments, want 1", len(comments))
	}
	return comments[0].Body
}

func TestARedPullRequestTurnsGreen(t *testing.T) {
	g := startGitOps(t, githubtest.Options{}, Options{})
	pull := g.shop.OpenPull(githubtest.PullOptions{Author: "author", Files: Image("latest")})
	red := g.expect(pull.Head(), 1, "failure", "pinned-images", "prod-1/live", g.cluster.Resolve("main")[:12])
	if comment := onlyComment(t, pull); !strings.Contains(comment, "| ❌ deny") || !strings.Contains(comment, "pin the image") || strings.Contains(comment, "prod-1/stage") {
		t.Errorf("the comment has no row for the denial, or names an untouched environment:\n%s", comment)
	}
	if len(red.Output.Annotations) == 0 || !strings.HasPrefix(red.DetailsURL, g.URL+"/checks/") {
		t.Errorf("got the annotations %+v and the link %q", red.Output.Annotations, red.DetailsURL)
	}
	status, stored := g.Get("/v0/checks/" + path.Base(red.DetailsURL))
	if status != http.StatusOK || !strings.Contains(stored, "pinned-images") {
		t.Errorf("the stored report: %d %s", status, stored)
	}

	g.expect(pull.Push(Image("1.1")), 1, "success")
	if comment := onlyComment(t, pull); strings.Contains(comment, "❌") {
		t.Errorf("after the fix, the comment is still red:\n%s", comment)
	}

	// With its event lost, a policy's fix takes a /retest.
	g.expect(pull.Push(Image("latest")), 1, "failure")
	g.hub.Flush()
	g.hub.Intercept(func(githubtest.Event) {})
	g.cluster.Commit("main", "Only warn", PolicyFiles("Warn"))
	g.hub.Flush()
	g.hub.Intercept(nil)
	pull.Comment("author", "/retest policy-validation-")
	g.expect(pull.Head(), 2, "success", "⚠️ warn")
	if comments := pull.Comments(); len(comments[len(comments)-1].Reactions) != 1 {
		t.Error("/retest got no reaction")
	}

	if _, metrics := g.Get("/metrics"); !strings.Contains(metrics, `signalbox_verdicts_total{check="policy-validation",verdict="deny"} 2`) {
		t.Error("the metrics do not count two denials")
	}
	if code := g.Stop(); code != 0 {
		t.Errorf("SIGTERM gave the exit code %d", code)
	}
	seen := g.Log() + stored + onlyComment(t, pull)
	for _, token := range g.hub.Tokens() {
		if !token.Revoked || len(token.Repositories) != 1 && len(token.Permissions) > 1 || strings.Contains(seen, token.Secret) {
			t.Errorf("a token for %v with %v is too wide, still alive or on show", token.Repositories, token.Permissions)
		}
	}
	if strings.Contains(seen, PolicyPassword) {
		t.Error("a password has left the policy repository")
	}
}

func TestAPullRequestTurnsRedWhenAnotherMergesThatItIsRefusedWith(t *testing.T) {
	g := startGitOps(t, githubtest.Options{}, Options{})
	g.shop.Commit("main", "Pin every environment", githubtest.Files{"prod-1/stage/values.yaml": Image("1.0")[LiveValues]})
	// Each is harmless alone: one makes "latest" the default, and the other stops overriding the default.
	first := g.shop.OpenPull(githubtest.PullOptions{Files: githubtest.Files{"chart/values.yaml": "replicas: 1\ntag: latest\n"}})
	second := g.shop.OpenPull(githubtest.PullOptions{Files: githubtest.Files{LiveValues: "replicas: 3\n"}})
	g.expect(first.Head(), 1, "success")
	g.expect(second.Head(), 1, "success")
	first.Merge()
	g.expect(second.Head(), 2, "failure", "pinned-images", "prod-1/live", "merged into it, at "+g.shop.Resolve("main")[:12])

	// An environment that did not exist when the change was judged.
	third := g.shop.OpenPull(githubtest.PullOptions{Files: githubtest.Files{"chart/templates/notes.yaml": "{{ if .Values.fragile }}{{ fail \"broken\" }}{{ end }}"}})
	g.expect(third.Head(), 1, "success")
	g.shop.Commit("main", "Add an environment", githubtest.Files{"prod-1/new/values.yaml": "tag: '1.0'\nfragile: true\n"})
	g.expect(third.Head(), 2, "failure", "prod-1/new")
}

func TestAnAdvisoryClusterOnEnterpriseServer(t *testing.T) {
	g := startGitOps(t, githubtest.Options{Enterprise: true}, Options{Config: "policyValidation:\n  clusters:\n    prod-1: {required: false}\n"})
	pull := g.shop.OpenPull(githubtest.PullOptions{Author: "stranger", Fork: true, Files: Image("latest")})
	g.expect(pull.Head(), 1, "neutral", "advisory", "pinned-images")
	queued := pull.Enqueue()
	g.expect(queued, 1, "neutral", "pinned-images")
	g.cluster.Commit("main", "Only warn", PolicyFiles("Warn"))
	g.expect(queued, 2, "success")

	elsewhere := g.shop.OpenPull(githubtest.PullOptions{Files: githubtest.Files{"prod-2/live/values.yaml": "replicas: 1\n"}})
	g.expect(elsewhere.Head(), 1, "failure", "could not evaluate", "gitops-prod-2")

	readme := g.shop.OpenPull(githubtest.PullOptions{Files: githubtest.Files{"README.md": "# Shop\n"}})
	if g.expect(readme.Head(), 1, "skipped"); len(readme.Comments()) > 0 {
		t.Error("a change to no environment got a comment")
	}
}

func TestAHostileChartIsRefusedWhileTheServerServes(t *testing.T) {
	g := startGitOps(t, githubtest.Options{}, Options{})
	var hostile []*githubtest.Pull
	for _, template := range []string{
		`{{ range until 100000 }}{{ range until 100000 }}{{ range until 1000 }}{{ end }}{{ end }}{{ end }}`,
		`{{ $text := "x" }}{{ range until 64 }}{{ $text = print $text $text }}{{ end }}`,
		githubtest.Symlink("../../../outside.yaml"),
	} {
		files := Image("1.1")
		files["chart/templates/hostile.yaml"], files["prod-1/stage/values.yaml"] = template, githubtest.Deleted
		hostile = append(hostile, g.shop.OpenPull(githubtest.PullOptions{Files: files}))
	}
	g.expect(g.shop.OpenPull(githubtest.PullOptions{Files: Image("1.2")}).Head(), 1, "success")
	for _, pull := range hostile {
		g.expect(pull.Head(), 1, "failure", "could not evaluate", "render")
	}
}

func TestFault01AnEmptySecretStopsStartUp(t *testing.T) {
	hub, dir := strict.Start(t, githubtest.Options{}), t.TempDir()
	result := Command{Env: []string{"SIGNALBOX_GITHUB_WEBHOOK_SECRET="}}.Run(t, "serve", "--listen", "127.0.0.1:0", "--data-dir", dir,
		"--github-url", hub.URL, "--github-app-id", "1", "--github-private-key-file", writeFile(t, dir, "app.pem", hub.PrivateKey()))
	if result.Code == 0 || !strings.Contains(result.Stderr, "SIGNALBOX_GITHUB_WEBHOOK_SECRET") {
		t.Errorf("got %+v", result)
	}
}

func TestFault14ACheckIsConcludedAfterACrash(t *testing.T) {
	g := startGitOps(t, githubtest.Options{}, Options{})
	steps := []string{"POST check-runs", "GET /compare/", "POST /comments", "PATCH check-runs"}
	for _, step := range steps {
		arrived, release := g.hub.Hold(step)
		pull := g.shop.OpenPull(githubtest.PullOptions{Files: Image("latest")})
		testenv.Eventually(t, step, func() bool { return isClosed(arrived) })
		g.Kill()
		// GitHub may carry out the request of a process that has died.
		release()
		g.Restart()
		run := g.expect(pull.Head(), 1, "failure", "pinned-images")
		if runs := g.shop.CheckRuns(pull.Head(), validation); len(runs) != 1 || len(run.Output.Annotations) != 1 {
			t.Errorf("after a crash at %s: %d runs and %d annotations, want one of each", step, len(runs), len(run.Output.Annotations))
		}
		onlyComment(t, pull)
	}

	g.Kill()
	missed := g.shop.OpenPull(githubtest.PullOptions{Files: Image("1.1")})
	g.hub.Flush()
	g.Restart()
	g.expect(missed.Head(), 1, "success")
}

func TestADefaultChartAndAnArgoCDRepository(t *testing.T) {
	g := startGitOps(t, githubtest.Options{}, Options{Config: `
policyValidation:
  defaultCluster: prod-1
  defaultChart: {repoURL: "https://github.com/acme/charts.git", path: chart}
`})
	g.hub.CreateRepo("acme/charts", AppFiles())
	g.shop = g.hub.CreateRepo("acme/gitops-cart", Image("1.0"))
	pull := g.shop.OpenPull(githubtest.PullOptions{Files: Image("latest")})
	g.expect(pull.Head(), 1, "failure", "pinned-images", "no repository acme/cart")
	g.expect(pull.Push(githubtest.Files{"cicd.yaml": "deploy: {target: lambda}\n"}), 1, "failure", "pinned-images")
	stealing := pull.Push(githubtest.Files{"cicd.yaml": "deploy:\n  chart: {repoURL: 'https://github.com/acme/gitops-prod-1', path: 30-policy}\n"})
	g.expect(stealing, 1, "failure", "could not evaluate", "not an allowed source")

	g.hub.CreateRepo("acme/cart", githubtest.Files{"cicd.yaml": "deploy: {target: lambda}\n"})
	g.expect(pull.Push(githubtest.Files{"cicd.yaml": githubtest.Deleted}), 1, "skipped")

	files := AppFiles()
	delete(files, "cicd.yaml")
	files["apps/live.yaml"] = `apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {name: live, namespace: argocd}
spec:
  destination: {name: prod-1, namespace: shop}
  source:
    repoURL: https://github.com/acme/deployments.git
    targetRevision: HEAD
    path: chart
    helm: {valueFiles: [/` + LiveValues + `]}
`
	g.shop = g.hub.CreateRepo("acme/deployments", files)
	g.expect(g.shop.OpenPull(githubtest.PullOptions{Files: Image("latest")}).Head(), 1, "failure", "1 violation", "pinned-images")
}
