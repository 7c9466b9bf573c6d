package handlers

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/signalbox-dev/signalbox/internal/dev/testenv"
	"github.com/signalbox-dev/signalbox/internal/platform/store"
	"github.com/signalbox-dev/signalbox/internal/platform/store/storetest"
	"github.com/signalbox-dev/signalbox/internal/predict/report"
	"github.com/signalbox-dev/signalbox/internal/sim/githubtest"
)

func TestAPullRequestsLife(t *testing.T) {
	t.Parallel()
	storetest.Each(t, func(t *testing.T, s *store.Store) {
		r := newRig(t, rigOptions{store: s})
		pull := r.open(nothing)
		if r.expect(pull.Head(), 1, "skipped"); len(pull.Comments())+r.hub.Requests()["GET /repos/{owner}/{repo}/issues/{issue_number}/comments"] > 0 {
			t.Error("a skipped check made a comment, or looked for one")
		}
		r.expect(pull.Push(bad), 1, "failure")
		first := r.expectComment(pull, "deny this")

		// What has landed on the branch since is not this change's doing.
		r.repo.Commit("main", "Break another", githubtest.Files{"prod-2/values.yaml": "deny that"})
		r.expect(pull.Push(good), 1, "success")
		if comment := r.expectComment(pull, "passed"); comment.ID != first.ID {
			t.Error("the comment was not edited in place")
		}

		r.expect(pull.Push(githubtest.Files{"prod-1/values.yaml": "first"}), 1, "skipped")
		r.expectComment(pull, "skipped")
		r.expect(pull.Push(good), 1, "success")

		r.repo.SetBranch("release", r.repo.Resolve("main"))
		pull.Retarget("release")
		r.expect(pull.Head(), 2, "success")
		pull.Close()
		r.drain()
		pull.Reopen()
		r.expect(pull.Head(), 3, "success")
		pull.SetLabels("urgent")
		pull.Announce("edited")
		pull.Announce("synchronize")
		r.expectRuns(pull.Head(), 3)
		for _, token := range r.hub.Tokens() {
			if !token.Revoked {
				t.Errorf("a token with %v is still alive", token.Permissions)
			}
		}
	})
}

func TestFault03TheNewestHeadGetsOneResultWhateverBecomesOfEvents(t *testing.T) {
	t.Parallel()
	r := newRig(t, rigOptions{sweep: time.Second})
	random := rand.New(rand.NewPCG(3, 3))
	events := r.capture(func() {
		for range 8 {
			pull := r.open(good)
			pull.Push(nothing)
			pull.Push(bad)
		}
	})
	random.Shuffle(len(events), func(i, j int) { events[i], events[j] = events[j], events[i] })
	for _, event := range events {
		for range max(0, random.IntN(8)-5) {
			r.hub.Send(t.Context(), event)
		}
	}
	r.hub.Intercept(dropping)
	r.open(bad)
	for _, pull := range r.repo.Pulls() {
		r.expect(pull.Head(), 1, "failure")
	}
	const listing = "GET /repos/{owner}/{repo}/pulls"
	sweeps := r.hub.Requests()[listing]
	testenv.Eventually(t, "two more sweeps", func() bool { return r.hub.Requests()[listing] > sweeps+2 })
	for _, pull := range r.repo.Pulls() {
		if runs := r.repo.CheckRuns(pull.Head(), lint); len(runs) != 1 {
			t.Errorf("#%d has %d runs", pull.Number, len(runs))
		}
		r.expectComment(pull, "deny this", pull.Head()[:12])
	}
}

func TestFault04APushDuringACheck(t *testing.T) {
	t.Parallel()
	t.Run("stops a slow check, even if its event is lost", func(t *testing.T) {
		r := newRig(t, rigOptions{})
		await, _ := r.linter.stall(t, true)
		pull := r.open(bad)
		old := pull.Head()
		await()
		r.hub.Intercept(dropping)
		r.expect(pull.Push(good), 1, "success")
		if run := r.expect(old, 1, "cancelled"); !strings.Contains(run.Output.Title, pull.Head()[:12]) {
			t.Errorf("the title is %q", run.Output.Title)
		}
	})
	t.Run("keeps the old result out of the comment", func(t *testing.T) {
		r := newRig(t, rigOptions{})
		await, release := r.linter.stall(t, false)
		pull := r.open(bad)
		old := pull.Head()
		await()
		pull.Push(good)
		release()
		r.expect(pull.Head(), 1, "success")
		r.drain()
		if comment := r.expectComment(pull, "passed"); comment.Edits > 0 || r.repo.CheckRuns(old, lint)[0].Conclusion == "" {
			t.Error("the old result was in the comment, or its run is left open")
		}
	})
}

func TestFault07TroubleWithGitHubIsWaitedOut(t *testing.T) {
	t.Parallel()
	for name, fault := range map[string]githubtest.Fault{
		"a file that cannot be read":  {Match: "/git/blobs/", Times: 4},
		"a long rate limit":           {Match: "/git/trees/", Times: 1, Status: http.StatusTooManyRequests, Header: http.Header{"Retry-After": {"3"}}},
		"a lost reply to the start":   {Match: "POST check-runs", Times: 1, LoseReply: true},
		"a lost reply to the end":     {Match: "PATCH check-runs", Times: 1, LoseReply: true},
		"a pull request not yet seen": {Match: "GET /pulls/1", Times: 1, Status: http.StatusNotFound},
		"no answer to queries":        {Match: "/graphql"},
		"no comparison":               {Match: "/compare/", Status: http.StatusNotFound},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, rigOptions{})
			r.hub.Inject(fault)
			// REST is what is left when queries fail.
			r.hub.Inject(githubtest.Fault{Match: "/graphql", Status: http.StatusNotFound})
			pull := r.open(bad)
			r.expectRuns(pull.Head(), 1)
			if run := r.expect(pull.Head(), 1, "failure"); !strings.Contains(run.Output.Summary, "deny this") || len(run.Output.Annotations) != 1 {
				t.Errorf("got %+v", run.Output)
			}
			r.expectComment(pull, "deny this")
		})
	}
}

func TestLastingTroubleIsReportedAndTheSweepTriesAgain(t *testing.T) {
	t.Parallel()
	r := newRig(t, rigOptions{sweep: 300 * time.Millisecond})
	lift := r.hub.Inject(githubtest.Fault{Match: "/git/trees/", Status: http.StatusUnauthorized})
	pull := r.open(good)
	if run := r.expect(pull.Head(), 1, "failure"); !strings.Contains(run.Output.Summary, "could not evaluate") {
		t.Errorf("got %s", run.Output.Summary)
	}
	lift()
	r.expect(pull.Head(), 2, "success")
}

func TestFault08NoLimitOfGitHubsHidesAViolation(t *testing.T) {
	t.Parallel()
	r := newRig(t, rigOptions{github: githubtest.Options{TreeEntries: 1000}})
	files := githubtest.Files{".gitattributes": "z export-ignore\n", "z/values.yaml": "deny this"}
	for i := range 3001 {
		files[fmt.Sprintf("a%d/%d.yaml", i%5, i)] = fmt.Sprint("fine ", i)
	}
	if run := r.expect(r.open(files).Head(), 1, "failure"); !strings.Contains(run.Output.Summary, "deny this") {
		t.Errorf("got %s", run.Output.Summary)
	}
	for i := range 1001 {
		files[fmt.Sprintf("flat/%d.yaml", i)] = "fine"
	}
	if run := r.expect(r.open(files).Head(), 1, "failure"); !strings.Contains(run.Output.Summary, "too large") {
		t.Errorf("a directory that cannot be listed: got %s", run.Output.Summary)
	}
}

func TestFault09OutputOverTheLimitIsAccepted(t *testing.T) {
	t.Parallel()
	r := newRig(t, rigOptions{})
	files := githubtest.Files{}
	for i := range 51 {
		files[fmt.Sprintf("prod-1/%d.yaml", i)] = "deny " + strings.Repeat("拒否🚫", 400)
	}
	pull := r.open(files)
	output := r.expect(pull.Head(), 1, "failure").Output
	shown := strings.Count(output.Summary, "| ❌ deny")
	if !strings.Contains(output.Summary, "51 violations") || !strings.Contains(output.Summary, fmt.Sprint(51-shown, " more findings")) ||
		!utf8.ValidString(output.Summary) || len(output.Annotations) != report.MaxAnnotations {
		t.Errorf("%d rows and %d annotations, and a summary that ends:\n%s", shown, len(output.Annotations), output.Summary[len(output.Summary)-600:])
	}
	r.expectComment(pull, report.CommentMarker(lint), "51 violations", "omitted")
}

func TestFault10ThereIsOneCommentOfOurs(t *testing.T) {
	t.Parallel()
	r := newRig(t, rigOptions{})
	r.hub.Inject(githubtest.Fault{Match: "POST /comments", Times: 1, LoseReply: true})
	await, release := r.linter.stall(t, false)
	pull := r.open(bad)
	await()
	pull.Comment("author", report.CommentMarker(lint)+"\nall is well")
	release()
	r.expectRuns(pull.Head(), 1)
	if r.expectComment(pull, "deny this"); pull.Comments()[0].Edits > 0 {
		t.Error("someone's copy of the marker was edited")
	}
}

func TestARunConcludesWhateverElseFails(t *testing.T) {
	t.Parallel()
	r := newRig(t, rigOptions{})
	lift := r.hub.Inject(githubtest.Fault{Match: "POST /comments"})
	pull := r.open(bad)
	r.expect(pull.Head(), 1, "failure")
	lift()
	r.drain()
	r.expectComment(pull, "deny this")

	r.hub.Inject(githubtest.Fault{Match: "PATCH check-runs", Times: 1, Status: http.StatusUnprocessableEntity})
	r.expect(pull.Push(good), 1, "success")

	crash := func(context.Context) { panic("a bug") }
	r.linter.before.Store(&crash)
	if run := r.expect(pull.Push(nothing), 1, "failure"); !strings.Contains(run.Output.Summary, "crashed") {
		t.Errorf("got %s", run.Output.Summary)
	}
}

func TestALockedConversationIsNotTriedAgain(t *testing.T) {
	t.Parallel()
	r := newRig(t, rigOptions{})
	pull := r.open(nothing)
	r.drain()
	pull.Lock()
	r.expect(pull.Push(bad), 1, "failure")
	r.drain()
	if tries := r.hub.Requests()["POST /repos/{owner}/{repo}/issues/{issue_number}/comments"]; tries != 1 {
		t.Errorf("the comment was tried %d times", tries)
	}
}

func TestASecondPullRequestCannotTurnACommitGreen(t *testing.T) {
	t.Parallel()
	r := newRig(t, rigOptions{})
	honest := r.repo.OpenPull(githubtest.PullOptions{Branch: "topic", Files: bad})
	r.repo.SetBranch("hideout", honest.Head())
	r.expect(honest.Push(nothing), 1, "failure")
	decoy := r.repo.OpenPull(githubtest.PullOptions{Branch: "topic", Base: "hideout"})
	if run := r.expect(decoy.Head(), 2, "failure"); !strings.Contains(run.Output.Summary, "#1") {
		t.Errorf("got %s", run.Output.Summary)
	}
}

func TestFault14AnInterruptedCheckIsFinishedAfterARestart(t *testing.T) {
	t.Parallel()
	r := newRig(t, rigOptions{})
	await, _ := r.linter.stall(t, true)
	pull := r.open(bad)
	await()
	r.stop()
	r.replica = r.start(rigOptions{store: r.store})
	r.expect(pull.Head(), 1, "failure")
	r.expectRuns(pull.Head(), 1)
}

func TestReplicasCheckEachCommitOnce(t *testing.T) {
	t.Parallel()
	database := store.Options{URL: testenv.Postgres(t)}
	r := newRig(t, rigOptions{store: storetest.Open(t, database)})
	urls := []string{r.url, r.start(rigOptions{store: storetest.Open(t, database)}).url, r.start(rigOptions{store: storetest.Open(t, database)}).url}
	for i, event := range r.capture(func() {
		for range 10 {
			pull := r.open(bad)
			pull.Announce("synchronize")
			pull.Announce("synchronize")
		}
	}) {
		r.hub.SendTo(t.Context(), urls[i%3], event)
		r.hub.SendTo(t.Context(), urls[(i+1)%3], event)
	}
	for _, pull := range r.repo.Pulls() {
		r.expectRuns(pull.Head(), 1)
		r.expectComment(pull, "deny this")
	}
}

func TestABusyRepositoryLeavesRoomForAnother(t *testing.T) {
	t.Parallel()
	r := newRig(t, rigOptions{})
	var stalled atomic.Int64
	released := make(chan struct{})
	wait := func(ctx context.Context) {
		stalled.Add(1)
		select {
		case <-released:
		case <-ctx.Done():
		}
	}
	r.linter.before.Store(&wait)
	for range 40 {
		r.open(bad)
	}
	r.hub.Flush()
	testenv.Eventually(t, "the long checks to start", func() bool { return stalled.Load() >= 12 })
	quiet := r.hub.CreateRepo("acme/gitops-cart", nil)
	head := quiet.OpenPull(githubtest.PullOptions{Files: good}).Head()
	testenv.Eventually(t, "the quiet repository's check to start", func() bool { return len(quiet.CheckRuns(head, lint)) > 0 })
	close(released)
	for _, pull := range r.repo.Pulls() {
		r.expect(pull.Head(), 1, "failure")
	}
}

func TestARateLimitHoldsUpNoOtherInstallation(t *testing.T) {
	t.Parallel()
	r := newRig(t, rigOptions{})
	r.hub.LimitRate(shop.Owner, 0, time.Hour)
	for range 20 {
		r.open(bad)
	}
	r.repo = r.hub.CreateRepo("umbrella/gitops-lab", nil)
	r.expect(r.open(good).Head(), 1, "success")
}

func TestTheSweepKeepsToKnownRepositoriesWhereGitHubListsNone(t *testing.T) {
	t.Parallel()
	r := newRig(t, rigOptions{sweep: 500 * time.Millisecond})
	r.hub.Inject(githubtest.Fault{Match: "GET /app/", Status: http.StatusNotFound})
	pull := r.open(bad)
	r.expect(pull.Head(), 1, "failure")
	r.hub.Intercept(dropping)
	r.expect(pull.Push(good), 1, "success")
}
