package browser

import (
	"net/http"
	"strings"

	"github.com/chromedp/chromedp"

	"github.com/signalbox-dev/signalbox/internal/dev/e2e"
	"github.com/signalbox-dev/signalbox/internal/dev/testenv"
	"github.com/signalbox-dev/signalbox/internal/predict"
	"github.com/signalbox-dev/signalbox/internal/sim/githubtest"
	"github.com/signalbox-dev/signalbox/internal/sim/githubtest/strict"
)

func (d desk) freeze(reason string) {
	d.Helper()
	d.click("#freeze summary")
	d.enter("#freeze [name=reason]", reason)
	d.press("Freeze")
}

func (d desk) freezeAgain() {
	d.project("thawed")
	d.command("", "release", "freeze", "thawed", "--for", "2s", "--reason", "stocktaking")
	d.visit("/trains/default/thawed")
	d.comesToShow("Freeze this project")
	d.hides("stocktaking", "Lift")
	d.freeze("once more")
	d.shows("The project is frozen", "once more")
}

func (d desk) liftOneHold() {
	d.withoutScripts()
	const train = "/trains/default/held"
	d.releases(d.project("held"), "held")
	d.rollBackByHand("held")
	d.visit(train)
	d.freeze("an incident")
	d.command("", "release", "freeze", "held", "--for", "1d", "--reason", "another incident")
	d.isRefused("Lift the freeze", http.StatusConflict, "has changed since you looked")
	d.press("Go back")
	d.shows("another incident", "Lift the pause")
	d.looksRight("holds")
	d.press("Lift the freeze")
	d.shows("The freeze is lifted, but releases are still held", "Paused")
	d.hides("Frozen")
	d.press("Lift the pause")
	d.shows("no other hold is left")
}

func (d desk) beginRollback(target, method string) {
	d.Helper()
	d.visit("/releases/default/" + target)
	d.click(".timeline li:last-child summary")
	d.holds(`!document.querySelector("[name=method]:checked")`)
	d.enter("details[open] [name=reason]", "it leaks")
	d.click("details[open] [value=" + method + "]")
}

func (d desk) rollBackByHand(target string) {
	d.Helper()
	d.beginRollback(target, "manual")
	d.press("Review the rollback")
	d.press("Roll back to v1")
}

func (d desk) confirmRollback() {
	repo := d.project("leaky")
	d.releases(repo, "leaky")
	d.beginRollback("leaky", "deployment")
	d.enter("details[open] [name=repository]", "acme/leaky")
	d.isRefused("Review the rollback", http.StatusBadRequest, "Nothing was rolled back", "is for the method pullRequest")
	d.click("[value=pullRequest]")
	d.isRefused("Review the rollback", http.StatusBadRequest, "name the files that hold the pins")
	d.looksRight("rollback-refused")
	d.enter("[name=paths]", "pins, old and new.yaml")
	d.press("Review the rollback")
	d.holds(`/From\s+v2[^]*To\s+v1[^]*How\s+A pull request in acme.leaky/.test(document.body.innerText)`)
	if len(repo.Deployments())+len(repo.Pulls()) > 0 {
		d.Fatal("something was done before the rollback was confirmed")
	}
	d.press("Roll back to v1")
	d.holds(`!document.querySelector("#notice.green")`)

	// What is being typed outlives the page's updates.
	d.click(".timeline li:last-child [id^=reject] summary")
	d.enter("details[open] [name=reason]", "half a thou")
	d.holds(`document.querySelector("#notice")`)
	testenv.Eventually(d, "the pull request", func() bool { return len(repo.Pulls()) == 1 })
	repo.Pulls()[0].Close()
	d.comesToShow("The rollback has failed")
	d.holds(`document.querySelector("#notice.red") && !document.querySelector("[data-under-way]")`)
	ask(d.tab, chromedp.KeyEvent("ght"))
	d.press("Reject v1")
	d.shows("Rejected by admin: half a thought", "Take the rejection back")
}

func (d desk) startWhatWasSeen() {
	repo := d.project("moving")
	open := func(title, conclusion string) *githubtest.Pull {
		pull := repo.OpenPull(githubtest.PullOptions{Title: title, Files: githubtest.Files{title: title}})
		repo.AddCheckRun(pull.Head(), "ci", conclusion)
		strict.Concluded(d, repo, pull.Head(), predict.Name, 1)
		return pull
	}
	ready := open("Ready", "success")
	open("Broken", "failure")
	open("Parked", "success").SetLabels("hold")
	d.visit("/trains/default/moving")
	d.comesToShow("Parked")
	d.shows("Ready", "It is failing ci", "Left out")
	d.looksRight("changes")
	repo.AddCheckRun(ready.Push(githubtest.Files{"Ready": "unseen"}), "ci", "success")
	before := repo.Resolve("main")
	d.press("Release 1 green change")
	d.comesToShow("The run has failed")
	if repo.Resolve("main") != before {
		d.Error("a commit that nobody saw was released")
	}
}

func (d desk) approve() {
	d.releases(d.project("guarded"), "guarded")
	tokens := map[string]string{}
	d.apply("kind: Role\nmetadata: {name: all}\nspec: {rules: [{verbs: [get, list, approve], kinds: ['*']}]}")
	for _, name := range []string{"named", "unnamed"} {
		d.apply("kind: ServiceAccount\nmetadata: {name: "+name+"}", "kind: RoleBinding\nmetadata: {name: "+name+"}\n"+
			"spec: {roleRef: {name: all}, subjects: [{kind: ServiceAccount, name: "+name+"}]}")
		tokens[name] = d.command("", "token", "create", name)
	}
	d.apply("kind: ApprovalPolicy\nmetadata: {name: rollbacks}\n" +
		"spec: {kinds: [Rollback], approvers: [{kind: ServiceAccount, name: named}]}")
	d.rollBackByHand("guarded")
	d.shows("Nothing has changed yet", "From v2 to v1")
	d.holds(`!document.querySelector(".green, nav .count")`)
	request := evaluate[string](d.tab, "location.pathname")
	defer d.signInWith(e2e.AdminToken)

	d.signInWith(tokens["unnamed"])
	d.visit(request)
	d.shows("is not among the approvers")
	d.holds(`!document.querySelector("#decide, nav .count")`)

	d.signInWith(tokens["named"])
	d.visit("/releases/default/guarded")
	d.shows("Waits for you", "from v2 to v1")
	d.holds(`parseInt(document.querySelector("nav .count").innerText) === 1`)
	d.looksRight("waiting")
	d.press("Create Rollback")
	longest := strings.Repeat("é", evaluate[int](d.tab, `document.querySelector("textarea").maxLength`))
	d.holds(`document.querySelector("textarea").value = %q`, longest)
	d.mustFollow(chromedp.Click(chromedp.CSS("#approve")))
	d.shows("Approved: ", longest)
	d.holds(`!document.querySelector(".verdict.green, nav .count")`)
}
