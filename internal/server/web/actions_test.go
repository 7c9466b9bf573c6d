package web

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/signalbox-dev/signalbox/internal/access/apply"
	"github.com/signalbox-dev/signalbox/internal/access/apply/applytest"
	"github.com/signalbox-dev/signalbox/internal/dev/testenv"
	"github.com/signalbox-dev/signalbox/internal/platform/queue/queuetest"
	"github.com/signalbox-dev/signalbox/internal/platform/store"
	"github.com/signalbox-dev/signalbox/internal/platform/store/storetest"
	"github.com/signalbox-dev/signalbox/internal/resource"
	"github.com/signalbox-dev/signalbox/internal/sim/ocitest"
)

const (
	shopProject = "kind: Project\nmetadata: {name: shop}\nspec: {repository: acme/shop, mode: release-gated}"
	shopTrain   = "/trains/default/shop"
)

func TestListsShowWhatRolesAllowAndAuditNoRefusal(t *testing.T) {
	r := newRig(t, storetest.SQLite(t))
	applytest.Apply(t, r.Apply, shopProject)
	applytest.Apply(t, r.Apply, strings.ReplaceAll(shopProject, "shop", "payments"))
	nobody := r.account("nobody")
	for _, path := range []string{"/", "/checks", "/trains", "/releases", "/tracks", "/approvals", "/audit"} {
		nobody.get(path).wants(http.StatusOK).lacks("shop", "payments")
	}
	reader := r.account("reader", applytest.Rule("get,list", "Project", "shop"))
	reader.get("/trains").wants(http.StatusOK, "acme/shop").lacks("payments").get(shopTrain).wants(http.StatusOK, "Not frozen").lacks("/freeze", "/start", "Idle")
	if refusals := applytest.Events(t, r.Apply, resource.AuditQuery{Outcome: resource.Refused}); len(refusals) > 0 {
		t.Errorf("looking around was audited: %+v", refusals)
	}
	reader.get("/trains/default/payments").wants(http.StatusForbidden).get("/trains/default/absent").wants(http.StatusForbidden)
	reader.post(shopTrain+"/freeze", "reason", "none").wants(http.StatusForbidden, "may not freeze").post(shopTrain + "/start").wants(http.StatusForbidden)
	r.admin().get("/audit?outcome=refused").wants(http.StatusOK, "serviceaccount:default/reader", "through web", "freeze")
}

func TestOddAddressesAreRefusedAndNeverTrouble(t *testing.T) {
	storetest.Each(t, func(t *testing.T, s *store.Store) {
		b := newRig(t, s).admin()
		for _, path := range []string{"/trains/default/%00", "/audit?subject=%ff", "/audit?continue=odd", "/trains?continue=!", "/checks?continue=odd"} {
			b.get(path).wants(http.StatusBadRequest)
		}
		for _, path := range []string{"/trains/a/b", "/tracks/a/b", "/tracks/a/b/plan", "/promotions/a/b", "/approvals/a/b", "/clusters/a/b", "/static/absent.css"} {
			b.get(path).wants(http.StatusNotFound)
		}
		b.get("/releases/a/b?done=Made+up").wants(http.StatusOK, "No releases").lacks("Made up")
	})
}

func TestATrainIsFrozenResumedStartedAndCancelled(t *testing.T) {
	r := newRig(t, storetest.SQLite(t))
	applytest.Apply(t, r.Apply, shopProject)
	b := r.admin().get(shopTrain).wants(http.StatusOK, "Idle")
	b.post(shopTrain+"/freeze", "reason", "stocktaking", "for", "soon").wants(http.StatusBadRequest)
	b.post(shopTrain+"/freeze", "reason", "stocktaking", "for", "1d").isAt(shopTrain).wants(http.StatusOK, "Frozen by admin until", "stocktaking").lacks("/start")
	b.get("/trains").wants(http.StatusOK, "stocktaking")
	b.post(shopTrain+"/resume").post(shopTrain+"/start").wants(http.StatusOK, "has started", "under way").lacks("stocktaking", "/start")
	b.post(shopTrain+"/cancel", "run", b.hidden("run")).wants(http.StatusOK, "It is cancelled")
	b.post(shopTrain+"/retry", "policy", "absent").wants(http.StatusNotFound)
}

func TestATargetWithManyReleasesHidesNoOther(t *testing.T) {
	r := newRig(t, storetest.SQLite(t))
	const release = "kind: Release\nconfig: {targetName: %s, revisions: [{name: image, id: v%d}]}"
	for i := range resource.MaxPageSize {
		applytest.Apply(t, r.Apply, fmt.Sprintf(release, "busy", i))
	}
	applytest.Apply(t, r.Apply, fmt.Sprintf(release, "quiet", 0))
	r.admin().get("/releases").wants(http.StatusOK, "/releases/default/busy", "/releases/default/quiet").lacks("Next page")
}

func TestARollbackWaitsForApproval(t *testing.T) {
	r := newRig(t, storetest.SQLite(t))
	var names []string
	for _, id := range []string{"one", "two"} {
		name := applytest.Apply(t, r.Apply, "kind: Release\nconfig: {targetName: shop, revisions: [{name: image, id: "+id+"}]}").Name
		_, err := r.ledger.Activate(t.Context(), r.asAdmin(name))
		r.must(err)
		names = append(names, name)
	}
	applytest.Apply(t, r.Apply, "kind: ApprovalPolicy\nmetadata: {name: rollbacks}\nspec: {kinds: [Rollback]}")
	const timeline = "/releases/default/shop"
	author := r.account("author", applytest.Rule("get,list,create", "Release,Rollback")).get("/releases").wants(http.StatusOK, names[1])
	reviewer := r.account("reviewer", applytest.Rule("approve", "Approval"))
	ask := func(reason string) string {
		author.get(timeline).post(timeline+"/rollback", "release", author.hidden("release"), "reason", reason)
		return author.wants(http.StatusOK, "waits for approval", "Withdraw", names[0]).lacks(`value="approve"`).location.Path
	}

	author.post(ask("a slip")+"/decide", "decision", "withdraw").wants(http.StatusOK, "Withdrawn")
	reviewer.post(ask("a hunch")+"/decide", "decision", "reject", "comment", "no evidence").wants(http.StatusOK, "Rejected", "no evidence")
	request := ask("it crashes")
	author.post(request+"/decide", "decision", "approve").wants(http.StatusForbidden).get(timeline).lacks("crashes")
	r.account("nobody").get("/approvals").lacks(request)
	reviewer.get("/approvals").wants(http.StatusOK, request, `class="count">1<`).post(request+"/decide", "decision", "maybe").wants(http.StatusBadRequest)
	reviewer.post(request+"/decide", "decision", "approve").wants(http.StatusOK, "Applied").lacks("/decide", `class="count"`)
	author.get(timeline).wants(http.StatusOK, "It crashes").lacks("Roll back to")
	admin := r.admin().get(timeline)
	admin.post(timeline+"/cancel", "rollback", admin.hidden("rollback")).wants(http.StatusOK, "Cancelled", "Roll back to")
}

func TestAPromotionMovesWhatWasPreviewed(t *testing.T) {
	r := newRig(t, storetest.SQLite(t))
	registry, err := ocitest.Start(t.Context())
	r.must(err)
	t.Cleanup(registry.Close)
	push := func(daysAgo int, tags ...string) string {
		version := time.Now().AddDate(0, 0, -daysAgo).Format("06.01.02-1")
		_, err := registry.Push(t.Context(), "acme/shop", ocitest.Image{Content: version}, append(tags, version)...)
		r.must(err)
		return version
	}
	push(40, "standard", "trailing")
	push(20)
	applytest.Apply(t, r.Apply, "kind: TrackSet\nmetadata: {name: shop}\nspec: {suspend: true, repository: '"+registry.Host+"/acme/shop'}")
	const set = "/tracks/default/shop"
	b := r.account("author", applytest.Rule("get,list,create", "TrackSet,Promotion")).get("/tracks").wants(http.StatusOK, set)
	b.get(set).wants(http.StatusOK, "due now", "not set", "lane up").get(set + "/plan?track=odd").wants(http.StatusBadRequest)
	preview := func() string { return b.get(set+"/plan?track=standard").wants(http.StatusOK, "Ask for").hidden("plan") }

	stale, due := preview(), push(17)
	b.post(set+"/promote", "track", "standard", "plan", stale).wants(http.StatusConflict)
	b.post(set+"/promote", "track", "standard").wants(http.StatusBadRequest)
	request := b.post(set+"/promote", "track", "standard", "plan", preview()).wants(http.StatusOK, "waits for approval", due).location.Path
	staged := applytest.Events(t, r.Apply, resource.AuditQuery{Source: apply.SourceWeb, Outcome: resource.Staged})[0]
	b.get("/promotions/default/" + staged.Name).isAt(request)
	r.admin().post(request+"/decide", "decision", "approve").wants(http.StatusOK, "Applied")
	queuetest.Run(t, r.queue)
	testenv.Eventually(t, "the move", func() bool { return b.get("/promotions/default/"+staged.Name).replied.Get("Refresh") == "" })
	b.wants(http.StatusOK, "Moved", "Landed", due)
}
