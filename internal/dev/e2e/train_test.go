package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/signalbox-dev/signalbox/internal/dev/testenv"
	"github.com/signalbox-dev/signalbox/internal/resource"
	"github.com/signalbox-dev/signalbox/internal/sim/githubtest"
	"github.com/signalbox-dev/signalbox/internal/sim/githubtest/strict"
)

// releaseDesk runs the release commands as the administrator.
type releaseDesk struct{ *Server }

func (d releaseDesk) run(code int, stdin string, args ...string) Result {
	d.t.Helper()
	result := d.Client(AdminToken, stdin).Run(d.t, args...)
	if result.Code != code {
		d.t.Fatalf("signalbox %s exited with %d, want %d:\n%s%s", strings.Join(args, " "), result.Code, code, result.Stdout, result.Stderr)
	}
	return result
}

func (d releaseDesk) release(args ...string) string {
	d.t.Helper()
	return d.run(0, "", append([]string{"release"}, args...)...).Stdout
}

func (d releaseDesk) apply(kind, spec string) {
	d.t.Helper()
	d.run(0, fmt.Sprintf("apiVersion: %s\nkind: %s\nmetadata: {name: shop}\nspec: {%s}\n", resource.APIVersion, kind, spec), "apply", "-f", "-")
}

func (d releaseDesk) mentions(text string, parts ...string) {
	d.t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			d.t.Errorf("no %q in:\n%s", part, text)
		}
	}
}

// listedAt lists the resources of a kind, oldest first.
func listedAt[T any, P resource.Pointer[T]](d releaseDesk) []*T {
	d.t.Helper()
	var list struct{ Items []*T }
	if _, body := d.Get("/v0/" + resource.KindOf(P(nil)).Plural); json.Unmarshal([]byte(body), &list) != nil {
		d.t.Fatalf("the list is %s", body)
	}
	slices.SortFunc(list.Items, func(a, b *T) int {
		return P(a).Head().Metadata.CreationTimestamp.Compare(P(b).Head().Metadata.CreationTimestamp)
	})
	return list.Items
}

// awaitNth waits for the nth resource of a kind, from 1, to have a condition with a reason and a message.
func awaitNth[T any, P resource.Pointer[T]](d releaseDesk, nth int, condition, reason, mention string) *T {
	d.t.Helper()
	var all []*T
	var last resource.Condition
	failedBefore := d.t.Failed()
	defer func() {
		if d.t.Failed() && !failedBefore {
			d.t.Logf("there were %d, and the condition was %+v", len(all), last)
		}
	}()
	testenv.Eventually(d.t, fmt.Sprintf("%s %d to be %s", resource.KindOf(P(nil)).Name, nth, reason), func() bool {
		if all = listedAt[T, P](d); len(all) >= nth {
			last = resource.StatusOf(P(all[nth-1])).Condition(condition)
		}
		return last.Reason == reason && strings.Contains(last.Message, mention)
	})
	return all[nth-1]
}

func (d releaseDesk) awaitIntake(runs int, reason, mention string) {
	d.t.Helper()
	awaitNth[resource.ReleasePolicy](d, 1, resource.Ready, reason, mention)
	if got := len(listedAt[resource.ReleaseRun](d)); got != runs {
		d.t.Fatalf("with the policy at %s there are %d runs, want %d", reason, got, runs)
	}
}

func (d releaseDesk) awaitRun(nth int, reason, mention string) *resource.ReleaseRun {
	d.t.Helper()
	return awaitNth[resource.ReleaseRun](d, nth, resource.Succeeded, reason, mention)
}

const (
	gatedShop     = "repository: acme/gitops-shop, mode: release-gated, requiredChecks: [ci]"
	shopsReleaser = "projectRef: {name: shop}, serviceAccountName: releaser"
)

// startTrain applies the example, less its publish step and with its release policy off.
func startTrain(t *testing.T, options Options) (gitops, releaseDesk) {
	g := startGitOps(t, githubtest.Options{}, options)
	d := releaseDesk{g.Server}
	example, err := os.ReadFile(filepath.Join(testenv.Root(), "examples", "release", "signalbox.yaml"))
	if err != nil {
		t.Fatal(err)
	}
	d.run(0, string(example), "apply", "-f", "-")
	d.apply(resource.KindReleasePolicy, shopsReleaser)
	d.apply(resource.KindProject, gatedShop)
	return g, d
}

func (g gitops) greenPull(files githubtest.Files) *githubtest.Pull {
	g.t.Helper()
	pull := g.shop.OpenPull(githubtest.PullOptions{Files: files})
	g.expect(pull.Head(), 1, "success")
	g.shop.AddCheckRun(pull.Head(), "ci", "success")
	return pull
}

func TestIntakeStartsARunOnlyWhenItShould(t *testing.T) {
	g, d := startTrain(t, Options{})
	first := g.greenPull(Image("1.1"))
	d.awaitIntake(0, "Disabled", "")

	d.apply(resource.KindProject, "repository: acme/gitops-shop, mode: continuous")
	d.apply(resource.KindReleasePolicy, shopsReleaser+", enabled: true, maxAttempts: 2")
	d.awaitIntake(0, "NotReleaseGated", "")
	d.mentions(d.run(1, "", "release", "start", "shop").Stdout, "not release-gated")

	d.run(0, "", "delete", "rolebinding", "release-shop")
	d.apply(resource.KindProject, gatedShop)
	d.awaitIntake(0, "Forbidden", "serviceaccount:default/releaser")

	red := g.shop.OpenPull(githubtest.PullOptions{Files: githubtest.Files{"notes.md": "red"}})
	g.shop.SetStatus(red.Head(), "ci", "failure")
	d.apply(resource.KindRoleBinding, "roleRef: {name: release-shop}, subjects: [{kind: ServiceAccount, name: releaser}]")
	d.awaitIntake(0, "ChangesNotGreen", "#2 is failing ci")

	g.shop.SetStatus(red.Head(), "ci", "success")
	run := d.awaitRun(1, "WaitingForChecks", "ci")
	if run.Metadata.Author.String() != "serviceaccount:default/releaser" || !run.Spec.IntegrateAllGreen || len(run.Status.Changes) != 2 {
		t.Errorf("got the run %s", resource.Encode(run))
	}
	first.Announce("edited")
	g.hub.Flush()
	d.apply(resource.KindReleasePolicy, shopsReleaser+", maxAttempts: 2")
	d.awaitIntake(1, "Disabled", "")
	d.apply(resource.KindReleasePolicy, shopsReleaser+", enabled: true, maxAttempts: 2")
	d.awaitIntake(1, "RunActive", run.Metadata.Name)

	g.shop.AddCheckRun(run.Status.Commit, "ci", "failure")
	g.shop.AddCheckRun(d.awaitRun(2, "WaitingForChecks", "ci").Status.Commit, "ci", "failure")
	d.awaitIntake(2, "AttemptsExhausted", "2 of 2")

	g.greenPull(githubtest.Files{"prod-1/stage/values.yaml": "replicas: 2\n"})
	d.awaitRun(3, "WaitingForChecks", "ci")
	d.release("cancel", "shop")
	d.awaitIntake(3, "AttemptsExhausted", "cancelled by admin")

	d.release("freeze", "shop", "--reason", "stocktaking")
	d.release("retry", "shop")
	d.awaitIntake(3, "Frozen", "stocktaking")
	d.release("resume", "shop")
	run = d.awaitRun(4, "WaitingForChecks", "ci")
	g.shop.AddCheckRun(run.Status.Commit, "ci", "success")
	d.awaitRun(4, "Released", "v0.1.0")
	d.awaitIntake(4, "NoOpenChanges", "")
	if g.shop.Resolve("main") != run.Status.Commit || !first.Merged() {
		t.Error("main is not at the combined commit")
	}
}

func TestChangesThatAreRefusedTogetherNeverShip(t *testing.T) {
	g, d := startTrain(t, Options{})
	// Each is harmless alone: one makes "latest" the default, and the other stops overriding the default.
	g.shop.Commit("main", "Pin every environment", githubtest.Files{"prod-1/stage/values.yaml": Image("1.0")[LiveValues]})
	main := g.shop.Resolve("main")
	one := g.greenPull(githubtest.Files{"chart/values.yaml": "replicas: 1\ntag: latest\n"})
	g.greenPull(githubtest.Files{LiveValues: "replicas: 3\n"})

	d.mentions(d.run(1, "", "release", "start", "shop", "--wait").Stderr, "ChecksFailed", "is failing policy-validation")
	run := awaitNth[resource.ReleaseRun](d, 1, resource.Reported, resource.Reported, "")
	g.expect(run.Status.Commit, 1, "failure", "pinned-images")
	if comments := one.BotComments(); g.shop.Resolve("main") != main || !strings.Contains(comments[len(comments)-1].Body, "Not released: ChecksFailed") {
		t.Errorf("main is at %s, and the comments are %+v", g.shop.Resolve("main"), comments)
	}
}

func TestARunSurvivesKillsAndAnUnhealthyReleaseIsRolledBack(t *testing.T) {
	for name, database := range map[string]func(testing.TB) string{"sqlite": func(testing.TB) string { return "" }, "postgres": testenv.Postgres} {
		t.Run(name, func(t *testing.T) {
			g, d := startTrain(t, Options{Database: database(t)})
			good := g.shop.Resolve("main")
			d.release("record", "shop", "--git", "acme/gitops-shop@"+good)
			g.shop.SetDeploymentStatus(g.shop.Deploy(good, "production", nil), "success")
			awaitNth[resource.Release](d, 1, resource.Healthy, "DeploymentSucceeded", "")
			d.apply(resource.KindProject, gatedShop+", publish: {}, versionScheme: calver")
			g.greenPull(Image("1.1"))
			d.release("start", "shop", "1")
			run := d.awaitRun(1, "WaitingForChecks", "ci")
			strict.Concluded(t, g.shop, run.Status.Commit, validation, 1)
			g.shop.AddCheckRun(run.Status.Commit, "ci", "success")
			// The run says that it is publishing before it has sent anything.
			testenv.Eventually(t, "the dispatch", func() bool { return d.awaitRun(1, "Publishing", "").Status.Dispatched })

			// The answer comes while the server is down, and it dies again between moving the branch and tagging.
			g.Kill()
			g.shop.SetStatus(run.Status.Commit, "signalbox/publish", "success")
			arrived, release := g.hub.Hold("POST /git/refs")
			g.Restart()
			testenv.Eventually(t, "the tag to be asked for", func() bool {
				select {
				case <-arrived:
					return true
				default:
					return false
				}
			})
			g.Kill()
			release()
			g.Restart()
			run = d.awaitRun(1, "Released", "")
			if sent, tags := g.shop.Dispatches(), g.shop.Refs("refs/tags/"); len(sent) != 1 || len(tags) != 1 || len(g.shop.Releases()) != 1 ||
				tags["refs/tags/"+run.Status.Version] != g.shop.Resolve("main") || !strings.HasSuffix(run.Status.Version, "-1") {
				t.Fatalf("got the dispatches %v and the tags %v", sent, tags)
			}

			d.apply(resource.KindReleasePolicy, shopsReleaser+", enabled: true")
			rollout := g.shop.Deploy(run.Status.Commit, "production", nil)
			g.shop.SetDeploymentStatus(rollout, "success")
			awaitNth[resource.Release](d, 2, resource.Active, "Deployed", "")
			g.shop.SetDeploymentStatus(rollout, "failure")
			back := awaitNth[resource.Rollback](d, 1, resource.Succeeded, "DeploymentTriggered", "")
			g.shop.SetDeploymentStatus(back.Status.DeploymentID, "success")
			awaitNth[resource.Rollback](d, 1, resource.Succeeded, "DeploymentSucceeded", "")
			awaitNth[resource.Release](d, 1, resource.Active, "Rollback", "")
			d.mentions(d.release("history", "shop"), run.Status.Version, "rolled back")
			d.awaitIntake(1, "Paused", back.Metadata.Name)
			d.release("resume", "shop")
			d.awaitIntake(1, "NoOpenChanges", "")
		})
	}
}

func TestARollbacksPullRequestIsCheckedLikeAnyOther(t *testing.T) {
	g, d := startTrain(t, Options{})
	d.release("record", "shop", "--image", "registry.example.com/shop:latest", "--activate")
	d.release("health", "shop", "healthy")
	d.release("record", "shop", "--image", "registry.example.com/shop:1.0", "--activate")
	d.release("rollback", "shop", "--repository", "acme/gitops-shop", "--path", LiveValues)
	awaitNth[resource.Rollback](d, 1, resource.Succeeded, "PullRequestOpened", "#1")
	pull := g.shop.Pulls()[0]
	g.expect(pull.Head(), 1, "failure", "pinned-images")
	pull.Close()
	awaitNth[resource.Rollback](d, 1, resource.Succeeded, "PullRequestClosed", "#1")
}

func TestTheLedgerNeedsNoGitHub(t *testing.T) {
	d := releaseDesk{Start(t, Options{})}
	record := []string{"record", "web", "--git", "git@github.com:acme/web.git@abc123", "--image", "localhost:5000/web:1.0@sha256:11", "--author", "author"}
	first := strings.TrimSuffix(strings.TrimPrefix(d.release(record...), "✓ Release/"), " created\n")
	d.mentions(d.release(append(record, "--activate")...), first+" unchanged", first+" active")
	asMap := "apiVersion: " + resource.APIVersion + "\nkind: Release\nconfig:\n  targetName: web\n  revisions:\n    image: {id: 'sha256:11'}\n    git: {id: abc123}\n"
	d.mentions(d.run(0, asMap, "release", "record", "-f", "-").Stdout, first+" unchanged")
	d.mentions(d.run(0, "", "get", "release", first, "-o", "yaml").Stdout, "source: localhost:5000/web", `- "1.0"`, "author: author", "source: git@github.com:acme/web.git")
	d.mentions(d.run(1, "", "release", "rollback", "web").Stdout, "no earlier healthy release")

	d.release("health", first, "healthy")
	d.release("record", "web", "--revision", "git=def456", "--activate")
	d.release("health", "web", "unhealthy", "--message", "it crashes")
	d.release("rollback", "web", "--reason", "it crashes")
	awaitNth[resource.Rollback](d, 1, resource.Succeeded, "WaitingForActivation", first)
	d.release("activate", "release/"+first)
	awaitNth[resource.Rollback](d, 1, resource.Succeeded, "ReleaseActivated", "")
	lines := strings.Split(d.release("history", "web"), "\n")
	d.mentions(lines[1], first, "active", " healthy")
	d.mentions(lines[2], "rolled back", "unhealthy")

	for _, usage := range [][]string{{"record", "web"}, {"record", "web", "--image", "web"}, {"health", "web", "fine"}, {"start", "web", "one"}, {"start", "web", "--changes", ""}} {
		d.run(2, "", append([]string{"release"}, usage...)...)
	}
	d.mentions(d.run(1, "", "release", "activate", "web-0000000").Stderr, "not found")
	d.mentions(d.run(1, "", "release", "cancel", "web").Stderr, "not found", "a project with an active run")
}
