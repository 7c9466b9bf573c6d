package ledger_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/signalbox-dev/signalbox/internal/access/apply"
	"github.com/signalbox-dev/signalbox/internal/access/apply/applytest"
	"github.com/signalbox-dev/signalbox/internal/dev/testenv"
	"github.com/signalbox-dev/signalbox/internal/platform/github"
	"github.com/signalbox-dev/signalbox/internal/platform/queue"
	"github.com/signalbox-dev/signalbox/internal/platform/queue/queuetest"
	"github.com/signalbox-dev/signalbox/internal/platform/store"
	"github.com/signalbox-dev/signalbox/internal/platform/store/storetest"
	"github.com/signalbox-dev/signalbox/internal/release/ledger"
	"github.com/signalbox-dev/signalbox/internal/resource"
	"github.com/signalbox-dev/signalbox/internal/sim/githubtest"
	"github.com/signalbox-dev/signalbox/internal/sim/githubtest/strict"
)

type book struct {
	*ledger.Ledger
	t     *testing.T
	db    *store.Store
	apply *apply.Service
	jobs  *queue.Queue
}

func open(t *testing.T, db *store.Store, app *github.App, sweep time.Duration) book {
	b := book{t: t, db: db, apply: apply.New(db, apply.Options{}), jobs: queuetest.New(t, db)}
	b.Ledger = ledger.New(ledger.Options{Apply: b.apply, Queue: b.jobs, GitHub: app, SweepInterval: sweep})
	return b
}

func (b book) record(target, commit, metadata string) string {
	b.t.Helper()
	return applytest.Apply(b.t, b.apply, fmt.Sprintf(
		"kind: Release\nconfig: {targetName: %s, revisions: {app: {id: %q, type: git, source: acme/web, metadata: {%s}}}}", target, commit, metadata)).Name
}

func byAdmin(name string) apply.Action { return apply.Action{Subject: resource.Admin(), Name: name} }

func (b book) activate(name string) {
	if _, err := b.Activate(b.t.Context(), byAdmin(name)); err != nil {
		b.t.Error(err)
	}
}

func (b book) report(name string, healthy resource.ConditionStatus) {
	if _, err := b.SetHealth(b.t.Context(), byAdmin(name), ledger.HealthReport{Healthy: healthy}); err != nil {
		b.t.Error(err)
	}
}

func (b book) get(name string) *resource.Release {
	b.t.Helper()
	release, err := resource.Get[resource.Release](b.t.Context(), b.apply, resource.DefaultNamespace, name)
	if err != nil {
		b.t.Fatal(err)
	}
	return release
}

func (b book) releases(target string) []*resource.Release {
	b.t.Helper()
	history, err := ledger.HistoryOf(b.t.Context(), b.apply, resource.DefaultNamespace, target)
	if err != nil {
		b.t.Fatal(err)
	}
	return history.Releases
}

// state is "Active/Healthy".
func (b book) state(name string) string {
	status := b.get(name).Status
	return fmt.Sprint(status.Condition(resource.Active).Status, "/", status.Condition(resource.Healthy).Status)
}

func (b book) await(name, state string) {
	b.t.Helper()
	testenv.Eventually(b.t, name+" to be "+state, func() bool { return b.state(name) == state })
}

func (b book) want(name, state string) {
	b.t.Helper()
	if got := b.state(name); got != state {
		b.t.Errorf("%s is %s, want %s", name, got, state)
	}
}

func TestRecordingTwiceChangesNothing(t *testing.T) {
	b := open(t, storetest.SQLite(t), nil, 0)
	name := b.record("web", "abc", "author: first")
	b.want(name, "Unknown/Unknown")
	b.activate(name)
	before := b.get(name)
	if again := b.record("web", "abc", "author: second"); again != name || string(resource.Encode(b.get(name))) != string(resource.Encode(before)) {
		t.Errorf("the second record gave %s", resource.Encode(b.get(again)))
	}
	if b.activate(name); b.get(name).Metadata.ResourceVersion != before.Metadata.ResourceVersion || !strings.HasPrefix(before.Status.Signature, name[len("web-"):]) {
		t.Errorf("the second activation gave %+v", b.get(name).Status)
	}
}

func TestAnEditOfWhatWasRecordedIsRefused(t *testing.T) {
	b := open(t, storetest.SQLite(t), nil, 0)
	name := b.record("web", "abc", "author: first")
	edit := func(change func(*resource.Release)) error {
		release := b.get(name)
		change(release)
		_, err := b.apply.Apply(t.Context(), apply.Input{Subject: resource.Admin(), Object: release})
		return err
	}
	applytest.Refused(t, edit(func(r *resource.Release) { r.Config.Revisions[0].Source = "acme/other" }), resource.ErrInvalid, "config: is immutable")
	applytest.Refused(t, edit(func(r *resource.Release) { r.Config.Revisions[0].ID = "def" }), resource.ErrInvalid, "config: is immutable")
	for _, labels := range []map[string]string{{"team": "web"}, nil} {
		if err := edit(func(r *resource.Release) { r.Metadata.Labels = labels }); err != nil || len(b.get(name).Metadata.Labels) != len(labels) {
			t.Errorf("setting the labels to %v gave %v and %v", labels, b.get(name).Metadata.Labels, err)
		}
	}
}

func TestActivationLinksBothSides(t *testing.T) {
	b := open(t, storetest.SQLite(t), nil, 0)
	old, newer, other := b.record("web", "1", ""), b.record("web", "2", ""), b.record("api", "1", "")
	b.activate(other)
	b.activate(old)
	b.report(old, resource.True)
	b.activate(newer)
	b.want(old, "False/True")
	b.want(newer, "True/Unknown")
	b.want(other, "True/Unknown")
	after, before := b.get(old).Status.SupersededBy, b.get(newer).Status.PreviousRelease
	if after.ReleaseRef != newer || before.ReleaseRef != old || !after.TransitionTime.Equal(before.TransitionTime) {
		t.Errorf("got supersededBy %+v and previousRelease %+v", after, before)
	}

	b.activate(old)
	status := b.get(old).Status
	if history := status.History; status.SupersededBy != nil || status.PreviousRelease.ReleaseRef != newer || len(history) != 2 ||
		history[0].ID != 1 || history[0].Healthy != resource.True || !history[0].DeactivationTime.Equal(after.TransitionTime) ||
		history[1].ID != 3 || history[1].Healthy != resource.Unknown || history[1].By != "admin" {
		t.Errorf("the second activation gave %+v", status)
	}
}

func TestStatusNeedsItsVerbForItsTarget(t *testing.T) {
	b := open(t, storetest.SQLite(t), nil, 0)
	web, api := byAdmin(b.record("web", "1", "")), byAdmin(b.record("api", "1", ""))
	web.Subject = applytest.Account(t, b.apply, resource.DefaultNamespace, "deployer", applytest.Rule("activate", resource.KindRelease, "web"))
	api.Subject = web.Subject
	if _, err := b.Activate(t.Context(), web); err != nil {
		t.Error(err)
	}
	_, otherTarget := b.Activate(t.Context(), api)
	_, otherVerb := b.SetHealth(t.Context(), web, ledger.HealthReport{Healthy: resource.False})
	_, noHealth := b.SetHealth(t.Context(), byAdmin(web.Name), ledger.HealthReport{})
	if !errors.Is(otherTarget, resource.ErrForbidden) || !errors.Is(otherVerb, resource.ErrForbidden) || !errors.Is(noHealth, resource.ErrInvalid) {
		t.Errorf("got %v, %v and %v", otherTarget, otherVerb, noHealth)
	}
}

func TestConcurrentActivationsLeaveOneActive(t *testing.T) {
	storetest.Each(t, func(t *testing.T, db *store.Store) {
		b := open(t, db, nil, 0)
		var running sync.WaitGroup
		for i := range 12 {
			name := b.record("web", fmt.Sprint(i), "")
			running.Go(func() { b.activate(name) })
		}
		running.Wait()
		for i, release := range b.releases("web") {
			if release.Status.IsTrue(resource.Active) != (i == 0) || release.LastActivation().ID != int64(12-i) {
				t.Errorf("release %d of the history has %+v", i, release.Status)
			}
		}
	})
}

func TestAnySequenceKeepsTheLedgerInOrder(t *testing.T) {
	b, round := open(t, storetest.SQLite(t), nil, 0), 0
	rapid.Check(t, func(t *rapid.T) {
		round++
		target := fmt.Sprint("target-", round)
		names := []string{b.record(target, "1", ""), b.record(target, "2", ""), b.record(target, "3", "")}
		var order []string
		healthy := map[string]bool{}
		for _, name := range rapid.SliceOfN(rapid.SampledFrom(names), 1, 8).Draw(t, "releases") {
			if rapid.Bool().Draw(t, "activate") {
				b.activate(name)
				order = append(slices.DeleteFunc(order, func(other string) bool { return other == name }), name)
			} else {
				healthy[name] = !healthy[name]
				b.report(name, map[bool]resource.ConditionStatus{true: resource.True, false: resource.False}[healthy[name]])
			}
		}
		want, got := "", ""
		for _, name := range order[:max(len(order)-1, 0)] {
			if healthy[name] {
				want = name
			}
		}
		releases := b.releases(target)
		if nearest := ledger.NearestHealthy(releases); nearest != nil {
			got = nearest.Metadata.Name
		}
		active := slices.DeleteFunc(releases, func(r *resource.Release) bool { return !r.Status.IsTrue(resource.Active) })
		if got != want || len(active) != min(len(order), 1) || len(active) == 1 && active[0].Metadata.Name != order[len(order)-1] {
			t.Fatalf("after %v, %d are active and the way back is %q, want %q", order, len(active), got, want)
		}
	})
}

func TestHistoryIsBoundedAndIDsGoOnAfterADelete(t *testing.T) {
	b := open(t, storetest.SQLite(t), nil, 0)
	one, other := b.record("web", "1", ""), b.record("web", "2", "")
	for range 12 {
		b.activate(one)
		b.activate(other)
	}
	if _, err := b.apply.Delete(t.Context(), apply.Deletion{Subject: resource.Admin(), Ref: resource.RefOf(b.get(other))}); err != nil {
		t.Fatal(err)
	}
	b.activate(one)
	if release := b.get(one); len(release.Status.History) != 10 || release.LastActivation().ID != 24 || release.Status.PreviousRelease != nil {
		t.Errorf("got %+v", release.Status)
	}
}

func TestDeploymentStatusesSetActiveAndHealthy(t *testing.T) {
	hub := strict.Start(t, githubtest.Options{})
	repo := hub.CreateRepo("acme/web", nil)
	b := open(t, storetest.SQLite(t), strict.App(t, hub), time.Hour)
	first, second := repo.Commit("main", "One", nil), repo.Commit("main", "Two", nil)
	applytest.Apply(t, b.apply, "kind: Project\nmetadata: {name: web}\nspec: {repository: acme/web}")
	early := repo.Deploy(first, "production", nil)
	repo.SetDeploymentStatus(early, "success")
	old, newer, staging := b.record("web", first, ""), b.record("web", second, ""), b.record("web-staging", second, "environment: staging")
	queuetest.Run(t, b.jobs)
	b.await(old, "True/True")

	hear := func(commit string) {
		event := github.Event{Repository: github.Repository{Name: "Web", Owner: github.User{Login: "acme"}}}
		event.Deployment.SHA, event.DeploymentStatus.State = commit, "success"
		if err := b.db.Write(t.Context(), func(tx *store.Tx) error { return b.Hear(t.Context(), tx, event) }); err != nil {
			t.Fatal(err)
		}
		queuetest.Settle(t, b.jobs)
	}
	repo.SetDeploymentStatus(repo.Deploy(second, "staging", nil), "success")
	rollout := repo.Deploy(second, "production", nil)
	repo.SetDeploymentStatus(rollout, "in_progress")
	hear(second)
	b.want(staging, "True/True")
	b.want(newer, "Unknown/Unknown")

	// The old deployment's last word is heard after the new one's.
	repo.SetDeploymentStatus(early, "success")
	repo.SetDeploymentStatus(rollout, "success")
	hear(second)
	hear(first)
	b.want(old, "False/True")
	b.want(newer, "True/True")

	b.report(newer, resource.False)
	hear(second)
	b.want(newer, "True/False")
	repo.SetDeploymentStatus(rollout, "error")
	hear(second)
	if health := b.get(newer).Status.Condition(resource.Healthy); health.Reason != ledger.DeploymentFailed || b.get(newer).LastActivation().DeploymentID != rollout {
		t.Errorf("got %+v", b.get(newer).Status)
	}
	b.want(staging, "True/True")
}

func TestDeploymentsAreFollowedOnlyWhereTheAuthorMayUseTheRepository(t *testing.T) {
	hub := strict.Start(t, githubtest.Options{})
	repo := hub.CreateRepo("acme/web", nil)
	b := open(t, storetest.SQLite(t), strict.App(t, hub), time.Hour)
	commit := repo.Commit("main", "One", nil)
	applytest.Apply(t, b.apply, "kind: Project\nmetadata: {name: vouched}\nspec: {repository: acme/web}")
	repo.SetDeploymentStatus(repo.Deploy(commit, "production", nil), "success")
	record := func(target string, more ...resource.Rule) string {
		author := applytest.Account(t, b.apply, resource.DefaultNamespace, target, append(more, applytest.Rule("create", resource.KindRelease))...)
		result, err := applytest.Try(t, b.apply, author, fmt.Sprintf(
			"kind: Release\nconfig: {targetName: %s, revisions: {app: {id: %q, type: git, source: acme/web, metadata: {environment: production}}}}", target, commit))
		if err != nil {
			t.Fatal(err)
		}
		return result.Name
	}
	stranger, granted, vouched := record("stranger"), record("granted", applytest.Rule("use", resource.KindRepository, "acme/web")), record("vouched")
	stop := queuetest.Run(t, b.jobs)
	b.await(granted, "True/True")
	b.await(vouched, "True/True")
	queuetest.Settle(t, b.jobs)
	stop()
	b.want(stranger, "Unknown/Unknown")
	if message := b.get(stranger).Status.Condition(resource.Healthy).Message; !strings.Contains(message, `may not use Repository "acme/web"`) {
		t.Errorf("its health says %q", message)
	}
}

func TestTheSweepFindsADeploymentWhoseEventWasLost(t *testing.T) {
	hub := strict.Start(t, githubtest.Options{})
	repo := hub.CreateRepo("acme/web", nil)
	b := open(t, storetest.SQLite(t), strict.App(t, hub), 300*time.Millisecond)
	commit := repo.Commit("main", "One", nil)
	name := b.record("web", commit, "")
	b.activate(name)
	queuetest.Run(t, b.jobs)
	testenv.Eventually(t, "the first look", func() bool { return hub.Requests()["GET /repos/{owner}/{repo}/deployments"] >= 2 })
	repo.SetDeploymentStatus(repo.Deploy(commit, "anywhere", map[string]any{"target": "web"}), "failure")
	b.await(name, "True/False")
}

func TestAnOldStatusUndoesNothingSaidSince(t *testing.T) {
	b := open(t, storetest.SQLite(t), nil, 0)
	old, newer := b.record("web", "1", ""), b.record("web", "2", "")
	b.activate(newer)
	b.report(old, resource.False)
	status := github.DeploymentStatus{ID: 1, State: "success", Time: time.Now().Add(-time.Minute)}
	if err := ledger.Observe(t.Context(), b.apply, resource.RefOf(b.get(old)), github.Deployment{ID: 1}, status); err != nil {
		t.Fatal(err)
	}
	b.want(old, "Unknown/False")
	b.want(newer, "True/Unknown")
}
