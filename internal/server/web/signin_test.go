package web

import (
	"net/http"
	"net/http/httptest"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"github.com/signalbox-dev/signalbox/internal/access/apply"
	"github.com/signalbox-dev/signalbox/internal/access/apply/applytest"
	"github.com/signalbox-dev/signalbox/internal/platform/store"
	"github.com/signalbox-dev/signalbox/internal/platform/store/storetest"
	"github.com/signalbox-dev/signalbox/internal/resource"
	"github.com/signalbox-dev/signalbox/internal/sim/githubtest"
)

// eachRoute calls visit with an address for every private route of a method.
func eachRoute(method string, visit func(path string)) {
	for pattern := range privateRoutes() {
		if path, found := strings.CutPrefix(pattern, method+" "); found {
			visit(regexp.MustCompile(`\{\w+}`).ReplaceAllString(strings.TrimSuffix(path, "{$}"), "x"))
		}
	}
}

func TestAStrangerIsSentToSignInAndBack(t *testing.T) {
	b := newRig(t, storetest.SQLite(t)).stranger()
	eachRoute(http.MethodGet, func(path string) { b.get(path).isAt("/login") })
	eachRoute(http.MethodPost, func(path string) { b.post(path).isAt("/login") })
	b.get("/audit?kind=Role")
	b.post("/login", "token", "mistyped", "next", b.hidden("next")).wants(http.StatusUnauthorized, "does not accept").lacks("mistyped")
	b.post("/login", "token", " "+adminToken+"\r\n", "next", b.hidden("next")).isAt("/audit").wants(http.StatusOK, "<option selected>Role<")
	if policy := b.replied.Get("Content-Security-Policy"); !strings.HasPrefix(policy, "default-src 'none'") || strings.Contains(policy, "unsafe") {
		t.Errorf("got the policy %q", policy)
	}
}

func TestHowSessionsEnd(t *testing.T) {
	storetest.Each(t, func(t *testing.T, s *store.Store) {
		r := newRig(t, s)
		signedOut, twin := r.admin(), r.stranger()
		twin.client.Jar.SetCookies(signedOut.location, signedOut.client.Jar.Cookies(signedOut.location))
		twin.get("/").isAt("/")
		signedOut.post("/logout").isAt("/login")
		twin.get("/").isAt("/login")

		token := r.token("ci")
		revoked := r.withToken(token.Secret)
		stored, err := store.All(t.Context(), s, store.Column[[]byte], `SELECT credential FROM web_sessions`)
		if err != nil || len(stored) != 1 || strings.Contains(string(stored[0]), token.Secret) {
			t.Errorf("the table holds %q, %v", stored, err)
		}
		_, err = r.tokens.Revoke(t.Context(), resource.Admin(), apply.SourceAPI, token.ID)
		r.must(err)
		revoked.get("/").isAt("/login")

		expired := r.admin()
		r.skew.Store(int64(sessionLife))
		expired.get("/").isAt("/login")
		r.admin()
		if ids, err := store.All(t.Context(), s, store.Column[string], `SELECT id FROM web_sessions`); err != nil || len(ids) != 1 {
			t.Errorf("the sessions that ended are still among %v, %v", ids, err)
		}
	})
}

func TestSigningInWithGitHub(t *testing.T) {
	r := newRig(t, storetest.SQLite(t))
	r.hub.CreateRepo("acme/gitops-shop", githubtest.Files{"README.md": ""}).SetRole("author", "read")
	r.stranger().get("/login/github?next=/approvals").pick("author").isAt("/approvals").wants(http.StatusOK, "user:author")
	if left := r.hub.UserTokenCount(); left != 0 {
		t.Errorf("%d tokens outlive their sign-in", left)
	}

	begun := r.stranger().get("/login/github")
	state := url.QueryEscape(begun.location.Query().Get("state"))
	r.stranger().get(begun.location.String()+"&login=author").wants(http.StatusUnauthorized, "not begun in this browser")
	begun.get(CallbackPath+"?error=access_denied&state="+state).wants(http.StatusUnauthorized, "did not let GitHub")
	begun.get(CallbackPath+"?code=stale&state="+state).wants(http.StatusUnauthorized, "GitHub refused")
	begun.get("/").isAt("/login")
}

func TestABearerTokenReadsPages(t *testing.T) {
	b := newRig(t, storetest.SQLite(t)).stranger()
	b.header.Set("Authorization", "Bearer "+adminToken)
	b.get("/audit").isAt("/audit").wants(http.StatusOK)
	b.header.Set("Authorization", "Bearer mistyped")
	b.get("/audit").wants(http.StatusUnauthorized)
}

func TestOnlyThisSessionsFormsAreTaken(t *testing.T) {
	r := newRig(t, storetest.SQLite(t))
	applytest.Apply(t, r.Apply, shopProject)
	b, anothers := r.admin(), r.admin().hidden("csrf")
	refuse := func(path string) {
		for _, token := range []string{"", anothers} {
			b.get("/").post(path, "csrf", token, "reason", "none").wants(http.StatusForbidden, "nothing was done")
		}
	}
	eachRoute(http.MethodPost, refuse)
	for _, path := range []string{"/login", "/logout", shopTrain + "/freeze"} {
		refuse(path)
	}
	b.get("/").header.Set("Sec-Fetch-Site", "same-site")
	b.post(shopTrain+"/freeze", "reason", "none").wants(http.StatusForbidden, "another site")
	b.header.Del("Sec-Fetch-Site")
	b.get(shopTrain).post(shopTrain+"/freeze", "reason", strings.Repeat("x", maxFormBytes)).wants(http.StatusRequestEntityTooLarge)
	b.get(shopTrain).wants(http.StatusOK).lacks("Frozen")
}

func TestTheCookieIsKeptToHTTPSAndFromScripts(t *testing.T) {
	mux, reply := http.NewServeMux(), httptest.NewRecorder()
	s := storetest.SQLite(t)
	if err := Mount(mux, Options{Store: s, Apply: apply.New(s, apply.Options{}), PublicURL: "https://signalbox.example.com"}); err != nil {
		t.Fatal(err)
	}
	mux.ServeHTTP(reply, httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/login", nil))
	cookie, err := http.ParseSetCookie(reply.Header().Get("Set-Cookie"))
	if err != nil || cookie.Name != "__Host-signalbox" || !cookie.Secure || !cookie.HttpOnly || cookie.SameSite != http.SameSiteLaxMode {
		t.Errorf("got %v, %v", cookie, err)
	}
	if strings.Contains(reply.Body.String(), "GitHub") {
		t.Error("GitHub is offered although it is not configured")
	}
}

func FuzzLocalPathStaysOnThisSite(f *testing.F) {
	for _, seed := range []string{"", "/", "/audit?kind=Role", "//example.com", `/\example.com`, "/\t/example.com", "https://example.com/", "example.com", "/%zz"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, address string) {
		// Browsers drop tabs and line ends, and read a backslash as a slash.
		read := strings.NewReplacer("\t", "", "\n", "", "\r", "", `\`, "/").Replace(localPath(address))
		if !strings.HasPrefix(read, "/") || strings.HasPrefix(read, "//") {
			t.Errorf("%q leads to %q", address, read)
		}
	})
}
