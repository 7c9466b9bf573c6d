package rollback_test

import (
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/signalbox-dev/signalbox/internal/access/apply"
	"github.com/signalbox-dev/signalbox/internal/access/apply/applytest"
	"github.com/signalbox-dev/signalbox/internal/dev/testenv"
	"github.com/signalbox-dev/signalbox/internal/platform/github"
	"github.com/signalbox-dev/signalbox/internal/platform/queue"
	"github.com/signalbox-dev/signalbox/internal/platform/queue/queuetest"
	"github.com/signalbox-dev/signalbox/internal/platform/store"
	"github.com/signalbox-dev/signalbox/internal/platform/store/storetest"
	"github.com/signalbox-dev/signalbox/internal/release/ledger"
	"github.com/signalbox-dev/signalbox/internal/release/rollback"
	"github.com/signalbox-dev/signalbox/internal/resource"
	"github.com/signalbox-dev/signalbox/internal/sim/githubtest"
	"github.com/signalbox-dev/signalbox/internal/sim/githubtest/strict"
)

const namespace = resource.DefaultNamespace

// site is the target web, with its jobs at work. Only the sweep tells them of GitHub.
type site struct {
	t         *testing.T
	apply     *apply.Service
	jobs      *queue.Queue
	ledger    *ledger.Ledger
	rollbacks *rollback.Service
	hub       *githubtest.Server
	repo      *githubtest.Repo
	skew      atomic.Int64
	shipped   int
}

func newSiteOn(t *testing.T, db *store.Store, withGitHub bool, sweep time.Duration) *site {
	s := &site{t: t, jobs: queuetest.New(t, db), hub: strict.Start(t, githubtest.Options{})}
	s.repo = s.hub.CreateRepo("acme/web", nil)
	s.apply = apply.New(db, apply.Options{Now: func() time.Time { return time.Now().Add(time.Duration(s.skew.Load())) }})
	var app *github.App
	if withGitHub {
		app = strict.App(t, s.hub)
	}
	s.ledger = ledger.New(ledger.Options{Apply: s.apply, Queue: s.jobs})
	s.rollbacks = rollback.New(rollback.Options{Apply: s.apply, Queue: s.jobs, GitHub: app, SweepInterval: sweep})
	queuetest.Run(t, s.jobs)
	return s
}

func newSite(t *testing.T, withGitHub bool) *site {
	t.Parallel()
	return newSiteOn(t, storetest.SQLite(t), withGitHub, 200*time.Millisecond)
}

func (s *site) must(_ any, err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

func byAdmin(name string) apply.Action { return apply.Action{Subject: resource.Admin(), Name: name} }

func (s *site) report(name string, healthy resource.ConditionStatus) {
	s.t.Helper()
	s.must(s.ledger.SetHealth(s.t.Context(), byAdmin(name), ledger.HealthReport{Healthy: healthy}))
}

func (s *site) activate(name string) {
	s.t.Helper()
	s.must(s.ledger.Activate(s.t.Context(), byAdmin(name)))
}

// ship records and activates a release.
func (s *site) ship(healthy resource.ConditionStatus, files githubtest.Files) string {
	s.t.Helper()
	name := s.record(files)
	s.activate(name)
	s.report(name, healthy)
	return name
}

// record commits files, and records that commit with an image numbered from 1.
func (s *site) record(files githubtest.Files) string {
	s.t.Helper()
	s.shipped++
	return applytest.Apply(s.t, s.apply, fmt.Sprintf(`kind: Release
config:
  targetName: web
  revisions:
    app: {id: %q, type: git, source: github.com/acme/web}
    image: {id: "sha256:%[2]d%[2]d", type: image, metadata: {tags: [1.%[2]d.0, latest]}}`, s.repo.Commit("main", fmt.Sprint("Ship ", s.shipped), files), s.shipped)).Name
}

func document(name, to, more string) string {
	return fmt.Sprintf("kind: Rollback\nmetadata: {name: %s}\nspec: {toReleaseRef: {target: web, name: %q}, reason: it is broken, %s}", name, to, more)
}

func (s *site) rollBack(name, to, more string) {
	s.t.Helper()
	applytest.Apply(s.t, s.apply, document(name, to, more))
}

func get[T any, P resource.Pointer[T]](s *site, name string) *T {
	s.t.Helper()
	object, err := resource.Get[T, P](s.t.Context(), s.apply, namespace, name)
	s.must(nil, err)
	return object
}

// await waits for a condition to have a reason, and checks its message.
func await[T any, P resource.Pointer[T]](s *site, name, condition, reason, mention string) *T {
	s.t.Helper()
	var object *T
	var last resource.Condition
	defer func() {
		if s.t.Failed() {
			s.t.Logf("the last was %+v", last)
		}
	}()
	testenv.Eventually(s.t, name+" to be "+reason, func() bool {
		object = get[T, P](s, name)
		last = resource.StatusOf(P(object)).Condition(condition)
		return last.Reason == reason && strings.Contains(last.Message, mention)
	})
	return object
}

func (s *site) await(name, reason, mention string) *resource.Rollback {
	s.t.Helper()
	return await[resource.Rollback](s, name, resource.Succeeded, reason, mention)
}

func (s *site) all() []*resource.Rollback {
	all, err := resource.List[resource.Rollback](s.t.Context(), s.apply, resource.Query{})
	s.must(nil, err)
	return all
}

func TestWhatCannotBeRolledBackIsRefused(t *testing.T) {
	s := newSite(t, false)
	refused := func(to, more, want string) {
		t.Helper()
		if _, err := applytest.Try(t, s.apply, resource.Admin(), document("back", to, more)); !resource.IsRefusal(err) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want a refusal that mentions %q", err, want)
		}
	}
	refused("", "", "no releases")
	applytest.Apply(t, s.apply, "kind: Release\nconfig: {targetName: web, revisions: {app: {id: never}}}")
	refused("", "", "no active release")
	sick := s.ship(resource.False, nil)
	s.ship(resource.Unknown, nil)
	active := s.ship(resource.True, nil)
	refused("", "", "no earlier healthy release")
	refused(active, "", "active release already")
	refused(applytest.Apply(t, s.apply, "kind: Release\nconfig: {targetName: api, revisions: {app: {id: a}}}").Name, "", "not a release of web")
	refused(sick, "deploymentOptions: {deployment_revision_name: image}", "type git")
	s.rollBack("first", sick, "")
	refused(sick, "", "first of web is still in progress")
	s.must(s.rollbacks.Cancel(t.Context(), byAdmin("first")))
	s.rollBack("second", sick, "timeout: 1m")
	s.skew.Add(int64(time.Minute))
	s.await("second", rollback.TimedOut, "release activate")
}

func TestOnlyOneOfManyRollbacksIsAdmitted(t *testing.T) {
	storetest.Each(t, func(t *testing.T, db *store.Store) {
		s := newSiteOn(t, db, false, time.Hour)
		s.ship(resource.True, nil)
		s.ship(resource.False, nil)
		var running sync.WaitGroup
		for i := range 8 {
			running.Go(func() {
				if _, err := applytest.Try(t, s.apply, resource.Admin(), document(fmt.Sprint("back-", i), "", "")); err != nil && !errors.Is(err, resource.ErrConflict) {
					t.Error(err)
				}
			})
		}
		if running.Wait(); len(s.all()) != 1 {
			t.Errorf("%d were admitted", len(s.all()))
		}
	})
}

func TestWithoutGitHubARollbackWaitsForItsRelease(t *testing.T) {
	s := newSite(t, false)
	applytest.Apply(t, s.apply, "kind: Project\nmetadata: {name: web}\nspec: {repository: acme/web}")
	oldest, good := s.ship(resource.True, nil), s.ship(resource.True, nil)
	s.ship(resource.False, nil)
	unwanted := s.ship(resource.True, nil)
	s.rollBack("back", "", "")
	if pause := get[resource.Project](s, "web").Status.Pause; pause == nil || pause.By != "rollback back" {
		t.Errorf("the project's pause is %+v", pause)
	}
	back := s.await("back", rollback.WaitingForActivation, good)
	if back.Spec.ToReleaseRef.Name != good || back.Status.FromReleaseRef.Name != unwanted || !back.Status.IsTrue(resource.InProgress) || back.Status.Automatic {
		t.Errorf("got %+v", back)
	}
	if again := applytest.Apply(t, s.apply, document("back", "", "")); again.Status != resource.Unchanged {
		t.Errorf("the same document was %s", again.Status)
	}
	s.activate(good)
	if back = s.await("back", rollback.ReleaseActivated, ""); !back.Status.IsTrue(resource.Succeeded) || back.Status.IsTrue(resource.InProgress) {
		t.Errorf("got %+v", back.Status)
	}
	await[resource.Release](s, good, resource.Active, ledger.RolledBackTo, "")

	s.rollBack("further", "", "")
	if to := get[resource.Rollback](s, "further").Spec.ToReleaseRef.Name; to != oldest {
		t.Errorf("the second rollback goes to %s, want %s and not the release that the first undid", to, oldest)
	}
}

func TestARollbackDeploysUpToThreeTimes(t *testing.T) {
	for last, want := range map[string]string{"success": rollback.DeploymentSucceeded, "failure": rollback.DeploymentFailed} {
		t.Run(last, func(t *testing.T) {
			s := newSite(t, true)
			good := s.ship(resource.True, nil)
			commit, bad := s.repo.Resolve("main"), s.ship(resource.False, nil)
			s.hub.Inject(githubtest.Fault{Match: "POST /deployments", Times: 1, LoseReply: true})
			s.rollBack("back", "", "deploymentOptions: {environment: live, skip_canary: true, target: other}")
			for i, state := range []string{"error", "failure", last} {
				back := s.await("back", rollback.DeploymentTriggered, fmt.Sprintf("attempt %d of 3", i+1))
				s.repo.SetDeploymentStatus(back.Status.DeploymentID, state)
			}
			s.await("back", want, "")
			made := s.repo.Deployments()
			if payload := made[0].Payload; len(made) != 3 || made[0].Commit != commit || made[0].Environment != "live" || payload["is_rollback"] != true ||
				payload["rollback_to"] != good || payload["rollback_from"] != bad || payload["target"] != "web" || payload["skip_canary"] != true {
				t.Errorf("got the deployments %+v", made)
			}
			if active := get[resource.Release](s, good).Status.IsTrue(resource.Active); active != (last == "success") {
				t.Errorf("%s is active: %v", good, active)
			}
		})
	}
}

func TestARollbackNeedsAGrantOrAProjectForItsRepository(t *testing.T) {
	s := newSite(t, true)
	s.ship(resource.True, nil)
	s.ship(resource.False, nil)
	oncall := applytest.Account(t, s.apply, namespace, "oncall", applytest.Rule("create", resource.KindRollback, "web"))
	s.must(applytest.Try(t, s.apply, oncall, document("ungranted", "", "")))
	if s.await("ungranted", rollback.Forbidden, "acme/web"); s.hub.RequestCount() > 0 {
		t.Errorf("got the requests %v", s.hub.Requests())
	}
	applytest.Apply(t, s.apply, "kind: Project\nmetadata: {name: web}\nspec: {repository: acme/web, environment: live}")
	s.must(applytest.Try(t, s.apply, oncall, document("vouched", "", "")))
	s.await("vouched", rollback.DeploymentTriggered, "to live")
}

func TestAPullRequestRestoresThePins(t *testing.T) {
	s := newSite(t, true)
	const pins = "# Pinned\r\nimage: ghcr.io/acme/web:%s@sha256:%s\r\nsidecar: 11.2.0\r\nfloating: latest\r\n"
	newer := fmt.Sprintf(pins, "1.2.0", "22")
	gitops := s.hub.CreateRepo("acme/gitops-web", githubtest.Files{"prod-1/live/release.yaml": newer, "prod-1/stage/release.yaml": newer})
	s.ship(resource.True, nil)
	s.ship(resource.False, nil)
	method := func(path string) string { return "pullRequest: {repository: acme/gitops-web, paths: ['" + path + "']}" }
	s.rollBack("mistyped", "", method("prod-*/life/*.yaml"))
	s.await("mistyped", rollback.CannotRestore, "none of the 0 files")

	s.rollBack("declined", "", method("prod-*/live/*.yaml"))
	s.await("declined", rollback.PullRequestOpened, "#1")
	gitops.Pulls()[0].Close()
	s.await("declined", rollback.PullRequestClosed, "#1")

	s.hub.Inject(githubtest.Fault{Match: "POST /pulls", Times: 1, LoseReply: true})
	s.rollBack("back", "", method("prod-*/live/*.yaml"))
	s.await("back", rollback.PullRequestOpened, "#2")
	gitops.Pulls()[1].Merge()
	s.await("back", rollback.PullRequestMerged, "#2")
	live, _ := gitops.File("main", "prod-1/live/release.yaml")
	if stage, _ := gitops.File("main", "prod-1/stage/release.yaml"); live != fmt.Sprintf(pins, "1.1.0", "11") || stage != newer || len(gitops.Pulls()) != 2 {
		t.Errorf("got %d pull requests, live as %q and stage as %q", len(gitops.Pulls()), live, stage)
	}
}

func TestAPullRequestRestoresTheFilesOfAReleaseOfTheSameRepository(t *testing.T) {
	s := newSite(t, true)
	s.ship(resource.True, githubtest.Files{"live/values.yaml": "tag: a", "live/dropped.yaml": "", "docs.md": "old"})
	s.ship(resource.False, githubtest.Files{"live/values.yaml": "tag: b", "live/dropped.yaml": githubtest.Deleted, "live/added.yaml": "x", "docs.md": "new"})
	s.rollBack("back", "", "pullRequest: {paths: ['live/**']}")
	s.await("back", rollback.PullRequestOpened, "#1")
	for name, want := range map[string]string{"live/values.yaml": "tag: a", "live/dropped.yaml": "", "live/added.yaml": githubtest.Deleted, "docs.md": "new"} {
		if got, found := s.repo.File(s.repo.Pulls()[0].Head(), name); found && got != want || !found && want != githubtest.Deleted {
			t.Errorf("%s is %q (there: %v), want %q", name, got, found, want)
		}
	}
}

func TestAPolicyRollsBackOnceWithoutFlapping(t *testing.T) {
	t.Parallel()
	// On a slow machine a queue with a quick sweep never settles.
	s := newSiteOn(t, storetest.SQLite(t), false, time.Hour)
	policy := func(name string, enabled bool) string {
		return fmt.Sprintf("kind: RollbackPolicy\nmetadata: {name: %s}\nspec: {targetName: web, enabled: %v, rollbackTemplate: {metadata: {labels: {team: web}}}}", name, enabled)
	}
	want := func(rollbacks int, reason, mention string) {
		t.Helper()
		await[resource.RollbackPolicy](s, "web", resource.Ready, reason, mention)
		if queuetest.Settle(t, s.jobs); len(s.all()) != rollbacks {
			t.Fatalf("there are %d rollbacks, want %d", len(s.all()), rollbacks)
		}
	}
	s.ship(resource.True, nil)
	good, bad := s.ship(resource.True, nil), s.ship(resource.False, nil)
	applytest.Apply(t, s.apply, policy("web", false))
	want(0, rollback.Disabled, "")
	if _, err := applytest.Try(t, s.apply, resource.Admin(), policy("second", true)); !errors.Is(err, resource.ErrConflict) {
		t.Errorf("a second policy gave %v", err)
	}
	applytest.Apply(t, s.apply, policy("web", true))
	want(1, rollback.Disarmed, "")
	fired := s.all()[0]
	if fired.Spec.ToReleaseRef.Name != good || !fired.Status.Automatic || fired.Metadata.Labels["team"] != "web" {
		t.Errorf("got %+v", fired)
	}

	// The trouble lay elsewhere: what we went back to is no better.
	s.activate(good)
	s.await(fired.Metadata.Name, rollback.ReleaseActivated, "")
	s.report(good, resource.False)
	want(1, rollback.Disarmed, "reported healthy")
	s.report(good, resource.True)
	want(1, rollback.Watching, good)

	s.activate(bad)
	s.report(bad, resource.False)
	want(1, rollback.Disarmed, "once already")
	s.ship(resource.False, nil)
	want(2, rollback.Disarmed, "reported healthy")
}

func TestAPolicyTakesOnlyATriggerThatMeansUnhealthy(t *testing.T) {
	s := newSite(t, false)
	for trigger, valid := range map[string]bool{
		"": true, "conditionType: RollbackRequired": true, "conditionType: Healthy, conditionStatus: 'False'": true,
		"conditionType: Healthy, conditionStatus: 'True'": false, "conditionStatus: 'False'": false, "conditionType: Active": false,
	} {
		_, err := applytest.Try(t, s.apply, resource.Admin(), "kind: RollbackPolicy\nmetadata: {name: web}\nspec: {targetName: web, trigger: {"+trigger+"}}")
		if valid && err != nil || !valid && !errors.Is(err, resource.ErrInvalid) {
			t.Errorf("{%s} gave %v", trigger, err)
		}
	}
}

func TestAPolicySaysWhyItCannotFire(t *testing.T) {
	s := newSite(t, false)
	applytest.Account(t, s.apply, namespace, "guard", applytest.Rule("get", resource.KindRelease))
	applytest.Apply(t, s.apply, "kind: RollbackPolicy\nmetadata: {name: web}\nspec: {targetName: web, enabled: true, serviceAccountName: guard}")
	earlier := s.ship(resource.Unknown, nil)
	s.ship(resource.False, nil)
	await[resource.RollbackPolicy](s, "web", resource.Ready, rollback.Forbidden, "create Rollback")
	applytest.Account(t, s.apply, namespace, "guard", applytest.Rule("create", resource.KindRollback, "web"))
	await[resource.RollbackPolicy](s, "web", resource.Ready, rollback.RollbackRefused, "no earlier healthy release")
	s.report(earlier, resource.True)
	await[resource.RollbackPolicy](s, "web", resource.Ready, rollback.Disarmed, "")
	if actor := s.all()[0].Status.Actor.String(); actor != "serviceaccount:default/guard" {
		t.Errorf("the rollback is by %s", actor)
	}
}
