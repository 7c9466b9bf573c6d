package web

import (
	"html"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/http/httptest"
	"net/url"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/signalbox-dev/signalbox/checks/runner"
	"github.com/signalbox-dev/signalbox/internal/access/apply"
	"github.com/signalbox-dev/signalbox/internal/access/apply/applytest"
	"github.com/signalbox-dev/signalbox/internal/access/approval"
	"github.com/signalbox-dev/signalbox/internal/access/identity"
	"github.com/signalbox-dev/signalbox/internal/platform/github"
	"github.com/signalbox-dev/signalbox/internal/platform/oci"
	"github.com/signalbox-dev/signalbox/internal/platform/queue"
	"github.com/signalbox-dev/signalbox/internal/platform/queue/queuetest"
	"github.com/signalbox-dev/signalbox/internal/platform/slack"
	"github.com/signalbox-dev/signalbox/internal/platform/store"
	"github.com/signalbox-dev/signalbox/internal/release/ledger"
	"github.com/signalbox-dev/signalbox/internal/release/rollback"
	"github.com/signalbox-dev/signalbox/internal/release/train"
	"github.com/signalbox-dev/signalbox/internal/resource"
	"github.com/signalbox-dev/signalbox/internal/server/api"
	"github.com/signalbox-dev/signalbox/internal/sim/githubtest"
	"github.com/signalbox-dev/signalbox/internal/sim/githubtest/strict"
	"github.com/signalbox-dev/signalbox/internal/tracks/promotion"
)

const adminToken = "the-administrators-token"

// rig is two replicas of the pages, which take turns to answer at one address. Its queue does not run.
type rig struct {
	testing.TB
	Options
	hub    *githubtest.Server
	app    *github.App
	queue  *queue.Queue
	ledger *ledger.Ledger
	tokens *identity.Tokens
	// skew is added to the clock.
	skew atomic.Int64
}

func newRig(t testing.TB, s *store.Store) *rig {
	r := &rig{TB: t, hub: strict.Start(t, githubtest.Options{}), queue: queuetest.New(t, s)}
	r.app = strict.App(t, r.hub)
	replicas, turn := [2]*http.ServeMux{http.NewServeMux(), http.NewServeMux()}, new(atomic.Int64)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		replicas[turn.Add(1)%2].ServeHTTP(w, request)
	}))
	t.Cleanup(server.Close)
	service := apply.New(s, apply.Options{Now: func() time.Time { return time.Now().Add(time.Duration(r.skew.Load())) }})
	r.tokens = identity.NewTokens(service, s)
	r.ledger = ledger.New(ledger.Options{Apply: service, Queue: r.queue, SweepInterval: time.Hour})
	r.Options = Options{
		Ledger: r.ledger,
		Store:  s, Apply: service, Authenticator: identity.NewAuthenticator(service, adminToken, r.tokens), PublicURL: server.URL,
		Approvals: approval.New(service, r.queue, approval.Options{}),
		Train:     train.New(train.Options{Apply: service, GitHub: r.app}, r.queue, time.Hour),
		Rollbacks: rollback.New(rollback.Options{Apply: service, Queue: r.queue, SweepInterval: time.Hour}),
		Promotions: promotion.New(promotion.Options{
			Resources: service, Store: s, Queue: r.queue, Registries: oci.New(oci.Options{}), Slack: slack.New(slack.Options{}),
		}),
		SignIn: r.app.SignIn(githubtest.ClientID, githubtest.ClientSecret, server.URL+CallbackPath),
	}
	for _, mux := range replicas {
		r.must(Mount(mux, r.Options))
		routes := api.New(service, r.Authenticator, nil)
		routes.AddReports(runner.Reports{Store: s})
		routes.Mount(mux)
	}
	return r
}

func (r *rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

// browser keeps cookies, follows redirects and is on a page.
type browser struct {
	*rig
	client *http.Client
	header http.Header

	status   int
	body     string
	location *url.URL
	replied  http.Header
}

func (r *rig) stranger() *browser {
	jar, err := cookiejar.New(nil)
	r.must(err)
	return &browser{rig: r, client: &http.Client{Jar: jar}, header: http.Header{}}
}

func (r *rig) withToken(token string) *browser {
	return r.stranger().get("/login").post("/login", "token", token).wants(http.StatusOK, "Sign out")
}

func (r *rig) admin() *browser { return r.withToken(adminToken) }

// account signs in as a new service account with some rules.
func (r *rig) account(name string, rules ...resource.Rule) *browser {
	return r.withToken(r.token(name, rules...).Secret)
}

func (r *rig) token(name string, rules ...resource.Rule) resource.Token {
	applytest.Account(r, r.Apply, resource.DefaultNamespace, name, rules...)
	token, err := r.tokens.Create(r.Context(), r.asAdmin(name), 0)
	r.must(err)
	return token
}

func (r *rig) asAdmin(name string) apply.Action {
	return apply.Action{Subject: resource.Admin(), Source: apply.SourceAPI, Namespace: resource.DefaultNamespace, Name: name}
}

func (r *rig) person(login string) *browser {
	return r.stranger().get("/login/github").pick(login).wants(http.StatusOK, "user:"+login)
}

// pick says on the fake GitHub's page who is signing in.
func (b *browser) pick(login string) *browser { return b.get(b.location.String() + "&login=" + login) }

func (b *browser) get(address string) *browser { return b.send(http.MethodGet, address, nil) }

// post sends names and values, with the token of the page that the browser is on.
func (b *browser) post(path string, pairs ...string) *browser {
	form := url.Values{"csrf": {b.hidden("csrf")}}
	for i := 0; i < len(pairs); i += 2 {
		form.Set(pairs[i], pairs[i+1])
	}
	return b.send(http.MethodPost, path, form)
}

func (b *browser) hidden(name string) string {
	b.Helper()
	match := regexp.MustCompile(`name="` + name + `" value="([^"]*)"`).FindStringSubmatch(b.body)
	if match == nil {
		b.Fatalf("no field %s in:\n%s", name, b.body)
	}
	return html.UnescapeString(match[1])
}

func (b *browser) send(method, address string, form url.Values) *browser {
	b.Helper()
	if strings.HasPrefix(address, "/") {
		address = b.PublicURL + address
	}
	request, err := http.NewRequestWithContext(b.Context(), method, address, strings.NewReader(form.Encode()))
	b.must(err)
	request.Header = b.header.Clone()
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	response, err := b.client.Do(request)
	b.must(err)
	body, err := io.ReadAll(response.Body)
	b.must(err)
	b.must(response.Body.Close())
	b.status, b.body, b.location, b.replied = response.StatusCode, string(body), response.Request.URL, response.Header
	// Where a template breaks its lines is of no account.
	b.body = strings.Join(strings.Fields(b.body), " ")
	return b
}

func (b *browser) wants(status int, texts ...string) *browser {
	b.Helper()
	if b.status != status {
		b.Fatalf("%s has the status %d, want %d:\n%s", b.location, b.status, status, b.body)
	}
	for _, text := range texts {
		if !strings.Contains(b.body, text) {
			b.Fatalf("%s has no %q:\n%s", b.location, text, b.body)
		}
	}
	return b
}

func (b *browser) lacks(texts ...string) *browser {
	b.Helper()
	for _, text := range texts {
		if strings.Contains(b.body, text) {
			b.Fatalf("%s has %q:\n%s", b.location, text, b.body)
		}
	}
	return b
}

func (b *browser) isAt(path string) *browser {
	b.Helper()
	if b.location.Path != path {
		b.Fatalf("the browser is at %s, want %s:\n%s", b.location, path, b.body)
	}
	return b
}
