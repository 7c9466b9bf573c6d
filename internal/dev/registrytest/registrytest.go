// Package registrytest gives a test a registry, behind a proxy that records requests and can fail them.
package registrytest

import (
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/signalbox-dev/signalbox/internal/platform/oci"
	"github.com/signalbox-dev/signalbox/internal/sim/ocitest"
)

// Path is the repository that a Registry's methods work on.
const Path = "acme/app"

// Registry is a running registry. Push and Tags go round the proxy.
type Registry struct {
	// Host is the proxy's, and Repository is Path on it.
	Host, Repository string

	t      testing.TB
	direct ocitest.Pusher
	next   http.Handler
	// serving is shared by the requests under way. Debian's registry lists a tag before it has
	// written where the tag points, so Tags waits for them.
	serving sync.RWMutex

	mu        sync.Mutex
	requests  []string
	intercept func(w http.ResponseWriter, r *http.Request, next http.Handler)
}

// InMemory starts go-containerregistry's registry, which needs no login and deletes by tag.
func InMemory(t testing.TB) *Registry {
	t.Helper()
	handler := ocitest.Handler()
	return behindProxy(t, handler, ocitest.Pusher{Host: serve(t, handler)})
}

func behindProxy(t testing.TB, next http.Handler, direct ocitest.Pusher) *Registry {
	r := &Registry{t: t, direct: direct}
	r.next = http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		r.serving.RLock()
		defer r.serving.RUnlock()
		next.ServeHTTP(w, request)
	})
	r.Host = serve(t, r)
	r.Repository = r.Host + "/" + Path
	return r
}

func serve(t testing.TB, handler http.Handler) (host string) {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.Listener.Addr().String()
}

func (r *Registry) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	r.mu.Lock()
	r.requests = append(r.requests, line(request))
	intercept := r.intercept
	r.mu.Unlock()
	if intercept == nil {
		r.next.ServeHTTP(w, request)
		return
	}
	intercept(w, request, r.next)
}

// line is, for instance, "PUT manifests/standard".
func line(request *http.Request) string {
	return request.Method + " " + strings.TrimPrefix(request.URL.RequestURI(), "/v2/"+Path+"/")
}

// Intercept hands to handle the requests whose line, such as "PUT manifests/standard", starts
// with a prefix. It replaces the interception before.
func (r *Registry) Intercept(
	prefix string, handle func(w http.ResponseWriter, request *http.Request, next http.Handler),
) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.intercept = func(w http.ResponseWriter, request *http.Request, next http.Handler) {
		if strings.HasPrefix(line(request), prefix) {
			handle(w, request, next)
		} else {
			next.ServeHTTP(w, request)
		}
	}
}

// Fail answers the requests that Intercept would take with a status.
func (r *Registry) Fail(prefix string, status int) {
	r.Intercept(prefix, func(w http.ResponseWriter, _ *http.Request, _ http.Handler) { w.WriteHeader(status) })
}

// Heal ends Intercept and Fail.
func (r *Registry) Heal() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.intercept = nil
}

// Requests returns the lines of the requests so far that start with a prefix.
func (r *Registry) Requests(prefix string) []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(r.requests), func(line string) bool { return !strings.HasPrefix(line, prefix) })
}

// Push stores an image under tags, and returns its digest.
func (r *Registry) Push(image ocitest.Image, tags ...string) string {
	r.t.Helper()
	digest, err := r.direct.Push(r.t.Context(), Path, image, tags...)
	if err != nil {
		r.t.Fatal(err)
	}
	return digest
}

// Release stores a multi-arch image of its own under a version and further tags, and returns its digest.
func (r *Registry) Release(version string, tags ...string) string {
	r.t.Helper()
	return r.Push(ocitest.Image{Content: version, MultiArch: true}, append([]string{version}, tags...)...)
}

// Tags returns the digest behind every tag.
func (r *Registry) Tags() map[string]string {
	r.t.Helper()
	r.serving.Lock()
	defer r.serving.Unlock()
	tags, err := r.direct.Tags(r.t.Context(), Path)
	if err != nil {
		r.t.Fatal(err)
	}
	return tags
}

// Options are those of a client that is logged in and quick to retry.
func (r *Registry) Options() oci.Options {
	options := oci.Options{Backoff: time.Millisecond}
	if r.direct.Username != "" {
		options.Credentials = map[string]oci.Credential{r.Host: {Username: r.direct.Username, Password: r.direct.Password}}
	}
	return options
}

// Open returns Repository through a client with Options.
func (r *Registry) Open() *oci.Repository {
	r.t.Helper()
	repository, err := oci.New(r.Options()).Repository(r.Repository)
	if err != nil {
		r.t.Fatal(err)
	}
	return repository
}

// Direct reaches the registry round the proxy.
func (r *Registry) Direct() ocitest.Pusher { return r.direct }
