package strict

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/signalbox-dev/signalbox/internal/dev/testenv"
	"github.com/signalbox-dev/signalbox/internal/sim/githubtest"
)

func TestEveryRouteOfTheFakeIsGitHubs(t *testing.T) {
	testenv.Path(t, Octokit)
	for _, route := range Start(t, githubtest.Options{}).Routes() {
		if _, err := describe(route); err != nil && route != graphQL {
			t.Errorf("%s: %v", route, err)
		}
	}
}

func TestValidateFindsDepartures(t *testing.T) {
	testenv.Path(t, Octokit)
	const reaction = `{"id": 1, "node_id": "R", "user": null, "content": "+1", "created_at": "2024-01-01T00:00:00Z"}`
	for name, test := range map[string]struct {
		query, request, reply, want string
		status                      int
	}{
		"nothing wrong":       {"", `{"content": "+1"}`, reaction, "", http.StatusCreated},
		"a wrong value":       {"", `{"content": "ok"}`, reaction, "/content", http.StatusCreated},
		"a misspelt field":    {"", `{"content": "+1", "contnt": 1}`, reaction, "contnt", http.StatusCreated},
		"a wrong parameter":   {"?pages=2", `{"content": "+1"}`, reaction, "pages", http.StatusCreated},
		"an incomplete reply": {"", `{"content": "+1"}`, `{"id": 1}`, "missing", http.StatusCreated},
		"a wrong status":      {"", `{"content": "+1"}`, reaction, "status", http.StatusAccepted},
	} {
		t.Run(name, func(t *testing.T) {
			request := httptest.NewRequestWithContext(t.Context(), http.MethodPost, "/repos/o/r/issues/comments/1/reactions"+test.query, nil)
			request.Header.Set("Content-Type", "application/json")
			for _, part := range []string{"owner", "repo", "comment_id"} {
				request.SetPathValue(part, "1")
			}
			err := validate(githubtest.Exchange{
				Route: "POST /repos/{owner}/{repo}/issues/comments/{comment_id}/reactions", Request: request,
				RequestBody: []byte(test.request), Status: test.status, ReplyBody: []byte(test.reply),
			})
			if (err == nil) != (test.want == "") || err != nil && !strings.Contains(err.Error(), test.want) {
				t.Errorf("got %v, want an error that mentions %q", err, test.want)
			}
		})
	}
}
