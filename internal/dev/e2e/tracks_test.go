package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"sigs.k8s.io/yaml"

	"github.com/signalbox-dev/signalbox/internal/dev/registrytest"
	"github.com/signalbox-dev/signalbox/internal/dev/testenv"
	"github.com/signalbox-dev/signalbox/internal/sim/githubtest"
	"github.com/signalbox-dev/signalbox/internal/sim/slacktest"
)

// trackStream is Debian's registry with a release for each track.
type trackStream struct {
	*registrytest.Registry
	t       *testing.T
	version map[string]string
}

func newTrackStream(t *testing.T) trackStream {
	s := trackStream{registrytest.Debian(t, registrytest.DeletesOff), t, map[string]string{}}
	for track, age := range map[string]int{"latest": 3, "standard": 20, "trailing": 35} {
		s.version[track] = time.Now().AddDate(0, 0, -age).Format("06.01.02-1")
		s.Release(s.version[track])
	}
	return s
}

// placed lists the tracks that are on their releases.
func (s trackStream) placed() string {
	var placed []string
	tags := s.Tags()
	for _, track := range []string{"latest", "standard", "trailing"} {
		if tags[track] == tags[s.version[track]] {
			placed = append(placed, track)
		}
	}
	return strings.Join(placed, ",")
}

func (s trackStream) awaitPlaced(tracks string) {
	s.t.Helper()
	testenv.Eventually(s.t, tracks+" to be in place", func() bool { return s.placed() == tracks })
}

// succeeds runs a command, and checks that its output has some texts.
func (s trackStream) succeeds(command Command, line string, texts ...string) Result {
	s.t.Helper()
	result := command.Run(s.t, strings.Fields(line)...)
	for _, text := range append(texts, "") {
		if result.Code != 0 || !strings.Contains(result.Stdout, text) {
			s.t.Fatalf("%s: %+v, want %q", line, result, text)
		}
	}
	return result
}

func (s trackStream) config() string {
	return fmt.Sprintf("registries: {logins: {%q: {username: %s, password: %s}}}\n", s.Host, registrytest.Username, registrytest.Password)
}

func tracksExample(t *testing.T, name string) string {
	content, err := os.ReadFile(filepath.Join(testenv.Root(), "examples", "tracks", name))
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

// applyExample applies the example's resources, with a daily run that will not come during the test.
func (s trackStream) applyExample(server *Server) {
	faraway := fmt.Sprintf("%s\n  cron: '0 0 1 %d *'", s.Repository, (time.Now().Month()+5)%12+1)
	example := strings.NewReplacer("ghcr.io/acme/app", faraway, "acme/app", "acme/gitops-shop").Replace(tracksExample(s.t, "resources.yaml"))
	s.succeeds(server.Client(AdminToken, example), "apply -f -", "TrackSet/app created", "Schedule/nightly-build created")
}

func TestTracksFollowReleasesAndDispatches(t *testing.T) {
	s, slack := newTrackStream(t), slacktest.Start(t)
	g := startGitOps(t, githubtest.Options{}, Options{
		Config: s.config() + "dispatch: {recheckSenders: [pipeline]}", Env: []string{"SIGNALBOX_SLACK_WEBHOOK_URL=" + slack.Webhook().WebhookURL},
	})
	s.applyExample(g.Server)
	g.shop.Emit("release", "author", map[string]any{"action": "published", "release": map[string]any{"tag_name": "v" + s.version["latest"]}})
	s.awaitPlaced("latest")
	testenv.Eventually(t, "a message in Slack", func() bool { return len(slack.Posts()) == 1 })
	if text := slack.Posts()[0].Text; !strings.HasPrefix(text, "🌲") || !strings.Contains(text, g.URL+"/promotions/default/app-") {
		t.Errorf("Slack was told %q", text)
	}

	s.version["latest"] = time.Now().AddDate(0, 0, -2).Format("06.01.02-1")
	s.Release(s.version["latest"])
	g.shop.Dispatch("github-actions[bot]", "signalbox-promote", nil)
	s.awaitPlaced("latest")

	pull := g.shop.OpenPull(githubtest.PullOptions{Author: "author", Files: Image("latest")})
	g.expect(pull.Head(), 1, "failure")
	g.shop.Dispatch("pipeline", "signalbox-recheck", map[string]any{"pullRequest": pull.Number})
	g.expect(pull.Head(), 2, "failure")

	for name, target := range map[string]string{
		"recheck": "{repository: acme/gitops-shop}", "audit": "{owner: acme, cluster: prod-1}", "promote": "{trackSetRef: {name: app}}",
	} {
		document := fmt.Sprintf("{apiVersion: signalbox.dev/v1alpha1, kind: Schedule, metadata: {name: %s}, spec: {cron: '@yearly', %[1]s: %s}}", name, target)
		s.succeeds(g.Client(AdminToken, document), "apply -f -")
	}
	testenv.Eventually(t, "all that a Schedule can fire to have a handler", func() bool {
		_, list := g.Get("/v0/schedules")
		return strings.Count(list, `"Scheduled"`) == 4
	})
}

const promoterAccount = `{apiVersion: signalbox.dev/v1alpha1, kind: ServiceAccount, metadata: {name: promoter}}
---
apiVersion: signalbox.dev/v1alpha1
kind: Role
metadata: {name: promoter}
spec: {rules: [{verbs: [get], kinds: [TrackSet], names: [app]}, {verbs: [create, get], kinds: [Promotion], names: [app]}]}
---
apiVersion: signalbox.dev/v1alpha1
kind: RoleBinding
metadata: {name: promoter}
spec: {roleRef: {name: promoter}, subjects: [{kind: ServiceAccount, name: promoter}]}
`

func TestFault14ABreakGlassPromotionSurvivesKill9(t *testing.T) {
	s, slack := newTrackStream(t), slacktest.Start(t)
	server := Start(t, Options{Config: s.config(), Env: []string{"SIGNALBOX_SLACK_WEBHOOK_URL=" + slack.Webhook().WebhookURL}})
	s.applyExample(server)
	admin := server.Client(AdminToken, promoterAccount)
	s.succeeds(admin, "apply -f -")
	promoter := server.Client(strings.TrimSpace(s.succeeds(admin, "token create promoter").Stdout), "")

	s.succeeds(promoter, "tracks promote --track-set app", "DRY-RUN would point "+s.Repository+":latest")
	staged := s.succeeds(promoter, "tracks promote --track-set app --tracks standard,trailing --apply", "standard -> "+s.version["standard"], "staged")
	approval := regexp.MustCompile(`approvals show (\S+)`).FindStringSubmatch(staged.Stderr)[1]
	s.succeeds(admin, "approvals show "+approval, s.version["trailing"])
	s.succeeds(promoter, "tracks promote --track-set app --tracks latest --apply", "latest -> "+s.version["latest"])
	if placed := s.placed(); placed != "latest" {
		t.Fatalf("before the approval, %s are in place", placed)
	}
	testenv.Eventually(t, "the first message", func() bool { return len(slack.Posts()) == 1 })

	written := make(chan struct{})
	s.Intercept("PUT manifests/standard", func(_ http.ResponseWriter, r *http.Request, next http.Handler) {
		s.Heal()
		next.ServeHTTP(httptest.NewRecorder(), r)
		close(written)
		<-r.Context().Done()
	})
	s.succeeds(admin, "approvals approve "+approval)
	<-written
	server.Kill()
	server.Restart()
	s.awaitPlaced("latest,standard,trailing")
	testenv.Eventually(t, "a message with both moves", func() bool {
		return slices.ContainsFunc(slack.Posts(), func(post slacktest.Post) bool {
			return strings.HasPrefix(post.Text, "🌲") && strings.Contains(post.Text, "standard → ") && strings.Contains(post.Text, "trailing → ")
		})
	})
	s.succeeds(promoter, "tracks state --track-set app", s.version["standard"]+" on ")

	if result := promoter.Run(t, strings.Fields("tracks promote --track-set app --tracks nightly")...); result.Code != 2 || result.Stdout != "unknown track(s): nightly\n" {
		t.Errorf("with an unknown track: %+v", result)
	}
	s.Fail("", http.StatusForbidden)
	if result := promoter.Run(t, strings.Fields("tracks promote --track-set app --tracks latest --apply")...); result.Code != 1 || !strings.Contains(result.Stderr, "403") {
		t.Errorf("with a registry that refuses: %+v", result)
	}
}

func TestRegistryValidationRefusesAnImageThatIsNotThere(t *testing.T) {
	s := newTrackStream(t)
	server := Start(t, Options{Config: s.config(), Env: []string{"SIGNALBOX_REGISTRIES_VALIDATE_IMAGES=true"}})
	for tag, want := range map[string]string{s.version["latest"]: " created", "20.01.01-1": "failed: registries: image " + s.Repository + ":20.01.01-1 does not exist"} {
		release := fmt.Sprintf("{apiVersion: signalbox.dev/v1alpha1, kind: Release, config: {targetName: app, revisions: [{name: image, type: image, source: %q, id: %q}]}}", s.Repository, tag)
		if result := server.Client(AdminToken, release).Run(t, "apply", "-f", "-"); !strings.Contains(result.Stdout, want) {
			t.Errorf("%s: %+v, want %q", tag, result, want)
		}
	}
}

func TestTheExampleWorkflowPromotesOnEachOfItsEvents(t *testing.T) {
	var workflow struct {
		Jobs map[string]struct{ Steps []struct{ ID, Run string } }
	}
	if err := yaml.Unmarshal([]byte(tracksExample(t, "promote.yml")), &workflow); err != nil {
		t.Fatal(err)
	}
	s, bin := newTrackStream(t), t.TempDir()
	if err := os.Symlink(testenv.Binary(t), filepath.Join(bin, "signalbox")); err != nil {
		t.Fatal(err)
	}
	// run runs a job's last step in a fresh directory, and returns its output variables.
	run := func(job, wantPlaced string, env ...string) string {
		steps := workflow.Jobs[job].Steps
		step := exec.CommandContext(t.Context(), testenv.Tool(t, "bash"), "-eo", "pipefail", "-c", steps[len(steps)-1].Run)
		step.Dir = t.TempDir()
		step.Env = environment(append(env, "PATH="+bin+":"+os.Getenv("PATH"), "REPO="+s.Repository, "DOCKER_CONFIG="+s.DockerConfig(),
			"GITHUB_OUTPUT=output", "GITHUB_STEP_SUMMARY=summary"))
		if output, err := step.CombinedOutput(); err != nil || s.placed() != wantPlaced {
			t.Fatalf("%s with %v: %v, placing %q\n%s", job, env, err, s.placed(), output)
		}
		variables, _ := os.ReadFile(filepath.Join(step.Dir, "output"))
		return string(variables)
	}
	plan := strings.TrimPrefix(run("plan", "", "TRACKS=trailing"), "plan=")
	run("apply", "trailing", "GITHUB_EVENT_NAME=workflow_dispatch", "PLAN="+plan)
	run("apply", "standard,trailing", "GITHUB_EVENT_NAME=schedule")
	run("apply", "latest,standard,trailing", "GITHUB_EVENT_NAME=release")
}
