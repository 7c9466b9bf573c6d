package cli_test

import (
	"encoding/json"
	"net/http"
	"net/url"
	"os"
	"strings"
	"testing"

	"github.com/signalbox-dev/signalbox/internal/dev/testenv"
	"github.com/signalbox-dev/signalbox/internal/server/doctor"
	"github.com/signalbox-dev/signalbox/internal/server/setup"
	"github.com/signalbox-dev/signalbox/internal/sim/githubtest"
	"github.com/signalbox-dev/signalbox/internal/sim/githubtest/strict"
)

// confirmApp does a browser's part, and returns the address that GitHub sends it back to.
func confirmApp(t *testing.T, hub *githubtest.Server, server string) string {
	t.Helper()
	app, err := setup.AppManifest()
	if err != nil {
		t.Fatal(err)
	}
	manifest, _ := json.Marshal(map[string]any{
		"url": server, "redirect_url": server, "hook_attributes": map[string]string{"url": server + "/api/github/hook"},
		"default_permissions": app.Permissions, "default_events": app.Events,
	})
	browser := http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	response, err := browser.PostForm(hub.URL+"/settings/apps/new", url.Values{"manifest": {string(manifest)}})
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = response.Body.Close() }()
	return response.Header.Get("Location")
}

func TestDoctorPassesWhatSetupWrites(t *testing.T) {
	t.Chdir(t.TempDir())
	hub, server := strict.Start(t, githubtest.Options{}), "http://"+testenv.FreeAddress(t)
	hub.CreateRepo("acme/gitops-prod", githubtest.Files{
		"30-policy/Chart.yaml": checkChart, "30-policy/templates/a.yaml": checkPolicy,
	})
	line := "setup --github-url " + hub.URL + " --public-url " + server + "/ --code " + confirmApp(t, hub, server)
	registered := runCheck(t, "", line)
	registered.expect(t, 0, "App ID 4242", "signalbox.private-key.pem", "/apps/signalbox/installations/new", "signalbox doctor --config signalbox.yaml")
	runCheck(t, "", line).expect(t, 1, "signalbox.yaml exists")

	healthy := runCheck(t, "", "doctor --config signalbox.yaml")
	healthy.expect(t, 0, "cluster prod", "0 failed, 0 with a warning")
	t.Log(registered.stdout, healthy.stdout)
	if strings.Contains(registered.stdout+healthy.stdout, githubtest.ClientSecret) {
		t.Error("a secret was printed")
	}
	if files, _ := os.ReadDir("."); len(files) != 2 {
		t.Errorf("want the configuration and the key alone, got %v", files)
	}

	ailing := runCheck(t, "", "doctor --config signalbox.yaml --cluster edge -o json")
	ailing.expect(t, 1, `"status": "fail"`, "acme/gitops-edge")
	var report doctor.Report
	if err := json.Unmarshal([]byte(ailing.stdout), &report); err != nil || report.OK {
		t.Errorf("%v: %+v", err, report)
	}
	runCheck(t, "", "doctor --config absent.yaml").expect(t, 1, "FAIL", "absent.yaml", "fix: ")
	runCheck(t, "", "doctor --config signalbox.yaml --listen nowhere").expect(t, 1, "fix: write HOST:PORT", "cluster prod")
}

func TestSetupRefusesMistakesBeforeAnythingIsRegistered(t *testing.T) {
	t.Chdir(t.TempDir())
	line := "setup --github-url " + strict.Start(t, githubtest.Options{}).URL
	runCheck(t, "", line).expect(t, 2, "pass --public-url")
	runCheck(t, "", line+" --public-url example.com").expect(t, 2, "not a web address")
	runCheck(t, "", line+" --public-url https://example.com/api/github/hook").expect(t, 2, "no path")
	runCheck(t, "", line+" --public-url https://example.com --org acme/shop").expect(t, 2, "name alone")
	runCheck(t, "", line+" --public-url https://example.com --listen nowhere").expect(t, 1, "--listen")
	if files, _ := os.ReadDir("."); len(files) > 0 {
		t.Errorf("left %v", files)
	}
}
