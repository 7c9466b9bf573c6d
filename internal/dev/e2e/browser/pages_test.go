package browser

import (
	_ "embed"
	"net/http"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/signalbox-dev/signalbox/internal/dev/e2e"
)

//go:embed flaws.js
var flaws string

func (b tab) signInAs(login string) {
	b.Helper()
	b.press("Sign in with GitHub")
	b.press(login)
	b.shows("user:" + login)
}

// TestThePages is one visit: each step starts where the one before has left the server.
func TestThePages(t *testing.T) {
	b := openBrowser(t, chromium(t), e2e.StartDemo(t).URL)
	b.emulate(1200, "light")
	b.visit("/trains/default/shop")
	b.photograph("signin")
	b.signInAs("maintainer")
	b.shows("Paused", "Ship the new checkout")
	pages := findPages(b)

	b.run("each can be read in light, in dark and on a phone", func(b tab) { inspect(b, pages) })
	b.run("a check shows its findings and diff", func(b tab) {
		b.visit(pages["check"])
		b.shows("What merging does", "→ latest")
		b.shows("Pin the image to a version.", "pinned-images", "prod-1/live/values.yaml:2", "shop:latest", "not the pull request's newest run")
		b.visit(pages["impact"])
		b.shows("1 environment would start being refused", "acme/gitops-search", "One replica goes down")
	})
	b.run("an approval takes only the keyboard", func(b tab) { approveByKeyboard(b, pages["approval"]) })
	b.run("a rollback starts from the timeline", func(b tab) {
		b.visit(pages["timeline"])
		version := evaluate[string](b, `document.querySelector(".timeline li:last-child h2").innerText`)
		b.click(".timeline li:last-child summary")
		b.enter("details[open] [name=reason]", "It leaks <b>memory</b>")
		b.click("details[open] [value=deployment]")
		b.looksRight("rollback-form")
		b.press("Review the rollback")
		b.looksRight("rollback")
		b.press("Roll back to")
		b.shows("It leaks <b>memory</b>", "by user:maintainer")
		b.comesToShow("The rollback has succeeded")
		b.holds(`document.querySelector(".timeline .active").innerText.includes(%q)`, version)
		b.visit("/audit?subject=user:maintainer&kind=Rollback")
		b.shows("through web", "create Rollback/shop-")
	})
	b.run("a train leaves when it is told to", func(b tab) {
		b.visit("/trains/default/search")
		b.comesToShow("Rank by freshness")
		b.press("Release 1 green change")
		b.comesToShow("The run has succeeded: released #1")
	})
	b.run("an author sees one repository's checks and nothing else", func(b tab) {
		b.press("Sign out")
		b.signInAs("author")
		b.shows("acme/gitops-shop")
		b.hides("payments", "search")
		b.visit(pages["check"])
		for _, name := range []string{"impact", "train", "timeline", "tracks", "approval", "promotion"} {
			if status := b.follow(chromedp.Navigate(b.site + pages[name])); status != http.StatusForbidden {
				b.Errorf("%s has the status %d:\n%s", name, status, b.text())
			}
		}
		b.photograph("forbidden")
	})
}

func findPages(b tab) map[string]string {
	pages := map[string]string{
		"apps": "/", "checks": "/checks", "trains": "/trains", "train": "/trains/default/shop", "held": "/trains/default/payments",
		"releases": "/releases", "timeline": "/releases/default/shop", "tracksets": "/tracks", "tracks": "/tracks/default/shop",
		"plan": "/tracks/default/shop/plan", "approvals": "/approvals", "audit": "/audit?subject=user:reviewer",
	}
	for name, on := range map[string]struct{ page, link string }{
		"check":     {"/checks?repository=acme/gitops-shop", "violation"},
		"denied":    {"/", "Deny"},
		"impact":    {"/checks?repository=acme/gitops-prod-1", "start being refused"},
		"approval":  {"/approvals", "Project payments"},
		"approved":  {"/approvals", "Promotion"},
		"promotion": {"/tracks/default/shop", "shop-"},
	} {
		b.visit(on.page)
		pages[name] = b.link(on.link)
	}
	return pages
}

func inspect(b tab, pages map[string]string) {
	for name, path := range pages {
		b.visit(path)
		b.looksRight(name)
	}
}

// looksRight tries the page in three sizes and both schemes.
func (b tab) looksRight(name string) {
	b.Helper()
	for _, look := range []struct {
		name, scheme string
		width        int64
	}{{"phone", "light", 360}, {"dark", "dark", 820}, {"light", "light", 1200}} {
		b.emulate(look.width, look.scheme)
		if found := evaluate[[]string](b, "%s", flaws); len(found) > 0 {
			b.Errorf("%s, %s:\n%s", name, look.name, strings.Join(found, "\n"))
		}
		b.photograph(name + "-" + look.name)
	}
}

func approveByKeyboard(b tab, approval string) {
	tabTo := func(selector string) {
		b.Helper()
		for range 10 {
			ask(b, chromedp.KeyEvent(kb.Tab))
			if evaluate[bool](b, `document.activeElement.matches(%q) && getComputedStyle(document.activeElement).outlineStyle != "none"`, selector) {
				return
			}
		}
		b.Fatalf("the tab key does not reach %s, or its focus cannot be seen", selector)
	}
	b.visit(approval)
	b.shows("fraud-tests", "needs 1 more")
	tabTo(".skip")
	ask(b, chromedp.KeyEvent(kb.Enter))
	tabTo("textarea")
	ask(b, chromedp.KeyEvent("Agreed"))
	tabTo("[value=approve]")
	b.mustFollow(chromedp.KeyEvent(kb.Enter))
	b.shows("Applied", "Agreed")
}
