package github_test

import (
	"errors"
	"fmt"
	"net/http"
	"testing"

	"github.com/signalbox-dev/signalbox/internal/platform/github"
	"github.com/signalbox-dev/signalbox/internal/sim/githubtest"
)

func (h hub) openForTrain(t *testing.T) *github.Session {
	t.Helper()
	access := github.Permissions{"contents": github.Read, "pull_requests": github.Read, "checks": github.Read, "statuses": github.Read}
	session, err := h.app.Open(t.Context(), shop, access)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { session.Close(t.Context()) })
	return session
}

func TestANewTokensRefusalsAreSatOut(t *testing.T) {
	t.Parallel()
	for _, status := range []int{http.StatusUnauthorized, http.StatusForbidden, http.StatusNotFound} {
		t.Run(fmt.Sprint(status), func(t *testing.T) {
			t.Parallel()
			h := newHub(t, githubtest.Options{}, nil)
			pull := h.repo.OpenPull(githubtest.PullOptions{})
			pull.SetThreads(false)
			h.LagTokens(status, 2)
			if tip, err := h.open(t).Ref(t.Context(), "heads/main"); tip == "" {
				t.Errorf("a read: got no branch, and %v", err)
			}
			if unresolved, err := h.open(t).UnresolvedThreads(t.Context(), pull.Number); unresolved != 1 {
				t.Errorf("a query: got %d and %v", unresolved, err)
			}
			_, err := h.open(t).StartCheckRun(t.Context(), github.NewCheckRun{Name: "x", HeadSHA: pull.Head()})
			if runs := h.repo.CheckRuns(pull.Head(), "x"); err != nil || len(runs) != 1 {
				t.Errorf("a write: got %d runs and %v", len(runs), err)
			}
			if tokens := len(h.Tokens()); tokens != 3 {
				t.Errorf("%d tokens were minted, want one for each session", tokens)
			}
		})
	}
}

func TestATrue404IsQuestionedOnlyOnce(t *testing.T) {
	h := newHub(t, githubtest.Options{}, nil)
	session := h.open(t)
	before := h.RequestCount()
	for range 3 {
		if tip, err := session.Ref(t.Context(), "heads/absent"); tip != "" || err != nil {
			t.Fatalf("got %q, %v", tip, err)
		}
	}
	if requests := h.RequestCount() - before; requests != 3+2 {
		t.Errorf("got %v", h.Requests())
	}
}

func TestAPrivateAppIsLookedUpOnceForEachSuite(t *testing.T) {
	h := newHub(t, githubtest.Options{}, nil)
	h.SetOtherApp(777, githubtest.OtherApp{Private: true})
	h.repo.AddCheckRunOf(777, h.repo.OpenPull(githubtest.PullOptions{}).Head(), "ci", "success")
	for range 2 {
		open, err := h.openForTrain(t).OpenChanges(t.Context(), "main")
		if err != nil || len(open.Changes[0].Checks) != 1 || open.Changes[0].Checks[0].App != 777 {
			t.Fatalf("got %+v, %v", open, err)
		}
	}
	if lists := h.Requests()["GET /repos/{owner}/{repo}/commits/{ref}/check-runs"]; lists != 1 {
		t.Errorf("the check runs were listed %d times", lists)
	}
}

func TestAnyOtherFieldThatIsForbiddenIsAnError(t *testing.T) {
	t.Parallel()
	h := newHub(t, githubtest.Options{}, nil)
	h.Inject(githubtest.Fault{Match: "/graphql", Status: http.StatusOK, Body: `{"data": {"repository": {"pullRequests": {"nodes": []}}},
"errors": [{"type": "FORBIDDEN", "message": "Resource not accessible by integration", "path": ["nodes", 0, "statusCheckRollup"]}]}`})
	if _, err := h.openForTrain(t).OpenChanges(t.Context(), "main"); !github.Refused(err) {
		t.Errorf("got %v", err)
	}
}

func TestALockedConversationIsRefusedForGood(t *testing.T) {
	h := newHub(t, githubtest.Options{}, nil)
	pull := h.repo.OpenPull(githubtest.PullOptions{})
	pull.Lock()
	if err := h.open(t).KeepComment(t.Context(), pull.Number, github.Sticky{Marker: "<!-- m -->", Body: "x"}); !github.Refused(err) {
		t.Errorf("got %v", err)
	}
}

func TestAComparisonTooLargeToDiffStillHasAMergeBase(t *testing.T) {
	h := newHub(t, githubtest.Options{DiffFiles: 1}, nil)
	fork, head := h.repo.Resolve("main"), h.repo.OpenPull(githubtest.PullOptions{Files: githubtest.Files{"a": "x", "b": "x"}}).Head()
	tip, session := h.repo.Commit("main", "Go on", githubtest.Files{"c": "x"}), h.open(t)
	if got, err := session.Compare(t.Context(), "main", head); err != nil || got != (github.Comparison{Base: tip, MergeBase: fork}) {
		t.Errorf("got %+v, %v", got, err)
	}
	h.Inject(githubtest.Fault{Match: "/compare/", Status: http.StatusUnprocessableEntity, Body: `{"message": "Server Error"}`})
	if _, err := session.Compare(t.Context(), "main", head); !errors.Is(err, github.ErrTooLarge) || github.Status(err) != 0 {
		t.Errorf("with no page to be had, got %v", err)
	}
}
