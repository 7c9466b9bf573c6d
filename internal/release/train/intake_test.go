package train

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/signalbox-dev/signalbox/internal/access/apply"
	"github.com/signalbox-dev/signalbox/internal/access/apply/applytest"
	"github.com/signalbox-dev/signalbox/internal/platform/store"
	"github.com/signalbox-dev/signalbox/internal/platform/store/storetest"
	"github.com/signalbox-dev/signalbox/internal/resource"
	"github.com/signalbox-dev/signalbox/internal/sim/githubtest"
	"github.com/signalbox-dev/signalbox/internal/sim/githubtest/strict"
)

func TestAPolicyIsInertUntilEnabledAndItsProjectIsGated(t *testing.T) {
	y := newYard(t)
	y.change()
	applytest.Apply(t, y.Apply, y.policyDocument(shop))
	y.settle()
	y.wantReady(0, resource.False, Disabled, "enabled")

	y.setProject("mode: continuous")
	y.enable()
	y.settle()
	y.wantReady(0, resource.False, NotReleaseGated, "release-gated")
	if _, err := y.tryStart(resource.ReleaseRunSpec{}); !resource.IsRefusal(err) {
		t.Errorf("a manual run of a continuous project gave %v", err)
	}
	if requests := y.hub.RequestCount(); requests != 0 {
		t.Errorf("%d requests went to GitHub", requests)
	}
}

func TestAllGreenStartsOneRunAsTheAccount(t *testing.T) {
	storetest.Each(t, func(t *testing.T, db *store.Store) {
		y := newYardOn(t, db, strict.Start)
		y.lay(resource.DefaultNamespace)
		y.enable()
		y.settle()
		y.wantReady(0, resource.True, NoOpenChanges)

		first, second := y.change(), y.change()
		applytest.Apply(t, y.Apply, y.policyDocument("rival", "enabled: true"))
		y.settle()
		y.settle()
		run := y.last()
		y.wantReady(1, resource.True, RunActive, run.Metadata.Name)
		pins := []resource.Pin{{Number: 1, Head: first.Head()}, {Number: 2, Head: second.Head()}}
		if !run.Spec.IntegrateAllGreen || !slices.Equal(run.Spec.Pins, pins) {
			t.Errorf("got the spec %+v", run.Spec)
		}
		if author := run.Metadata.Author.String(); author != "serviceaccount:default/releaser" || run.Status.Actor != author || run.Status.PolicyAuthor != "admin" {
			t.Errorf("the run is by %s, its actor %s under %s", author, run.Status.Actor, run.Status.PolicyAuthor)
		}
		if _, err := y.tryStart(resource.ReleaseRunSpec{}); !errors.Is(err, resource.ErrConflict) {
			t.Errorf("a second run gave %v", err)
		}
		y.passChecks()
		y.wantReady(1, resource.True, NoOpenChanges)
	})
}

func TestFault12AChangeThatIsNotGreenHoldsTheSet(t *testing.T) {
	rules := func(protection githubtest.Protection) func(*yard, *githubtest.Pull) {
		return func(y *yard, pull *githubtest.Pull) {
			y.repo.AddCheckRun(pull.Head(), "ci", "success")
			y.repo.Protect("main", protection)
			first := y.repo.Pulls()[0]
			first.Review(githubtest.Maintainer, githubtest.Approved)
			y.repo.AddCheckRun(first.Head(), "lint", "success")
			pull.Review("stranger", githubtest.Approved)
		}
	}
	afterCI := func(spoil func(*yard, *githubtest.Pull)) func(*yard, *githubtest.Pull) {
		return func(y *yard, pull *githubtest.Pull) {
			y.repo.AddCheckRun(pull.Head(), "ci", "success")
			spoil(y, pull)
		}
	}
	for name, test := range map[string]struct {
		spoil func(*yard, *githubtest.Pull)
		want  string
	}{
		"no checks": {func(*yard, *githubtest.Pull) {}, "#2 has no result from ci"},
		"only our own check, with none named": {func(y *yard, pull *githubtest.Pull) {
			y.setProject("mode: release-gated")
			y.repo.AddCheckRunOf(githubtest.AppID, pull.Head(), ownCheck, "success")
		}, "#2 has no checks"},
		"a missing expected check":        {func(y *yard, pull *githubtest.Pull) { y.repo.AddCheckRun(pull.Head(), "lint", "success") }, "#2 has no result from ci"},
		"a red status beside a green run": {afterCI(func(y *yard, pull *githubtest.Pull) { y.repo.SetStatus(pull.Head(), "ci", "error") }), "#2 is failing ci"},
		"any red status, with none named": {afterCI(func(y *yard, pull *githubtest.Pull) {
			y.setProject("mode: release-gated")
			y.repo.SetStatus(pull.Head(), "scan", "failure")
		}), "#2 is failing scan"},
		"a re-run in progress":   {afterCI(func(y *yard, pull *githubtest.Pull) { y.repo.AddCheckRun(pull.Head(), "ci", "") }), "#2 is waiting for ci"},
		"a push after the green": {afterCI(func(_ *yard, pull *githubtest.Pull) { pull.Push(githubtest.Files{"more": "x"}) }), "#2 has no result from ci"},
		"our own check is red": {afterCI(func(y *yard, pull *githubtest.Pull) {
			y.repo.AddCheckRunOf(githubtest.AppID, pull.Head(), ownCheck, "failure")
		}), "#2 is failing policy-validation"},
		"a red check past the first hundred": {afterCI(func(y *yard, pull *githubtest.Pull) {
			for i := range 100 {
				y.repo.AddCheckRun(pull.Head(), fmt.Sprint("shard-", i), "success")
			}
			y.repo.AddCheckRun(pull.Head(), "ci", "timed_out")
		}), "#2 is failing ci"},
		"the wrong App": {func(y *yard, pull *githubtest.Pull) {
			y.setProject("mode: release-gated", "requiredChecks: [ci]", fmt.Sprintf("checkApps: {ci: %d}", githubtest.CIAppID))
			y.repo.AddCheckRunOf(7, pull.Head(), "ci", "success")
			y.repo.SetStatus(pull.Head(), "ci", "success")
		}, "#2 has no result from ci"},
		"a person's status, where a rule pins an App": {func(y *yard, pull *githubtest.Pull) {
			y.repo.Protect("main", githubtest.Protection{Checks: map[string]int64{"ci": githubtest.CIAppID}})
			y.repo.SetStatus(pull.Head(), "ci", "success")
		}, "#2 has no result from ci by App 15368"},
		"another App's status, where classic protection pins one": {func(y *yard, pull *githubtest.Pull) {
			y.repo.Protect("main", githubtest.Protection{Checks: map[string]int64{"ci": githubtest.CIAppID}, Classic: true})
			y.repo.SetStatusOf(7, pull.Head(), "ci", "success")
		}, "#2 has no result from ci by App 15368"},
		"a skip after a failure": {func(y *yard, pull *githubtest.Pull) {
			y.repo.AddCheckRun(pull.Head(), "ci", "failure")
			y.repo.AddCheckRun(pull.Head(), "ci", "skipped")
		}, "#2 is failing ci"},
		"a skip in a later run of the workflow": {func(y *yard, pull *githubtest.Pull) {
			y.repo.StartWorkflow(pull.Head(), githubtest.WorkflowRun{File: "ci.yml"}).Job("ci", "failure")
			y.repo.StartWorkflow(pull.Head(), githubtest.WorkflowRun{File: "ci.yml"}).Job("ci", "skipped")
		}, "#2 is failing ci"},
		"a namesake in another workflow": {func(y *yard, pull *githubtest.Pull) {
			y.repo.StartWorkflow(pull.Head(), githubtest.WorkflowRun{File: "api.yml"}).Job("ci", "failure")
			y.repo.StartWorkflow(pull.Head(), githubtest.WorkflowRun{File: "web.yml"}).Job("ci", "success")
		}, "#2 is failing ci"},
		"a namesake on another event": {func(y *yard, pull *githubtest.Pull) {
			y.repo.StartWorkflow(pull.Head(), githubtest.WorkflowRun{File: "ci.yml"}).Job("ci", "failure")
			y.repo.StartWorkflow(pull.Head(), githubtest.WorkflowRun{File: "ci.yml", Event: "push"}).Job("ci", "success")
		}, "#2 is failing ci"},
		"an approval of an earlier head": {func(y *yard, pull *githubtest.Pull) {
			y.setProject("mode: release-gated", "requiredChecks: [ci]", "requiredApprovals: 1")
			pull.Review(githubtest.Maintainer, githubtest.Approved)
			y.repo.AddCheckRun(pull.Push(githubtest.Files{"more": "x"}), "ci", "success")
		}, "#2 has 0 of 1 approving reviews since its last push"},
		"another project's check": {afterCI(func(y *yard, _ *githubtest.Pull) {
			y.nextDoor(func() { y.setProject("requiredChecks: [audit]") })
		}), "#2 has no result from audit"},
		"another project's approvals": {afterCI(func(y *yard, _ *githubtest.Pull) {
			y.nextDoor(func() { y.setProject("mode: release-gated", "requiredChecks: [ci]", "requiredApprovals: 2") })
		}), "#2 has 0 of 2 approving reviews"},
		"another project that counts every check": {afterCI(func(y *yard, pull *githubtest.Pull) {
			y.nextDoor(func() { y.setProject("mode: release-gated") })
			y.repo.AddCheckRun(pull.Head(), "lint", "failure")
		}), "#2 is failing lint"},
		"a pin and a publish status that would hide another project's check": {func(y *yard, pull *githubtest.Pull) {
			y.nextDoor(func() { y.setProject("mode: release-gated", "requiredChecks: [ci]") })
			y.setProject("mode: release-gated", "requiredChecks: [mine]", "checkApps: {ci: 7}", "publish: {statusContext: ci}")
			y.repo.AddCheckRun(pull.Head(), "ci", "failure")
			y.repo.AddCheckRunOf(7, pull.Head(), "ci", "success")
		}, "#2 is failing ci"},
		"null mergeable": {afterCI(func(_ *yard, pull *githubtest.Pull) { pull.SetMergeableUnknown(true) }), "#2 is waiting for GitHub"},
		"a conflict": {afterCI(func(y *yard, _ *githubtest.Pull) {
			y.repo.Commit("main", "Clash", githubtest.Files{"second": "theirs"})
		}), "#2 conflicts with main"},
		"requested changes": {afterCI(func(_ *yard, pull *githubtest.Pull) {
			pull.Review(githubtest.Maintainer, githubtest.ChangesRequested)
		}), "#2 has a review that requests changes"},
		"a ruleset's review":          {rules(githubtest.Protection{Approvals: 1}), "#2 has 0 of 1 approving reviews"},
		"classic protection's review": {rules(githubtest.Protection{Approvals: 1, Classic: true}), "#2 lacks a required review"},
		"a ruleset's check":           {rules(githubtest.Protection{Checks: map[string]int64{"lint": githubtest.CIAppID}}), "#2 has no result from lint"},
		"classic protection's check":  {rules(githubtest.Protection{Checks: map[string]int64{"lint": 0}, Classic: true}), "#2 has no result from lint"},
	} {
		t.Run(name, func(t *testing.T) {
			y := newYard(t)
			y.change()
			test.spoil(y, y.repo.OpenPull(githubtest.PullOptions{Files: githubtest.Files{"second": "ours"}}))
			main := y.repo.Resolve("main")
			y.enable()
			y.settle()
			y.wantReady(0, resource.True, ChangesNotGreen, test.want)

			y.start(2)
			y.elapse(mergeabilityPatience)
			y.settle()
			y.wantRun(resource.False, ChangesNotGreen, test.want)
			y.wantUntouched(main)
		})
	}
}

func TestWhatIsNoOpenChangeNeitherHoldsNorRides(t *testing.T) {
	y := newYard(t, "holdLabels: [Later]")
	y.repo.Commit("other", "Begin another branch", githubtest.Files{"other": "x"})
	for _, options := range []githubtest.PullOptions{{Draft: true}, {Fork: true, Author: "stranger"}, {Labels: []string{"later"}}, {Base: "other"}} {
		y.green(options)
		y.repo.OpenPull(options)
	}
	pull := y.change()
	y.repo.AddCheckRun(pull.Head(), "optional", "failure")
	y.repo.AddCheckRun(pull.Head(), "ci", "failure")
	y.repo.AddCheckRun(pull.Head(), "ci", "success")
	y.enable()
	y.settle()
	if changes := y.last().Status.Changes; len(changes) != 1 || changes[0].Number != pull.Number {
		t.Errorf("the run took %+v, want only #%d", changes, pull.Number)
	}
}

func TestTheBudgetStopsAFailingSet(t *testing.T) {
	exhausted := func(t *testing.T, more ...string) (*yard, *githubtest.Pull) {
		y := newYard(t, more...)
		pull := y.change()
		y.enable()
		y.settle()
		for range 3 {
			y.failChecks()
		}
		y.wantReady(3, resource.False, AttemptsExhausted, "3 of 3", "release retry")
		return y, pull
	}
	pushFix := func(y *yard, pull *githubtest.Pull) {
		y.repo.AddCheckRun(pull.Push(githubtest.Files{"fix": "x"}), "ci", "success")
		y.settle()
	}
	t.Run("a new change restores it, until that change goes", func(t *testing.T) {
		y, _ := exhausted(t)
		other := y.change()
		y.settle()
		y.wantReady(4, resource.True, RunActive)
		other.Close()
		y.settle()
		y.wantReady(4, resource.False, AttemptsExhausted)
	})
	t.Run("a retry restores it, and neither a push nor deleting the runs does", func(t *testing.T) {
		y, pull := exhausted(t)
		for _, run := range y.runs() {
			_, err := y.Apply.Delete(t.Context(), apply.Deletion{Subject: resource.Admin(), Ref: resource.RefOf(run)})
			y.must(err)
		}
		pushFix(y, pull)
		y.wantReady(0, resource.False, AttemptsExhausted)
		_, err := y.Retry(t.Context(), y.action(shop))
		y.must(err)
		y.settle()
		y.wantReady(1, resource.True, RunActive)
	})
	t.Run("a push restores it if the project says so", func(t *testing.T) {
		y, pull := exhausted(t, "pushRestoresAttempts: true")
		pushFix(y, pull)
		y.wantReady(4, resource.True, RunActive)
	})
}

func TestAccessIsReviewedBeforeEachRun(t *testing.T) {
	y := newYard(t)
	y.change()
	writePolicies, actAs := applytest.Rule("create,update", resource.KindReleasePolicy), applytest.Rule("impersonate", resource.KindServiceAccount, "releaser")
	author := applytest.Account(t, y.Apply, y.namespace, "author", writePolicies)
	policy := y.policyDocument(shop, "enabled: true")
	if _, err := applytest.Try(t, y.Apply, author, policy); !errors.Is(err, resource.ErrForbidden) {
		t.Fatalf("naming an account without the right to gave %v", err)
	}
	applytest.Account(t, y.Apply, y.namespace, "author", writePolicies, actAs)
	_, err := applytest.Try(t, y.Apply, author, policy)
	y.must(err)

	applytest.Account(t, y.Apply, y.namespace, "author", writePolicies)
	y.settle()
	y.wantReady(0, resource.False, Forbidden, "author", "impersonate")

	applytest.Account(t, y.Apply, y.namespace, "author", writePolicies, actAs)
	applytest.Account(t, y.Apply, y.namespace, "releaser", applytest.Rule("create", resource.KindReleaseRun, "another-project"))
	y.settle()
	y.wantReady(0, resource.False, Forbidden, "releaser", "create ReleaseRun")

	applytest.Account(t, y.Apply, y.namespace, "releaser", applytest.Rule("create", resource.KindReleaseRun, shop))
	if len(y.woken) == 0 {
		t.Error("a new grant woke nothing")
	}
	y.settle()
	y.wantReady(1, resource.True, RunActive)
}

func TestARunThatAwaitsApprovalIsNotStacked(t *testing.T) {
	y := newYard(t)
	applytest.Apply(t, y.Apply, y.document(resource.KindApprovalPolicy, "runs", "kinds: [ReleaseRun]"))
	y.change()
	y.enable()
	pending := func() string {
		y.settle()
		y.settle()
		y.wantReady(0, resource.True, AwaitingApproval)
		approvals, err := resource.List[resource.Approval](t.Context(), y.Apply, resource.Query{Terms: []string{resource.PendingApproval}})
		if err != nil || len(approvals) != 1 {
			t.Fatalf("got %d requests and %v, want one", len(approvals), err)
		}
		return approvals[0].Metadata.Name
	}
	_, err := y.approvals.Reject(t.Context(), y.action(pending()))
	y.must(err)
	y.settle()
	y.wantReady(0, resource.False, AttemptsExhausted, "rejected by admin")

	_, err = y.Retry(t.Context(), y.action(shop))
	y.must(err)
	_, err = y.approvals.Approve(t.Context(), y.action(pending()))
	y.must(err)
	y.settle()
	y.wantReady(1, resource.True, RunActive)
	y.passChecks()
	if run := y.wantRun(resource.True, Released); run.Status.Actor != "serviceaccount:default/releaser" {
		t.Errorf("the approved run is by %s", run.Status.Actor)
	}
}

func TestAFreezeHoldsEveryReleaseAndCostsNoAttempt(t *testing.T) {
	y := newYard(t)
	pull, main := y.change(), y.repo.Resolve("main")
	y.enable("maxAttempts: 1")
	y.settle()
	y.conclude("success", "success")
	_, err := y.Freeze(t.Context(), y.action(shop), FreezeRequest{Reason: "migration", For: resource.Duration(time.Hour)})
	y.must(err)
	y.settle()
	y.wantRun(resource.False, Frozen, "admin", "migration")
	y.wantReady(1, resource.False, Frozen, "migration")
	y.wantComment(pull, "Frozen")
	y.wantUntouched(main)
	if _, err := y.tryStart(resource.ReleaseRunSpec{}); !errors.Is(err, resource.ErrConflict) {
		t.Errorf("a manual run during a freeze gave %v", err)
	}
	again, err := y.reconcile(t.Context(), resource.Ref{Kind: resource.KindReleasePolicy, Namespace: y.namespace, Name: shop})
	if err != nil || again <= 0 || again > time.Hour {
		t.Errorf("intake would look again in %s (%v), not when the freeze ends", again, err)
	}
	y.elapse(time.Hour)
	y.settle()
	y.wantReady(2, resource.True, RunActive)
}

func TestAPauseHoldsAutomaticReleasesEvenOnceTheRollbackHasLanded(t *testing.T) {
	y := newYard(t)
	revert := y.change()
	y.enable()
	y.settle()
	y.rollBack(y.repo.FullName(), revert.Number)
	y.settle()
	y.wantRun(resource.False, Paused)
	y.start()
	y.passChecks()
	y.wantRun(resource.True, Released)
	y.change()
	y.settle()
	y.wantReady(2, resource.False, Paused, "rollback shop-", "release resume shop")
	_, err := y.Resume(t.Context(), y.action(shop), ResumeRequest{})
	y.must(err)
	y.settle()
	y.wantReady(3, resource.True, RunActive)
}

func TestIntakeSaysWhatItCannotReach(t *testing.T) {
	y := newYard(t)
	y.change()
	y.enable()
	y.repo.Protect("main", githubtest.Protection{MergeQueue: true})
	y.settle()
	y.wantReady(0, resource.False, MergeQueue)
	y.repo.Protect("main", githubtest.Protection{})

	lift := y.hub.Inject(githubtest.Fault{Match: "/graphql", Status: http.StatusOK, Body: `{"data": {"repository": null}}`})
	y.settle()
	y.wantReady(0, resource.False, GitHubUnavailable, "no pull requests")
	lift()
	y.repo.Uninstall()
	y.settle()
	y.wantReady(0, resource.False, GitHubUnavailable, "install the App")
	y.GitHub = nil
	y.settle()
	y.wantReady(0, resource.False, GitHubUnavailable, "no GitHub credentials")
}

func TestWhatWasJustReleasedIsNotReleasedAgain(t *testing.T) {
	y := newYard(t)
	pull := y.change()
	y.enable()
	y.settle()
	y.passChecks()
	// GitHub has yet to notice the merge.
	y.hub.Inject(githubtest.Fault{Match: "/graphql", Status: http.StatusOK, Body: fmt.Sprintf(
		`{"data": {"repository": {"pullRequests": {"nodes": [{"number": 1, "headRefOid": %q, "mergeable": "MERGEABLE"}]}}}}`, pull.Head())})
	y.settle()
	y.wantReady(1, resource.True, NoOpenChanges)
}

// busyYard has 200 open pull requests, of which only the last is red.
func busyYard(t testing.TB) (*yard, resource.Ref) {
	y := newYard(t)
	for range 200 {
		pull := y.change()
		y.repo.SetStatus(pull.Head(), "scan", "success")
		y.repo.AddCheckRunOf(githubtest.AppID, pull.Head(), ownCheck, "success")
	}
	y.repo.AddCheckRun(y.repo.Pulls()[199].Head(), "ci", "failure")
	y.enable()
	return y, resource.Ref{Kind: resource.KindReleasePolicy, Namespace: y.namespace, Name: shop}
}

func TestADecisionOn200PullRequestsTakesAtMost10Requests(t *testing.T) {
	y, policy := busyYard(t)
	_, err := y.reconcile(t.Context(), policy)
	y.must(err)
	y.wantReady(0, resource.True, ChangesNotGreen, "#200 is failing ci")
	if y.hub.RequestCount() > 10 {
		t.Errorf("got the requests %v", y.hub.Requests())
	}
}

func BenchmarkIntakeOf200PullRequests(b *testing.B) {
	y, policy := busyYard(b)
	for b.Loop() {
		_, err := y.reconcile(b.Context(), policy)
		y.must(err)
	}
	b.ReportMetric(float64(y.hub.RequestCount())/float64(b.N), "requests/op")
}

func TestShorteningAFreezeTakesTheRightToResume(t *testing.T) {
	y := newYard(t)
	action := y.action(shop)
	freeze := func(verbs string, length time.Duration) error {
		action.Subject = applytest.Account(t, y.Apply, y.namespace, "oncall", applytest.Rule(verbs, resource.KindProject))
		_, err := y.Freeze(t.Context(), action, FreezeRequest{For: resource.Duration(length)})
		return err
	}
	y.must(freeze("freeze", time.Hour))
	applytest.Refused(t, freeze("freeze", time.Second), resource.ErrForbidden, "may not resume", "frozen by")
	y.must(freeze("freeze", 2*time.Hour))
	y.must(freeze("freeze", 0))
	applytest.Refused(t, freeze("freeze", 100*time.Hour), resource.ErrForbidden, "may not resume")
	y.must(freeze("freeze,resume", time.Hour))
	y.elapse(time.Hour)
	y.must(freeze("freeze", time.Second))
}

func TestAStagedRunFailsIfItsPolicysAuthorHasLostTheRight(t *testing.T) {
	y := newYard(t)
	applytest.Apply(t, y.Apply, y.document(resource.KindApprovalPolicy, "runs", "kinds: [ReleaseRun]"))
	y.change()
	author := applytest.Account(t, y.Apply, y.namespace, "author", applytest.Rule("create,impersonate", "ReleasePolicy,ServiceAccount"))
	_, err := applytest.Try(t, y.Apply, author, y.policyDocument(shop, "enabled: true"))
	y.must(err)
	y.settle()
	approvals, err := resource.List[resource.Approval](t.Context(), y.Apply, resource.Query{})
	y.must(err)

	applytest.Account(t, y.Apply, y.namespace, "author")
	_, err = y.approvals.Approve(t.Context(), y.action(approvals[0].Metadata.Name))
	applytest.Refused(t, err, resource.ErrConflict, "nothing was written", "impersonate")
	y.settle()
	y.wantReady(0, resource.False, Forbidden, "becomes its author")
}

func TestOnlyOldAutomaticRunsThatStrandedNothingArePruned(t *testing.T) {
	y := newYard(t, publishes)
	y.keptRuns = 2
	y.change()
	y.start()
	y.failChecks()
	y.enable("maxAttempts: 5")
	y.settle()
	y.passChecks()
	y.answerPublish("failure")
	var names []string
	for range 4 {
		names = append(names, y.last().Metadata.Name)
		y.failChecks()
	}
	y.wantReady(4, resource.False, AttemptsExhausted, "5 of 5")
	runs := y.runs()
	if runs[0].Spec.PolicyRef != nil || runs[1].Status.VersionOutcome != resource.VersionMaybePublished || runs[2].Metadata.Name != names[2] {
		t.Errorf("after %v, the runs are %s, %s and %s", names, resource.Encode(runs[0]), resource.Encode(runs[1]), resource.Encode(runs[2]))
	}
}
