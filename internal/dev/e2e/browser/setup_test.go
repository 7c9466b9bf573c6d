package browser

import (
	"bufio"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/signalbox-dev/signalbox/internal/dev/e2e"
	"github.com/signalbox-dev/signalbox/internal/dev/testenv"
	"github.com/signalbox-dev/signalbox/internal/sim/githubtest"
	"github.com/signalbox-dev/signalbox/internal/sim/githubtest/strict"
)

// launch runs the binary in a directory until the test ends, with no settings but its arguments.
func launch(t *testing.T, dir string, args ...string) (*exec.Cmd, *bufio.Scanner) {
	command := exec.CommandContext(t.Context(), testenv.Binary(t), args...)
	command.Dir, command.Env, command.Stderr = dir, []string{"TMPDIR=" + t.TempDir()}, t.Output()
	out, err := command.StdoutPipe()
	if err == nil {
		err = command.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = command.Wait() }) // It was killed, or has been waited for.
	return command, bufio.NewScanner(out)
}

func TestFromSetupToTheFirstCheck(t *testing.T) {
	program := testenv.Tool(t, "chromium", "chromium-browser", "google-chrome")
	hub, dir, address := strict.Start(t, githubtest.Options{}), t.TempDir(), testenv.FreeAddress(t)
	shop := hub.CreateRepo("acme/gitops-shop", e2e.AppFiles())
	hub.CreateRepo("acme/gitops-prod-1", e2e.PolicyFiles("Deny"))

	setup, lines := launch(t, dir, "setup", "--github-url", hub.URL, "--public-url", "http://"+address, "--org", "acme")
	for lines.Scan() && !strings.Contains(lines.Text(), "?state=") {
		t.Log(lines.Text())
	}
	b := openBrowser(t, program, strings.TrimSpace(lines.Text()))
	b.visit("")
	b.shows("acme", "checks: write", address+"/api/github/hook")
	b.photograph("setup")
	b.press("Continue to GitHub")
	b.shows("is registered")
	if err := setup.Wait(); err != nil {
		t.Fatal(err)
	}

	config := filepath.Join(dir, "signalbox.yaml")
	launch(t, dir, "serve", "--config", config, "--listen", address)
	b.site = "http://" + address
	testenv.Eventually(t, "the server to be ready", func() bool {
		response, err := http.Get(b.site + "/readyz")
		return err == nil && response.Body.Close() == nil && response.StatusCode == http.StatusOK
	})
	pull := shop.OpenPull(githubtest.PullOptions{Author: "author", Files: e2e.Image("latest")})
	run := strict.Concluded(t, shop, pull.Head(), "policy-validation", 1)
	b.visit(strings.TrimPrefix(run.DetailsURL, b.site))
	b.signInAs(githubtest.Maintainer)
	b.shows("pinned-images")

	hub.Flush()
	doctor := e2e.Command{}.Run(t, "doctor", "--config", config)
	if doctor.Code != 0 || !strings.Contains(doctor.Stdout, "was accepted") || !strings.Contains(doctor.Stdout, "cluster prod-1") {
		t.Errorf("doctor exited %d:\n%s%s", doctor.Code, doctor.Stdout, doctor.Stderr)
	}
	if _, err := os.Stat(filepath.Join(dir, "signalbox-data")); err != nil {
		t.Errorf("the data is not beside the configuration: %v", err)
	}
}
