package github_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/signalbox-dev/signalbox/internal/platform/github"
	"github.com/signalbox-dev/signalbox/internal/sim/githubtest"
	"github.com/signalbox-dev/signalbox/internal/sim/githubtest/strict"
)

func TestFault07HalfAListIsNeverUsed(t *testing.T) {
	t.Parallel()
	for name, fault := range map[string]githubtest.Fault{
		"429":         {Status: http.StatusTooManyRequests, Header: http.Header{"Retry-After": {"1"}}},
		"untyped 403": {Status: http.StatusForbidden, Body: `{"message": "Forbidden"}`},
		"401":         {Status: http.StatusUnauthorized, Body: `{"message": "Bad credentials"}`},
		"HTML 502":    {},
		"empty 200":   {Status: http.StatusOK, Body: " "},
		"garbled 200": {Status: http.StatusOK, Body: `[{"number": 3`},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			h := newHub(t, githubtest.Options{PageSize: 2}, nil)
			for range 5 {
				h.repo.OpenPull(githubtest.PullOptions{})
			}
			session := h.open(t)
			fault.Match, fault.Times = "?direction=asc&page=2", 1
			h.Inject(fault)
			var noted github.Trouble
			ctx, trouble := t.Context(), noted.Err
			session = session.Noting(&noted)
			if pulls, err := session.OpenPullRequests(ctx); len(pulls) != 5 || trouble() != nil {
				t.Errorf("once: got %d of 5, %v, and trouble %v", len(pulls), err, trouble())
			}
			fault.Times = 0
			h.Inject(fault)
			if pulls, err := session.OpenPullRequests(ctx); pulls != nil || !github.Temporary(err) || trouble() == nil {
				t.Errorf("lasting: got %d, %v, and trouble %v; want nothing and a temporary error", len(pulls), err, trouble())
			}
		})
	}
}

func TestARateLimitPausesOnlyItsInstallation(t *testing.T) {
	h := newHub(t, githubtest.Options{}, nil)
	h.CreateRepo("umbrella/lab", nil)
	session := h.open(t)
	h.LimitRate("acme", 0, 10*time.Minute)
	_, err := session.Repository(t.Context())
	if wait, limited := github.RetryAfter(err); !limited || wait < 8*time.Minute || wait > 11*time.Minute {
		t.Fatalf("got %v, want to wait for the reset", err)
	}
	before := h.RequestCount()
	_, err = h.app.Open(t.Context(), shop, readContents)
	if _, limited := github.RetryAfter(err); !limited || h.RequestCount() != before || !h.app.BudgetScarce("acme") {
		t.Errorf("meanwhile: got %v after %d requests, want the limit after none", err, h.RequestCount()-before)
	}
	other, err := h.app.Open(t.Context(), github.Repo{Owner: "umbrella", Name: "lab"}, readContents)
	if err == nil {
		_, err = other.Repository(t.Context())
	}
	if err != nil || h.app.BudgetScarce("umbrella") {
		t.Errorf("another installation: %v", err)
	}
}

func TestAnExpiredTokenIsReplaced(t *testing.T) {
	h := newHub(t, githubtest.Options{}, nil)
	session := h.open(t)
	if _, err := session.Repository(t.Context()); err != nil {
		t.Fatal(err)
	}
	h.ExpireTokens()
	if _, err := session.Repository(t.Context()); err != nil || len(h.Tokens()) != 2 {
		t.Errorf("got %v and %d tokens", err, len(h.Tokens()))
	}
}

func TestAWriteThatMayHaveTakenEffectIsNotRepeated(t *testing.T) {
	h := newHub(t, githubtest.Options{}, nil)
	session, head := h.open(t), h.repo.Resolve("main")
	h.Inject(githubtest.Fault{Match: "POST check-runs", LoseReply: true})
	if _, err := session.StartCheckRun(t.Context(), github.NewCheckRun{Name: "x", HeadSHA: head, ExternalID: "ours"}); !github.Temporary(err) {
		t.Errorf("got %v, want a temporary error", err)
	}
	if runs, err := session.CheckRuns(t.Context(), head, "x"); len(runs) != 1 || runs[0].ExternalID != "ours" {
		t.Errorf("got %+v, %v; want the one run", runs, err)
	}
}

func TestNoAnswerIsTemporary(t *testing.T) {
	t.Parallel()
	server := strict.Start(t, githubtest.Options{})
	app := strict.App(t, server)
	server.Close()
	if _, err := app.Identity(t.Context()); !github.Temporary(err) {
		t.Errorf("got %v, want a temporary error", err)
	}
}
