package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/signalbox-dev/signalbox/internal/dev/testenv"
	"github.com/signalbox-dev/signalbox/internal/sim/githubtest"
)

const replicatedResources = `apiVersion: signalbox.dev/v1alpha1
kind: Schedule
metadata: {name: minutely}
spec:
  cron: "* * * * *"
  dispatch: {repository: acme/gitops-shop, eventType: tick}
---
apiVersion: signalbox.dev/v1alpha1
kind: Project
metadata: {name: shop}
spec: {repository: acme/gitops-shop, mode: release-gated, requiredChecks: [policy-validation]}
---
apiVersion: signalbox.dev/v1alpha1
kind: ServiceAccount
metadata: {name: train}
---
apiVersion: signalbox.dev/v1alpha1
kind: Role
metadata: {name: train}
spec:
  rules: [{verbs: ["*"], kinds: ["*"]}]
---
apiVersion: signalbox.dev/v1alpha1
kind: RoleBinding
metadata: {name: train}
spec:
  roleRef: {name: train}
  subjects: [{kind: ServiceAccount, name: train}]
---
apiVersion: signalbox.dev/v1alpha1
kind: ReleasePolicy
metadata: {name: shop}
spec: {projectRef: {name: shop}, serviceAccountName: train, enabled: true}
`

// Every replica gets every delivery at the same moment, and keeps its own clock.
func TestThreeReplicasDoEachCheckScheduleAndReleaseOnce(t *testing.T) {
	t.Parallel()
	database := testenv.Postgres(t)
	g := startGitOps(t, githubtest.Options{}, Options{Database: database})
	replicas := []*Server{g.Server, Start(t, Options{GitHub: g.hub, Database: database}), Start(t, Options{GitHub: g.hub, Database: database})}
	g.hub.Intercept(func(event githubtest.Event) {
		for _, replica := range replicas {
			go g.hub.SendTo(t.Context(), replica.HookURL, event)
		}
	})
	mustAnswer(t, g.Server, http.MethodPost, "/v0/apply", replicatedResources)

	var denied []*githubtest.Pull
	for range 9 {
		denied = append(denied, g.shop.OpenPull(githubtest.PullOptions{Files: Image("latest"), Labels: []string{"hold"}}))
	}
	green := g.shop.OpenPull(githubtest.PullOptions{Files: Image("1.1")})
	for _, pull := range denied {
		g.expect(pull.Head(), 1, "failure")
	}
	testenv.Eventually(t, "the release", func() bool {
		return green.Merged() && strings.Contains(mustAnswer(t, g.Server, http.MethodGet, "/v0/releases", ""), `"revisions"`)
	})
	testenv.Eventually(t, "the schedule to fire", func() bool {
		return len(g.shop.Dispatches()) > 0 && strings.Contains(mustAnswer(t, g.Server, http.MethodGet, "/v0/schedules/minutely", ""), `"lastRun"`)
	})

	for _, pull := range append(denied, green) {
		if runs := g.shop.CheckRuns(pull.Head(), validation); len(runs) != 1 {
			t.Errorf("#%d has %d check runs", pull.Number, len(runs))
		}
	}
	for _, list := range []string{"/v0/releaseruns", "/v0/releases"} {
		if body := mustAnswer(t, g.Server, http.MethodGet, list, ""); strings.Count(body, `"uid"`) != 1 {
			t.Errorf("%s should have one item: %s", list, body)
		}
	}
	fired := map[string]bool{}
	for _, dispatch := range g.shop.Dispatches() {
		if firing := fmt.Sprint(dispatch); fired[firing] {
			t.Errorf("dispatched twice: %s", firing)
		} else {
			fired[firing] = true
		}
	}
}
