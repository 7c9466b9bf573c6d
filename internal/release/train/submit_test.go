package train

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/signalbox-dev/signalbox/internal/access/apply"
	"github.com/signalbox-dev/signalbox/internal/access/apply/applytest"
	"github.com/signalbox-dev/signalbox/internal/resource"
	"github.com/signalbox-dev/signalbox/internal/sim/githubtest"
)

const publishes = "publish: {}"

// after does something once, when the first request that contains a text has taken effect.
func (y *yard) after(route string, do func()) {
	var once sync.Once
	y.observe.Store(new(func(exchange githubtest.Exchange) {
		if strings.Contains(exchange.Request.Method+" "+exchange.Request.URL.Path, route) {
			once.Do(do)
		}
	}))
}

// wantLanded checks that main is the last run's commit, and that this is base with exactly some heads merged in order.
func (y *yard) wantLanded(tag, base string, pulls ...*githubtest.Pull) *resource.ReleaseRun {
	y.t.Helper()
	run, commit := y.wantRun(resource.True, Released, tag), y.repo.Resolve("main")
	releases := y.repo.Releases()
	if commit != run.Status.Commit || y.repo.Resolve(tag) != commit || len(releases) == 0 || releases[len(releases)-1].Tag != tag {
		y.t.Fatalf("main is %s, the run's commit %s, the tags %v and the releases %v", commit, run.Status.Commit, y.repo.Refs("refs/tags/"), releases)
	}
	for _, pull := range slices.Backward(pulls) {
		parents := y.repo.Parents(commit)
		if len(parents) != 2 || parents[1] != pull.Head() || !pull.Merged() {
			y.t.Fatalf("%s is not the merge of #%d", commit, pull.Number)
		}
		commit = parents[0]
	}
	if scratch := y.repo.Refs("refs/heads/signalbox/"); commit != base || len(scratch) > 0 {
		y.t.Errorf("the merges start from %s, not %s, or left %v behind", commit, base, scratch)
	}
	return run
}

func TestARunChecksThenPublishesThenLandsThenTags(t *testing.T) {
	y := newYard(t, publishes)
	y.repo.SetRef("refs/tags/v1.4.2", y.repo.Resolve("main"))
	base, first := y.repo.Resolve("main"), y.green(githubtest.PullOptions{Title: "Ping @everyone [skip ci]", Author: "author"})
	second := y.green(githubtest.PullOptions{Labels: []string{"semver:minor"}})
	y.start()
	y.wantRun(resource.Unknown, WaitingForChecks, "no result from ci, policy-validation")
	commit := y.repo.Resolve("signalbox/train/" + y.last().Metadata.Name)
	y.repo.AddCheckRun(commit, "ci", "success")
	y.repo.AddCheckRun(commit, ownCheck, "success")
	y.settle()
	y.wantRun(resource.Unknown, WaitingForChecks, "no result from policy-validation")

	y.passChecks()
	y.answerPublish("pending")
	run, sent := y.wantRun(resource.Unknown, Publishing, "signalbox/publish"), y.repo.Dispatches()
	if len(sent) != 1 || sent[0].EventType != "signalbox-publish" ||
		sent[0].Payload["id"] != run.Metadata.UID || sent[0].Payload["version"] != "1.5.0" || sent[0].Payload["commit"] != commit {
		t.Fatalf("got the dispatches %+v", sent)
	}
	y.after("PATCH /repos/acme/default/git/refs/heads/main", func() {
		if y.repo.Resolve("v1.5.0") != "" {
			t.Error("the tag came before the branch moved")
		}
	})
	if y.repo.Resolve("main") != base {
		t.Fatal("the branch moved before the publish was done")
	}

	y.answerPublish("success")
	run = y.wantLanded("v1.5.0", base, first, second)
	notes := y.repo.Releases()[0].Body
	if y.wantText(notes, "(#1) by author", "(#2)", "Released by admin"); strings.Contains(notes, " @everyone") {
		t.Errorf("the notes mention someone: %s", notes)
	}
	y.wantComment(first, "Released in v1.5.0")
	release, err := resource.Get[resource.Release](t.Context(), y.Apply, y.namespace, run.Status.ReleaseRef)
	y.must(err)
	if revision := release.Config.Revisions[0]; release.Config.TargetName != shop || revision.ID != commit || release.Version() != "v1.5.0" || revision.Metadata["author"] != "admin" {
		t.Errorf("the ledger has %+v", release.Config)
	}
	for _, token := range y.hub.Tokens() {
		if !token.Revoked || len(token.Repositories) != 1 {
			t.Fatalf("a token for %v with %v is still alive or too wide", token.Repositories, token.Permissions)
		}
	}
}

func TestAManualRunRecordsWhatItSkipped(t *testing.T) {
	y := newYard(t)
	base, first, second := y.repo.Resolve("main"), y.change(), y.change()
	y.repo.AddCheckRun(y.change().Head(), "ci", "failure")
	y.green(githubtest.PullOptions{Draft: true})
	y.start(4)
	y.wantRun(resource.False, ChangeWithdrawn, "#4 is a draft")
	y.start(9)
	y.wantRun(resource.False, ChangeWithdrawn, "#9 is not an open pull request")

	y.start(2)
	y.passChecks()
	want := []resource.SkippedChange{{Number: 1, Reason: "was not asked for"}, {Number: 3, Reason: "was not asked for"}}
	if run := y.wantLanded("v0.1.0", base, second); !slices.Equal(run.Status.Skipped, want) {
		t.Errorf("skipped %+v", run.Status.Skipped)
	}
	base = y.repo.Resolve("main")
	y.start()
	y.passChecks()
	if run := y.wantLanded("v0.1.1", base, first); !slices.Equal(run.Status.Skipped, []resource.SkippedChange{{Number: 3, Reason: "is failing ci"}}) {
		t.Errorf("skipped %+v", run.Status.Skipped)
	}
}

func TestWithNoChecksNamedTheCombinedCommitNeedsAllThatRan(t *testing.T) {
	y := newYard(t)
	y.setProject("mode: release-gated")
	y.change()
	y.repo.SetStatus(y.change().Head(), "docs", "success")
	y.start()
	y.passChecks()
	y.wantRun(resource.Unknown, WaitingForChecks, "no result from docs")
}

func TestWhatEndsARunLeavesTheBranchAlone(t *testing.T) {
	thenGreen := func(spoil func(*yard, *githubtest.Pull)) func(*yard, *githubtest.Pull) {
		return func(y *yard, pull *githubtest.Pull) {
			y.passChecks()
			spoil(y, pull)
			y.answerPublish("success")
		}
	}
	for name, test := range map[string]struct {
		spoil                    func(*yard, *githubtest.Pull)
		reason, mention, outcome string
	}{
		"ci fails":            {func(y *yard, _ *githubtest.Pull) { y.failChecks() }, ChecksFailed, "failing ci", ""},
		"our own check fails": {func(y *yard, _ *githubtest.Pull) { y.conclude("success", "failure") }, ChecksFailed, "failing policy-validation", ""},
		"no CI runs":          {func(y *yard, _ *githubtest.Pull) { y.elapse(time.Hour) }, TimedOut, "run CI on pushes to signalbox/train/", ""},
		"a push":              {func(_ *yard, pull *githubtest.Pull) { pull.Push(githubtest.Files{"x": "y"}) }, ChangePushed, "#2 was pushed to", ""},
		"a close":             {func(_ *yard, pull *githubtest.Pull) { pull.Close() }, ChangeWithdrawn, "#2 is not an open", ""},
		"a head turns red":    {func(y *yard, pull *githubtest.Pull) { y.repo.AddCheckRun(pull.Head(), "ci", "failure") }, ChangeWithdrawn, "#2 is failing ci", ""},
		"ci is skipped":       {func(y *yard, _ *githubtest.Pull) { y.conclude("skipped", "success") }, ChecksSkipped, "nothing tested what would land", ""},
		"another project's hold label": {func(y *yard, pull *githubtest.Pull) {
			y.nextDoor(func() { y.setProject("holdLabels: [wait]") })
			pull.SetLabels("wait")
		}, ChangeWithdrawn, "#2 has the label wait", ""},
		"a hold label":         {func(_ *yard, pull *githubtest.Pull) { pull.SetLabels("hold") }, ChangeWithdrawn, "#2 has the label hold", ""},
		"the project is loose": {func(y *yard, _ *githubtest.Pull) { y.setProject("mode: continuous") }, NotReleaseGated, "shop", ""},
		"the project moves":    {func(y *yard, _ *githubtest.Pull) { y.setProject("mode: release-gated", "branch: next") }, ProjectChanged, "another", ""},
		"the publish fails": {func(y *yard, _ *githubtest.Pull) {
			y.passChecks()
			y.answerPublish("failure")
		}, PublishFailed, "0.1.0 may have been published", resource.VersionMaybePublished},
		"the publish never answers": {func(y *yard, _ *githubtest.Pull) {
			y.passChecks()
			y.elapse(time.Hour)
		}, TimedOut, "signalbox-publish", resource.VersionMaybePublished},
		"a push during the publish": {thenGreen(func(_ *yard, pull *githubtest.Pull) { pull.Push(githubtest.Files{"x": "y"}) }),
			ChangePushed, "0.1.0 was published but did not land", resource.VersionPublishedNotLanded},
		"a veto during the publish": {thenGreen(func(_ *yard, pull *githubtest.Pull) { pull.Review(githubtest.Maintainer, githubtest.ChangesRequested) }),
			ChangeWithdrawn, "requests changes", resource.VersionPublishedNotLanded},
		"a re-run fails during the publish": {thenGreen(func(y *yard, _ *githubtest.Pull) { y.conclude("failure", "success") }),
			ChecksFailed, "failing ci", resource.VersionPublishedNotLanded},
		"a protected branch": {thenGreen(func(y *yard, _ *githubtest.Pull) { y.repo.Protect("main", githubtest.Protection{NoBypass: true}) }),
			BranchProtected, "bypass", resource.VersionPublishedNotLanded},
	} {
		t.Run(name, func(t *testing.T) {
			y := newYard(t, publishes)
			main, first, second := y.repo.Resolve("main"), y.change(), y.change()
			y.start()
			test.spoil(y, second)
			y.settle()
			if run := y.wantRun(resource.False, test.reason, test.mention); run.Status.VersionOutcome != test.outcome {
				t.Errorf("the version is %q, want %q", run.Status.VersionOutcome, test.outcome)
			}
			y.wantUntouched(main)
			y.wantComment(first, "Not released: "+test.reason)
			y.wantComment(second, "Not released: "+test.reason)
		})
	}
}

func TestAnOldVerdictOfOursIsAskedForAgain(t *testing.T) {
	y := newYard(t, publishes)
	main, reruns := y.repo.Resolve("main"), 0
	y.rerun = func(string) { reruns++ }
	y.change()
	y.start()
	y.elapse(59 * time.Minute)
	y.passChecks()
	y.elapse(2 * verdictLife)
	y.settle()
	if y.wantRun(resource.Unknown, WaitingForChecks, ownCheck); reruns != 1 || len(y.repo.Dispatches()) > 0 {
		t.Fatalf("got %d re-runs and the dispatches %v", reruns, y.repo.Dispatches())
	}
	y.passChecks()

	// The cluster gets a stricter policy during the publish.
	y.elapse(2 * verdictLife)
	y.answerPublish("success")
	y.conclude("success", "failure")
	y.settle()
	if y.wantRun(resource.False, ChecksFailed, ownCheck); reruns != 2 {
		t.Errorf("got %d re-runs", reruns)
	}
	y.wantUntouched(main)
}

func TestAVersionThatDidNotLandIsNeverReused(t *testing.T) {
	y := newYard(t, publishes)
	base, pull := y.repo.Resolve("main"), y.change()
	y.start()
	y.passChecks()
	y.answerPublish("failure")
	_, err := y.Apply.Delete(t.Context(), apply.Deletion{Subject: resource.Admin(), Ref: resource.RefOf(y.last())})
	y.must(err)

	y.start()
	y.passChecks()
	y.repo.SetRef("refs/tags/v0.1.1", base)
	y.answerPublish("success")
	y.wantRun(resource.False, TagTaken, "v0.1.1")

	y.start()
	// Another project with the same prefix claims between our look and our claim.
	y.after("matching-refs/tags/", func() { y.repo.SetRef("refs/signalbox/versions/v0.1.2", base) })
	y.passChecks()
	y.answerPublish("success")
	y.wantLanded("v0.1.3", base, pull)
}

func TestFault13HeadOrBaseMoves(t *testing.T) {
	moveMain := func(y *yard) { y.repo.Commit("main", "By hand", githubtest.Files{"hand": "x"}) }
	for name, test := range map[string]struct {
		after  string
		move   func(*yard)
		reason string
	}{
		"the base, between merges":            {"/merges", moveMain, BranchMoved},
		"the base, after the claim":           {"matching-refs/tags/", moveMain, BranchMoved},
		"the base, after the very last look":  {"", nil, BranchMoved},
		"a head, between merges":              {"/merges", func(y *yard) { y.repo.Pulls()[1].Push(githubtest.Files{"late": "x"}) }, ChangePushed},
		"a head, after the claim":             {"matching-refs/tags/", func(y *yard) { y.repo.Pulls()[1].Push(githubtest.Files{"late": "x"}) }, ChangePushed},
		"the work branch, between merges":     {"/merges", func(y *yard) { y.repo.Commit(workBranch(y.last()), "Sneak", githubtest.Files{"late": "x"}) }, ScratchMoved},
		"the work branch, onto the next head": {"/merges", func(y *yard) { y.repo.SetBranch(workBranch(y.last()), y.repo.Pulls()[1].Head()) }, ScratchMoved},
	} {
		t.Run(name, func(t *testing.T) {
			y := newYard(t)
			first, second := y.change(), y.change()
			if test.move != nil {
				y.after(test.after, func() { test.move(y) })
			} else {
				y.after("git/ref/tags/", func() { y.after("/graphql", func() { moveMain(y) }) })
			}
			if y.start(); y.last().Active() {
				y.passChecks()
			}
			y.wantRun(resource.False, test.reason)
			if first.Merged() || second.Merged() || len(y.repo.Refs("refs/tags/")) > 0 {
				t.Error("something was merged or tagged")
			}
		})
	}
}

func TestFault13APushToTheScratchBranchDoesNotLand(t *testing.T) {
	y := newYard(t)
	base, pull := y.repo.Resolve("main"), y.change()
	y.start()
	y.conclude("success", "success")
	y.repo.Commit(y.last().ScratchBranch(), "Sneak", githubtest.Files{"unreviewed": "x"})
	y.settle()
	y.wantLanded("v0.1.0", base, pull)
}

func TestFault13TheMergesAPIGives204Or409(t *testing.T) {
	t.Run("204 for a change that another holds", func(t *testing.T) {
		y := newYard(t)
		base, lower := y.repo.Resolve("main"), y.repo.Commit("lower", "Lower", githubtest.Files{"lower": "x"})
		y.repo.SetBranch("upper", lower)
		upper, stacked := y.green(githubtest.PullOptions{Branch: "upper"}), y.repo.OpenPull(githubtest.PullOptions{Branch: "lower"})
		y.repo.AddCheckRun(lower, "ci", "success")
		y.start()
		y.passChecks()
		if y.wantLanded("v0.1.0", base, upper); !stacked.Merged() {
			t.Error("the change below was not merged")
		}
	})
	t.Run("204 for all", func(t *testing.T) {
		y := newYard(t)
		pull := y.change()
		pull.Merge()
		pull.Reopen()
		main := y.repo.Resolve("main")
		y.hub.Inject(githubtest.Fault{Match: "/graphql", Status: http.StatusOK, Body: fmt.Sprintf(
			`{"data": {"repository": {"pullRequests": {"nodes": [{"number": 1, "headRefOid": %q, "mergeable": "MERGEABLE"}]}}}}`, pull.Head())})
		y.start()
		y.wantRun(resource.False, NothingToRelease)
		y.wantUntouched(main)
	})
	t.Run("409", func(t *testing.T) {
		y := newYard(t)
		main := y.repo.Resolve("main")
		y.green(githubtest.PullOptions{Files: githubtest.Files{"same": "one"}})
		second := y.green(githubtest.PullOptions{Files: githubtest.Files{"same": "other"}})
		y.start()
		y.wantRun(resource.False, Conflict, "#2 conflicts")
		y.wantComment(second, "Conflict")
		y.wantUntouched(main)
	})
}

func TestFault13AReplyIsLost(t *testing.T) {
	for _, request := range []string{"POST /merges", "POST /git/refs", "POST /dispatches", "PATCH /refs/heads/main", "POST /releases", "POST /comments"} {
		for _, tookEffect := range []bool{true, false} {
			t.Run(fmt.Sprint(request, " took effect ", tookEffect), func(t *testing.T) {
				y := newYard(t, publishes)
				base, first, second := y.repo.Resolve("main"), y.change(), y.change()
				y.hub.Inject(githubtest.Fault{Match: request, Times: 1, LoseReply: tookEffect})
				y.start()
				y.settle()
				y.passChecks()
				if y.settle(); len(y.repo.Dispatches()) == 0 {
					y.elapse(resendAfter)
					y.settle()
				}
				y.answerPublish("success")
				y.settle()
				y.settle()
				y.wantLanded("v0.1.0", base, first, second)
				y.wantComment(first, "Released")
				if sent, claims := y.repo.Dispatches(), y.repo.Refs("refs/signalbox/"); len(sent) != 1 || len(claims) != 1 || len(y.repo.Releases()) != 1 {
					t.Errorf("got the dispatches %v, the claims %v and the releases %v", sent, claims, y.repo.Releases())
				}
			})
		}
	}
}

func TestMergesSurviveARateLimitPartWay(t *testing.T) {
	y := newYard(t)
	base := y.repo.Resolve("main")
	for range mergesPerSave + 3 {
		y.change()
	}
	merges := 0
	y.observe.Store(new(func(exchange githubtest.Exchange) {
		if strings.HasSuffix(exchange.Route, "/merges") {
			if merges++; merges == mergesPerSave+1 {
				y.hub.Inject(githubtest.Fault{Match: "/merges", Times: 1, Status: http.StatusForbidden, Body: `{"message": "slow down"}`})
			}
		}
	}))
	y.start()
	y.wantRun(resource.Unknown, GitHubUnavailable)
	y.settle()
	y.passChecks()
	if y.wantLanded("v0.1.0", base, y.repo.Pulls()...); merges != mergesPerSave+4 {
		t.Errorf("made %d merges, want only the unsaved one again", merges)
	}
}

func TestARunThatLandedIsRecordedEvenIfItCannotBeTagged(t *testing.T) {
	y := newYard(t)
	pull := y.change()
	y.start()
	y.hub.Inject(githubtest.Fault{Match: "POST /releases", Status: http.StatusForbidden, Body: `{"message": "Resource not accessible by integration"}`})
	y.passChecks()
	if run := y.wantRun(resource.False, GitHubRefused, "0.1.0 landed all the same"); run.Status.ReleaseRef == "" {
		t.Error("the ledger has no entry")
	}
	y.wantComment(pull, "Landed, but not tagged")
}

func TestCancel(t *testing.T) {
	t.Run("stops the run and its set", func(t *testing.T) {
		y := newYard(t)
		main, pull := y.repo.Resolve("main"), y.change()
		y.enable()
		y.settle()
		stranger := y.action(y.last().Metadata.Name)
		stranger.Subject = applytest.Account(t, y.Apply, y.namespace, "stranger", applytest.Rule("cancel", resource.KindReleaseRun, "other"))
		if _, err := y.Cancel(t.Context(), stranger); !errors.Is(err, resource.ErrForbidden) {
			t.Errorf("a stranger's cancel gave %v", err)
		}
		y.after("matching-refs/tags/", func() {
			if _, err := y.Cancel(t.Context(), y.action(stranger.Name)); err != nil {
				t.Error(err)
			}
		})
		y.passChecks()
		y.wantRun(resource.False, Cancelled, "admin")
		y.wantReady(1, resource.False, AttemptsExhausted, "cancelled by admin")
		y.wantComment(pull, "Cancelled")
		y.wantUntouched(main)
	})
	t.Run("is refused once the branch is moving", func(t *testing.T) {
		y := newYard(t)
		base, pull := y.repo.Resolve("main"), y.change()
		y.start()
		y.after("PATCH /repos/acme/default/git/refs/heads/main", func() {
			if _, err := y.Cancel(t.Context(), y.action(y.last().Metadata.Name)); !errors.Is(err, resource.ErrConflict) {
				t.Errorf("got %v", err)
			}
		})
		y.passChecks()
		y.wantLanded("v0.1.0", base, pull)
	})
	t.Run("is what a delete means", func(t *testing.T) {
		y := newYard(t)
		main, pull := y.repo.Resolve("main"), y.change()
		y.start()
		_, err := y.Apply.Delete(t.Context(), apply.Deletion{Subject: resource.Admin(), Ref: resource.RefOf(y.last())})
		y.must(err)
		if y.settle(); len(y.runs()) != 0 {
			t.Error("the run is still there")
		}
		y.wantComment(pull, "Cancelled")
		y.wantUntouched(main)
	})
}

func TestOneRunHasABranchAcrossNamespaces(t *testing.T) {
	y := newYard(t)
	y.change()
	y.start()
	y.namespace = "other"
	applytest.Apply(t, y.Apply, y.document(resource.KindProject, shop, "repository: ACME/Default", "mode: release-gated"))
	if _, err := y.tryStart(resource.ReleaseRunSpec{}); !errors.Is(err, resource.ErrConflict) {
		t.Errorf("got %v", err)
	}
}

func TestARunOfAStagedProjectStartsWhenThatIsApproved(t *testing.T) {
	y := newYard(t)
	y.change()
	y.namespace = "other"
	applytest.Apply(t, y.Apply, y.document(resource.KindApprovalPolicy, "projects", "kinds: [Project]"))
	staged := applytest.Apply(t, y.Apply, y.document(resource.KindProject, shop, "repository: acme/default", "mode: release-gated"))
	y.start()
	y.wantRun(resource.Unknown, Starting, "waiting for project shop")
	approver := y.action(staged.Approval)
	approver.Subject = applytest.Account(t, y.Apply, y.namespace, "approver", applytest.Rule("approve", resource.KindApproval))
	_, err := y.approvals.Approve(t.Context(), approver)
	y.must(err)
	y.settle()
	y.wantRun(resource.Unknown, WaitingForChecks)
}

func TestNobodyElsesRunPassesForAPolicys(t *testing.T) {
	y := newYard(t)
	y.enable()
	if _, err := y.tryStart(resource.ReleaseRunSpec{PolicyRef: &resource.LocalRef{Name: shop}}); !errors.Is(err, resource.ErrInvalid) {
		t.Errorf("got %v", err)
	}
}

func TestAWriteThatGitHubNeverTakesEndsTheRun(t *testing.T) {
	t.Run("the fast-forward", func(t *testing.T) {
		y := newYard(t)
		main, pull := y.repo.Resolve("main"), y.change()
		y.hub.Inject(githubtest.Fault{Match: "PATCH /refs/heads/main", Status: http.StatusForbidden, Body: `{"message": "not today"}`})
		y.start()
		y.passChecks()
		y.wantRun(resource.Unknown, GitHubUnavailable, "not today")
		y.elapse(time.Hour)
		y.settle()
		y.wantRun(resource.False, TimedOut, "not today")
		y.wantComment(pull, "Not released: "+TimedOut)
		y.wantUntouched(main)
	})
	t.Run("the release", func(t *testing.T) {
		y := newYard(t)
		pull := y.change()
		y.hub.Inject(githubtest.Fault{Match: "POST /releases", Status: http.StatusForbidden, Body: `{"message": "not today"}`})
		y.start()
		y.passChecks()
		y.elapse(2 * time.Hour)
		y.settle()
		y.wantRun(resource.Unknown, GitHubUnavailable, "not today")
		y.elapse(4 * time.Hour)
		y.settle()
		y.wantRun(resource.False, TimedOut, "landed all the same")
		y.wantComment(pull, "Landed, but not tagged")
	})
}

func TestAnEmptyListOfChangesIsNotEveryChange(t *testing.T) {
	y := newYard(t)
	_, err := applytest.Try(t, y.Apply, resource.Admin(), y.document(resource.KindReleaseRun, "none", "projectRef: {name: shop}", "changes: []"))
	applytest.Refused(t, err, resource.ErrInvalid, "spec.changes: is empty")
	applytest.Apply(t, y.Apply, y.document(resource.KindReleaseRun, "all", "projectRef: {name: shop}", "changes: []", "integrateAllGreen: true"))
}
