package promotion_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/signalbox-dev/signalbox/internal/access/apply"
	"github.com/signalbox-dev/signalbox/internal/access/apply/applytest"
	"github.com/signalbox-dev/signalbox/internal/dev/registrytest"
	"github.com/signalbox-dev/signalbox/internal/platform/github"
	"github.com/signalbox-dev/signalbox/internal/platform/queue/queuetest"
	"github.com/signalbox-dev/signalbox/internal/platform/store"
	"github.com/signalbox-dev/signalbox/internal/platform/store/storetest"
	"github.com/signalbox-dev/signalbox/internal/resource"
	"github.com/signalbox-dev/signalbox/internal/server/dispatch"
	"github.com/signalbox-dev/signalbox/internal/sim/ocitest"
	"github.com/signalbox-dev/signalbox/internal/tracks/promotion"
)

const (
	moved   = resource.PromotionMoved
	nothing = resource.PromotionNothingToDo
	failed  = resource.PromotionFailed
	// untilMorning takes the rig past its first scheduled run.
	untilMorning = 7 * time.Hour
)

func TestTheDailyRunNeedsNoApprovalAndLeavesLatest(t *testing.T) {
	t.Parallel()
	storetest.Each(t, func(t *testing.T, s *store.Store) {
		r := rigOn(t, registrytest.Debian(t, registrytest.DeletesOff), s)
		applytest.Apply(t, r.resources, "kind: ApprovalPolicy\nmetadata: {name: all}\nspec: {kinds: [Promotion]}")
		r.Release(oldest, "latest", "standard")
		if next := r.awaitSet(promotion.RegistryWritable).Status.NextScheduleTime; !next.Equal(time.Date(2027, 3, 31, 10, 0, 0, 0, time.UTC)) {
			t.Fatalf("next run at %s", next)
		}
		r.restart(untilMorning)
		run := r.await(moved)
		r.wantTracks(oldest, recent, old)
		r.wantPosts(1, "🌲", "standard → "+recent, "from "+oldest, "trailing → "+old, "<https://signalbox.example/promotions/default/"+run.Metadata.Name+"|")

		r.restart(24 * time.Hour)
		r.await(moved, nothing)
		r.wantPosts(1)

		r.trackSet("slackChannel: '#app'")
		r.Release(oldest, "standard_hold")
		r.restart(5 * 24 * time.Hour)
		r.await(moved, nothing, moved)
		r.wantTracks(oldest, oldest, old)
		if r.wantPosts(2, "standard was re-pinned"); r.slack.Posts()[1].Channel != "#app" {
			t.Errorf("posts = %q", r.slack.Posts())
		}
	})
}

func TestAScheduleCanPromoteButNotASuspendedSet(t *testing.T) {
	r := newRig(t)
	const hourly = "kind: Schedule\nmetadata: {name: hourly}\nspec: {cron: '@hourly', promote: {trackSetRef: {name: app}, tracks: [trailing]}}"
	outsider := applytest.Account(t, r.resources, "default", "outsider", applytest.Rule("create", "Schedule,Promotion"))
	if _, err := applytest.Try(t, r.resources, outsider, hourly); !errors.Is(err, resource.ErrForbidden) {
		t.Fatalf("a Schedule got round approval: %v", err)
	}
	_, err := applytest.Try(t, r.resources, resource.Admin(), strings.Replace(hourly, "trailing", "trailling", 1))
	if !errors.Is(err, resource.ErrInvalid) || !strings.Contains(err.Error(), "unknown track(s): trailling") {
		t.Fatalf("with a mistyped track: %v", err)
	}
	applytest.Apply(t, r.resources, hourly)
	r.restart(90 * time.Minute)
	r.await(moved)
	r.wantTracks("", "", old)

	r.trackSet("suspend: true, github: {repository: acme/app}")
	r.restart(untilMorning)
	r.release("published", "acme/app", `"tag_name": "`+newest+`"`)
	r.await(moved)
}

func (r *rig) release(action, repository, fields string) {
	owner, name, _ := strings.Cut(repository, "/")
	event := must(github.ParseEvent("release", "delivery", fmt.Appendf(nil,
		`{"action": %q, "repository": {"name": %q, "owner": {"login": %q}}, "release": {%s}}`, action, name, owner, fields)))
	if err := r.store.Write(r.t.Context(), func(tx *store.Tx) error { return r.service.HearRelease(r.t.Context(), tx, event) }); err != nil {
		r.t.Fatal(err)
	}
	queuetest.Settle(r.t, r.queue)
}

func TestAPublishedGAReleaseMovesLatestOnceItsImageIsThere(t *testing.T) {
	r := newRig(t)
	const tag = `"tag_name": "v27.03.31-01"`
	r.release("published", "acme/app", tag+`, "prerelease": true`)
	r.release("published", "acme/app", tag+`, "draft": true`)
	r.release("edited", "acme/app", tag)
	r.release("published", "acme/other", tag)
	r.release("published", "acme/app", `"tag_name": "cli-1.0.0"`)
	if all := r.promotions(); len(all) > 0 {
		t.Fatalf("started %+v", all[0].Spec)
	}
	r.release("published", "Acme/App", tag)
	r.await(resource.PromotionAwaitsImage)
	r.offset.Add(int64(2 * time.Minute))
	r.release("released", "acme/app", tag)
	r.wantTracks("", "", "")

	r.Release("27.03.31-01")
	r.restart(0)
	r.await(moved)
	r.wantTracks("27.03.31-01", "", "")
	r.wantPosts(1, "latest → 27.03.31-01")
}

func TestAnImageThatNeverComesIsAFailure(t *testing.T) {
	r := newRig(t)
	r.release("published", "acme/app", `"tag_name": "27.03.31-01"`)
	r.await(resource.PromotionAwaitsImage)
	r.restart(3 * time.Hour)
	r.await(resource.PromotionImageMissing)
	r.wantPosts(1, "🚨", ":27.03.31-01: the image is not in the registry")
}

func TestAReleaseFromTomorrowReachesLatestOnlyWhereItIsTomorrow(t *testing.T) {
	r := newRig(t)
	r.trackSet("cron: '@yearly'")
	r.Release("27.04.01-01")
	r.Release(newest, "latest")
	r.restart(13 * time.Hour)
	must(r.ask("in-new-york", "tracks: [latest], version: 27.04.01-01"))
	if warnings := r.await(nothing).Status.Warnings; len(warnings) != 1 || !strings.Contains(warnings[0], "latest is not on 27.04.01-01") {
		t.Errorf("warnings = %q", warnings)
	}
	r.trackSet("cron: '@yearly', timeZone: Asia/Tokyo")
	must(r.ask("in-tokyo", "tracks: [latest], version: 27.04.01-01"))
	if warnings := r.await(nothing, moved).Status.Warnings; len(warnings) > 0 {
		t.Errorf("warnings = %q", warnings)
	}
}

func TestASemVerSetFindsItsImageWithOrWithoutTheV(t *testing.T) {
	r := newRig(t)
	r.trackSet("scheme: semver, github: {repository: acme/app}")
	r.Push(ocitest.Image{Created: r.resources.Now()}, "1.2.3")
	r.release("published", "acme/app", `"tag_name": "v1.2.3"`)
	r.await(moved)
	r.wantTracks("1.2.3", "", "")
}

func (r *rig) dispatch(repository, sender, payload string) error {
	return r.service.HearDispatch(r.t.Context(), dispatch.Request{
		Type: dispatch.Promote, Repo: must(github.ParseRepo(repository)), Sender: sender, Payload: json.RawMessage(payload),
		Delivery: payload, Received: time.Unix(0, 0),
	})
}

func TestFault22OnlyAListedSenderMovesLatestByDispatch(t *testing.T) {
	r := newRig(t)
	for _, err := range []error{
		r.dispatch("acme/app", "stranger", `{}`),
		r.dispatch("acme/other", "pipeline", `{}`),
		r.dispatch("acme/app", "pipeline", `{"trackSet": "other"}`),
		r.dispatch("acme/app", "pipeline", `{"track": "standard"}`),
		r.dispatch("acme/app", "pipeline", `{"tracks": 5}`),
	} {
		if !resource.IsRefusal(err) || len(r.promotions()) > 0 {
			t.Fatalf("%v, with %d promotions", err, len(r.promotions()))
		}
	}
	for range 2 {
		if err := r.dispatch("acme/app", "pipeline", `{"version": "`+newest+`"}`); err != nil {
			t.Fatal(err)
		}
	}
	r.await(moved)
	r.wantTracks(newest, "", "")
}

func TestADispatchForOtherTracksIsAManualPromotionByItsSender(t *testing.T) {
	r := newRig(t)
	waiting := func() []*resource.Approval {
		if err := r.dispatch("acme/app", "pipeline", `{"tracks": "standard, trailing"}`); err != nil {
			t.Fatal(err)
		}
		return must(resource.List[resource.Approval](t.Context(), r.resources, resource.Query{}))
	}
	if len(waiting()) > 0 {
		t.Fatal("a sender with no role got a request in")
	}
	applytest.Apply(t, r.resources, `kind: Role
metadata: {name: promoter}
spec: {rules: [{verbs: [create], kinds: [Promotion], names: [app]}]}
---
kind: RoleBinding
metadata: {name: promoter}
spec: {roleRef: {name: promoter}, subjects: [{kind: User, name: pipeline}]}`)
	waiting()
	requests := waiting()
	if len(requests) != 1 || requests[0].Spec.Requester.String() != "user:pipeline" || len(r.promotions()) > 0 {
		t.Fatalf("requests = %+v", requests)
	}
	r.approve(resource.Result{Status: resource.Staged, Approval: requests[0].Metadata.Name})
	r.await(moved)
	r.wantTracks("", recent, old)
}

func TestOnlyTheNewestPromotionsAreKept(t *testing.T) {
	r := newRig(t)
	r.stop()
	for i := range 110 {
		name := fmt.Sprint("run-", i)
		must(r.ask(name, "tracks: [latest]"))
		must(apply.SetStatus(t.Context(), r.resources, "test", "default", name, func(tx *apply.Tx, p *resource.Promotion) error {
			p.Status.SetCondition(resource.Condition{Type: resource.Promoted, Status: resource.True, Reason: nothing}, tx.Now)
			return nil
		}))
	}
	r.restart(untilMorning)
	r.wantPosts(1)
	if all := r.promotions(); len(all) != 100 || all[0].Metadata.Name != "run-11" {
		t.Errorf("%d are kept, from %s", len(all), all[0].Metadata.Name)
	}
}

func TestOverviewShowsTheStreamAndTheNextRuns(t *testing.T) {
	r := newRig(t)
	r.restart(untilMorning)
	r.await(moved)
	viewer := r.resources.As(applytest.Account(t, r.resources, "default", "viewer", applytest.Rule("get", "TrackSet", "app")), apply.SourceWeb)
	overview := must(r.service.Overview(t.Context(), viewer, "default", "app"))
	const want = "map[standard:2027-04-13 10:00:00 +0000 UTC trailing:2027-04-12 10:00:00 +0000 UTC]"
	if len(overview.State.Releases) != 4 || overview.State.Tracks[1].Version != recent || fmt.Sprint(overview.NextRuns) != want || len(overview.Promotions) > 0 {
		t.Errorf("overview = %+v", overview)
	}
	if _, err := r.service.Overview(t.Context(), viewer, "other", "app"); !errors.Is(err, resource.ErrForbidden) {
		t.Errorf("in another namespace: %v", err)
	}

	r.Fail("", http.StatusForbidden)
	overview = must(r.service.Overview(t.Context(), r.resources.As(resource.Admin(), apply.SourceWeb), "default", "app"))
	if !strings.Contains(overview.RegistryError, "403") || len(overview.Promotions) != 1 {
		t.Errorf("overview = %+v", overview)
	}
}
