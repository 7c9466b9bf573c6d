package handlers

import (
	"fmt"
	"testing"

	"github.com/signalbox-dev/signalbox/internal/sim/githubtest"
)

func TestOpenPullRequestsAreCheckedOnInstallation(t *testing.T) {
	t.Parallel()
	for _, eventType := range []string{"installation", "installation_repositories"} {
		t.Run(eventType, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, rigOptions{})
			event := eventOf(t, r.capture(func() {
				r.repo = r.hub.CreateRepo("umbrella/gitops-lab", nil)
				r.open(bad)
			}), "installation_repositories")
			if eventType == "installation" {
				installations, err := r.webhook.options.GitHub.Installations(t.Context())
				if err != nil {
					t.Fatal(err)
				}
				event = githubtest.Event{GUID: "installed", Type: eventType,
					Payload: fmt.Appendf(nil, `{"action": "created", "installation": {"id": %d, "account": {"login": "umbrella"}}}`, installations[1].ID)}
			}
			r.hub.Send(t.Context(), event)
			r.expect(r.repo.Pulls()[0].Head(), 1, "failure")

			r.drain()
			r.repo.Uninstall()
			r.drain()
			if uses, err := r.runner.PoliciesInUse(t.Context()); len(uses) > 0 || err != nil {
				t.Errorf("after its removal, the repository still has results in use: %+v, %v", uses, err)
			}
		})
	}
}
