package browser

import (
	"crypto/sha256"
	"encoding/base64"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"sync/atomic"
	"testing"

	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/chromedp"

	"github.com/signalbox-dev/signalbox/internal/dev/e2e"
	"github.com/signalbox-dev/signalbox/internal/dev/testenv"
	"github.com/signalbox-dev/signalbox/internal/sim/githubtest"
	"github.com/signalbox-dev/signalbox/internal/sim/githubtest/strict"
)

// TestBehindAnHTTPSProxy has two replicas on PostgreSQL. The proxy ends TLS, replaces the Host header and
// adds no other.
func TestBehindAnHTTPSProxy(t *testing.T) {
	program, database, hub := chromium(t), testenv.Postgres(t), strict.Start(t, githubtest.Options{})
	var serving atomic.Pointer[e2e.Server]
	proxy := httptest.NewTLSServer(&httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
		replica, _ := url.Parse(serving.Load().URL)
		r.SetURL(replica)
	}})
	t.Cleanup(proxy.Close)
	options := e2e.Options{GitHub: hub, Database: database, Args: []string{"--public-url", proxy.URL}, Env: []string{
		"SIGNALBOX_GITHUB_CLIENT_ID=" + githubtest.ClientID, "SIGNALBOX_GITHUB_CLIENT_SECRET=" + githubtest.ClientSecret,
	}}
	first, second := e2e.Start(t, options), e2e.Start(t, options)
	key := sha256.Sum256(proxy.Certificate().RawSubjectPublicKeyInfo)
	trust := chromedp.Flag("ignore-certificate-errors-spki-list", base64.StdEncoding.EncodeToString(key[:]))
	b := openBrowser(t, program, proxy.URL, trust)
	d := desk{tab: b, server: second, hub: hub}
	d.project("shop").SetRole("reviewer", "read")
	d.apply("kind: Role\nmetadata: {name: on-call}\nspec: {rules: [{verbs: [get, freeze], kinds: [Project]}]}",
		"kind: RoleBinding\nmetadata: {name: on-call}\n"+
			"spec: {roleRef: {name: on-call}, subjects: [{kind: User, name: reviewer}]}")
	const train = "/trains/default/shop"

	b.run("a sign-in with GitHub begins on one replica and ends on the other", func(b tab) {
		serving.Store(first)
		b.visit(train)
		b.press("Sign in with GitHub")
		serving.Store(second)
		b.press("reviewer")
		b.shows("user:reviewer", "acme/shop")
		b.holds(`location.href === %q`, proxy.URL+train)
		if left := hub.UserTokenCount(); left != 0 {
			b.Errorf("%d of the person's tokens outlive the sign-in", left)
		}
	})
	b.run("the cookie is kept to HTTPS and from scripts", func(b tab) {
		jar, err := chromedp.Call(b.browser, network.GetCookies, network.GetCookiesParams{})
		if err != nil || len(jar.Cookies) != 1 {
			b.Fatalf("got %+v, %v", jar, err)
		}
		cookie := jar.Cookies[0]
		if cookie.Name != "__Host-signalbox" || !cookie.Secure || !cookie.HTTPOnly || cookie.SameSite != "Lax" {
			b.Errorf("got %+v", cookie)
		}
		b.holds(`document.cookie === ""`)
	})
	b.run("a session and its forms move between the replicas", func(b tab) {
		second.Kill()
		serving.Store(first)
		desk{tab: b}.freeze("from the other replica")
		b.shows("Frozen by user:reviewer: from the other replica")
		b.press("Sign out")
		if status := b.follow(chromedp.Navigate(proxy.URL + train)); status != http.StatusOK {
			b.Errorf("got the status %d", status)
		}
		b.shows("Sign in with GitHub")
	})
}
