package promotion_test

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/signalbox-dev/signalbox/internal/access/apply"
	"github.com/signalbox-dev/signalbox/internal/access/apply/applytest"
	"github.com/signalbox-dev/signalbox/internal/dev/testenv"
	"github.com/signalbox-dev/signalbox/internal/release/ledger"
	"github.com/signalbox-dev/signalbox/internal/resource"
	"github.com/signalbox-dev/signalbox/internal/tracks/promotion"
)

func (r *rig) image(id string) string {
	return fmt.Sprintf("image: {type: image, source: %q, id: %q}", r.Repository, id)
}

// ship records a healthy, active release.
func (r *rig) ship(revisions string) string {
	name := applytest.Apply(r.t, r.resources, "kind: Release\nconfig: {targetName: app, revisions: {"+revisions+"}}").Name
	action := apply.Action{Subject: resource.Admin(), Name: name}
	must(r.ledger.Activate(r.t.Context(), action))
	must(r.ledger.SetHealth(r.t.Context(), action, ledger.HealthReport{Healthy: resource.True}))
	return name
}

// rollBack returns a function that reads what the rollback says of its taints.
func (r *rig) rollBack() (said func() string) {
	applytest.Apply(r.t, r.resources, "kind: Rollback\nmetadata: {name: back}\nspec: {toReleaseRef: {target: app}, reason: it corrupts data}")
	return func() string {
		return fmt.Sprint(must(resource.Get[resource.Rollback](r.t.Context(), r.resources, "default", "back")).Status.Taints)
	}
}

func (r *rig) awaitText(read func() string, parts ...string) {
	r.t.Helper()
	for _, part := range parts {
		testenv.Eventually(r.t, part, func() bool { return strings.Contains(read(), part) })
	}
}

func TestARollbackTaintsItsImageAndSaysWhichTracksAreOnIt(t *testing.T) {
	t.Parallel()
	for name, revisions := range map[string]func(r *rig, version string) string{
		"recorded by tag":    (*rig).image,
		"recorded by digest": func(r *rig, version string) string { return r.image(r.Tags()[version]) },
		"made by the train": func(_ *rig, version string) string {
			return fmt.Sprintf("source: {type: git, source: acme/app, id: c%s, metadata: {tags: [v%[1]s]}}", version)
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.Release(recent, "latest")
			r.ship(revisions(r, old))
			r.ship(revisions(r, recent))
			r.awaitText(r.rollBack(), "TrackSet default/app", "is tainted; still on it: latest")
			r.wantPosts(1, "tainted", "it corrupts data", "still on it: latest")
			r.approve(must(r.ask("later", "tracks: [standard]")))
			r.await(resource.PromotionTainted, moved)
			r.wantTracks(recent, old, "")
		})
	}
}

func TestARollbackReachesEveryTrackSetOfTheRepository(t *testing.T) {
	r := newRig(t)
	r.Release(recent, "stable")
	applytest.Apply(t, r.resources, "kind: TrackSet\nmetadata: {name: lts, namespace: other}\nspec: {repository: '"+r.Repository+"', tracks: [{name: stable, days: 1}]}")
	applytest.Apply(t, r.resources, "kind: TrackSet\nmetadata: {name: unrelated}\nspec: {repository: '"+r.Host+"/acme/other'}")
	r.ship(r.image(old))
	r.ship(r.image(recent))
	said := r.rollBack()
	if r.awaitText(said, "is tainted; no track is on it", "other/lts", "still on it: stable"); strings.Contains(said(), "unrelated") {
		t.Error(said())
	}
}

func TestARollbackSparesTheImageThatItGoesBackTo(t *testing.T) {
	for id, want := range map[string]string{old: "has it too", "alias": "very image of the release that stays"} {
		t.Run(id, func(t *testing.T) {
			r := newRig(t)
			r.Release(old, "alias")
			before := len(r.Tags())
			r.ship(r.image(old) + ", config: {id: one}")
			r.ship(r.image(id) + ", config: {id: two}")
			if r.awaitText(r.rollBack(), want); len(r.Tags()) != before {
				t.Errorf("the tags are %v", r.Tags())
			}
		})
	}
}

func TestATaintOutlastsAnOutageAndNoMoveOvertakesIt(t *testing.T) {
	r := newRig(t)
	r.ship(r.image(recent))
	r.ship(r.image(newest))
	r.Fail("PUT manifests/"+newest, http.StatusForbidden)
	said := r.rollBack()
	r.awaitText(said, "is not tainted yet", "403")
	must(r.ask("early", "tracks: [latest]"))
	r.await(resource.PromotionRetrying, failed)
	r.wantTracks("", "", "")
	r.Heal()
	must(r.ask("late", "tracks: [latest]"))
	r.await(resource.PromotionTainted, failed, moved)
	r.wantTracks(recent, "", "")
}

func TestRejectingAReleaseTaintsOnlyWhatItsNamespaceMayUse(t *testing.T) {
	r := newRig(t)
	stranger := applytest.Account(t, r.resources, "other", "stranger", applytest.Rule("*", resource.KindRelease))
	madeUp := must(applytest.Try(t, r.resources, stranger, "kind: Release\nmetadata: {namespace: other}\nconfig: {targetName: app, revisions: {"+r.image(recent)+"}}"))
	rejected := must(r.ledger.Reject(t.Context(), apply.Action{Subject: stranger, Namespace: "other", Name: madeUp.Name}, ledger.Rejection{}))
	if said := fmt.Sprint(rejected.Status.Taints); !strings.Contains(said, "was not tainted") || len(r.promotions()) > 0 {
		t.Fatal(said)
	}
	guess := "kind: Release\nmetadata: {namespace: other}\nconfig: {targetName: app, revisions: {app: {type: git, source: acme/app, id: c, metadata: {tags: [v1]}}}}"
	guessed := apply.Action{Subject: stranger, Namespace: "other", Name: must(applytest.Try(t, r.resources, stranger, guess)).Name}
	said := fmt.Sprintf("%#v", must(r.ledger.Reject(t.Context(), guessed, ledger.Rejection{})).Status.Taints)
	if !strings.Contains(said, "verb use") || strings.Contains(said, r.Host) || strings.Contains(said, "default") {
		t.Errorf("a stranger is told %s", said)
	}
	if _, err := r.ask("forged", "taint: {image: {tags: [x]}, cause: {name: x}}"); !errors.Is(err, resource.ErrInvalid) {
		t.Errorf("a taint by hand: %v", err)
	}

	own := r.ship(r.image(recent))
	must(r.ledger.Reject(t.Context(), apply.Action{Subject: resource.Admin(), Name: own}, ledger.Rejection{Reason: "it leaks"}))
	r.await(resource.PromotionTainted)
	said = fmt.Sprint(must(resource.Get[resource.Release](t.Context(), r.resources, "default", own)).Status.Taints)
	if tags := r.Tags(); tags[recent+"_tainted"] != tags[recent] || !strings.Contains(said, "is tainted") {
		t.Errorf("it says %s, and the tags are %v", said, tags)
	}
}

func TestATrackSetThatIsMadeLaterGetsTheTaintsThatStand(t *testing.T) {
	r := newRig(t)
	set := resource.Ref{Kind: resource.KindTrackSet, Namespace: "default", Name: "app"}
	must(r.resources.Delete(t.Context(), apply.Deletion{Subject: resource.Admin(), Ref: set}))
	reject := func(name string, undo bool) {
		must(r.ledger.Reject(t.Context(), apply.Action{Subject: resource.Admin(), Name: name}, ledger.Rejection{Undo: undo}))
	}
	reject(r.ship(r.image(oldest)), false)
	pardoned := r.ship(r.image(old))
	reject(pardoned, false)
	reject(pardoned, true)
	r.ship(r.image(recent))
	said := r.rollBack()

	r.trackSet("")
	r.awaitText(said, "is tainted")
	r.await(resource.PromotionTainted, resource.PromotionTainted)
	if tags := r.Tags(); tags[oldest+"_tainted"] == "" || tags[old+"_tainted"] != "" || tags[recent+"_tainted"] == "" {
		t.Errorf("the tags are %v", tags)
	}

	// A taint that was written once may have been lifted on purpose.
	applytest.Apply(t, r.resources, "kind: TrackSet\nmetadata: {name: second}\nspec: {repository: '"+r.Repository+"'}")
	if all := must(resource.List[resource.Promotion](t.Context(), r.resources, resource.Query{})); len(all) != 2 {
		t.Errorf("there are %d promotions", len(all))
	}
}

func TestAwaitSaysWhatAPromotionReallyDid(t *testing.T) {
	r := newRig(t)
	want := func(name, spec string, state promotion.State) {
		t.Helper()
		result, _ := r.ask(name, spec)
		if got := must(promotion.Await(t.Context(), r.resources, result, testenv.Patience)); got.State != state || got.Message == "" {
			t.Errorf("%s: %+v, want %s", name, got, state)
		}
	}
	want("first", "tracks: [latest]", promotion.Moved)
	want("again", "tracks: [latest]", promotion.MovedNothing)
	want("reviewed", "tracks: [standard]", promotion.Staged)
	want("mistyped", "tracks: [nightly]", promotion.Failed)
	r.Fail("", http.StatusForbidden)
	want("denied", "tracks: [latest]", promotion.Failed)
}

func TestTheOverviewNamesTheVersionThatTheNextRunTakes(t *testing.T) {
	r := newRig(t)
	r.trackSet("cron: '0 6 20 * *'")
	r.awaitSet(promotion.RegistryWritable)
	standard := must(r.service.Overview(t.Context(), r.resources.As(resource.Admin(), apply.SourceAPI), "default", "app")).State.Tracks[1]
	if standard.Next.Version != recent || standard.Scheduled.Version != newest {
		t.Fatalf("by hand %+v, and by the schedule %+v", standard.Next, standard.Scheduled)
	}
	r.restart(standard.Scheduled.Time.Sub(r.resources.Now()) + time.Minute)
	r.await(moved)
	r.wantTracks("", newest, recent)
}
