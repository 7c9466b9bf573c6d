package web

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"testing"

	"github.com/signalbox-dev/signalbox/checks/policyimpact"
	"github.com/signalbox-dev/signalbox/checks/runner"
	"github.com/signalbox-dev/signalbox/internal/access/apply/applytest"
	"github.com/signalbox-dev/signalbox/internal/platform/github"
	"github.com/signalbox-dev/signalbox/internal/platform/queue/queuetest"
	"github.com/signalbox-dev/signalbox/internal/platform/store"
	"github.com/signalbox-dev/signalbox/internal/platform/store/storetest"
	"github.com/signalbox-dev/signalbox/internal/predict"
	"github.com/signalbox-dev/signalbox/internal/predict/finding"
	"github.com/signalbox-dev/signalbox/internal/predict/report"
	"github.com/signalbox-dev/signalbox/internal/resource"
	"github.com/signalbox-dev/signalbox/internal/sim/githubtest"
	"github.com/signalbox-dev/signalbox/internal/sim/githubtest/strict"
)

// fixedCheck always finds the same.
type fixedCheck runner.Result

func (fixedCheck) Name() string { return predict.Name }

func (c fixedCheck) Run(context.Context, *runner.Change) (runner.Result, error) {
	return runner.Result(c), nil
}

func denial(message string) report.Report {
	return report.NewReport([]report.Environment{{
		Name: "prod-1/live", Cluster: "prod-1", Verdict: report.Deny,
		Findings: []finding.Finding{{Result: finding.Deny, Policy: "pinned-images", Message: message, File: "a b#c.yaml", Line: 7}},
		Changes:  []report.ObjectChange{{Action: report.Modified, Resource: "Deployment/shop", Diff: "@@ -1 +1 @@\n-old\n+<i>new</i>\n"}},
	}})
}

func TestEachPersonSeesTheReportsThatTheyMayRead(t *testing.T) {
	r := newRig(t, storetest.SQLite(t))
	repos := map[string]*githubtest.Repo{}
	for _, name := range []string{"Policies", "shop", "search"} {
		repos[name] = r.hub.CreateRepo("acme/"+name, githubtest.Files{"README.md": ""})
	}
	repos["Policies"].SetRole("reviewer", "read")
	repos["shop"].SetRole("reviewer", "read")
	repos["search"].SetRole("author", "write")
	run := runner.New(runner.Options{Store: r.Store, Queue: r.queue, GitHub: r.app})
	run.Add(fixedCheck{Report: denial("<b>own</b>"), Withheld: map[string]report.Report{"acme/shop": denial("of-shop"), "acme/search": denial("of-search")}})
	queuetest.Run(t, r.queue)
	commit := repos["Policies"].Commit("change", "Change", githubtest.Files{"README.md": "changed"})
	pull := repos["Policies"].OpenPull(githubtest.PullOptions{Branch: "change"})
	r.must(r.Store.Write(t.Context(), func(tx *store.Tx) error {
		return run.CheckPull(t.Context(), tx, github.Repo{Owner: "acme", Name: "Policies"}, pull.Number)
	}))
	page := "/checks/" + strict.Concluded(t, repos["Policies"], commit, predict.Name, 1).ExternalID

	r.admin().get(page).wants(http.StatusOK, "&lt;b&gt;own", "&lt;i&gt;new", "prod-1/live: changes Deployment/shop",
		"of-shop", "of-search", "/blob/"+commit+"/"+url.PathEscape("a b#c.yaml")+"#L7").
		lacks("<b>", "<i>", "Not shown").get("/checks/absent").wants(http.StatusNotFound).get("/checks?repository=odd").wants(http.StatusBadRequest)
	r.person("reviewer").wants(http.StatusOK, page, "prod-1").get("/checks").wants(http.StatusOK, page).
		get(page).wants(http.StatusOK, "own", "of-shop", "Not shown: 1 report").lacks("search")
	r.person("author").lacks("Policies").get("/checks").lacks("Policies").get(page).wants(http.StatusForbidden).lacks("Policies", "of-").
		get("/checks?repository=acme/policies").wants(http.StatusForbidden).get("/clusters/acme/prod-1").wants(http.StatusForbidden)
	r.account("searcher", applytest.Rule("get", "CheckReport", "acme/search")).get(page).wants(http.StatusOK, "of-search").lacks("Policies", "own&", "of-shop")

	// The API decides as the pages do.
	bearer := func(name string, rules ...resource.Rule) *browser {
		b := r.stranger()
		b.header.Set("Authorization", "Bearer "+r.token(name, rules...).Secret)
		return b
	}
	nobody, partial := bearer("nobody"), bearer("partial", applytest.Rule("get", "CheckReport", "acme/search"))
	owner := bearer("owner", applytest.Rule("get", "CheckReport", "acme/policies"))
	for _, address := range []string{page, "/v0" + page} {
		nobody.get(address).wants(http.StatusForbidden).lacks("Policies", "acme/", commit, "of-")
		partial.get(address).wants(http.StatusOK, "of-search").lacks("Policies", commit, "of-shop")
		owner.get(address).wants(http.StatusOK, "acme/Policies", commit).lacks("search", "of-")
	}

	r.admin().lacks("/clusters/")
	audit, err := json.Marshal(policyimpact.Audit{
		Owner: "acme", Cluster: "prod-1", Verdict: report.Deny, Repositories: map[string]report.Report{"acme/shop": denial("of-shop"), "acme/search": denial("of-search")},
	})
	r.must(err)
	_, err = r.Store.Exec(t.Context(), `INSERT INTO cluster_audits (owner, cluster, version, audit) VALUES ('acme', 'prod-1', 1, $1)`, audit)
	r.must(err)
	r.admin().wants(http.StatusOK, "/clusters/acme/prod-1")
	r.account("auditor", applytest.Rule("get", "PolicyBundle"), applytest.Rule("get", "CheckReport", "acme/shop")).
		get("/clusters/acme/prod-1").wants(http.StatusOK, "of-shop", "Not shown: 1 report").lacks("of-search")
}

func TestTheGridHasPagesAndCountsThemAll(t *testing.T) {
	var cells []runner.Cell
	for i := range 2*appsPerPage + 2 {
		cell := runner.Cell{Repo: github.Repo{Owner: "acme", Name: fmt.Sprintf("gitops-%03d", i)}, Cluster: "b"}
		if cell.Branch.Verdict = report.Pass; i%2 == 1 {
			cell.Cluster, cell.Open = "a", slices.Repeat([]runner.Seen{{Verdict: report.Error, Pull: 1}}, changesPerCell+2)
		}
		cells = append(cells, cell)
	}
	cells[0].Branch.Verdict, cells[2].Branch.Verdict = report.Deny, ""
	first, _ := layOut(appsOf(cells), "", "")
	if len(first.Rows) != appsPerPage || first.Sound != 2*appsPerPage || first.RedBranches != 1 ||
		first.RedChanges != appsPerPage+1 || first.Rows[0].Cells[0] != nil || first.Rows[1].Cells[0].More != 2 {
		t.Errorf("got %+v", first)
	}
	for show, want := range map[string]int{"red": appsPerPage + 2, "red-branch": 1, "red-change": appsPerPage + 1} {
		if g, _ := layOut(appsOf(cells), show, ""); g.Apps != want {
			t.Errorf("%s leaves %d apps, want %d", show, g.Apps, want)
		}
	}
	_, next := layOut(appsOf(cells), "red-change", "")
	last, next := layOut(appsOf(cells), "red-change", next)
	if len(last.Rows) != 1 || last.Rows[0].App() != "201" || len(last.Clusters) != 1 || next != "" {
		t.Errorf("got the last page %+v, and then %q", last, next)
	}
}
