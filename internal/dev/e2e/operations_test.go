package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/signalbox-dev/signalbox/internal/dev/testenv"
	"github.com/signalbox-dev/signalbox/internal/sim/githubtest"
	"github.com/signalbox-dev/signalbox/internal/sim/githubtest/strict"
)

func onBothDatabases(t *testing.T, test func(t *testing.T, database string)) {
	t.Run("sqlite", func(t *testing.T) { test(t, "") })
	t.Run("postgres", func(t *testing.T) { test(t, testenv.Postgres(t)) })
}

func mustAnswer(t *testing.T, s *Server, method, path, content string) string {
	t.Helper()
	status, body := s.Do(method, path, AdminToken, content)
	if status != http.StatusOK {
		t.Fatalf("%s %s: %d %s", method, path, status, body)
	}
	return body
}

func accountNamed(name string) string {
	return "apiVersion: signalbox.dev/v1alpha1\nkind: ServiceAccount\nmetadata: {name: " + name + "}\n"
}

func TestServeReportsOnItselfAndStopsInOrder(t *testing.T) {
	private := testenv.FreeAddress(t)
	s := Start(t, Options{Env: []string{"SIGNALBOX_METRICS_LISTEN=" + private}, Config: "log: {level: debug}"})
	mustAnswer(t, s, http.MethodGet, "/healthz", "")
	if s.Metrics()["go_goroutines"] > 0 {
		t.Error("the metrics are on the public address too")
	}
	metrics := (&Server{t: t, URL: "http://" + private}).Metrics()
	if metrics[`signalbox_http_request_seconds_count{route="GET /healthz",status="200"}`] != 1 || !strings.Contains(fmt.Sprint(metrics), "signalbox_queue_depth") {
		t.Errorf("metrics = %v", metrics)
	}
	if code := s.Stop(); code != 0 {
		t.Errorf("SIGTERM gave the exit code %d", code)
	}
	for line := range strings.Lines(s.Log()) {
		var entry struct{ Level, Msg string }
		if err := json.Unmarshal([]byte(line), &entry); err != nil || entry.Msg == "" || entry.Level == "ERROR" || strings.Contains(line, AdminToken) {
			t.Errorf("logged %s", line)
		}
	}
}

func TestServeRefusesABadSettingBeforeItTouchesAnything(t *testing.T) {
	dir := t.TempDir()
	writeFile(t, dir, "signalbox.yaml", []byte("listen: 127.0.0.1:0\nretension: {}\n"))
	result := Command{Dir: dir}.Run(t, "serve", "--config", "signalbox.yaml")
	if made, _ := filepath.Glob(filepath.Join(dir, "*")); result.Code != 2 || !strings.Contains(result.Stderr, `signalbox.yaml: line 2: unknown key "retension"`) || len(made) != 1 {
		t.Errorf("got %+v and the files %v", result, made)
	}
}

func TestAReplicaRidesOutADatabaseOutage(t *testing.T) {
	postgres := testenv.StartPostgres(t)
	stays, leaves := Start(t, Options{Database: postgres.URL}), Start(t, Options{Database: postgres.URL})
	postgres.Stop()
	mustAnswer(t, stays, http.MethodGet, "/healthz", "")
	if status, _ := stays.Get("/readyz"); status != http.StatusServiceUnavailable {
		t.Errorf("with no database, /readyz gives %d", status)
	}
	if code := leaves.Stop(); code != 0 {
		t.Errorf("with no database, SIGTERM gave the exit code %d", code)
	}
	postgres.Start()
	mustAnswer(t, stays, http.MethodGet, "/readyz", "")
	mustAnswer(t, stays, http.MethodPost, "/v0/apply", accountNamed("after"))
}

func TestEveryAcknowledgedWriteSurvivesAKillInMidStream(t *testing.T) {
	onBothDatabases(t, func(t *testing.T, database string) {
		s := Start(t, Options{Database: database})
		acknowledged := make(chan string, 10_000)
		var writers sync.WaitGroup
		for writer := range 4 {
			writers.Go(func() {
				for i := range cap(acknowledged) / 4 {
					name := fmt.Sprintf("a%d-%d", writer, i)
					if status, _ := s.Do(http.MethodPost, "/v0/apply", AdminToken, accountNamed(name)); status != http.StatusOK {
						return
					}
					acknowledged <- name
				}
			})
		}
		testenv.Eventually(t, "a hundred writes", func() bool { return len(acknowledged) >= 100 })
		s.Kill()
		writers.Wait()
		close(acknowledged)
		s.Restart()
		for name := range acknowledged {
			mustAnswer(t, s, http.MethodGet, "/v0/serviceaccounts/"+name, "")
		}
	})
}

func TestABackupOfARunningServerRestoresIntoTheOtherDatabase(t *testing.T) {
	onBothDatabases(t, func(t *testing.T, database string) {
		old := Start(t, Options{Database: database})
		mustAnswer(t, old, http.MethodPost, "/v0/apply", accountNamed("ci"))
		token := strings.TrimSpace(old.Client(AdminToken, "").Run(t, "token", "create", "ci").Stdout)
		from, to, options := "--database="+database, "--data-dir="+t.TempDir(), Options{}
		if options.Args = []string{to}; database == "" {
			options = Options{Database: testenv.Postgres(t)}
			from, to = "--data-dir="+old.DataDir, "--database="+options.Database
		}
		for _, step := range []struct {
			args []string
			code int
			says string
		}{
			{[]string{"monday", from}, 0, "Backed up"},
			{[]string{"monday", from}, 1, "overwrites nothing"},
			{[]string{"--restore", "monday", from}, 1, "signalbox"},
			{[]string{"--restore", "monday", to}, 0, "Restored"},
		} {
			result := Command{Dir: filepath.Dir(old.DataDir)}.Run(t, append([]string{"backup"}, step.args...)...)
			if result.Code != step.code || !strings.Contains(result.Stderr, step.says) {
				t.Fatalf("backup %v: %+v", step.args, result)
			}
		}
		restored := Start(t, options)
		for _, path := range []string{"/v0/serviceaccounts/ci", "/v0/audit"} {
			if got, want := mustAnswer(t, restored, http.MethodGet, path, ""), mustAnswer(t, old, http.MethodGet, path, ""); got != want {
				t.Errorf("%s is\n%s\nbut was\n%s", path, got, want)
			}
		}
		if result := restored.Client(token, "").Run(t, "whoami"); !strings.Contains(result.Stdout, "ci") {
			t.Errorf("the token no longer works: %+v", result)
		}
		mustAnswer(t, restored, http.MethodPost, "/v0/apply", accountNamed("later"))
	})
}

func TestTheSecretAndTheKeyRotateWithoutALostCheck(t *testing.T) {
	hub := strict.Start(t, githubtest.Options{})
	g := gitops{hub: hub, shop: hub.CreateRepo("acme/gitops-shop", AppFiles()), cluster: hub.CreateRepo("acme/gitops-prod-1", PolicyFiles("Deny"))}
	retired := writeFile(t, t.TempDir(), "old.pem", hub.PrivateKey())
	if err := hub.RotateKey(); err != nil {
		t.Fatal(err)
	}
	current := writeFile(t, t.TempDir(), "new.pem", hub.PrivateKey())
	g.Server = Start(t, Options{
		Args: []string{"--github-url", hub.URL, "--github-app-id", fmt.Sprint(githubtest.AppID), "--github-private-key-file", retired, "--github-private-key-file", current},
		Env:  []string{"SIGNALBOX_GITHUB_WEBHOOK_SECRET=new", "SIGNALBOX_GITHUB_PREVIOUS_WEBHOOK_SECRET=old"},
	})
	for _, secret := range []string{"old", "new", "other"} {
		hub.SetWebhook(g.HookURL, secret)
		event := githubtest.Event{GUID: secret, Type: "ping", Payload: []byte("{}")}
		if status := hub.Send(t.Context(), event).Status; (status == http.StatusUnauthorized) != (secret == "other") {
			t.Errorf("the %s secret got %d", secret, status)
		}
		if secret != "other" {
			g.expect(g.shop.OpenPull(githubtest.PullOptions{Files: Image(secret)}).Head(), 1, "success")
		}
	}
}

func TestVersionNamesTheEngines(t *testing.T) {
	var versions map[string]string
	if err := json.Unmarshal([]byte(Command{}.Run(t, "version", "-o", "json").Stdout), &versions); err != nil {
		t.Fatal(err)
	}
	text := Command{}.Run(t, "version").Stdout
	for _, part := range []string{"version", "kubernetes", "kyverno", "helm", "kustomize"} {
		if versions[part] == "" || !strings.Contains(text, versions[part]) {
			t.Errorf("%s is %q in\n%s", part, versions[part], text)
		}
	}
}
