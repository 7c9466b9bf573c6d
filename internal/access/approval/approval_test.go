package approval_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/signalbox-dev/signalbox/internal/access/apply"
	. "github.com/signalbox-dev/signalbox/internal/access/apply/applytest" //nolint:revive // The tests' own vocabulary.
	"github.com/signalbox-dev/signalbox/internal/access/approval"
	"github.com/signalbox-dev/signalbox/internal/dev/testenv"
	"github.com/signalbox-dev/signalbox/internal/platform/queue"
	"github.com/signalbox-dev/signalbox/internal/platform/queue/queuetest"
	"github.com/signalbox-dev/signalbox/internal/platform/store"
	"github.com/signalbox-dev/signalbox/internal/platform/store/storetest"
	"github.com/signalbox-dev/signalbox/internal/resource"
)

type project = resource.Project

// rig has an author who may do anything, and two reviewers who may only approve.
type rig struct {
	*testing.T
	*apply.Service
	store                    *store.Store
	jobs                     *queue.Queue
	approvals                *approval.Service
	author, reviewer, second resource.Subject
	// ahead moves the service's clock, and written counts the follow-ups of writes to projects.
	ahead, written atomic.Int64
}

func newRig(t *testing.T, s *store.Store) *rig {
	r := &rig{T: t, store: s, jobs: queuetest.New(t, s)}
	r.Service = apply.New(s, apply.Options{Now: func() time.Time { return time.Now().Add(time.Duration(r.ahead.Load())) }})
	r.approvals = approval.New(r.Service, r.jobs, approval.Options{})
	count := func(_ context.Context, tx *apply.Tx, _ apply.Change[project]) error {
		tx.Store.AfterCommit(func() { r.written.Add(1) })
		return nil
	}
	apply.Register(r.Service, apply.Hooks[project]{Written: count, Deleted: count})
	r.author = Account(t, r.Service, "default", "author", Rule("*", "*"))
	r.reviewer = Account(t, r.Service, "default", "reviewer", Rule("approve", "Approval"))
	r.second = Account(t, r.Service, "default", "second", Rule("approve", "Approval"))
	return r
}

func each(t *testing.T, policy string, test func(r *rig)) {
	t.Helper()
	storetest.Each(t, func(t *testing.T, s *store.Store) {
		r := newRig(t, s)
		r.policy("policy", policy)
		test(r)
	})
}

func (r *rig) policy(name, spec string) {
	Put(r, r.Service, Decode(r, fmt.Sprintf("kind: ApprovalPolicy\nmetadata: {name: %s}\nspec: {%s}", name, spec))[0])
}

func web(branch string) string {
	return "kind: Project\nmetadata: {name: web}\nspec: {repository: acme/web, requiredChecks: [ci], branch: " + branch + "}"
}

func (r *rig) stageAs(subject resource.Subject, document string) string {
	r.Helper()
	result, err := Try(r, r.Service, subject, document)
	if err != nil || result.Status != resource.Staged || result.Approval == "" {
		r.Fatalf("got %+v, %v; want it staged", result, err)
	}
	return result.Approval
}

func (r *rig) stage(document string) string { r.Helper(); return r.stageAs(r.author, document) }

func by(subject resource.Subject, name string) apply.Action {
	return apply.Action{Subject: subject, Source: apply.SourceAPI, Name: name}
}

func (r *rig) tryApprove(subject resource.Subject, name string) error {
	_, err := r.approvals.Approve(r.Context(), by(subject, name))
	return err
}

func (r *rig) approve(subject resource.Subject, name, wantState string) {
	r.Helper()
	if err := r.tryApprove(subject, name); err != nil {
		r.Fatal(err)
	}
	r.expectState(name, wantState)
}

func (r *rig) expectState(name, want string) {
	r.Helper()
	if got := Get[resource.Approval](r, r.Service, name).State(r.Now()); got != want {
		r.Fatalf("the request is %s, want %s", got, want)
	}
}

// expectBranch takes "" for a project that does not exist.
func (r *rig) expectBranch(want string) {
	r.Helper()
	got := ""
	if stored := Get[project](r, r.Service, "web"); stored != nil {
		got = stored.Spec.Branch
	}
	if got != want {
		r.Fatalf("the project's branch is %q, want %q", got, want)
	}
}

func TestAStagedWriteShowsItsDiffAndDoesNothingUntilApproved(t *testing.T) {
	each(t, "kinds: [Project]", func(r *rig) {
		deleteWeb := func() string {
			result, _ := r.Delete(r.Context(), apply.Deletion{Subject: r.author, Source: apply.SourceAPI, Ref: resource.Ref{Kind: "Project", Name: "web"}})
			return result.Approval
		}
		before := ""
		for i, step := range []struct {
			stage        func() string
			diff, branch string
		}{
			{func() string { return r.stage(web("main")) }, "+  branch: main\n", "main"},
			{func() string { return r.stage(web("next")) }, "-  branch: main\n+  branch: next\n", "next"},
			{deleteWeb, "-  branch: next\n", ""},
		} {
			name := step.stage()
			if again := step.stage(); again != name {
				r.Errorf("repeating %s staged %s", name, again)
			}
			r.expectBranch(before)
			if diff := Get[resource.Approval](r, r.Service, name).Spec.Diff; !strings.Contains(diff, step.diff) || r.written.Load() != int64(i) {
				r.Fatalf("after %d follow-ups, the diff is\n%s", r.written.Load(), diff)
			}
			r.approve(r.reviewer, name, resource.ApprovalApplied)
			r.expectBranch(step.branch)
			before = step.branch
			events := Events(r, r.Service, resource.AuditQuery{Kind: "Project", Limit: 2})
			if write := events[0]; write.Source != apply.SourceReplay || write.Subject != r.author.String() || !strings.Contains(write.Detail, r.reviewer.String()) || events[1].Outcome != resource.Staged {
				r.Errorf("the audit log has %+v", events)
			}
		}
	})
}

func TestOnlyWhatAPolicyNamesWaits(t *testing.T) {
	each(t, "kinds: [projects], verbs: [update], namespaces: [default, prod], names: ['web*']", func(r *rig) {
		for _, tc := range []struct{ kind, namespace, name, update string }{
			{"Project", "default", "web", resource.Staged},
			{"Project", "prod", "web-2", resource.Staged},
			{"Project", "dev", "web", resource.Configured},
			{"Project", "default", "api", resource.Configured},
			{"Role", "default", "web", resource.Configured},
		} {
			object := Sample(r, tc.kind, tc.namespace, tc.name)
			expect := func(dryRun bool, want string) {
				result, _ := r.Apply(r.Context(), apply.Input{Subject: resource.Admin(), Source: apply.SourceAPI, Object: object, DryRun: dryRun})
				if result.Status != want {
					r.Errorf("%+v: got %+v, want %s", tc, result, want)
				}
			}
			expect(false, resource.Created)
			expect(false, resource.Unchanged)
			object.Head().Metadata.Labels = map[string]string{"new": "label"}
			expect(true, resource.DryRun)
			expect(false, tc.update)
		}
		if page, _ := r.List(r.Context(), resource.Query{Kind: resource.KindApproval}); len(page.Items) != 2 {
			r.Errorf("%d requests were staged, want 2", len(page.Items))
		}
	})
}

func TestFiftyConcurrentApprovalsWriteOnce(t *testing.T) {
	for _, required := range []int{1, 3} {
		storetest.EachDatabase(t, func(t *testing.T, options store.Options) {
			r := newRig(t, storetest.Open(t, options))
			replicas := []*rig{r}
			if options.URL != "" {
				replicas = append(replicas, newRig(t, storetest.Open(t, options)))
			}
			r.policy("policy", fmt.Sprint("kinds: [Project], requiredApprovals: ", required))
			var approvers []resource.Subject
			for i := range 25 {
				approvers = append(approvers, Account(t, r.Service, "default", fmt.Sprint("approver-", i), Rule("approve", "Approval")))
			}
			name, start := r.stage(web("main")), make(chan struct{})
			var accepted atomic.Int64
			var running sync.WaitGroup
			for i := range 50 {
				running.Go(func() {
					<-start
					if err := replicas[i%len(replicas)].tryApprove(approvers[i%len(approvers)], name); err == nil {
						accepted.Add(1)
					} else if !errors.Is(err, resource.ErrConflict) {
						t.Error(err)
					}
				})
			}
			close(start)
			running.Wait()
			r.expectState(name, resource.ApprovalApplied)
			var followUps int64
			for _, replica := range replicas {
				followUps += replica.written.Load()
			}
			writes := Events(t, r.Service, resource.AuditQuery{Kind: "Project", Outcome: resource.Created})
			votes := Get[resource.Approval](t, r.Service, name).Status.Approvals
			if len(writes) != 1 || followUps != 1 || accepted.Load() != int64(required) || len(votes) != required {
				t.Errorf("%d writes, %d follow-ups, %d approvals accepted and %d stored", len(writes), followUps, accepted.Load(), len(votes))
			}
		})
	}
}

func TestNobodyApprovesTheirOwnRequest(t *testing.T) {
	each(t, "kinds: [Project]", func(r *rig) {
		Apply(r, r.Service, `
kind: RoleBinding
metadata: {name: people}
spec: {roleRef: {name: author}, subjects: [{kind: User, name: writer}, {kind: GitHubActions, name: acme/web, ref: "*"}, {kind: GitHubActions, name: acme/ops, ref: "*"}]}`)
		user := resource.Subject{Kind: resource.SubjectUser, Name: "writer"}
		run := resource.Subject{Kind: resource.SubjectGitHubActions, Name: "acme/web", Actor: "Writer"}
		for _, pair := range [][2]resource.Subject{
			{r.author, r.author}, {resource.Admin(), resource.Admin()}, {user, {Kind: resource.SubjectUser, Name: "WRITER"}},
			{user, run}, {run, user}, {run, {Kind: run.Kind, Name: "acme/ops", Actor: "writer"}}, {run, {Kind: run.Kind, Name: run.Name, Actor: "other"}},
		} {
			Refused(r, r.tryApprove(pair[1], r.stageAs(pair[0], web("main"))), resource.ErrForbidden, "own request")
		}
		r.expectBranch("")
	})
}

func TestEveryPolicysQuorumMustBeMet(t *testing.T) {
	each(t, "kinds: [Project], requiredApprovals: 2", func(r *rig) {
		r.policy("security", "kinds: ['*'], approvers: [{kind: Team, name: acme/security}]")
		Put(r, r.Service, Decode(r, "kind: RoleBinding\nmetadata: {name: team}\nspec: {roleRef: {name: reviewer}, subjects: [{kind: Team, name: acme/security}]}")[0])
		err := r.store.Write(r.Context(), func(tx *store.Tx) error {
			return store.ResourcesIn(tx).SetTeam(r.Context(), "acme/security", map[string]string{"Guard": "7"}, time.Now().Add(time.Hour))
		})
		if err != nil {
			r.Fatal(err)
		}
		name := r.stage(web("main"))
		r.approve(r.reviewer, name, resource.ApprovalPending)
		Refused(r, r.tryApprove(r.reviewer, name), resource.ErrConflict, "already")
		r.approve(r.second, name, resource.ApprovalPending)
		r.expectBranch("")
		r.approve(resource.Subject{Kind: resource.SubjectUser, Name: "guard"}, name, resource.ApprovalApplied)
	})
}

func TestAnApproverNeedsBothTheRoleAndAPlaceInThePolicy(t *testing.T) {
	each(t, "kinds: [Project], approvers: [{kind: ServiceAccount, name: reviewer}]", func(r *rig) {
		name := r.stage(web("main"))
		Refused(r, r.tryApprove(r.second, name), resource.ErrForbidden, "not among the approvers")
		Refused(r, r.tryApprove(resource.Admin(), name), resource.ErrForbidden, "not among the approvers")
		_, err := r.approvals.Reject(r.Context(), by(r.second, name))
		Refused(r, err, resource.ErrForbidden)
		Account(r, r.Service, "default", "reviewer", Rule("approve", "Approval", "Project/api"))
		Refused(r, r.tryApprove(r.reviewer, name), resource.ErrForbidden, "may not approve")
		Account(r, r.Service, "default", "reviewer", Rule("approve", "Approval", "Project/web"))
		r.approve(r.reviewer, name, resource.ApprovalApplied)
	})
}

func TestApprovalsAreCountedByTodaysRolesAndPolicies(t *testing.T) {
	each(t, "kinds: [Project]", func(r *rig) {
		name := r.stage(web("main"))
		r.policy("policy", "kinds: [Project], requiredApprovals: 2")
		r.approve(r.reviewer, name, resource.ApprovalPending)
		Account(r, r.Service, "default", "reviewer")
		r.approve(r.second, name, resource.ApprovalPending)
		r.approve(resource.Admin(), name, resource.ApprovalApplied)
	})
}

func TestAReplayFailsClearlyWhenThingsHaveChanged(t *testing.T) {
	put := func(r *rig, branch string) { Put(r, r.Service, Decode(r, web(branch))[0]) }
	remove := func(r *rig, kind, name string) {
		if _, err := r.Delete(r.Context(), apply.Deletion{Subject: resource.System("test"), Ref: resource.Ref{Kind: kind, Name: name}}); err != nil {
			r.Fatal(err)
		}
	}
	each(t, "kinds: [Project]", func(r *rig) {
		for _, tc := range []struct {
			meanwhile     func()
			cause, branch string
		}{
			{func() { put(r, "other") }, "has changed since the request", "other"},
			{func() { remove(r, "Project", "web") }, "has changed since the request", ""},
			{func() { remove(r, "Project", "web"); put(r, "main") }, "has changed since the request", "main"},
			{func() { Account(r, r.Service, "default", "author") }, "forbidden: serviceaccount:default/author may not update", "main"},
			{func() { Account(r, r.Service, "default", "author", Rule("*", "Project")) }, "may not use Repository", "main"},
			{func() { remove(r, "ServiceAccount", "author") }, "the account does not exist", "main"},
		} {
			Account(r, r.Service, "default", "author", Rule("*", "*"))
			put(r, "main")
			name := r.stage(web("next"))
			tc.meanwhile()
			Refused(r, r.tryApprove(r.reviewer, name), resource.ErrConflict, "nothing was written", tc.cause)
			r.expectState(name, resource.ApprovalFailed)
			r.expectBranch(tc.branch)
			Refused(r, r.tryApprove(r.second, name), resource.ErrConflict, "has failed")
		}
	})
}

func TestAReplayPassesEveryStepAgainAndOutlivesTrouble(t *testing.T) {
	each(t, "kinds: [Project]", func(r *rig) {
		var onReplay func() error
		apply.Register(r.Service, apply.Hooks[project]{Prepare: func(_ context.Context, _ resource.Reader, c apply.Change[project]) error {
			if c.Source == apply.SourceReplay {
				return onReplay()
			}
			return nil
		}})
		name := r.stage(web("main"))
		onReplay = func() error { return errors.New("the registry is down") }
		if err := r.tryApprove(r.reviewer, name); err == nil || resource.IsRefusal(err) {
			r.Fatalf("got %v, want trouble", err)
		}
		r.expectState(name, resource.ApprovalPending)
		onReplay = func() error { return nil }
		r.approve(r.reviewer, name, resource.ApprovalApplied)

		// A status is no change to what was approved.
		name = r.stage(web("next"))
		onReplay = func() error {
			_, err := apply.SetStatus(r.Context(), r.Service, "test", "default", "web", func(tx *apply.Tx, p *project) error {
				p.Status.SetCondition(resource.Condition{Type: "Seen", Status: resource.True}, tx.Now)
				return nil
			})
			return err
		}
		r.approve(r.reviewer, name, resource.ApprovalApplied)

		name = r.stage(web("last"))
		onReplay = func() error { _, err := r.approvals.Withdraw(r.Context(), by(r.author, name)); return err }
		Refused(r, r.tryApprove(r.reviewer, name), resource.ErrConflict, "already withdrawn")
		name = r.stage(web("last"))
		onReplay = func() error { Put(r, r.Service, Decode(r, web("raced"))[0]); return nil }
		Refused(r, r.tryApprove(r.reviewer, name), resource.ErrConflict, "has changed since the request")
		r.expectBranch("raced")
	})
}

func TestARequestCanBeRejectedWithdrawnAndExpire(t *testing.T) {
	each(t, "kinds: [Project], expiresAfter: 1h", func(r *rig) {
		requester := Account(r, r.Service, "default", "requester", Rule("create", "Project"), Rule("use", "Repository"))
		for state, end := range map[string]func(name string) (*resource.Approval, error){
			resource.ApprovalRejected: func(name string) (*resource.Approval, error) {
				return r.approvals.Reject(r.Context(), by(r.reviewer, name))
			},
			resource.ApprovalWithdrawn: func(name string) (*resource.Approval, error) {
				return r.approvals.Withdraw(r.Context(), by(requester, name))
			},
			resource.ApprovalExpired: func(string) (*resource.Approval, error) { r.ahead.Add(int64(time.Hour)); return nil, nil },
		} {
			name := r.stageAs(requester, web("main"))
			_, err := r.approvals.Withdraw(r.Context(), by(r.reviewer, name))
			Refused(r, err, resource.ErrForbidden)
			removal := apply.Deletion{Subject: resource.Admin(), Ref: resource.Ref{Kind: resource.KindApproval, Name: name}}
			_, err = r.Delete(r.Context(), removal)
			Refused(r, err, resource.ErrConflict, "still waits")
			if _, err := end(name); err != nil {
				r.Fatal(err)
			}
			r.expectState(name, state)
			Refused(r, r.tryApprove(r.second, name), resource.ErrConflict, strings.ToLower(state))
			if _, err := r.Delete(r.Context(), removal); err != nil {
				r.Error(err)
			}
		}
		r.expectBranch("")
	})
}

func TestExpiryIsStored(t *testing.T) {
	each(t, "kinds: [Project], expiresAfter: 1s", func(r *rig) {
		queuetest.Run(r, r.jobs)
		name := r.stage(web("main"))
		testenv.Eventually(r, "the request to expire", func() bool {
			return Get[resource.Approval](r, r.Service, name).Status.Condition(resource.Approved).Reason == resource.ApprovalExpired
		})
	})
}

func TestAReferenceToSomethingStagedIsPendingUntilItIsApproved(t *testing.T) {
	each(t, "kinds: [Role]", func(r *rig) {
		const binding = "kind: RoleBinding\nmetadata: {name: b}\nspec: {roleRef: {name: %s}, subjects: [{kind: User, name: writer}]}"
		ready := func() resource.Condition {
			return Get[resource.RoleBinding](r, r.Service, "b").Status.Condition(resource.Ready)
		}
		name := r.stage("kind: Role\nmetadata: {name: staged}")
		Apply(r, r.Service, fmt.Sprintf(binding, "staged"))
		if got := ready(); got.Status != resource.False || got.Reason != resource.ReferencePending {
			r.Fatalf("Ready is %+v", got)
		}
		r.approve(r.reviewer, name, resource.ApprovalApplied)
		if got := ready(); got.Status != resource.True {
			r.Fatalf("Ready is %+v", got)
		}
		if _, err := r.approvals.Reject(r.Context(), by(r.reviewer, r.stage("kind: Role\nmetadata: {name: rejected}"))); err != nil {
			r.Fatal(err)
		}
		for _, role := range []string{"stagde", "rejected"} {
			_, err := Try(r, r.Service, r.author, fmt.Sprintf(binding, role))
			Refused(r, err, resource.ErrInvalid, "refs: ")
		}
	})
}

func TestSomeKindsWaitWithoutAPolicy(t *testing.T) {
	each(t, "kinds: [Schedule]", func(r *rig) {
		Base(r, r.Service, "default")
		r.approve(r.reviewer, r.stage("kind: Promotion\nspec: {trackSetRef: {name: base}}"), resource.ApprovalApplied)
	})
}

func TestRequestersSeeOnlyTheirOwnAndCannotForgeOne(t *testing.T) {
	each(t, "kinds: [Project]", func(r *rig) {
		requester := Account(r, r.Service, "default", "requester", Rule("create", "Project"), Rule("use", "Repository"))
		own, other := r.stageAs(requester, web("main")), r.stage(web("next"))
		view := r.As(requester, apply.SourceAPI)
		listed, err := resource.List[resource.Approval](r.Context(), view, resource.Query{Terms: []string{resource.RequestedBy(requester)}})
		if err != nil || len(listed) != 1 || Get[resource.Approval](r, view, own) == nil {
			r.Errorf("listed %d: %v", len(listed), err)
		}
		_, err = resource.Get[resource.Approval](r.Context(), view, "default", other)
		Refused(r, err, resource.ErrForbidden)
		edited := Get[resource.Approval](r, r.As(r.reviewer, apply.SourceAPI), other)
		edited.Spec.Quorums = nil
		_, err = r.Apply(r.Context(), apply.Input{Subject: resource.Admin(), Source: apply.SourceAPI, Object: edited})
		Refused(r, err, resource.ErrForbidden, "only the server")
	})
}

func TestTheAdministratorCanBeExempted(t *testing.T) {
	s := storetest.SQLite(t)
	r := newRig(t, s)
	r.policy("policy", "kinds: ['*']")
	r.stageAs(resource.Admin(), web("main"))
	r.Service = apply.New(s, apply.Options{})
	approval.New(r.Service, r.jobs, approval.Options{ExemptAdmin: true})
	r.stage(web("main"))
	Apply(t, r.Service, web("main"))
	r.expectBranch("main")
}

func TestAWorkflowsRequestIsNotThatOfItsRepositorysOtherRuns(t *testing.T) {
	each(t, "kinds: [Project]", func(r *rig) {
		Apply(r, r.Service, `
kind: RoleBinding
metadata: {name: main}
spec: {roleRef: {name: author}, subjects: [{kind: GitHubActions, name: acme/web, ref: refs/heads/main, environment: live}]}`)
		run := func(ref, environment string) resource.Subject {
			return resource.Subject{Kind: resource.SubjectGitHubActions, Name: "acme/web", Ref: ref, Environment: environment}
		}
		name := r.stageAs(run("refs/heads/main", "live"), web("main"))
		for _, other := range []resource.Subject{run("refs/pull/7/merge", "live"), run("refs/heads/main", "")} {
			view := r.As(other, apply.SourceAPI)
			_, err := resource.Get[resource.Approval](r.Context(), view, "default", name)
			Refused(r, err, resource.ErrForbidden)
			if listed, err := resource.List[resource.Approval](r.Context(), view, resource.Query{Terms: []string{resource.RequestedBy(other)}}); len(listed) > 0 || err != nil {
				r.Errorf("%+v lists %d: %v", other, len(listed), err)
			}
			_, err = r.approvals.Withdraw(r.Context(), by(other, name))
			Refused(r, err, resource.ErrForbidden)
		}
		Account(r, r.Service, "default", "author")
		if _, err := r.approvals.Withdraw(r.Context(), by(run("refs/heads/main", "live"), name)); err != nil {
			r.Error(err)
		}
	})
}
