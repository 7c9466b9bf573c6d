package images_test

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"strings"
	"testing"

	"github.com/signalbox-dev/signalbox/internal/dev/registrytest"
	"github.com/signalbox-dev/signalbox/internal/platform/oci"
	"github.com/signalbox-dev/signalbox/internal/predict/admission"
	"github.com/signalbox-dev/signalbox/internal/predict/images"
	"github.com/signalbox-dev/signalbox/internal/predict/results"
)

// loopback resolves every name to this machine.
type loopback struct{}

func (loopback) LookupNetIP(context.Context, string, string) ([]netip.Addr, error) {
	return []netip.Addr{netip.MustParseAddr("127.0.0.1")}, nil
}

func named(host, name string) string {
	_, port, _ := net.SplitHostPort(host)
	return name + ":" + port
}

func TestARepositoryLearnsNothingOutsideItsAllowance(t *testing.T) {
	registry, kept := registrytest.Debian(t, registrytest.DeletesOff), results.NewMemory()
	digest := registry.Release("1")
	read := []admission.Question{{Repository: registry.Repository, Part: admission.Manifests, Name: digest}}
	session := func(entries ...string) *images.Session {
		options := allowing(images.AllowanceOf(entries, "Acme", "gitops-app", "app")...)
		options.Kept = kept
		return open(t, registry.Options(), options)
	}
	for _, path := range []string{"", "/", "/acme", "/{owner}/{app}", "/*/a*"} {
		if reply := session(registry.Host+path).Ask(t.Context(), "", read)[0]; len(reply.Data) == 0 {
			t.Errorf("%q: got %+v", path, reply)
		}
	}
	before := len(registry.Requests(""))
	for _, entries := range [][]string{
		nil, {registry.Host + "/acm"}, {registry.Host + "/acme/{repo}"}, {registry.Repository + "/below"}, {"127.0.0.1"}, {"docker.io"},
	} {
		for _, image := range []string{":1", ":2", "@" + digest} {
			expect(t, examine(t, session(entries...), pull(registry.Repository+image)), "unlisted")
		}
		if reply := session(entries...).Ask(t.Context(), "", read)[0]; reply.Presence != admission.Unlisted || reply.Data != nil {
			t.Errorf("%q: got %+v from the cache", entries, reply)
		}
	}
	if reply := session("*").Ask(t.Context(), "", read)[0]; reply.IsKnown() {
		t.Errorf("with no login: got %+v from the cache", reply)
	}
	mine := registry.Host + "/mine"
	for _, reply := range session(mine).Ask(t.Context(), "", []admission.Question{
		{Repository: mine + "/../acme/app", Part: admission.Manifests, Name: "1"},
		{Repository: mine, Part: admission.Manifests, Name: "../../acme/app/manifests/1"},
		{Repository: mine, Part: "../acme/app/manifests", Name: digest},
		{Repository: mine, Part: admission.Blobs, Name: "1"},
	}) {
		if reply.Presence != "" {
			t.Errorf("got %+v", reply)
		}
	}
	if requests := registry.Requests("")[before:]; len(requests) > 0 {
		t.Errorf("the registry was asked: %q", requests)
	}
}

func TestNoRequestGoesToAPrivateAddressThatIsNotListed(t *testing.T) {
	for name, lead := range map[string]func(front *registrytest.Registry, host string){
		"redirect": func(front *registrytest.Registry, host string) {
			front.Intercept("HEAD", func(w http.ResponseWriter, r *http.Request, _ http.Handler) {
				http.Redirect(w, r, "http://"+host+r.URL.Path, http.StatusTemporaryRedirect)
			})
		},
		"token realm": func(front *registrytest.Registry, host string) {
			front.Intercept("GET /v2/", func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
				w.Header().Set("WWW-Authenticate", fmt.Sprintf(`Bearer realm="http://%s/token"`, host))
				w.WriteHeader(http.StatusUnauthorized)
			})
		},
	} {
		t.Run(name, func(t *testing.T) {
			front, inner := registrytest.InMemory(t), registrytest.InMemory(t)
			front.Release("1")
			inner.Release("1")
			inner.Intercept("GET /token", func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
				_, _ = w.Write([]byte(`{"token": "t"}`))
			})
			client := oci.Options{Resolver: loopback{}, PlainHTTP: []string{named(inner.Host, "cdn.test")}}
			look := func(entries ...string) images.Review {
				return examine(t, open(t, client, allowing(entries...)), pull(front.Repository+":1"))
			}
			byName := named(inner.Host, "localhost")
			for host, want := range map[string]string{inner.Host: "", client.PlainHTTP[0]: "private address", byName: "private address"} {
				lead(front, host)
				expect(t, look(front.Host, "*"), "unanswered | "+want)
			}
			if requests := inner.Requests(""); len(requests) > 0 {
				t.Fatalf("the unlisted address was asked: %q", requests)
			}
			lead(front, byName)
			if expect(t, look(front.Host, byName), ""); len(inner.Requests("")) == 0 {
				t.Error("the listed address was not asked")
			}
		})
	}
}

func TestAnyHostMeansAnyPublicOne(t *testing.T) {
	registry := registrytest.InMemory(t)
	for _, host := range []string{registry.Host, named(registry.Host, "registry.test")} {
		session := open(t, oci.Options{Resolver: loopback{}}, allowing("*"))
		expect(t, examine(t, session, pull(host+"/acme/app:1")), "unanswered | private address")
	}
	if requests := registry.Requests(""); len(requests) > 0 {
		t.Errorf("the registry was asked: %q", requests)
	}
}

// recorder stands for the network. It asks for a login, and notes each host that is sent one.
type recorder struct{ asked, loggedIn chan string }

func (r recorder) RoundTrip(request *http.Request) (*http.Response, error) {
	if r.asked <- request.URL.Host; request.Header.Get("Authorization") != "" {
		r.loggedIn <- request.URL.Host
	}
	header := http.Header{"Www-Authenticate": {`Basic realm="test"`}}
	return &http.Response{StatusCode: http.StatusUnauthorized, Header: header, Body: http.NoBody, Request: request}, nil
}

func TestWhichHostsAreAskedAndWithALogin(t *testing.T) {
	for _, tc := range []struct {
		entry, image string
		asked, login bool
	}{
		{"ghcr.io", "ghcr.io/acme/web", true, false},
		{"ghcr.io/acme", "ghcr.io/acme/web", true, true},
		{"registry.test", "registry.test/web", true, true},
		{"registry.example.com", "registry.example.com/web", false, false},
	} {
		network := recorder{make(chan string, 9), make(chan string, 9)}
		host, _, _ := strings.Cut(tc.image, "/")
		logins := map[string]oci.Credential{host: {Username: "u", Password: "p"}}
		examine(t, open(t, oci.Options{Transport: network, Resolver: loopback{}, Credentials: logins}, allowing(tc.entry)), pull(tc.image))
		if len(network.asked) > 0 != tc.asked || len(network.loggedIn) > 0 != tc.login {
			t.Errorf("%+v: %d requests, %d with the login", tc, len(network.asked), len(network.loggedIn))
		}
	}
}

func TestEntriesThatCannotWorkAreRefused(t *testing.T) {
	for entry, want := range map[string]string{
		"ghcr.io/{owner}/{app}-*": "", "*": "", "localhost:5000": "", "*.azurecr.io/": "",
		"https://ghcr.io": "scheme", "acme/web": "docker.io/", "": "no host", "ghcr.io/acme/web:1": "tags",
		"ghcr.io/{team}": "placeholder", "user:secret@ghcr.io": "no registry", "ghcr.io/[": "no registry",
	} {
		if err := images.CheckEntry(entry); (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", entry, err, want)
		}
	}
}
