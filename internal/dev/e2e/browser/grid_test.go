package browser

import (
	"fmt"
	"path"
	"time"

	"github.com/signalbox-dev/signalbox/checks/runner"
	"github.com/signalbox-dev/signalbox/internal/dev/e2e"
	"github.com/signalbox-dev/signalbox/internal/platform/github"
	"github.com/signalbox-dev/signalbox/internal/platform/store"
	"github.com/signalbox-dev/signalbox/internal/predict"
	"github.com/signalbox-dev/signalbox/internal/predict/report"
	"github.com/signalbox-dev/signalbox/internal/sim/githubtest"
	"github.com/signalbox-dev/signalbox/internal/sim/githubtest/strict"
)

func (d desk) grid() {
	d.hub.CreateRepo("acme/gitops-prod-1", e2e.PolicyFiles("Deny"))
	shop := d.hub.CreateRepo("acme/gitops-shop", e2e.AppFiles())
	cell := func(branch, open string) {
		d.Helper()
		const text = `(document.querySelector(%q)?.innerText ?? "")`
		d.awaits("/?filter=shop", text+` === %q && `+text+` === %q`, ".branch .signal", branch, ".open", open)
	}
	closed := shop.OpenPull(githubtest.PullOptions{Files: e2e.Image("latest")})
	cell("Pass", "#1 Deny")
	d.visit("/checks/" + path.Base(strict.Concluded(d, shop, closed.Head(), predict.Name, 1).DetailsURL))
	// The policy's message does not name the tag, and the file sets another value first.
	d.holds(`%s.href.endsWith("/prod-1/live/values.yaml#L2")`, d.find("a", "values.yaml"))
	d.holds(`document.querySelector(".steps .red").innerText.includes("Deployment/")`)
	closed.Close()
	cell("Pass", "")

	// A red branch stays red until its fix is merged.
	shop.Commit("main", "Go round the check", e2e.Image("latest"))
	fix := shop.OpenPull(githubtest.PullOptions{Files: e2e.Image("2.0")})
	cell("Deny", "#2 Pass")
	fix.Merge()
	cell("Pass", "")
}

// storeFleet writes to the stopped server's database, since hundreds of real checks would take minutes.
func (d desk) storeFleet() {
	d.server.Kill()
	database, err := store.Open(d.Context(), store.Options{DataDir: d.server.DataDir})
	if err != nil {
		d.Fatal(err)
	}
	reports := runner.Reports{Store: database}
	for i := range 240 {
		var environments []report.Environment
		for cluster := range 8 {
			verdict := []report.Verdict{report.Pass, report.Deny}[i%2]
			environments = append(environments, report.Environment{Cluster: fmt.Sprint("edge-", cluster), Verdict: verdict})
		}
		repo := github.Repo{Owner: "acme", Name: fmt.Sprintf("gitops-fleet-%03d", i)}
		err := reports.NoteAudit(d.Context(), predict.Name, repo, "", time.Now(), report.NewReport(environments))
		if err != nil {
			d.Fatal(err)
		}
	}
	if err := database.Close(); err != nil {
		d.Fatal(err)
	}
	d.server.Restart()
}

func (d desk) largeGrid() {
	d.storeFleet()
	d.visit("/?filter=fleet")
	d.holds(`(() => {
		const frame = document.querySelector(".frame"), box = (e) => e.getBoundingClientRect();
		frame.scrollTo(frame.scrollWidth, 2000);
		return frame.scrollLeft > 100 && frame.scrollTop > 100 &&
			box(frame.querySelector("thead th:last-child")).top >= box(frame).top &&
			box(frame.querySelector("tbody th")).left >= box(frame).left;
	})()`)
	d.photograph("large-grid")
	d.holds(`document.querySelector("[name=show]").value = "red"`)
	d.press("Filter")
	d.hides("fleet-000")
	d.press("Next page")
	d.shows("Apps 120", "fleet-239")
	d.hides("fleet-238", "fleet-001")
	d.press("First page")
	d.shows("fleet-001")
	d.hides("fleet-000")
	d.press("Clear")
	d.shows("fleet-000")
	for _, filtered := range []string{"/checks?repository=acme/gitops-shop", "/audit?kind=Project"} {
		d.visit(filtered)
		d.press("Clear")
		d.holds(`location.search === ""`)
	}
}
