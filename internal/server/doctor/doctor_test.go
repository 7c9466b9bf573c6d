package doctor

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/signalbox-dev/signalbox/checks/broker"
	"github.com/signalbox-dev/signalbox/config"
	"github.com/signalbox-dev/signalbox/internal/access/apply"
	"github.com/signalbox-dev/signalbox/internal/access/apply/applytest"
	"github.com/signalbox-dev/signalbox/internal/dev/registrytest"
	"github.com/signalbox-dev/signalbox/internal/dev/testenv"
	"github.com/signalbox-dev/signalbox/internal/platform/github"
	"github.com/signalbox-dev/signalbox/internal/platform/oci"
	"github.com/signalbox-dev/signalbox/internal/platform/slack"
	"github.com/signalbox-dev/signalbox/internal/platform/store"
	"github.com/signalbox-dev/signalbox/internal/platform/store/storetest"
	"github.com/signalbox-dev/signalbox/internal/predict"
	"github.com/signalbox-dev/signalbox/internal/server/setup"
	"github.com/signalbox-dev/signalbox/internal/sim/githubtest"
	"github.com/signalbox-dev/signalbox/internal/sim/githubtest/strict"
	"github.com/signalbox-dev/signalbox/internal/sim/slacktest"
)

const policy = "{apiVersion: kyverno.io/v1, kind: ClusterPolicy, metadata: {name: labels}}"

// world is a configuration that works, and all that it names.
type world struct {
	*testing.T
	Doctor
	hub      *githubtest.Server
	registry *registrytest.Registry
	chat     *slacktest.Server
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func newWorld(t *testing.T, options githubtest.Options) *world {
	w := &world{T: t, hub: strict.Start(t, options), registry: registrytest.InMemory(t), chat: slacktest.Start(t)}
	w.hub.CreateRepo("acme/gitops-prod", githubtest.Files{"30-policy/a.yaml": policy})
	w.hub.CreateRepo("acme/gitops-shop", githubtest.Files{"prod/live/values.yaml": "{}"})
	w.registry.Release("26.01.01-1")
	w.Doctor = Doctor{
		Config: &config.Config{
			PublicURL: "http://" + testenv.FreeAddress(t), AdminToken: "the-admin-token", Slack: config.Slack{Token: slacktest.Token},
			GitHub: config.GitHub{
				URL: w.hub.URL, AppID: githubtest.AppID, PrivateKey: config.Secret(w.hub.PrivateKey()), WebhookSecret: "the-webhook-secret", ClientID: githubtest.ClientID,
			},
		},
		Database: store.Options{DataDir: filepath.Join(t.TempDir(), "not", "yet")}, WebhookPath: "/hook",
		Registries: oci.New(w.registry.Options()), Images: []string{w.registry.Repository}, Slack: slack.New(w.chat.Bot()),
		Broker: func(app *github.App) *broker.Broker {
			return broker.New(app, w.Config.PolicyValidation, func(github.Repo) predict.Checker { return predict.Validator{} })
		},
		Unconfined: func() ([]string, error) { return nil, nil },
	}
	w.hub.SetWebhook(w.Config.PublicURL+"/hook", "the-webhook-secret")
	return w
}

// expect wants a line of the report with all these parts, and the verdict that its status implies.
func (w *world) expect(status Status, check topic, parts ...string) {
	w.Helper()
	report := w.Doctor.Run(w.Context())
	text := string(must(json.MarshalIndent(report, "", " ")))
	found := slices.ContainsFunc(report.Findings, func(f Finding) bool {
		return f.Status == status && f.Check == string(check) &&
			!slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(f.Message+" => "+f.Remedy, part) })
	})
	if !found || report.OK != (status != Fail) {
		w.Errorf("want %s %s with %q, got %s", status, check, parts, text)
	}
	for _, f := range report.Findings {
		if (f.Remedy != "") != (f.Status == Warn || f.Status == Fail) {
			w.Errorf("only warnings and failures have a remedy, and all of them: %+v", f)
		}
	}
	for _, secret := range []string{"the-admin-token", "the-webhook-secret", "the-password", slacktest.Token, slacktest.WebhookPath, "PRIVATE KEY", "ghs_"} {
		if strings.Contains(text, secret) {
			w.Errorf("%s is in %s", secret, text)
		}
	}
}

func (w *world) answer(match, body string) {
	w.hub.Inject(githubtest.Fault{Match: match, Status: http.StatusOK, Body: body})
}

func (w *world) deliver(status int) {
	server := httptest.NewServer(http.HandlerFunc(func(reply http.ResponseWriter, _ *http.Request) { reply.WriteHeader(status) }))
	defer server.Close()
	w.hub.SendTo(w.Context(), server.URL, githubtest.Event{GUID: "1", Type: "ping", Payload: []byte("{}")})
}

func (w *world) store(kind, spec string) {
	applytest.Apply(w, apply.New(storetest.Open(w, w.Database), apply.Options{}),
		fmt.Sprintf("{apiVersion: signalbox.dev/v1alpha1, kind: %s, metadata: {name: a, namespace: team}, spec: {%s}}", kind, spec))
}

func (w *world) keyFile(text string) {
	file := filepath.Join(w.TempDir(), "app.pem")
	if err := os.WriteFile(file, []byte(text), 0o600); err != nil {
		w.Fatal(err)
	}
	w.Config.GitHub.PrivateKeyFile = []string{file}
}

func (w *world) rotateKey() {
	if err := w.hub.RotateKey(); err != nil {
		w.Fatal(err)
	}
}

func TestAllIsWellAndNothingChanges(t *testing.T) {
	for _, enterprise := range []bool{false, true} {
		w := newWorld(t, githubtest.Options{Enterprise: enterprise})
		w.deliver(http.StatusAccepted)
		tags := w.registry.Tags()
		var text strings.Builder
		if err := w.Doctor.Run(t.Context()).Write(&text); err != nil || !strings.HasSuffix(text.String(), "\n13 ok, 0 failed, 0 with a warning, 0 not tried\n") {
			t.Errorf("%v:\n%s", err, &text)
		}
		t.Log(&text)
		if _, err := os.Stat(w.Database.DataDir); err == nil || len(w.chat.Posts()) > 0 || !maps.Equal(tags, w.registry.Tags()) {
			t.Error("the database, Slack or the registry was written to")
		}
		for route := range w.hub.Requests() {
			if !strings.HasPrefix(route, "GET ") && !strings.Contains(route, "token") && route != "POST /graphql" {
				t.Errorf("GitHub was sent %s", route)
			}
		}
		for _, token := range w.hub.Tokens() {
			if !token.Revoked || slices.Contains(slices.Collect(maps.Values(token.Permissions)), "write") {
				t.Errorf("a token for %v could write, or was left alive", token.Permissions)
			}
		}
	}
}

func TestEachProblemComesWithItsRemedy(t *testing.T) {
	type settings = config.ClusterSettings
	yes := true
	for name, c := range map[string]struct {
		spoil  func(*world)
		status Status
		check  topic
		parts  string
	}{
		"a refused configuration": {func(w *world) { w.Invalid = errors.Join(errors.New("a"), errors.New("b; write c")) }, Fail, configuration, "b => write c"},
		"no administrator":        {func(w *world) { w.Config.AdminToken = "" }, Warn, configuration, "SIGNALBOX_ADMIN_TOKEN"},
		"no public address":       {func(w *world) { w.Config.PublicURL = "" }, Warn, configuration, "=> set publicURL"},
		"an address with a path":  {func(w *world) { w.Config.PublicURL += "/signalbox" }, Warn, configuration, "has a path|=> give the server a host"},

		"no App":             {func(w *world) { w.Config.GitHub = config.GitHub{} }, Warn, key, "signalbox setup"},
		"no key file":        {func(w *world) { w.Config.GitHub.PrivateKeyFile = []string{filepath.Join(w.TempDir(), "a.pem")} }, Fail, key, "a.pem|=> generate a key"},
		"a file with no key": {func(w *world) { w.keyFile("hello") }, Fail, key, "app.pem|=> use the .pem file"},
		"a revoked key":      {(*world).rotateKey, Fail, key, "401|generate a new key"},
		"another App's ID":   {func(w *world) { w.Config.GitHub.AppID++ }, Fail, key, "=> check github.appID"},
		"a leftover key":     {func(w *world) { w.rotateKey(); w.keyFile(string(w.hub.PrivateKey())) }, Warn, key, "github.privateKey is refused|another key works"},
		"a wrong address":    {func(w *world) { w.Config.GitHub.URL += "/elsewhere" }, Fail, key, "=> correct github.appID or github.url"},
		"GitHub is down":     {func(w *world) { w.hub.Inject(githubtest.Fault{}) }, Fail, key, "502|try again"},
		"another client ID":  {func(w *world) { w.Config.GitHub.ClientID = "other" }, Fail, signIn, "=> set it to " + githubtest.ClientID},

		"no webhook":           {func(w *world) { w.hub.SetWebhook("", "") }, Warn, webhook, "=> activate it|/hook"},
		"an unsigned webhook":  {func(w *world) { w.hub.SetWebhook(w.Config.PublicURL, "") }, Fail, webhook, "=> copy github.webhookSecret"},
		"a webhook elsewhere":  {func(w *world) { w.hub.SetWebhook(w.Config.PublicURL+"/old?the-password", "s") }, Warn, webhook, "/old, not to|correct publicURL"},
		"a wrong secret":       {func(w *world) { w.deliver(http.StatusUnauthorized) }, Fail, webhook, "=> make github.webhookSecret equal"},
		"a server that's down": {func(w *world) { w.deliver(http.StatusBadGateway) }, Warn, webhook, "502|=> start the server"},
		"a mended secret":      {func(w *world) { w.deliver(http.StatusUnauthorized); w.deliver(http.StatusOK) }, OK, webhook, "was accepted"},

		"no installation": {func(w *world) { w.answer("GET /app/installations", "[]") }, Fail, installations, "/apps/signalbox/installations/new"},
		"a suspension": {func(w *world) {
			w.answer("GET /app/installations", `[{"id": 1, "account": {"login": "acme"}, "suspended_at": "2026-01-01T00:00:00Z", "html_url": "there"}]`)
		}, Fail, installations, "acme|=> unsuspend it at there"},
		"permissions not yet accepted": {func(w *world) {
			w.answer("GET /app/installations", `[{"id": 1, "account": {"login": "acme"}, "permissions": {"checks": "read"}, "html_url": "there"}]`)
		}, Fail, installations, "acme has not accepted|checks: write|request at there"},
		"a project out of reach": {func(w *world) { w.store("Project", "repository: acme/web") }, Fail, installations, "acme/web|/installations/new"},
		"a project":              {func(w *world) { w.store("Project", "repository: acme/gitops-shop") }, OK, installations, "acme/gitops-shop"},

		"a cluster that nobody names": {func(*world) {}, OK, policies, "cluster prod: 30-policy on main of acme/gitops-prod|objects: 1"},
		"no cluster":                  {func(w *world) { w.hub.Repo("acme/gitops-prod").Uninstall() }, Fail, policies, "gitops-{cluster}|/installations/new"},
		"a cluster out of reach":      {func(w *world) { w.Config.PolicyValidation.Clusters = map[string]settings{"edge": {}} }, Fail, policies, "acme/gitops-edge|/installations/new"},
		"a default out of reach":      {func(w *world) { w.Config.PolicyValidation.DefaultCluster = "edge" }, Fail, policies, "acme/gitops-edge"},
		"a wrong path":                {func(w *world) { w.Clusters = []string{"shop"} }, Fail, policies, "30-policy|=> put the policies there"},
		"a wrong branch": {func(w *world) {
			w.Config.PolicyValidation.Clusters = map[string]settings{"prod": {Revision: "trunk"}}
		}, Fail, policies, "trunk|=> correct policyValidation.revision"},
		"another host": {func(w *world) { w.Config.PolicyValidation.RepoURL = "https://git.invalid/acme/policies" }, Fail, policies, "=> correct policyValidation.repoURL"},
		"broken policies": {func(w *world) {
			w.hub.SetWebhook("", "")
			w.hub.CreateRepo("acme/gitops-edge", githubtest.Files{"30-policy/b.yaml": "kind: [the-password"})
		}, Fail, policies, "cluster edge|b.yaml|=> mend the files"},
		"an account without the cluster": {func(w *world) {
			w.hub.SetWebhook("", "")
			w.hub.CreateRepo("other/web", githubtest.Files{"a": "b"})
			w.Clusters = []string{"prod"}
		}, Warn, policies, "other/gitops-prod"},
		"one place for all clusters": {func(w *world) { w.Config.PolicyValidation.RepoURL = "acme/gitops-prod" }, OK, policies, "every unnamed cluster"},
		"a directory for each": {func(w *world) {
			w.Config.PolicyValidation.ClusterSettings = settings{RepoURL: "gitops-prod", Path: "{cluster}/a.yaml"}
		}, OK, policies, "cluster 30-policy"},
		"policies beside the apps": {func(w *world) { w.Config.PolicyValidation.RepoURL = "{repo}" }, OK, policies, "acme/gitops-prod"},
		"no policies on purpose":   {func(w *world) { w.Config.PolicyValidation.NoPolicies = &yes }, Skip, policies, "noPolicies"},

		"a registry that may only be read": {func(w *world) { w.registry.Fail("POST", http.StatusForbidden) }, Fail, registry, "write to|registries.logins"},
		"a registry that is down":          {func(w *world) { w.registry.Fail("GET", http.StatusBadGateway) }, Fail, registry, "this machine reaches it"},
		"a TrackSet's missing repository":  {func(w *world) { w.store("TrackSet", "repository: '"+w.registry.Host+"/acme/none'") }, Fail, registry, "acme/none|=> check its name"},
		"an unused login": {func(w *world) {
			w.Config.Registries.Logins = map[string]config.RegistryLogin{"registry.invalid": {Password: "the-password"}}
		}, Skip, registry, "--registry registry.invalid/PATH"},

		"no Slack": {func(w *world) { w.Slack = slack.New(slack.Options{}) }, Skip, notices, "slack.token"},
		"a revoked bot token": {func(w *world) {
			w.chat.Answer(slacktest.Reply{Status: http.StatusOK, Body: `{"ok": false, "error": "token_revoked the-admin-token"}`})
		}, Fail, notices, "token_revoked [redacted]|=> put a bot token"},
		"a revoked webhook": {func(w *world) {
			w.Config.Slack, w.Slack = config.Slack{}, slack.New(w.chat.Webhook())
			w.chat.Answer(slacktest.Reply{Status: http.StatusGone})
		}, Fail, notices, "410|=> make a new incoming webhook"},
		"Slack is down": {func(w *world) { w.chat.Answer(slacktest.Reply{Status: http.StatusBadGateway}) }, Fail, notices, "try again"},

		"a file for a data directory": {func(w *world) { w.keyFile(""); w.Database.DataDir = w.Config.GitHub.PrivateKeyFile[0] }, Fail, database, "=> pass a --data-dir"},
		"another program's file": {func(w *world) {
			w.Database.DataDir = w.TempDir()
			if err := os.WriteFile(filepath.Join(w.Database.DataDir, "signalbox.db"), []byte(strings.Repeat("text", 999)), 0o600); err != nil {
				w.Fatal(err)
			}
		}, Fail, database, "restore a backup"},
		"PostgreSQL is down": {func(w *world) {
			w.Database.URL = "postgres://me:the-password@" + testenv.FreeAddress(w) + "/db"
		}, Fail, database, "PostgreSQL is running"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, githubtest.Options{})
			c.spoil(w)
			w.expect(c.status, c.check, strings.Split(c.parts, "|")...)
		})
	}
}

func TestWhatTheAppLacksFailsOnlyIfItIsNeeded(t *testing.T) {
	manifest := must(setup.AppManifest())
	lacking := func(event string, lowered map[string]string) *world {
		options := githubtest.Options{Permissions: map[string]string{}, Events: slices.DeleteFunc(slices.Clone(manifest.Events), func(e string) bool { return e == event })}
		for name, level := range manifest.Permissions {
			options.Permissions[name] = string(level)
		}
		maps.Copy(options.Permissions, lowered)
		maps.DeleteFunc(options.Permissions, func(_, level string) bool { return level == "" })
		return newWorld(t, options)
	}
	lacking("", nil).expect(OK, permissions)
	lacking("", map[string]string{"checks": "read"}).expect(Fail, permissions, "lacks checks: write", "/settings/apps/signalbox/permissions")
	lacking("merge_group", nil).expect(Fail, events, "merge_group", "=> subscribe")
	lacking("release", nil).expect(Warn, events, "release", "checks work")

	blind := lacking("", map[string]string{"contents": ""})
	blind.Clusters = []string{"prod"}
	blind.expect(Fail, policies, "may not read acme/gitops-prod", "=> grant contents: read")

	reader := lacking("", map[string]string{"contents": "read"})
	reader.expect(Warn, permissions, "contents: write", "checks work")
	reader.store("Project", "repository: acme/gitops-shop, mode: release-gated")
	reader.expect(Fail, permissions, "contents: write")
}

func TestTheDatabaseIsJudgedBesideItsServer(t *testing.T) {
	storetest.EachDatabase(t, func(t *testing.T, options store.Options) {
		w := newWorld(t, githubtest.Options{})
		w.Database, w.Config.GitHub = options, config.GitHub{}
		w.expect(OK, database, "is new")
		w.expect(OK, database, "is new")
		running := storetest.Open(t, options)
		w.expect(OK, database, "current schema")
		must(running.Pool().ExecContext(t.Context(), `DELETE FROM schema_migrations WHERE version = 3`))
		w.expect(Warn, database, "older signalbox", "signalbox backup")
		must(running.Pool().ExecContext(t.Context(), `INSERT INTO schema_migrations (version) VALUES (9999)`))
		w.expect(Fail, database, "schema 9999", "=> upgrade signalbox")
	})
}

func TestPostgreSQLMustTakeWrites(t *testing.T) {
	address, _, _ := strings.Cut(testenv.Postgres(t), "?")
	w := newWorld(t, githubtest.Options{})
	w.Database.URL = address + "?sslmode=disable&default_transaction_read_only=on"
	w.expect(Fail, database, "read-only", "the primary")
	w.Database.URL = address + "?sslmode=disable&role=pg_monitor"
	w.expect(Fail, database, "may not create tables", "grant it CREATE")
}

func TestAKernelThatCannotConfineWorkersIsNamed(t *testing.T) {
	w := newWorld(t, githubtest.Options{})
	w.expect(OK, workers, "confine them")
	w.Unconfined = func() ([]string, error) { return []string{"Landlock does not keep them from files"}, nil }
	w.expect(Warn, workers, "Landlock does not")
}
