package setup

import (
	"bytes"
	"context"
	"encoding/json"
	"html"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/signalbox-dev/signalbox/config"
	"github.com/signalbox-dev/signalbox/internal/platform/github"
	"github.com/signalbox-dev/signalbox/internal/sim/githubtest"
	"github.com/signalbox-dev/signalbox/internal/sim/githubtest/strict"
)

const home = "http://127.0.0.1:8080"

// run is a setup that waits for its browser.
type run struct {
	*testing.T
	Setup
	hub     *githubtest.Server
	address string
	stop    context.CancelFunc
	done    chan struct{}
	result  Result
	err     error
}

func start(t *testing.T, options githubtest.Options, organization string) *run {
	r := &run{T: t, hub: strict.Start(t, options), done: make(chan struct{})}
	r.Setup = Setup{
		GitHub: must(github.NewRegistrar(r.hub.URL)), GitHubURL: r.hub.URL, Organization: organization, Manifest: must(AppManifest()),
		Server: Addresses{Home: home, Webhook: home + "/hook", SignIn: home + "/back"}, Files: FilesFor(filepath.Join(t.TempDir(), "new", "a: b.yaml")),
	}
	if err := r.Files.Prepare(); err != nil {
		t.Fatal(err)
	}
	ctx, stop := context.WithCancel(t.Context())
	announced := make(chan string)
	go func() {
		defer close(r.done)
		r.result, r.err = r.Serve(ctx, must(net.Listen("tcp", "127.0.0.1:0")), func(address string) { announced <- address })
	}()
	r.address, r.stop = <-announced, stop
	return r
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func (r *run) visit(address string, status int, texts ...string) string {
	r.Helper()
	response := must(http.Get(address))
	defer func() { _ = response.Body.Close() }()
	body := string(must(io.ReadAll(response.Body)))
	if response.StatusCode != status || slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(body, text) }) {
		r.Fatalf("want %d with %q, got %d:\n%s", status, texts, response.StatusCode, body)
	}
	return body
}

func (r *run) form() (action, manifest string) {
	found := regexp.MustCompile(`(?s)action="(.*?)".*name="manifest" value="(.*?)"`).FindStringSubmatch(r.visit(r.address, http.StatusOK))
	return html.UnescapeString(found[1]), html.UnescapeString(found[2])
}

// confirm submits the form, and returns where GitHub sends the browser.
func (r *run) confirm() string {
	action, manifest := r.form()
	browser := http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	response := must(browser.PostForm(action, url.Values{"manifest": {manifest}}))
	defer func() { _ = response.Body.Close() }()
	return must(response.Location()).String()
}

// expectWorking loads the files as the server does, and signs in to GitHub with them.
func (r *run) expectWorking(result Result, err error) *config.Config {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
	for _, file := range []string{result.Files.Config, result.Files.Key} {
		if mode := must(os.Stat(file)).Mode(); mode != 0o600 {
			r.Errorf("%s has mode %v", file, mode)
		}
	}
	cfg := must(config.Load(config.Sources{File: result.Files.Config}))
	app := must(github.NewApp(github.Config{URL: cfg.GitHub.URL, AppID: cfg.GitHub.AppID, PrivateKeys: must(cfg.GitHub.PrivateKeys())}))
	if _, err := app.Identity(r.Context()); err != nil || cfg.PublicURL != home || len(cfg.AdminToken) < 32 {
		r.Errorf("%v with %+v", err, cfg)
	}
	return cfg
}

func (r *run) wait() (Result, error) {
	<-r.done
	return r.result, r.err
}

func expectError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("want an error with %q, got %v", text, err)
	}
}

func TestTheBuiltInManifestIsAppYML(t *testing.T) {
	if !bytes.Equal(appYAML, must(os.ReadFile("../../../app.yml"))) {
		t.Error("app.yml has changed; run go generate ./internal/server/setup")
	}
}

func TestRegistrationGivesAConfigurationThatWorks(t *testing.T) {
	for name, c := range map[string]struct {
		enterprise         bool
		organization, form string
	}{
		"for a person":         {false, "", "/settings/apps/new?"},
		"for an organisation":  {false, "acme", "/organizations/acme/settings/apps/new?"},
		"on Enterprise Server": {true, "acme", "/organizations/acme/settings/apps/new?"},
	} {
		t.Run(name, func(t *testing.T) {
			r := start(t, githubtest.Options{Enterprise: c.enterprise}, c.organization)
			action, manifest := r.form()
			for _, part := range []string{`"callback_urls":["` + home + `/back"]`, `"url":"` + home + `/hook"`, `"checks":"write"`, `"merge_group"`, `"public":false`} {
				if !strings.HasPrefix(action, r.hub.URL+c.form) || !strings.Contains(manifest, part) {
					t.Errorf("want %s sent to %s, got %s to %s", part, c.form, manifest, action)
				}
			}
			shown := r.visit(r.confirm(), http.StatusOK, "is registered", "/installations/new")
			cfg := r.expectWorking(r.wait())
			if r.result.Files != r.Files || len(r.result.Notes) > 0 || cfg.GitHub.ClientID != githubtest.ClientID || cfg.GitHub.ClientSecret != githubtest.ClientSecret {
				t.Errorf("got %+v and %+v", r.result, cfg.GitHub)
			}
			if strings.Contains(shown, string(cfg.GitHub.WebhookSecret)) || strings.Contains(shown, githubtest.ClientSecret) {
				t.Error("the page shows a secret")
			}
		})
	}
}

func TestOnlyTheBrowserWithTheStateIsHeard(t *testing.T) {
	r := start(t, githubtest.Options{}, "")
	back := r.confirm()
	root, state, _ := strings.Cut(r.address, "?")
	if strings.Contains(r.visit(root, http.StatusForbidden), state) {
		t.Error("the refusal gives the state away")
	}
	r.visit(strings.Replace(back, "state=", "state=other", 1), http.StatusForbidden, "Open the one that it printed")
	r.visit(root+"registered?"+state, http.StatusBadRequest, "no code")
	r.visit(back, http.StatusOK)
	r.expectWorking(r.wait())
}

func TestAnOutageLeavesTheCodeForAReload(t *testing.T) {
	r := start(t, githubtest.Options{}, "")
	back := r.confirm()
	r.hub.Inject(githubtest.Fault{Match: "conversions", Times: 1})
	r.visit(back, http.StatusBadGateway, "reloading this page")
	r.visit(back, http.StatusOK)
	r.expectWorking(r.wait())
}

func TestARefusedCodeEndsSetupAndWritesNothing(t *testing.T) {
	r := start(t, githubtest.Options{}, "")
	r.visit(strings.Replace(r.confirm(), "code=", "code=old", 1), http.StatusBadGateway)
	_, err := r.wait()
	expectError(t, err, "wrong, used or over an hour old")
	if left := must(os.ReadDir(filepath.Dir(r.Files.Config))); len(left) > 0 {
		t.Errorf("left %v", left)
	}
}

func TestAStoppedRunIsFinishedWithItsCode(t *testing.T) {
	r := start(t, githubtest.Options{}, "")
	back := r.confirm()
	r.stop()
	_, err := r.wait()
	expectError(t, err, "--code")
	r.expectWorking(r.Finish(t.Context(), " "+back+"\n"))
	_, err = r.Finish(t.Context(), back)
	expectError(t, err, "used")
}

func TestAnInterruptDoesNotDropTheSecrets(t *testing.T) {
	r := start(t, githubtest.Options{}, "")
	back := r.confirm()
	arrived, release := r.hub.Hold("conversions")
	ctx, leave := context.WithCancel(t.Context())
	go func() {
		<-arrived
		leave()
		r.stop()
		release()
	}()
	if response, err := http.DefaultClient.Do(must(http.NewRequestWithContext(ctx, http.MethodGet, back, nil))); err == nil {
		_ = response.Body.Close()
	}
	r.expectWorking(r.wait())
}

func TestAFileThatAppearsMeanwhileIsKeptAndSoAreTheSecrets(t *testing.T) {
	r := start(t, githubtest.Options{}, "")
	if err := create(r.Files.Config, "mine"); err != nil {
		t.Fatal(err)
	}
	r.visit(r.confirm(), http.StatusOK, "went elsewhere")
	r.expectWorking(r.wait())
	if _, err := os.Stat(r.Files.Key); err == nil || string(must(os.ReadFile(r.Files.Config))) != "mine" {
		t.Error("the file was overwritten, or a key was left beside it")
	}
}

func TestSecretsThatCanGoNowhereAreSaidToBeLost(t *testing.T) {
	r := start(t, githubtest.Options{}, "")
	t.Setenv("TMPDIR", filepath.Dir(r.Files.Config))
	if err := os.Remove(os.TempDir()); err != nil {
		t.Fatal(err)
	}
	r.visit(r.confirm(), http.StatusBadGateway)
	_, err := r.wait()
	expectError(t, err, "make a new key, client secret and webhook secret at "+r.hub.URL+"/settings/apps/signalbox")
}

func TestPrepareRefusesWhatExists(t *testing.T) {
	for name, place := range map[string]func(Files) error{
		"a configuration": func(f Files) error { return create(f.Config, "mine") },
		"a key":           func(f Files) error { return create(f.Key, "mine") },
		"a dangling link": func(f Files) error { return os.Symlink("absent", f.Key) },
	} {
		t.Run(name, func(t *testing.T) {
			files := FilesFor(filepath.Join(t.TempDir(), "signalbox.yaml"))
			if err := place(files); err != nil {
				t.Fatal(err)
			}
			expectError(t, files.Prepare(), "overwrites nothing")
			if left := must(os.ReadDir(filepath.Dir(files.Config))); len(left) != 1 {
				t.Errorf("left %v", left)
			}
		})
	}
}

func TestATokenGoesOnlyToAServerThatAsksForOne(t *testing.T) {
	sent := make(chan string, 1)
	r := start(t, githubtest.Options{Observe: func(e githubtest.Exchange) { sent <- e.Request.Header.Get("Authorization") }}, "")
	refusal := githubtest.Fault{Match: "conversions", Status: http.StatusUnauthorized, Times: 1}
	r.hub.Inject(refusal)
	_, err := r.Finish(t.Context(), r.confirm())
	expectError(t, err, TokenVariable)

	r.GitHub.Token = "mine"
	for _, want := range []string{"", "Bearer mine"} {
		if _, err := r.Finish(t.Context(), r.confirm()); err != nil || <-sent != want {
			t.Errorf("want %q sent; %v", want, err)
		}
		r.hub.Inject(refusal)
	}
}

func TestAMissingWebhookSecretIsMadeUp(t *testing.T) {
	r := start(t, githubtest.Options{}, "")
	reply := must(json.Marshal(map[string]any{"id": githubtest.AppID, "pem": string(r.hub.PrivateKey()), "webhook_secret": nil}))
	r.hub.Inject(githubtest.Fault{Match: "conversions", Status: http.StatusCreated, Body: string(reply)})
	r.visit(r.confirm(), http.StatusOK, "Copy github.webhookSecret")
	r.expectWorking(r.wait())
}
