package promotion_test

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/signalbox-dev/signalbox/internal/access/apply/applytest"
	"github.com/signalbox-dev/signalbox/internal/dev/registrytest"
	"github.com/signalbox-dev/signalbox/internal/dev/testenv"
	"github.com/signalbox-dev/signalbox/internal/platform/store/storetest"
	"github.com/signalbox-dev/signalbox/internal/resource"
	"github.com/signalbox-dev/signalbox/internal/sim/slacktest"
	"github.com/signalbox-dev/signalbox/internal/tracks/promotion"
)

func TestFault20ARegistryThatFailsMidwayRaisesTheAlarmWithWhatLanded(t *testing.T) {
	t.Parallel()
	r := rigOn(t, registrytest.Debian(t, registrytest.DeletesOff), storetest.SQLite(t))
	r.Fail("PUT manifests/trailing", http.StatusInternalServerError)
	r.restart(untilMorning)
	run := r.await(failed)
	if status := run.Status; len(status.Landed) != 1 || len(status.Attempted) != 1 || status.Attempted[0].Track != "trailing" || status.CompletionTime.IsZero() {
		t.Errorf("status = %+v", status)
	}
	r.wantTracks("", recent, "")
	r.wantPosts(1, "🚨", "500", "What did land:\n• standard → "+recent, run.Metadata.Name+"|View the run>")
	if writes := r.Requests("PUT manifests/standard"); len(writes) != 1 {
		t.Errorf("retries repeated a move: %v", writes)
	}
}

func TestFault20ARateLimitIsWaitedOut(t *testing.T) {
	r := newRig(t)
	r.Intercept("PUT manifests/trailing", func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
		w.Header().Set("Retry-After", "3600")
		w.WriteHeader(http.StatusTooManyRequests)
	})
	r.approve(must(r.ask("manual", "tracks: [standard, trailing]")))
	r.await(resource.PromotionRetrying)
	r.restart(0)
	must(r.ask("pipeline", "tracks: [latest]"))
	r.await(resource.PromotionRetrying, moved)
	r.wantPosts(1)
	if writes := r.Requests("PUT manifests/trailing"); len(writes) != 1 {
		t.Errorf("did not wait: %v", writes)
	}
	r.Heal()
	r.restart(time.Hour)
	r.await(moved, moved)
	r.wantPosts(2, "🌲", "standard → ", "trailing → ")
}

func TestAWrongLoginFailsAtOnceAndShowsOnTheTrackSet(t *testing.T) {
	r := newRig(t)
	r.Fail("", http.StatusForbidden)
	r.restart(untilMorning)
	r.await(failed)
	r.wantPosts(1, "🚨", "log in to", "No track moved")
	r.awaitSet(promotion.RegistryUnavailable)
}

// stall lets a write take effect, and keeps back its reply until release.
func (r *rig) stall(prefix string) (arrived <-chan struct{}, release func()) {
	came, released := make(chan struct{}), make(chan struct{})
	release = sync.OnceFunc(func() { close(released) })
	r.t.Cleanup(release)
	r.Intercept(prefix, func(w http.ResponseWriter, request *http.Request, next http.Handler) {
		r.Heal()
		next.ServeHTTP(httptest.NewRecorder(), request)
		close(came)
		<-released
		w.WriteHeader(http.StatusCreated)
	})
	return came, release
}

func TestFault14APromotionCutShortResumesWithoutSeeingDrift(t *testing.T) {
	r := newRig(t)
	arrived, _ := r.stall("PUT manifests/standard")
	r.approve(must(r.ask("manual", "tracks: [standard, trailing]")))
	<-arrived
	if _, err := r.resources.Delete(t.Context(), deletion(resource.KindPromotion, "manual")); !errors.Is(err, resource.ErrConflict) {
		t.Errorf("deleted while moving: %v", err)
	}
	r.stop()
	r.restart(0)
	r.await(moved)
	r.wantTracks("", recent, old)
	r.wantPosts(1, "🌲", "standard → "+recent, "trailing → "+old)
	if writes := r.Requests("PUT manifests/standard"); len(writes) != 1 {
		t.Errorf("a move was repeated: %v", writes)
	}
}

func TestOneRepositoryHasOneWriter(t *testing.T) {
	r := newRig(t)
	applytest.Apply(t, r.resources, "kind: TrackSet\nmetadata: {name: twin}\nspec: {repository: '"+r.Repository+"', tracks: [{name: latest, days: 20}]}")
	arrived, release := r.stall("PUT manifests/latest")
	must(r.ask("first", "tracks: [latest]"))
	<-arrived
	reads := len(r.Requests("HEAD"))
	applytest.Apply(t, r.resources, "kind: Promotion\nspec: {trackSetRef: {name: twin}, tracks: [latest]}")
	time.Sleep(500 * time.Millisecond) // long enough to go wrong; a stall only makes the test weaker
	if more := r.Requests("HEAD")[reads:]; len(more) > 0 {
		t.Errorf("planned under another's lock: %v", more)
	}
	release()
	r.await(moved, nothing)
	r.wantTracks(newest, "", "")
}

func TestFault21SlacksTroubleNeitherFailsNorRepeatsAPromotion(t *testing.T) {
	r := newRig(t)
	r.slack.Answer(slacktest.Reply{Status: http.StatusOK, Body: `{"ok": false, "error": "channel_not_found"}`})
	must(r.ask("unheard", "tracks: [latest]"))
	r.await(moved)
	testenv.Eventually(t, "Slack's refusal", func() bool { return r.slack.Tries() == 1 })

	r.slack.Answer(slacktest.Reply{Status: http.StatusTooManyRequests}, slacktest.Reply{Status: http.StatusTooManyRequests, RetryAfter: "1"})
	r.Intercept("PUT manifests/trailing", func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
		http.Error(w, "<!channel>", http.StatusBadRequest)
	})
	r.restart(untilMorning)
	r.await(moved, failed)
	r.wantPosts(1, "&lt;!channel&gt;")
	if r.slack.Tries() != 4 || len(r.Requests("PUT")) != 3 || strings.Contains(r.slack.Posts()[0].Text, "<!") {
		t.Errorf("%d tries, writes %v, posts %q", r.slack.Tries(), r.Requests("PUT"), r.slack.Posts())
	}
}
