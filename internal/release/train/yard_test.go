package train

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/signalbox-dev/signalbox/internal/access/apply"
	"github.com/signalbox-dev/signalbox/internal/access/apply/applytest"
	"github.com/signalbox-dev/signalbox/internal/access/approval"
	"github.com/signalbox-dev/signalbox/internal/platform/github"
	"github.com/signalbox-dev/signalbox/internal/platform/queue/queuetest"
	"github.com/signalbox-dev/signalbox/internal/platform/store"
	"github.com/signalbox-dev/signalbox/internal/platform/store/storetest"
	"github.com/signalbox-dev/signalbox/internal/resource"
	"github.com/signalbox-dev/signalbox/internal/sim/githubtest"
	"github.com/signalbox-dev/signalbox/internal/sim/githubtest/strict"
)

const (
	ownCheck = "policy-validation"
	// shop names every test's project and policy.
	shop = "shop"
)

// yard is a train on a real store and the fake GitHub. The test is its job queue and its clock.
type yard struct {
	*Train
	t         testing.TB
	store     *store.Store
	hub       *githubtest.Server
	approvals *approval.Service
	skew      atomic.Int64
	// observe sees each request to GitHub after it took effect, and before its reply is sent.
	observe atomic.Pointer[func(githubtest.Exchange)]

	namespace string
	repo      *githubtest.Repo
	woken     []resource.Ref
	// asked are the commits on which our own check was asked for.
	asked []string
	// rerun answers when it is asked for again; by default it passes.
	rerun func(commit string)
}

type startHub func(testing.TB, githubtest.Options) *githubtest.Server

func newYardOn(t testing.TB, db *store.Store, start startHub) *yard {
	t.Helper()
	y := &yard{t: t, store: db}
	y.hub = start(t, githubtest.Options{Observe: func(exchange githubtest.Exchange) {
		if observe := y.observe.Load(); observe != nil {
			(*observe)(exchange)
		}
	}})
	// The clock only ticks when it is read, so a slow machine ages no verdict and ends no wait.
	began := time.Now()
	service := apply.New(db, apply.Options{Now: func() time.Time { return began.Add(time.Duration(y.skew.Add(int64(time.Microsecond)))) }})
	y.approvals = approval.New(service, queuetest.New(t, db), approval.Options{})
	wake := func(_ context.Context, tx *store.Tx, ref resource.Ref, _ time.Duration) error {
		tx.AfterCommit(func() { y.enqueue(ref) })
		return nil
	}
	y.rerun = func(commit string) { y.repo.AddCheckRunOf(githubtest.AppID, commit, ownCheck, "success") }
	y.Train = newTrain(Options{Apply: service, GitHub: strict.App(t, y.hub), OwnCheck: ownCheck, Checks: y}, wake)
	return y
}

func (y *yard) CheckCommit(_ context.Context, tx *store.Tx, _ github.Repo, commit, _ string) error {
	tx.AfterCommit(func() { y.asked = append(y.asked, commit) })
	return nil
}

func (y *yard) Rerun(_ context.Context, tx *store.Tx, _ github.Repo, commit, _ string, _ []int) error {
	tx.AfterCommit(func() { y.rerun(commit) })
	return nil
}

// newYard has a release-gated project that requires the check ci. more adds to its spec.
func newYard(t testing.TB, more ...string) *yard {
	t.Helper()
	y := newYardOn(t, storetest.SQLite(t), strict.Start)
	y.lay(resource.DefaultNamespace, more...)
	return y
}

// lay gives the yard a new repository and namespace.
func (y *yard) lay(namespace string, more ...string) {
	y.namespace, y.woken, y.asked = namespace, nil, nil
	y.repo = y.hub.CreateRepo("acme/"+namespace, githubtest.Files{"README.md": "shop\n"})
	applytest.Account(y.t, y.Apply, namespace, "releaser", applytest.Rule("create", resource.KindReleaseRun, shop))
	y.setProject(append([]string{"mode: release-gated", "requiredChecks: [ci]"}, more...)...)
}

func (y *yard) must(err error) {
	y.t.Helper()
	if err != nil {
		y.t.Fatal(err)
	}
}

func (y *yard) document(kind, name string, spec ...string) string {
	return fmt.Sprintf("kind: %s\nmetadata: {name: %s, namespace: %s}\nspec: {%s}\n", kind, name, y.namespace, strings.Join(spec, ", "))
}

func (y *yard) setProject(spec ...string) {
	y.t.Helper()
	applytest.Apply(y.t, y.Apply, y.document(resource.KindProject, shop, append(spec, "repository: "+y.repo.FullName())...))
}

func (y *yard) policyDocument(name string, spec ...string) string {
	return y.document(resource.KindReleasePolicy, name, append(spec, "projectRef: {name: shop}", "serviceAccountName: releaser")...)
}

func (y *yard) enable(spec ...string) {
	y.t.Helper()
	applytest.Apply(y.t, y.Apply, y.policyDocument(shop, append(spec, "enabled: true")...))
}

func (y *yard) tryStart(spec resource.ReleaseRunSpec) (resource.Result, error) {
	spec.ProjectRef.Name = shop
	run := &resource.ReleaseRun{Header: resource.Named(y.namespace, ""), Spec: spec}
	return y.Apply.Apply(context.Background(), apply.Input{Subject: resource.Admin(), Source: apply.SourceAPI, Object: run})
}

// start makes a manual run and takes it as far as it goes.
func (y *yard) start(changes ...int) {
	y.t.Helper()
	_, err := y.tryStart(resource.ReleaseRunSpec{Changes: changes})
	y.must(err)
	y.settle()
}

func (y *yard) action(name string) apply.Action {
	return apply.Action{Subject: resource.Admin(), Source: apply.SourceAPI, Namespace: y.namespace, Name: name}
}

// green opens a pull request that passes ci. With no files given it adds one of its own.
func (y *yard) green(options githubtest.PullOptions) *githubtest.Pull {
	if options.Files == nil {
		options.Files = githubtest.Files{fmt.Sprint("file-", len(y.repo.Pulls())+1): "new\n"}
	}
	pull := y.repo.OpenPull(options)
	y.repo.AddCheckRun(pull.Head(), "ci", "success")
	return pull
}

func (y *yard) change() *githubtest.Pull { return y.green(githubtest.PullOptions{}) }

func (y *yard) enqueue(ref resource.Ref) {
	if !slices.Contains(y.woken, ref) {
		y.woken = append(y.woken, ref)
	}
}

// settle sweeps, and then works until nothing is woken.
func (y *yard) settle() {
	y.t.Helper()
	y.must(y.sweep(y.t.Context()))
	for steps := 0; len(y.woken) > 0; steps++ {
		if steps == 100 {
			y.t.Fatalf("still at work on %v", y.woken)
		}
		ref := y.woken[0]
		y.woken = y.woken[1:]
		_, err := y.reconcile(y.t.Context(), ref)
		y.must(err)
	}
}

func (y *yard) elapse(span time.Duration) { y.skew.Add(int64(span)) }

// runs are oldest first.
func (y *yard) runs() []*resource.ReleaseRun {
	runs, err := resource.List[resource.ReleaseRun](context.Background(), y.Apply, resource.Query{Namespace: y.namespace})
	y.must(err)
	slices.SortFunc(runs, func(a, b *resource.ReleaseRun) int {
		return a.Metadata.CreationTimestamp.Compare(b.Metadata.CreationTimestamp)
	})
	return runs
}

func (y *yard) last() *resource.ReleaseRun {
	y.t.Helper()
	runs := y.runs()
	if len(runs) == 0 {
		y.t.Fatal("there is no run")
	}
	return runs[len(runs)-1]
}

// conclude has ci and our own check conclude on the last run's combined commit.
func (y *yard) conclude(ci, own string) {
	y.t.Helper()
	commit := y.repo.Resolve(y.last().ScratchBranch())
	if !slices.Contains(y.asked, commit) {
		y.t.Fatalf("our own check was not asked for on %q", commit)
	}
	y.repo.AddCheckRun(commit, "ci", ci)
	y.repo.AddCheckRunOf(githubtest.AppID, commit, ownCheck, own)
}

func (y *yard) passChecks() {
	y.t.Helper()
	y.conclude("success", "success")
	y.settle()
}

func (y *yard) failChecks() {
	y.t.Helper()
	y.conclude("failure", "success")
	y.settle()
}

func (y *yard) answerPublish(state string) {
	y.t.Helper()
	y.repo.SetStatus(y.last().Status.Commit, "signalbox/publish", state)
	y.settle()
}

func (y *yard) wantCondition(got resource.Condition, status resource.ConditionStatus, reason string, mentions ...string) {
	y.t.Helper()
	if got.Status != status || got.Reason != reason {
		y.t.Fatalf("%s is %s/%s (%s), want %s/%s", got.Type, got.Status, got.Reason, got.Message, status, reason)
	}
	y.wantText(got.Message, mentions...)
}

func (y *yard) wantText(text string, mentions ...string) {
	y.t.Helper()
	for _, mention := range mentions {
		if !strings.Contains(text, mention) {
			y.t.Errorf("%q does not mention %q", text, mention)
		}
	}
}

// wantReady checks the policy's condition, and how many runs there have been.
func (y *yard) wantReady(runs int, status resource.ConditionStatus, reason string, mentions ...string) {
	y.t.Helper()
	policy, err := resource.Get[resource.ReleasePolicy](y.t.Context(), y.Apply, y.namespace, shop)
	y.must(err)
	y.wantCondition(policy.Status.Condition(resource.Ready), status, reason, mentions...)
	if got := len(y.runs()); got != runs {
		y.t.Fatalf("there are %d runs, want %d", got, runs)
	}
}

func (y *yard) wantRun(status resource.ConditionStatus, reason string, mentions ...string) *resource.ReleaseRun {
	y.t.Helper()
	run := y.last()
	y.wantCondition(run.Status.Condition(resource.Succeeded), status, reason, mentions...)
	return run
}

// wantUntouched checks that the train neither moved the branch nor left anything behind but claims.
func (y *yard) wantUntouched(main string) {
	y.t.Helper()
	if got := y.repo.Resolve("main"); got != main {
		y.t.Errorf("main moved from %s to %s", main, got)
	}
	if tags, scratch := y.repo.Refs("refs/tags/"), y.repo.Refs("refs/heads/signalbox/"); len(tags)+len(scratch)+len(y.repo.Releases()) > 0 {
		y.t.Errorf("got the tags %v, the branches %v and the releases %v", tags, scratch, y.repo.Releases())
	}
}

func (y *yard) wantComment(pull *githubtest.Pull, mentions ...string) {
	y.t.Helper()
	comments := pull.BotComments()
	if len(comments) != 1 {
		y.t.Fatalf("#%d has %d comments of ours, want 1", pull.Number, len(comments))
	}
	y.wantText(comments[0].Body, mentions...)
}
