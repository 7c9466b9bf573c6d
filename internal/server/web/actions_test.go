package web

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/signalbox-dev/signalbox/internal/access/apply"
	"github.com/signalbox-dev/signalbox/internal/access/apply/applytest"
	"github.com/signalbox-dev/signalbox/internal/access/approval"
	"github.com/signalbox-dev/signalbox/internal/dev/testenv"
	"github.com/signalbox-dev/signalbox/internal/platform/queue/queuetest"
	"github.com/signalbox-dev/signalbox/internal/platform/store"
	"github.com/signalbox-dev/signalbox/internal/platform/store/storetest"
	"github.com/signalbox-dev/signalbox/internal/resource"
	"github.com/signalbox-dev/signalbox/internal/sim/githubtest"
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
	reader.post(shopTrain+"/freeze", "reason", "none", "seen", "any").wants(http.StatusForbidden, "may not freeze").
		post(shopTrain+"/start", "pins", `[{"number": 1, "head": "a"}]`).wants(http.StatusForbidden)
	r.admin().get("/audit?outcome=refused").wants(http.StatusOK, "serviceaccount:default/reader", "through web", "freeze")
}

func TestOddAddressesAreRefusedAndNeverTrouble(t *testing.T) {
	storetest.Each(t, func(t *testing.T, s *store.Store) {
		b := newRig(t, s).admin()
		for _, path := range []string{"/trains/default/%00", "/audit?subject=%ff", "/audit?continue=odd", "/trains?continue=!", "/checks?continue=odd"} {
			b.get(path).wants(http.StatusBadRequest)
		}
		for _, path := range []string{"/trains/a/b", "/tracks/a/b", "/tracks/a/b/plan", "/promotions/a/b", "/approvals/a/b", "/clusters/a/b", "/static/absent.css", "/odd/path"} {
			b.get(path).wants(http.StatusNotFound)
		}
		b.get(shopTrain+"/freeze").wants(http.StatusMethodNotAllowed, "nothing was done")
		b.get("/releases/a/b?done=Made+up").wants(http.StatusOK, "No releases").lacks("Made up")
	})
}

func TestATrainIsFrozenResumedStartedAndCancelled(t *testing.T) {
	r := newRig(t, storetest.SQLite(t))
	applytest.Apply(t, r.Apply, shopProject)
	repo := r.hub.CreateRepo("acme/shop", githubtest.Files{"README.md": ""})
	green := repo.OpenPull(githubtest.PullOptions{Title: "Ready", Files: githubtest.Files{"a": "a"}})
	repo.AddCheckRun(green.Head(), "ci", "success")
	b := r.admin().get(shopTrain)
	testenv.Eventually(t, "GitHub's answer", func() bool { return strings.Contains(b.get(shopTrain).body, "/start") })
	unheld := b.wants(http.StatusOK, "Idle", "Ready").hidden("seen")
	b.post(shopTrain+"/freeze", "reason", "stocktaking", "for", "soon", "seen", unheld).wants(http.StatusBadRequest)
	b.post(shopTrain+"/freeze", "reason", "stocktaking").wants(http.StatusBadRequest, "what you saw")
	b.post(shopTrain+"/freeze", "reason", "stocktaking", "for", "1d", "seen", unheld).isAt(shopTrain).
		wants(http.StatusOK, "Frozen by admin until <time", "stocktaking").lacks("/start", "/freeze")
	frozen := b.hidden("seen")
	b.get("/trains").wants(http.StatusOK, "stocktaking")
	b.post(shopTrain+"/resume", "seen", frozen).wants(http.StatusBadRequest)
	b.post(shopTrain+"/resume", "seen", unheld, "hold", "freeze").wants(http.StatusConflict)
	b.post(shopTrain+"/resume", "seen", frozen, "hold", "freeze").wants(http.StatusOK, "The freeze is lifted")
	b.get(shopTrain + "?done=freeze&of=freeze").lacks("is frozen")
	b.post(shopTrain+"/start", "pins", b.hidden("pins")).wants(http.StatusOK, "The run is under way", "data-under-way").
		lacks("stocktaking", "/start", "note green")
	run, err := resource.Get[resource.ReleaseRun](t.Context(), r.Apply, resource.DefaultNamespace, b.hidden("run"))
	if err != nil || !slices.Equal(run.Spec.Pins, []resource.Pin{{Number: green.Number, Head: green.Head()}}) {
		t.Fatalf("got %+v, %v", run, err)
	}
	b.post(shopTrain+"/cancel", "run", run.Metadata.Name).wants(http.StatusOK, "The run has ended: cancelled by admin")
	b.post(shopTrain+"/retry", "policy", "absent").wants(http.StatusNotFound)
}

func TestAFreezeThatHasRunOutCanBeMadeAgain(t *testing.T) {
	r := newRig(t, storetest.SQLite(t))
	applytest.Apply(t, r.Apply, shopProject)
	applytest.Apply(t, r.Apply, strings.Replace(shopProject, "name: shop", "name: twin", 1))
	b := r.admin().get(shopTrain)
	b.post(shopTrain+"/freeze", "reason", "stocktaking", "for", "1h", "seen", b.hidden("seen")).lacks("/freeze")
	b.get("/trains/default/twin").wants(http.StatusOK, "stocktaking", "lift it there", "/freeze").lacks("/resume")
	r.skew.Store(int64(time.Hour))
	b.get(shopTrain).wants(http.StatusOK, "/freeze").lacks("stocktaking", "/resume")
	b.post(shopTrain+"/freeze", "reason", "again", "seen", b.hidden("seen")).wants(http.StatusOK, "again", "/resume")
}

func TestASlowGitHubHoldsUpNoTrainsPageAndIsAskedOnce(t *testing.T) {
	r := newRig(t, storetest.SQLite(t))
	applytest.Apply(t, r.Apply, shopProject)
	r.hub.CreateRepo("acme/shop", githubtest.Files{"README.md": ""})
	_, lift := r.hub.Hold("/graphql")
	defer lift()
	b := r.admin().get(shopTrain).wants(http.StatusOK, "has not answered yet", "/freeze", "data-under-way")
	lift()
	answered := func() bool { return strings.Contains(b.get(shopTrain).body, "No pull request is open") }
	testenv.Eventually(t, "both replicas to have GitHub's answer", func() bool { return !slices.Contains([]bool{answered(), answered()}, false) })
	asked := len(r.hub.Tokens())
	if answered(); len(r.hub.Tokens()) != asked {
		t.Error("GitHub was asked again at once")
	}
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
		form := []string{"release", author.get(timeline).hidden("release"), "reason", reason}
		author.post(timeline+"/rollback", form...).wants(http.StatusBadRequest, "Choose how", reason)
		form = append(form, "method", "manual")
		author.post(timeline+"/rollback", form...).wants(http.StatusOK, "Nothing has changed yet", "deploys nothing")
		author.post(timeline+"/rollback", append(form, "from", names[0])...).wants(http.StatusConflict, "look again", reason)
		author.post(timeline+"/rollback", append(form, "from", names[1])...)
		return author.wants(http.StatusOK, "waits for approval", "Withdraw", "From "+names[1]+" to "+names[0]).lacks(`value="approve"`).location.Path
	}

	author.post(ask("a slip")+"/decide", "decision", "withdraw").wants(http.StatusOK, "Withdrawn")
	reviewer.post(ask("a hunch")+"/decide", "decision", "reject", "comment", "no evidence").wants(http.StatusOK, "Rejected", "no evidence")
	request := ask("it crashes")
	author.post(request+"/decide", "decision", "approve").wants(http.StatusForbidden).get(timeline).
		wants(http.StatusOK, request).lacks("crashes", `class="count"`)
	r.account("nobody").get("/approvals").lacks(request)
	reviewer.get("/approvals").wants(http.StatusOK, request, `class="count">1<`).post(request+"/decide", "decision", "maybe").wants(http.StatusBadRequest)
	reviewer.post(request+"/decide", "decision", "approve", "comment", strings.Repeat("承", approval.MaxComment)).
		wants(http.StatusOK, "Approved: starting").lacks("/decide", `class="count"`)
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
	r.admin().post(request+"/decide", "decision", "approve").wants(http.StatusOK, "Approved: ").lacks("verdict green")
	queuetest.Run(t, r.queue)
	testenv.Eventually(t, "the move", func() bool {
		return !strings.Contains(b.get("/promotions/default/"+staged.Name).body, `http-equiv="refresh"`)
	})
	b.wants(http.StatusOK, "Moved", "Landed", due).get(request).wants(http.StatusOK, "Approved: moved", "Standard to "+due)
}
