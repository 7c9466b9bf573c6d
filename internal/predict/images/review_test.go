package images_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/signalbox-dev/signalbox/internal/dev/registrytest"
	"github.com/signalbox-dev/signalbox/internal/platform/oci"
	"github.com/signalbox-dev/signalbox/internal/predict/admission"
	"github.com/signalbox-dev/signalbox/internal/predict/images"
	"github.com/signalbox-dev/signalbox/internal/predict/results"
	"github.com/signalbox-dev/signalbox/internal/sim/ocitest"
)

var (
	arm     = admission.Platform{Architecture: "arm64"}
	power   = admission.Platform{OS: "linux", Architecture: "ppc64le"}
	windows = admission.Platform{OS: "windows"}
	zeros   = "sha256:" + strings.Repeat("0", 64)
)

func TestNamesNeedNoRegistry(t *testing.T) {
	for want, names := range map[string][]string{
		"":                     {"web", "web:1.0", "a.example/b/c:v1_2-x", "a.example:5000/b@" + zeros, "a.example/b:1@" + zeros, "auto", "web:LATEST", "[::1]:5000/a"},
		"deny name | quote it": {"web:1.234567e+06", "web:%!s(float64=1.2)"},
		"deny name | write [host/]name": {
			"web:", ":1", "a.example/Web:1", "web:1.0+build", "https://a.example/web", "web:1:2", "web@sha256:12", "a.example//web",
			"web:<nil>", "web:<no value>", "web:" + strings.Repeat("a", 129), "web :1", "a.example/../b",
		},
		"undecided name | placeholder": {
			"${REGISTRY}/web:1", "web:$TAG", "web:$(TAG)", "web:{{ tag }}", "<path:secret/images#web>", "web:IMAGE_TAG", "IMAGE",
			"ko://github.com/acme/web", "web:__TAG__", "web:%TAG%", "web:#{tag}#", "web:replace-me",
		},
	} {
		for _, name := range names {
			t.Run(name, func(t *testing.T) { expect(t, images.Examine([]admission.Pull{pull(name)}, images.Unasked), want) })
		}
	}
}

func TestWhatARealRegistryHolds(t *testing.T) {
	registry := registrytest.Debian(t, registrytest.DeletesOff)
	digest, app := registry.Release("1"), registry.Repository
	registry.Push(ocitest.Image{Content: "single"}, "single")
	idle := pull(app + ":2")
	idle.Doubtful, idle.Doubt = true, "it asks for none now"
	for _, tc := range []struct {
		pull admission.Pull
		want string
	}{
		{pull(app + ":1"), ""},
		{pull(app + ":gone@" + digest), ""},
		{pull(app + ":2"), "deny missing | " + app + ":2 does not exist"},
		{pull(app), "deny missing"},
		{pull(app + ":1@" + zeros), "deny missing"},
		{idle, "warn missing | it asks for none now"},
		{pull(app+":1", arm), ""},
		{pull(app+":1", power, arm), ""},
		{pull(app+":1", power), "deny platform | built for linux/amd64, linux/arm64, and they select linux/ppc64le"},
		{pull(app+":1", windows), "deny platform | they select windows"},
		{pull(app+":single", arm), "warn platform | built for linux/amd64"},
		{pull(app+":single", admission.Platform{Architecture: "amd64"}), ""},
	} {
		expect(t, examine(t, open(t, registry.Options(), images.Options{}), tc.pull), tc.want)
	}
	for _, image := range []string{app + ":1", app + ":2"} {
		expect(t, examine(t, open(t, oci.Options{}, images.Options{}), pull(image)), "unanswered | refused access")
	}
}

func TestTroubleIsNoDenial(t *testing.T) {
	registry := registrytest.InMemory(t)
	registry.Release("1")
	look := func(image string) images.Review {
		return examine(t, open(t, registry.Options(), images.Options{}), pull(image))
	}
	expect(t, look(registry.Host+"/acme/hidden:1"), "unanswered | no such repository")
	for status, want := range map[int]string{
		401: "refused access", 403: "refused access", 404: "no such repository", 429: "rate limiting", 500: "status 500", 503: "status 503",
	} {
		registry.Intercept("", func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			if r.URL.Path == "/v2/" {
				next.ServeHTTP(w, r)
			} else {
				w.WriteHeader(status)
			}
		})
		expect(t, look(registry.Repository+":2"), "unanswered | "+want)
	}
}

func TestABare404CountsWhereTheTagsCanBeListed(t *testing.T) {
	registry := registrytest.InMemory(t)
	registry.Release("1")
	registry.Fail("GET manifests/", http.StatusNotFound)
	expect(t, examine(t, open(t, registry.Options(), images.Options{}), pull(registry.Repository+":2")), "deny missing")
}

func TestEachImageIsAskedForOnceAndContentIsKeptByDigest(t *testing.T) {
	registry, kept := registrytest.InMemory(t), results.NewMemory()
	digest, image := registry.Release("1"), registry.Repository+":1"
	session := open(t, registry.Options(), images.Options{Kept: kept})
	expect(t, examine(t, session, pull(image), pull(image)), "")
	expect(t, examine(t, session, pull(image)), "")
	if heads, gets := registry.Requests("HEAD"), registry.Requests("GET manifests"); len(heads) != 1 || len(gets) != 0 {
		t.Errorf("got %q and %q, want one HEAD", heads, gets)
	}
	for range 2 {
		expect(t, examine(t, open(t, registry.Options(), images.Options{Kept: kept}), pull(image, arm)), "")
	}
	if gets := registry.Requests("GET manifests"); !slices.Equal(gets, []string{"GET manifests/" + digest}) {
		t.Errorf("got %q, want the index read once", gets)
	}
	registry.Push(ocitest.Image{Content: "amd64 only"}, "1")
	expect(t, examine(t, open(t, registry.Options(), images.Options{Kept: kept}), pull(image, arm)), "warn platform")
}

func TestRequestsRunSideBySide(t *testing.T) {
	const count = 20
	registry := registrytest.InMemory(t)
	var pulls []admission.Pull
	var tags []string
	for i := range count {
		tags, pulls = append(tags, fmt.Sprint(i)), append(pulls, pull(fmt.Sprint(registry.Repository, ":", i)))
	}
	registry.Release("all", tags...)
	var arrived sync.WaitGroup
	arrived.Add(count)
	registry.Intercept("HEAD", func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		arrived.Done()
		arrived.Wait()
		next.ServeHTTP(w, r)
	})
	expect(t, examine(t, open(t, registry.Options(), images.Options{}), pulls...), "")
}

func TestOneDeadlineServesAWholeCheck(t *testing.T) {
	silent, other := registrytest.InMemory(t), registrytest.InMemory(t)
	silent.Intercept("", func(_ http.ResponseWriter, r *http.Request, _ http.Handler) { <-r.Context().Done() })
	session := open(t, oci.Options{}, images.Options{Deadline: 50 * time.Millisecond})
	var pulls []admission.Pull
	for i := range 100 {
		pulls = append(pulls, pull(fmt.Sprint(silent.Repository, ":", i)))
	}
	review := examine(t, session, pulls...)
	lines := images.Undecided(review.Gaps)
	if len(review.Faults) > 0 || len(lines) != 1 || !strings.Contains(lines[0].Message, "97 more can be pulled, since "+silent.Host+" did not answer") {
		t.Errorf("got %v and %v", review.Faults, lines)
	}
	expect(t, examine(t, session, pull(other.Repository)), "unanswered | did not answer within the check's 50ms")
	if late := other.Requests(""); len(late) > 0 {
		t.Errorf("requests after the deadline: %q", late)
	}
}

func TestAWaitIsOverWhenThePushComes(t *testing.T) {
	registry := registrytest.InMemory(t)
	registry.Release("1")
	for tag, platforms := range map[string][]admission.Platform{"2": nil, "1": {power}} {
		session := func() *images.Session { return open(t, registry.Options(), images.Options{}) }
		waits := images.WaitsOn("", examine(t, session(), pull(registry.Repository+":"+tag, platforms...)).Grounds)
		if len(waits) != 1 || images.AnyOver(t.Context(), session(), waits) {
			t.Fatalf("before the push: %v", waits)
		}
		registry.Release("new-"+tag, tag)
		if registry.Fail("HEAD", http.StatusBadGateway); images.AnyOver(t.Context(), session(), waits) {
			t.Error("an outage passed for a push")
		}
		if registry.Heal(); !images.AnyOver(t.Context(), session(), waits) {
			t.Errorf("the push of %s went unseen", tag)
		}
	}
}
