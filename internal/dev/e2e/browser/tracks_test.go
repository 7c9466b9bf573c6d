package browser

import (
	"fmt"
	"net/http"
	"time"

	"github.com/chromedp/chromedp"
)

func (d desk) trackSet(name, more string) {
	const set = "kind: TrackSet\nmetadata: {name: %s}\nspec: {repository: '%s/%[1]s', timeZone: UTC, %[3]s}"
	d.apply(fmt.Sprintf(set, name, d.registry.Host, more))
}

func (d desk) promote() {
	d.push("promoted", 40, "latest", "standard", "trailing")
	newest := d.push("promoted", 1)
	d.trackSet("promoted", "suspend: true")
	d.visit("/tracks/default/promoted")
	d.press("Preview a move by hand today, to " + newest)
	d.press("Ask for these moves")
	d.comesToShow("The promotion has succeeded")

	// With nothing left to move, a promotion that is approved all the same is no success.
	d.apply("kind: ServiceAccount\nmetadata: {name: asker}",
		"kind: Role\nmetadata: {name: asker}\nspec: {rules: [{verbs: [create], kinds: [Promotion]}]}",
		"kind: RoleBinding\nmetadata: {name: asker}\n"+
			"spec: {roleRef: {name: asker}, subjects: [{kind: ServiceAccount, name: asker}]}",
		"kind: ApprovalPolicy\nmetadata: {name: promotions}\nspec: {kinds: [Promotion]}")
	const promotion = "apiVersion: signalbox.dev/v1alpha1\nkind: Promotion\nspec: {trackSetRef: {name: promoted}}"
	d.server.Do(http.MethodPost, "/v0/apply", d.command("", "token", "create", "asker"), promotion)
	d.visit("/tracks/default/promoted")
	d.shows("Waits for you")
	d.press("Create Promotion")
	d.mustFollow(chromedp.Click(chromedp.CSS("#approve")))
	d.comesToShow("Approved: moved nothing")
	d.hides("Applied")
	d.holds(`!document.querySelector(".verdict.green, .note.green")`)
}

func (d desk) nextRun() {
	d.push("weekly", 40, "standard", "trailing")
	due, dueByThen := d.push("weekly", 15), d.push("weekly", 12)
	d.trackSet("weekly", fmt.Sprintf("cron: '0 12 * * %d'", time.Now().UTC().AddDate(0, 0, 4).Weekday()))
	d.visit("/tracks/default/weekly")
	d.shows("Next: "+dueByThen+", by the run of", "by hand today, to "+due)
	const row = `[...document.querySelectorAll(".stream tbody tr")].find(r => r.cells[2].querySelector(".pin.next"))`
	d.holds(row+`.cells[0].innerText.includes(%q)`, dueByThen)
	d.visit("/tracks/default/weekly/plan?track=standard")
	d.shows(due)
}
