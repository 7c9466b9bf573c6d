package rollback_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/signalbox-dev/signalbox/internal/access/apply"
	"github.com/signalbox-dev/signalbox/internal/access/apply/applytest"
	"github.com/signalbox-dev/signalbox/internal/access/approval"
	"github.com/signalbox-dev/signalbox/internal/platform/github"
	"github.com/signalbox-dev/signalbox/internal/platform/queue/queuetest"
	"github.com/signalbox-dev/signalbox/internal/platform/store/storetest"
	"github.com/signalbox-dev/signalbox/internal/release/ledger"
	"github.com/signalbox-dev/signalbox/internal/release/rollback"
	"github.com/signalbox-dev/signalbox/internal/resource"
	"github.com/signalbox-dev/signalbox/internal/sim/githubtest"
)

const enabledPolicy = "kind: RollbackPolicy\nmetadata: {name: web}\nspec: {targetName: web, enabled: true}"

// observe tells the ledger of a deployment's status.
func (s *site) observe(release, state string, statusID int64) {
	s.t.Helper()
	ref := resource.Ref{Kind: resource.KindRelease, Namespace: namespace, Name: release}
	status := github.DeploymentStatus{ID: statusID, State: state, Time: s.apply.Now()}
	s.must(nil, ledger.Observe(s.t.Context(), s.apply, ref, github.Deployment{ID: statusID}, status))
}

func (s *site) preview(spec resource.RollbackSpec) (rollback.Preview, error) {
	spec.ToReleaseRef.Target, spec.Reason = "web", "it is broken"
	return s.rollbacks.Preview(s.t.Context(), resource.Admin(), apply.SourceAPI, namespace, spec)
}

func (s *site) wantRoute(from, to string) {
	s.t.Helper()
	if preview, err := s.preview(resource.RollbackSpec{}); err != nil || preview.Spec.From != from || preview.Spec.ToReleaseRef.Name != to {
		s.t.Fatalf("a rollback would be %+v (%v), want it from %s to %s", preview.Spec, err, from, to)
	}
}

func TestAFailedRolloutIsRolledBackToTheReleaseThatItWasToReplace(t *testing.T) {
	for name, byPolicy := range map[string]bool{"by policy": true, "by hand": false} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, true)
			v1, v2 := s.ship(resource.True, nil), s.ship(resource.True, nil)
			commit, v3 := s.repo.Resolve("main"), s.record(nil)
			if s.observe(v3, "failure", 1); byPolicy {
				applytest.Apply(t, s.apply, enabledPolicy)
				await[resource.RollbackPolicy](s, "web", resource.Ready, rollback.Disarmed, "")
			} else {
				s.rollBack("back", "", "")
			}
			back := s.await(s.all()[0].Metadata.Name, rollback.DeploymentTriggered, "")
			if back.Status.FromReleaseRef.Name != v3 || back.Spec.ToReleaseRef.Name != v2 || s.repo.Deployments()[0].Commit != commit {
				t.Fatalf("got %s", resource.Encode(back))
			}
			s.repo.SetDeploymentStatus(back.Status.DeploymentID, "success")
			if s.await(back.Metadata.Name, rollback.DeploymentSucceeded, ""); !get[resource.Release](s, v3).WasRolledBack() {
				t.Error("the ledger does not say that it was rolled back")
			}
			if s.wantRoute(v2, v1); byPolicy {
				await[resource.RollbackPolicy](s, "web", resource.Ready, rollback.Watching, v2)
			}
		})
	}
}

func TestAReportedFailureOfARolloutWaitsForTheActiveReleaseToBeDeployedAgain(t *testing.T) {
	s := newSite(t, false)
	v1, v2, v3 := s.ship(resource.True, nil), s.ship(resource.Unknown, nil), s.record(nil)
	s.report(v3, resource.False)
	s.rollBack("back", "", "")
	s.await("back", rollback.WaitingForActivation, v2)
	s.activate(v2)
	s.await("back", rollback.ReleaseActivated, v2)
	s.report(v3, resource.False)
	s.wantRoute(v2, v1)
}

func TestAPullRequestUndoesAFailedRollout(t *testing.T) {
	s := newSite(t, true)
	gitops := s.hub.CreateRepo("acme/gitops-web", githubtest.Files{"live.yaml": "tag: 1.3.0\n"})
	v1, v2, v3 := s.ship(resource.True, nil), s.ship(resource.True, nil), s.record(nil)
	s.observe(v3, "error", 1)
	s.rollBack("back", "", "pullRequest: {repository: acme/gitops-web, paths: [live.yaml]}")
	s.await("back", rollback.PullRequestOpened, "#1")
	gitops.Pulls()[0].Merge()
	s.await("back", rollback.PullRequestMerged, "#1")
	if live, _ := gitops.File("main", "live.yaml"); live != "tag: 1.2.0\n" {
		t.Errorf("got %q", live)
	}
	s.wantRoute(v2, v1)
}

func TestWhereARollbackGoesAfterDeployments(t *testing.T) {
	// Each event is a release, a state and the id of the status. The first release is active and healthy.
	for events, want := range map[string]string{
		"2 success 1, 3 failure 2":              "3 2",
		"3 failure 2, 2 success 1":              "3 2",
		"2 success 2, 3 failure 1":              "2 1",
		"2 success 1, 3 failure 2, 2 success 3": "2 1",
		"2 success 1, 3 failure 3, 2 success 2": "3 2",
		"2 success 1, 3 failure 2, 3 success 3": "3 2",
		"2 success 1, 3 failure 2, 2 failure 3": "3 1",
		"3 success 1, 2 failure 2":              "3 1",
		"2 failure 1, 3 failure 2":              "3 1",
	} {
		t.Run(events, func(t *testing.T) {
			s := newSite(t, false)
			releases := []string{"", s.ship(resource.True, nil), s.record(nil), s.record(nil)}
			for event := range strings.SplitSeq(events, ", ") {
				var release, id int64
				var state string
				s.must(fmt.Sscan(event, &release, &state, &id))
				s.observe(releases[release], state, id)
			}
			s.wantRoute(releases[want[0]-'0'], releases[want[2]-'0'])
		})
	}
}

func TestNoRollbackGoesToARejectedRelease(t *testing.T) {
	s := newSite(t, false)
	v1, v2, v3 := s.ship(resource.True, nil), s.ship(resource.True, nil), s.ship(resource.False, nil)
	s.rollBack("first", "", "")
	reporter := applytest.Account(t, s.apply, namespace, "reporter", applytest.Rule("health", resource.KindRelease, "web"))
	if _, err := s.ledger.Reject(t.Context(), apply.Action{Subject: reporter, Name: v2}, ledger.Rejection{}); !errors.Is(err, resource.ErrForbidden) {
		t.Errorf("without the verb: %v", err)
	}
	oncall := applytest.Account(t, s.apply, namespace, "oncall", applytest.Rule("reject", resource.KindRelease, "web"))
	s.must(s.ledger.Reject(t.Context(), apply.Action{Subject: oncall, Name: v2}, ledger.Rejection{Reason: "it leaks"}))
	s.await("first", rollback.ReleaseRejected, "rejected by serviceaccount:default/oncall: it leaks")
	s.report(v2, resource.True)
	s.wantRoute(v3, v1)
	if _, err := applytest.Try(t, s.apply, resource.Admin(), document("named", v2, "")); !errors.Is(err, resource.ErrConflict) {
		t.Errorf("by name: %v", err)
	}
	s.must(s.ledger.Reject(t.Context(), byAdmin(v2), ledger.Rejection{Undo: true}))
	s.wantRoute(v3, v2)
}

func TestAPreviewSaysHowAndBindsTheRollback(t *testing.T) {
	s := newSite(t, true)
	applytest.Apply(t, s.apply, "kind: Project\nmetadata: {name: web}\nspec: {repository: acme/web, environment: live}")
	s.ship(resource.True, nil)
	s.ship(resource.False, nil)
	pull := &resource.PinRestore{Repository: "acme/gitops-web", Paths: []string{"a,b.yaml"}}
	for want, method := range map[string]resource.RollbackMethod{
		"deployment: a GitHub deployment of":             {},
		"in acme/web to live starts at once":             {Method: resource.MethodDeployment},
		"pullRequest: a pull request in acme/gitops-web": {Method: resource.MethodPullRequest, PullRequest: pull},
		"manual: signalbox deploys nothing":              {Method: resource.MethodManual},
		"name the files":                                 {Method: resource.MethodPullRequest},
		"is for the method pullRequest":                  {Method: resource.MethodDeployment, PullRequest: pull},
	} {
		preview, err := s.preview(resource.RollbackSpec{RollbackMethod: method})
		if got := fmt.Sprintf("%s: %s %v", preview.Spec.Method, preview.How, err); !strings.Contains(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	seen, err := s.preview(resource.RollbackSpec{})
	if err != nil || len(s.all()) > 0 || get[resource.Project](s, "web").Status.Pause != nil || seen.Pauses[0] != "web" {
		t.Fatalf("got %+v, %v", seen, err)
	}
	s.ship(resource.True, nil)
	_, err = s.apply.Apply(t.Context(), apply.Input{Subject: resource.Admin(), Object: &resource.Rollback{Spec: seen.Spec}})
	if !errors.Is(err, resource.ErrConflict) {
		t.Errorf("after another release: %v", err)
	}
}

func TestAMethodThatCannotWorkIsRefused(t *testing.T) {
	s := newSite(t, false)
	s.ship(resource.True, nil)
	s.ship(resource.False, nil)
	_, err := applytest.Try(t, s.apply, resource.Admin(), document("back", "", "method: deployment"))
	if !errors.Is(err, resource.ErrInvalid) || !strings.Contains(err.Error(), "no GitHub credentials") {
		t.Errorf("got %v", err)
	}
}

func TestAMergedPullRequestActivatesWhatItRestoredUnlessAnotherReleaseIsComing(t *testing.T) {
	for name, meanwhile := range map[string]func(*site){
		"nothing else":   nil,
		"a newer record": func(s *site) { s.record(nil) },
		"the train": func(s *site) {
			applytest.Apply(s.t, s.apply, "kind: Project\nmetadata: {name: web}\nspec: {repository: acme/gitops-web}")
			applytest.Apply(s.t, s.apply, "kind: ReleaseRun\nmetadata: {name: run}\nspec: {projectRef: {name: web}}")
			s.must(apply.SetStatus(s.t.Context(), s.apply, "test", namespace, "run", func(tx *apply.Tx, run *resource.ReleaseRun) error {
				run.Status.Project.Repository, run.Status.Project.TargetName = "acme/gitops-web", "web"
				run.Status.Changes = []resource.Change{{Pin: resource.Pin{Number: 1}}}
				run.Status.SetCondition(resource.Condition{Type: resource.Landed, Status: resource.Unknown, Reason: resource.RunLanding}, tx.Now)
				return nil
			}))
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, true)
			gitops := s.hub.CreateRepo("acme/gitops-web", githubtest.Files{"live.yaml": "tag: 1.3.0\n"})
			v1, v2, v3 := s.ship(resource.True, nil), s.ship(resource.True, nil), s.ship(resource.False, nil)
			s.rollBack("back", "", "pullRequest: {repository: acme/gitops-web, paths: [live.yaml]}")
			if s.await("back", rollback.PullRequestOpened, "#1"); meanwhile != nil {
				meanwhile(s)
			}
			gitops.Pulls()[0].Merge()
			if s.await("back", rollback.PullRequestMerged, "#1"); !get[resource.Release](s, v3).WasRolledBack() {
				t.Error("the ledger does not say that it was rolled back")
			}
			if meanwhile != nil {
				s.wantRoute(v3, v2)
				return
			}
			await[resource.Release](s, v2, resource.Active, ledger.RolledBackTo, "rollback back")
			s.wantRoute(v2, v1)
		})
	}
}

func TestARollbackDoesNotGoForwardToAReleaseThatTheLastOneWentBackPast(t *testing.T) {
	s := newSite(t, false)
	v1, v2 := s.ship(resource.True, nil), s.ship(resource.True, nil)
	s.ship(resource.True, nil)
	s.ship(resource.False, nil)
	s.rollBack("back", v2, "")
	s.activate(v2)
	s.await("back", rollback.ReleaseActivated, "")
	s.wantRoute(v2, v1)
}

func TestALateApprovalDoesNotRollBackTheFix(t *testing.T) {
	t.Parallel()
	db := storetest.SQLite(t)
	s := newSiteOn(t, db, false, time.Hour)
	approvals := approval.New(s.apply, queuetest.New(t, db), approval.Options{})
	s.ship(resource.True, nil)
	s.ship(resource.False, nil)
	oncall := applytest.Account(t, s.apply, namespace, "oncall", applytest.Rule("create", resource.KindRollback, "web"))
	applytest.Apply(t, s.apply, "kind: ApprovalPolicy\nmetadata: {name: rollbacks}\nspec: {kinds: [Rollback]}")
	staged, err := applytest.Try(t, s.apply, oncall, document("back", "", ""))
	s.must(nil, err)
	fix := s.ship(resource.True, nil)
	_, _ = approvals.Approve(t.Context(), byAdmin(staged.Approval))
	request := get[resource.Approval](s, staged.Approval)
	if len(s.all()) > 0 || !strings.Contains(fmt.Sprint(request.Status), "would now leave "+fix) {
		t.Errorf("there are %d rollbacks, and the request is %+v", len(s.all()), request.Status)
	}
}
