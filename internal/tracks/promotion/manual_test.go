package promotion_test

import (
	"errors"
	"net/http"
	"strings"
	"testing"

	"github.com/signalbox-dev/signalbox/internal/access/apply"
	"github.com/signalbox-dev/signalbox/internal/platform/queue/queuetest"
	"github.com/signalbox-dev/signalbox/internal/resource"
)

func TestAManualPromotionShowsItsPlanAndWaitsWithoutBlockingLatest(t *testing.T) {
	r := newRig(t)
	staged := must(r.ask("manual", "reason: the daily run was missed"))
	diff := must(resource.Get[resource.Approval](t.Context(), r.resources, "default", staged.Approval)).Spec.Diff
	for _, want := range []string{"version: " + recent, "digest: " + r.Tags()[old], "the daily run was missed"} {
		if !strings.Contains(diff, want) {
			t.Errorf("the approver is not shown %q:\n%s", want, diff)
		}
	}

	r.Release("27.03.31-01")
	must(r.ask("pipeline", "tracks: [latest]"))
	r.await(moved)
	r.wantTracks("27.03.31-01", "", "")

	r.approve(staged)
	r.await(moved, moved)
	r.wantTracks("27.03.31-01", recent, old)
	r.wantPosts(2)
	if again := must(r.ask("manual", "reason: the daily run was missed")); again.Status != resource.Unchanged {
		t.Errorf("applied again: %+v", again)
	}
	if _, err := r.ask("manual", "tracks: [standard]"); !errors.Is(err, resource.ErrInvalid) {
		t.Errorf("rewritten: %v", err)
	}
}

func TestAnApprovedPlanThatHasDriftedMovesNothing(t *testing.T) {
	t.Parallel()
	for name, change := range map[string]func(*rig){
		"a taint":         func(r *rig) { r.Release(recent, recent+"_tainted") },
		"a hold":          func(r *rig) { r.Release(oldest, "trailing_hold") },
		"a newer release": func(r *rig) { r.Release("27.03.16-01") },
		"other ages":      func(r *rig) { r.trackSet("tracks: [{name: standard, days: 15}, {name: trailing, days: 28}]") },
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			staged := must(r.ask("manual", "tracks: [standard, trailing]"))
			change(r)
			r.approve(staged)
			r.await(resource.PromotionDrifted)
			r.wantTracks("", "", "")
			r.wantPosts(1, "🚨", "drifted", "No track moved")
		})
	}
}

func TestADeclinedPromotionIsQuiet(t *testing.T) {
	r := newRig(t)
	must(r.approvals.Reject(t.Context(), r.decision("reject", must(r.ask("manual", "tracks: [standard]")))))
	r.wantPosts(0)
	r.wantTracks("", "", "")
}

func TestAPlanWithNoMovesWaitsForNobodyAndLetsNoMoveThrough(t *testing.T) {
	r := newRig(t)
	r.Release(recent, "standard")
	r.stop()
	if result := must(r.ask("manual", "tracks: [standard]")); result.Status != resource.Created {
		t.Fatalf("result = %+v", result)
	}
	r.Release("27.03.16-01")
	r.restart(0)
	r.await(resource.PromotionDrifted)
	r.wantTracks("", recent, "")
}

func TestRequestsThatCannotBePlannedAreRefused(t *testing.T) {
	r := newRig(t)
	claimsNoMoves := "tracks: [standard], plan: {repository: '" + r.Repository + "', scheme: calver, tracks: [{name: standard, days: 14}]}"
	for spec, want := range map[string]string{
		"tracks: [nightly]":                "unknown track(s): nightly; TrackSet app has [latest standard trailing]",
		"tracks: [latest], version: 1.2.3": "not a calver version",
		claimsNoMoves:                      "drifted",
		strings.Replace(claimsNoMoves, "/app", "/other", 1): "another repository",
	} {
		if _, err := r.ask("manual", spec); !resource.IsRefusal(err) || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v, want %q", spec, err, want)
		}
	}
	r.Fail("GET tags", http.StatusServiceUnavailable)
	if result, err := r.ask("manual", "tracks: [standard]"); err == nil || !strings.HasPrefix(result.Error, "prepare: list the tags") {
		t.Errorf("with the registry down: %+v", result)
	}
}

func TestDeletingCancelsAPromotionOrFailsThoseOfATrackSet(t *testing.T) {
	r := newRig(t)
	r.stop()
	must(r.ask("cancelled", "tracks: [latest]"))
	must(r.ask("orphaned", "tracks: [latest]"))
	must(r.resources.Delete(t.Context(), deletion(resource.KindPromotion, "cancelled")))
	must(r.resources.Delete(t.Context(), deletion(resource.KindTrackSet, "app")))
	r.restart(0)
	r.await(failed)
	queuetest.Settle(t, r.queue)
	r.wantTracks("", "", "")
	r.wantPosts(1, "TrackSet app was deleted")
}

func deletion(kind, name string) apply.Deletion {
	return apply.Deletion{Subject: resource.Admin(), Source: apply.SourceAPI, Ref: resource.Ref{Kind: kind, Name: name}}
}
