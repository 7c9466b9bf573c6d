package train

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/signalbox-dev/signalbox/internal/platform/store/storetest"
	"github.com/signalbox-dev/signalbox/internal/resource"
	"github.com/signalbox-dev/signalbox/internal/sim/githubtest"
	"github.com/signalbox-dev/signalbox/internal/sim/githubtest/strict"
)

// newYardWithout has an App with no optional permission.
func newYardWithout(t *testing.T) *yard {
	y := newYardOn(t, storetest.SQLite(t), func(t testing.TB, options githubtest.Options) *githubtest.Server {
		options.Permissions = map[string]string{"checks": "write", "contents": "write", "pull_requests": "write", "statuses": "read"}
		return strict.Start(t, options)
	})
	y.lay(resource.DefaultNamespace)
	return y
}

// passOwn has only our own check pass on the last run's commit, which it returns.
func (y *yard) passOwn() string {
	commit := y.last().Status.Commit
	y.repo.AddCheckRunOf(githubtest.AppID, commit, ownCheck, "success")
	return commit
}

func TestAPinnedAppCountsHoweverItReports(t *testing.T) {
	const app = 777
	status := func(y *yard, commit string) { y.repo.SetStatusOf(app, commit, "ci", "success") }
	checkRun := func(y *yard, commit string) { y.repo.AddCheckRunOf(app, commit, "ci", "success") }
	for name, test := range map[string]struct {
		app    githubtest.OtherApp
		report func(*yard, string)
	}{
		"a status":                       {githubtest.OtherApp{}, status},
		"a private App's status":         {githubtest.OtherApp{Private: true}, status},
		"the status of one with no logo": {githubtest.OtherApp{NoLogo: true}, status},
		"a private App's check run":      {githubtest.OtherApp{Private: true}, checkRun},
	} {
		t.Run(name, func(t *testing.T) {
			y := newYard(t)
			y.hub.SetOtherApp(app, test.app)
			y.repo.Protect("main", githubtest.Protection{Checks: map[string]int64{"ci": app}})
			base, pull := y.repo.Resolve("main"), y.repo.OpenPull(githubtest.PullOptions{})
			test.report(y, pull.Head())
			y.start()
			commit := y.passOwn()
			y.repo.SetStatus(commit, "ci", "success")
			y.settle()
			y.wantRun(resource.Unknown, WaitingForChecks, "no result from ci by App 777")
			test.report(y, commit)
			y.settle()
			y.wantLanded("v0.1.0", base, pull)
		})
	}
}

func TestAPinnedPublishStatusIsTakenOnlyFromItsApp(t *testing.T) {
	y := newYard(t, publishes)
	y.repo.Protect("main", githubtest.Protection{Checks: map[string]int64{"signalbox/publish": githubtest.CIAppID}})
	base, pull := y.repo.Resolve("main"), y.change()
	y.start()
	y.passChecks()
	y.answerPublish("success")
	run := y.wantRun(resource.Unknown, Publishing)
	y.repo.SetStatusOf(githubtest.CIAppID, run.Status.Commit, "signalbox/publish", "success")
	y.settle()
	y.wantLanded("v0.1.0", base, pull)
}

func TestAWorkflowThatIsTriggeredAgainReplacesItsFailure(t *testing.T) {
	for _, test := range []struct {
		y    *yard
		want []string
	}{{newYard(t), nil}, {newYardWithout(t), []string{"is failing ci"}}} {
		y := test.y
		head := y.repo.OpenPull(githubtest.PullOptions{}).Head()
		first := y.repo.StartWorkflow(head, githubtest.WorkflowRun{File: "ci.yml"}).Job("ci", "cancelled")
		y.repo.StartWorkflow(head, githubtest.WorkflowRun{File: "ci.yml"}).Job("ci", "success")
		y.wantNeeds(test.want...)
		first.Job("ci", "success")
		y.wantNeeds()
	}
}

func TestWhatWasSkippedOnEveryChangeMayBeSkippedTogether(t *testing.T) {
	y := newYard(t)
	base, pull := y.repo.Resolve("main"), y.repo.OpenPull(githubtest.PullOptions{})
	y.repo.AddCheckRun(pull.Head(), "ci", "skipped")
	y.repo.AddCheckRunOf(githubtest.AppID, pull.Head(), ownCheck, "failure")
	y.repo.AddCheckRunOf(githubtest.AppID, pull.Head(), ownCheck, "skipped")
	y.start()
	y.conclude("skipped", "skipped")
	y.settle()
	y.wantLanded("v0.1.0", base, pull)
}

func TestAQuickWorkflowDoesNotSpeakForASlowOne(t *testing.T) {
	for _, quick := range []string{"success", "skipped"} {
		t.Run(quick, func(t *testing.T) {
			y := newYard(t)
			main, head := y.repo.Resolve("main"), y.change().Head()
			y.repo.StartWorkflow(head, githubtest.WorkflowRun{File: "api.yml"}).Job("build", "success").Job("ci", "success")
			y.start()
			y.conclude(quick, "success")
			slow := y.repo.StartWorkflow(y.last().Status.Commit, githubtest.WorkflowRun{File: "api.yml"}).Job("build", "")
			y.settle()
			y.wantRun(resource.Unknown, WaitingForChecks, "is waiting for ci")
			slow.Job("build", "success").Job("ci", "failure")
			y.settle()
			y.wantRun(resource.False, ChecksFailed, "failing ci")
			y.wantUntouched(main)
		})
	}
}

func TestCIWithAPathFilterStartsOnTheScratchBranch(t *testing.T) {
	y := newYard(t)
	y.repo.PassOnPush("ci", "signalbox/train/", "src/")
	y.repo.PassOnPush("unfiltered", "signalbox/train/", "")
	base, first := y.repo.Resolve("main"), y.green(githubtest.PullOptions{Files: githubtest.Files{"src/a": "x"}})
	second := y.change()
	y.start()
	y.passOwn()
	y.settle()
	y.wantLanded("v0.1.0", base, first, second)
	if runs := y.repo.CheckRuns(base, ""); len(runs) > 0 {
		t.Errorf("CI also ran on the base: %+v", runs)
	}
}

func TestOnlyAWorkflowFileThatNoBranchHasNeedsThePermission(t *testing.T) {
	const file = ".github/workflows/ci.yml"
	y := newYardWithout(t)
	y.repo.Commit("main", "Add CI", githubtest.Files{file: "on: push\n"})
	editor, late := y.green(githubtest.PullOptions{Files: githubtest.Files{file: "name: CI\non: push\n"}}), y.change()
	y.green(githubtest.PullOptions{Files: githubtest.Files{file: "on: push\njobs: {}\n"}})
	for i, pull := range []*githubtest.Pull{editor, late} {
		base := y.repo.Resolve("main")
		y.start(pull.Number)
		y.passChecks()
		y.wantLanded(fmt.Sprint("v0.1.", i), base, pull)
	}
	y.start()
	y.wantRun(resource.False, GitHubRefused, file, "grant the App workflows: write")
}

func TestALockedConversationKeepsTheNewsFromNoOther(t *testing.T) {
	y := newYard(t)
	locked, other := y.change(), y.change()
	locked.Lock()
	y.start()
	y.passChecks()
	y.wantCondition(y.last().Status.Condition(resource.Reported), resource.False, GitHubRefused, "locked")
	y.wantComment(other, "Released")
}

func TestANewTokensRefusalEndsNoRun(t *testing.T) {
	y := newYard(t)
	base, pull := y.repo.Resolve("main"), y.change()
	y.hub.LagTokens(http.StatusNotFound, 1)
	y.start()
	y.passChecks()
	y.wantLanded("v0.1.0", base, pull)
}
