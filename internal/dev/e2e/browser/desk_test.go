package browser

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/signalbox-dev/signalbox/internal/dev/e2e"
	"github.com/signalbox-dev/signalbox/internal/resource"
	"github.com/signalbox-dev/signalbox/internal/sim/githubtest"
	"github.com/signalbox-dev/signalbox/internal/sim/githubtest/strict"
	"github.com/signalbox-dev/signalbox/internal/sim/ocitest"
)

// desk is a browser on a server whose GitHub and registry the test drives.
type desk struct {
	tab
	server   *e2e.Server
	hub      *githubtest.Server
	registry *ocitest.Registry
}

// TestAnIncident starts from an empty server. Each step makes its own project, target or track set there.
func TestAnIncident(t *testing.T) {
	program, hub := chromium(t), strict.Start(t, githubtest.Options{})
	registry, err := ocitest.Start(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(registry.Close)
	server := e2e.Start(t, e2e.Options{GitHub: hub})
	b := openBrowser(t, program, server.URL)
	b.emulate(1200, "light")
	b.signInWith(e2e.AdminToken)
	for _, step := range []struct {
		name string
		run  func(desk)
	}{
		{"an empty server and an unknown address", desk.emptyServer},
		{"a freeze that has run out can be made again", desk.freezeAgain},
		{"each hold has its own button", desk.liftOneHold},
		{"a rollback is confirmed first", desk.confirmRollback},
		{"a run takes the changes that were seen", desk.startWhatWasSeen},
		{"a promotion says what it did", desk.promote},
		{"a track names what its next run takes", desk.nextRun},
		{"the grid follows the branch and its changes", desk.grid},
		{"a large grid keeps its names and its filters", desk.largeGrid},
		{"an approval is offered to those whom it names", desk.approve},
		{"a page says that it has lost the server", desk.loseServer},
	} {
		b.run(step.name, func(b tab) { step.run(desk{b, server, hub, registry}) })
	}
}

func (b tab) signInWith(token string) {
	b.Helper()
	b.visit("/login")
	b.enter("[name=token]", token)
	b.press("Sign in with a token")
}

// command runs one as the administrator.
func (d desk) command(stdin string, args ...string) string {
	d.Helper()
	result := d.server.Client(e2e.AdminToken, stdin).Run(d, args...)
	if result.Code != 0 {
		d.Fatalf("%v: %+v", args, result)
	}
	return strings.TrimSpace(result.Stdout)
}

// apply takes documents without their apiVersion.
func (d desk) apply(documents ...string) {
	d.Helper()
	for _, document := range documents {
		d.post("/v0/apply", "apiVersion: "+resource.APIVersion+"\n"+document)
	}
}

func (d desk) post(path, body string) {
	d.Helper()
	status, reply := d.server.Do(http.MethodPost, path, e2e.AdminToken, body)
	if status != http.StatusOK || strings.Contains(reply, `"failed"`) {
		d.Fatalf("%s: %d %s", path, status, reply)
	}
}

// project makes one with its repository, and returns that.
func (d desk) project(name string) *githubtest.Repo {
	repo := d.hub.CreateRepo("acme/"+name, githubtest.Files{"README.md": ""})
	const project = "kind: Project\nmetadata: {name: %s}\n" +
		"spec: {repository: acme/%[1]s, mode: release-gated, requiredChecks: [ci]}"
	d.apply(fmt.Sprintf(project, name))
	return repo
}

// releases records v1 and then v2 of a target, each active in its turn.
func (d desk) releases(repo *githubtest.Repo, target string) {
	for _, version := range []string{"v1", "v2"} {
		commit := repo.Commit("main", version, githubtest.Files{"pins, old and new.yaml": "tag: " + version})
		const release = "kind: Release\nconfig: {targetName: %s, revisions: " +
			"[{name: source, type: git, source: %s, id: '%s', metadata: {tags: [%s]}}]}"
		document := "apiVersion: " + resource.APIVersion + "\n" +
			fmt.Sprintf(release, target, repo.FullName(), commit, version)
		objects, err := resource.Decode("release", []byte(document))
		if err != nil {
			d.Fatal(err)
		}
		recorded, _ := objects[0].(*resource.Release)
		recorded.Default()
		d.post("/v0/apply", document)
		d.command("", "release", "activate", recorded.Metadata.Name)
	}
}

// push adds a release of some days ago to the registry, and returns its version.
func (d desk) push(repository string, daysAgo int, tags ...string) string {
	version := time.Now().UTC().AddDate(0, 0, -daysAgo).Format("06.01.02-1")
	_, err := d.registry.Push(d.Context(), repository, ocitest.Image{Content: version}, append(tags, version)...)
	if err != nil {
		d.Fatal(err)
	}
	return version
}

func (d desk) emptyServer() {
	for _, section := range []string{"", "checks", "trains", "releases", "tracks", "approvals"} {
		d.visit("/" + section)
		d.holds(`document.querySelector(".empty")`)
		d.looksRight("empty-" + section)
	}
	if status := d.follow(chromedp.Navigate(d.site + "/train/shop")); status != http.StatusNotFound {
		d.Errorf("an unknown address has the status %d", status)
	}
	d.shows("no page at this address", "Trains", "Sign out")
	d.looksRight("unknown")
}

func (d desk) loseServer() {
	d.project("lost")
	d.command("", "release", "freeze", "lost", "--for", "1h", "--reason", "stocktaking")
	d.visit("/trains/default/lost")
	d.hides("out of date")
	d.server.Kill()
	d.comesToShow("may be out of date")
	d.shows("stocktaking")
}
