package e2e

import (
	"net/http"
	"os"
	"regexp"
	"strings"
	"testing"
)

func expectEmptyDir(t *testing.T, dir string) {
	t.Helper()
	if left, err := os.ReadDir(dir); err != nil || len(left) > 0 {
		t.Errorf("left behind: %v %v", left, err)
	}
}

func TestTheDemoPlaysTheWholeStoryFromTheBinaryAlone(t *testing.T) {
	dir := t.TempDir()
	// The user's own settings, of which the demo must read none.
	own := []string{"SIGNALBOX_CONFIG=absent.yaml", "SIGNALBOX_DATA_DIR=mine", "SIGNALBOX_GITHUB_APP_ID=nonsense"}
	result := Command{Dir: dir, Env: append(own, "TMPDIR="+dir, "HOME="+dir, "PATH=")}.Run(t, "demo")
	if result.Code != 0 || result.Stderr != "" {
		t.Fatalf("exit code %d:\n%s%s", result.Code, result.Stdout, result.Stderr)
	}
	rest := result.Stdout
	for _, next := range []string{
		"fake", "in memory", "stand-ins", "red pull request", "✗ policy-validation", "pinned-images", "fix", "✓ policy-validation",
		"✓ Released", "✓ latest moved", "staged", "✓ standard moved", "✓ Rolled back", "demo --serve",
	} {
		var found bool
		if _, rest, found = strings.Cut(rest, next); !found {
			t.Fatalf("%q is missing, or out of order:\n%s", next, result.Stdout)
		}
	}
	expectEmptyDir(t, dir)
}

func TestTheDemoKeepsServingUntilItIsStopped(t *testing.T) {
	s := StartDemo(t)
	token := regexp.MustCompile(`SIGNALBOX_TOKEN=(\w+)`).FindStringSubmatch(s.Log())
	if token == nil {
		t.Fatalf("no token in:\n%s", s.Log())
	}
	if history := s.Client(token[1], "").Run(t, "release", "history", "shop"); !strings.Contains(history.Stdout, "rolled back") {
		t.Errorf("got the history %+v", history)
	}
	if status, page := s.Do(http.MethodGet, "/", token[1], ""); status != http.StatusOK || !strings.Contains(page, "stand-ins") {
		t.Errorf("the first page does not say that it is a demo: %d %s", status, page)
	}
	if code := s.Stop(); code != 0 {
		t.Errorf("exit code %d:\n%s", code, s.Log())
	}
	expectEmptyDir(t, s.DataDir)
}

func TestTheDemoStaysOnLoopback(t *testing.T) {
	if result := (Command{}).Run(t, "demo", "--listen", ":0"); result.Code != 2 || !strings.Contains(result.Stderr, "127.0.0.1") {
		t.Errorf("got %+v", result)
	}
}
