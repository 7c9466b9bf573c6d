package oci_test

import (
	"errors"
	"maps"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/signalbox-dev/signalbox/internal/dev/registrytest"
	"github.com/signalbox-dev/signalbox/internal/platform/oci"
	"github.com/signalbox-dev/signalbox/internal/sim/ocitest"
)

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Fatalf("error = %v, want one with %q", err, text)
	}
}

func wantTags(t *testing.T, registry *registrytest.Registry, want map[string]string) {
	t.Helper()
	if got := registry.Tags(); !maps.Equal(got, want) {
		t.Fatalf("tags = %v, want %v", got, want)
	}
}

func open(t *testing.T, options oci.Options, name string) *oci.Repository {
	t.Helper()
	repository, err := oci.New(options).Repository(name)
	if err != nil {
		t.Fatal(err)
	}
	return repository
}

func TestPointKeepsTheDigestOfAnIndexAndOfAnImage(t *testing.T) {
	t.Parallel()
	registry := registrytest.Debian(t, registrytest.DeletesOff)
	index, image := registry.Release("multi"), registry.Push(ocitest.Image{Content: "single"}, "single")
	for _, digest := range []string{index, image} {
		if err := registry.Open().Point(t.Context(), "standard", digest); err != nil {
			t.Fatal(err)
		}
		wantTags(t, registry, map[string]string{"multi": index, "single": image, "standard": digest})
	}
	if uploads := registry.Requests("POST"); len(uploads) > 0 {
		t.Errorf("a move uploaded blobs: %v", uploads)
	}
}

func TestAWrongLoginNamesTheRemedyAndNoPassword(t *testing.T) {
	t.Parallel()
	registry := registrytest.Debian(t, registrytest.DeletesOff)
	registry.Release("1.0.0")
	for _, options := range []oci.Options{
		{},
		{Credentials: map[string]oci.Credential{registry.Host: {Username: registrytest.Username, Password: "mistyped"}}},
		// Docker Hub's login is for Docker Hub alone, even where it would work.
		{Hub: oci.Credential{Username: registrytest.Username, Password: registrytest.Password}},
	} {
		_, err := open(t, options, registry.Repository).Tags(t.Context())
		wantError(t, err, "log in to "+registry.Host)
		if strings.Contains(err.Error(), "mistyped") || oci.Temporary(err) {
			t.Errorf("error = %v, temporary %t", err, oci.Temporary(err))
		}
	}
}

func TestOnlyA404MeansThatATagIsAbsent(t *testing.T) {
	registry := registrytest.InMemory(t)
	registry.Release("1.0.0")
	for status, temporary := range map[int]bool{401: false, 403: false, 404: false, 429: true, 500: true} {
		registry.Fail("HEAD", status)
		_, err := registry.Open().Digest(t.Context(), "1.0.0")
		if err == nil || errors.Is(err, oci.ErrNotFound) != (status == 404) || oci.Temporary(err) != temporary {
			t.Errorf("after a %d: %v, temporary %t", status, err, oci.Temporary(err))
		}
	}
}

func TestDigestFallsBackToGet(t *testing.T) {
	registry := registrytest.InMemory(t)
	want := registry.Release("1.0.0")
	for _, status := range []int{http.StatusMethodNotAllowed, http.StatusOK} {
		registry.Fail("HEAD", status)
		if got, err := registry.Open().Digest(t.Context(), "1.0.0"); got != want {
			t.Errorf("after a bare %d: %q, %v", status, got, err)
		}
	}
}

func TestFault20ATagThatChangesMidMoveIsReported(t *testing.T) {
	registry := registrytest.InMemory(t)
	ours := registry.Release("1.0.0")
	registry.Intercept("PUT", func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		next.ServeHTTP(httptest.NewRecorder(), r)
		registry.Release("2.0.0", "standard")
		w.WriteHeader(http.StatusCreated)
	})
	wantError(t, registry.Open().Point(t.Context(), "standard", ours), "another writer moved it")
	theirs := registry.Release("2.0.0")
	wantTags(t, registry, map[string]string{"1.0.0": ours, "2.0.0": theirs, "standard": theirs})
}

func TestAWriteWhoseReplyIsLostCounts(t *testing.T) {
	registry := registrytest.InMemory(t)
	digest := registry.Release("1.0.0")
	registry.Intercept("PUT", func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		next.ServeHTTP(httptest.NewRecorder(), r)
		w.WriteHeader(http.StatusBadGateway)
	})
	if err := registry.Open().Point(t.Context(), "standard", digest); err != nil {
		t.Error(err)
	}
}

func TestFault20RateLimitsAreWaitedOutOrReported(t *testing.T) {
	t.Parallel()
	registry := registrytest.InMemory(t)
	digest := registry.Release("1.0.0")
	var limitEnds atomic.Pointer[time.Time]
	registry.Intercept("PUT", func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if limitEnds.CompareAndSwap(nil, new(time.Now().Add(time.Second))) || time.Now().Before(*limitEnds.Load()) {
			w.Header().Set("Retry-After", "1")
			w.WriteHeader(http.StatusTooManyRequests)
			return
		}
		next.ServeHTTP(w, r)
	})
	if err := registry.Open().Point(t.Context(), "standard", digest); err != nil || len(registry.Requests("PUT")) != 2 {
		t.Fatalf("%v after %v", err, registry.Requests("PUT"))
	}

	registry.Intercept("GET tags", func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
		w.Header().Set("Retry-After", "3600")
		w.WriteHeader(http.StatusTooManyRequests)
	})
	_, err := registry.Open().Tags(t.Context())
	if limit := (*oci.RateLimitError)(nil); !errors.As(err, &limit) || limit.RetryAfter != time.Hour || len(registry.Requests("GET tags")) != 1 {
		t.Errorf("%v after %v", err, registry.Requests("GET tags"))
	}
}

func TestCreated(t *testing.T) {
	registry := registrytest.InMemory(t)
	built := time.Date(2026, 6, 1, 12, 0, 0, 0, time.UTC)
	annotated := map[string]string{"org.opencontainers.image.created": built.Format(time.RFC3339)}
	for name, tc := range map[string]struct {
		image ocitest.Image
		want  time.Time
	}{
		"image":        {ocitest.Image{Created: built}, built},
		"index":        {ocitest.Image{Created: built, MultiArch: true}, built},
		"reproducible": {ocitest.Image{Created: time.Unix(0, 0)}, time.Time{}},
		"annotated":    {ocitest.Image{Created: time.Unix(0, 0), MultiArch: true, Annotations: annotated}, built},
	} {
		if got, err := registry.Open().Created(t.Context(), registry.Push(tc.image, name)); err != nil || !got.Equal(tc.want) {
			t.Errorf("%s: %s, %v; want %s", name, got, err, tc.want)
		}
	}
}

func TestACreationTimeIsReadOnce(t *testing.T) {
	registry := registrytest.InMemory(t)
	digest, repository := registry.Push(ocitest.Image{Created: time.Now()}, "1.0.0"), registry.Open()
	for range 2 {
		if created, err := repository.Created(t.Context(), digest); err != nil || created.IsZero() || len(registry.Requests("GET manifests")) != 1 {
			t.Errorf("%s, %v after %v", created, err, registry.Requests("GET"))
		}
	}
}

func TestExistsAndProbe(t *testing.T) {
	t.Parallel()
	registry := registrytest.Debian(t, registrytest.DeletesOn)
	digest, client := registry.Release("1.0.0"), oci.New(registry.Options())
	for suffix, want := range map[string]bool{":1.0.0": true, "@" + digest: true, ":1.0.0@" + digest: true, ":2.0.0": false, "": false, "-other:1.0.0": false} {
		if got, err := client.Exists(t.Context(), registry.Repository+suffix); got != want || err != nil {
			t.Errorf("%s: %t, %v", suffix, got, err)
		}
	}
	if _, err := client.Exists(t.Context(), registry.Repository+":no tag"); !errors.Is(err, oci.ErrImageName) {
		t.Errorf("a bad name: %v", err)
	}
	if err := client.Probe(t.Context(), registry.Repository, true); err != nil {
		t.Error(err)
	}
	wantTags(t, registry, map[string]string{"1.0.0": digest})

	registry.Fail("POST", http.StatusForbidden)
	wantError(t, client.Probe(t.Context(), registry.Repository, true), "write to")
	registry.Fail("HEAD", http.StatusServiceUnavailable)
	_, err := client.Exists(t.Context(), registry.Repository+":1.0.0")
	wantError(t, err, "503")
}

// handlerTransport answers every request in memory, whatever its host.
type handlerTransport func(http.ResponseWriter, *http.Request)

func (h handlerTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	recorder := httptest.NewRecorder()
	h(recorder, request)
	response := recorder.Result()
	response.Request = request
	return response, nil
}

func TestPlainHTTPNeedsLoopbackOrAListing(t *testing.T) {
	const host = "registry.local"
	plain := 0
	options := oci.Options{Backoff: time.Millisecond, Transport: handlerTransport(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Scheme == "https" {
			w.WriteHeader(http.StatusBadRequest)
			return
		}
		plain++
		_, _ = w.Write([]byte(`{"tags": []}`))
	})}
	if _, err := open(t, options, host+"/acme/app").Tags(t.Context()); err == nil || plain > 0 {
		t.Fatalf("%v after %d plain requests", err, plain)
	}
	options.PlainHTTP = []string{host}
	if _, err := open(t, options, host+"/acme/app").Tags(t.Context()); err != nil {
		t.Error(err)
	}
}
