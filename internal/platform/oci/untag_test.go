package oci_test

import (
	"encoding/json"
	"errors"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/signalbox-dev/signalbox/internal/dev/registrytest"
	"github.com/signalbox-dev/signalbox/internal/platform/oci"
)

// held fills a registry with a release, its track and the track's hold marker.
func held(registry *registrytest.Registry) (with, without map[string]string) {
	digest := registry.Release("1.0.0", "standard", "standard_hold")
	return registry.Tags(), map[string]string{"1.0.0": digest, "standard": digest}
}

func TestUntagRemovesTheMarkerAlone(t *testing.T) {
	t.Parallel()
	for name, start := range map[string]func(*testing.T) *registrytest.Registry{
		"where tags can be deleted": func(t *testing.T) *registrytest.Registry { return registrytest.InMemory(t) },
		"where only digests can":    func(t *testing.T) *registrytest.Registry { return registrytest.Debian(t, registrytest.DeletesOn) },
		"where deleting a tag gives 404": func(t *testing.T) *registrytest.Registry {
			registry := registrytest.Debian(t, registrytest.DeletesOn)
			registry.Fail("DELETE manifests/standard_hold", http.StatusNotFound)
			return registry
		},
	} {
		t.Run(name, func(t *testing.T) {
			registry := start(t)
			_, want := held(registry)
			for range 2 {
				if err := registry.Open().Untag(t.Context(), "standard_hold"); err != nil {
					t.Fatal(err)
				}
				wantTags(t, registry, want)
			}
			if deletes := registry.Requests("DELETE manifests/" + want["1.0.0"]); len(deletes) > 0 {
				t.Errorf("the release's digest was deleted: %v", deletes)
			}
		})
	}
}

func TestFault20WhereDeletesAreOffTheMarkerStays(t *testing.T) {
	t.Parallel()
	registry := registrytest.Debian(t, registrytest.DeletesOff)
	want, _ := held(registry)
	if err := registry.Open().Untag(t.Context(), "standard_hold"); !errors.Is(err, oci.ErrDeletesOff) {
		t.Fatalf("error = %v", err)
	}
	wantTags(t, registry, want)
	if writes := registry.Requests("PUT"); len(writes) > 0 {
		t.Errorf("left litter: %v", writes)
	}

	registry.Fail("DELETE", http.StatusNotFound)
	if err := registry.Open().Untag(t.Context(), "standard_hold"); !errors.Is(err, oci.ErrDeletesOff) {
		t.Fatalf("where every delete gives 404: %v", err)
	}
	wantTags(t, registry, want)
}

func TestFault20ADeleteThatFailsHalfwayPutsTheMarkerBack(t *testing.T) {
	t.Parallel()
	registry := registrytest.Debian(t, registrytest.DeletesOn)
	want, _ := held(registry)
	registry.Intercept("DELETE", func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if len(registry.Requests("PUT manifests/standard_hold")) > 0 {
			w.WriteHeader(http.StatusInternalServerError)
			return
		}
		next.ServeHTTP(w, r)
	})
	wantError(t, registry.Open().Untag(t.Context(), "standard_hold"), "the tag is as it was")
	wantTags(t, registry, want)
}

func TestFault20AStrandedPlaceholderNeverBecomesATrack(t *testing.T) {
	t.Parallel()
	registry := registrytest.Debian(t, registrytest.DeletesOn)
	_, want := held(registry)
	registry.Intercept("PUT manifests/standard_hold", func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		registry.Fail("", http.StatusServiceUnavailable)
		next.ServeHTTP(w, r)
	})
	wantError(t, registry.Open().Untag(t.Context(), "standard_hold"), "run this again")
	registry.Heal()
	wantError(t, registry.Open().Point(t.Context(), "standard", registry.Tags()["standard_hold"]), "interrupted removal")
	if err := registry.Open().Untag(t.Context(), "standard_hold"); err != nil {
		t.Fatal(err)
	}
	wantTags(t, registry, want)
}

// hub stands in for Docker Hub's two APIs, in memory. It has a person's token and an organisation's.
func hub(registry *registrytest.Registry, deleteStatus int) http.RoundTripper {
	return handlerTransport(func(w http.ResponseWriter, r *http.Request) {
		tag, oldRoute := strings.CutPrefix(r.URL.Path, "/v2/repositories/acme/app/tags/")
		tag, newRoute := strings.CutPrefix(tag, "/v2/namespaces/acme/repositories/app/tags/")
		session, signedIn := strings.CutPrefix(r.Header.Get("Authorization"), "Bearer session-of-")
		accounts := map[string]string{"hub-token": "promoter", "organisation-token": "acme"}
		var login struct{ Identifier, Secret string }
		switch {
		case r.URL.Host != "hub.docker.com" && r.Method == http.MethodDelete:
			w.WriteHeader(http.StatusMethodNotAllowed)
		case r.URL.Host != "hub.docker.com":
			registry.ServeHTTP(w, r)
		case r.URL.Path == "/v2/auth/token" && json.NewDecoder(r.Body).Decode(&login) == nil &&
			login.Identifier != "" && accounts[login.Secret] == login.Identifier:
			_, _ = w.Write([]byte(`{"access_token": "session-of-` + login.Identifier + `"}`))
		case !oldRoute && !newRoute || r.Method != http.MethodDelete || !signedIn:
			w.WriteHeader(http.StatusUnauthorized)
		case oldRoute && session == "acme":
			http.Error(w, "token issued from organization access token is not allowed", http.StatusForbidden)
		case deleteStatus != http.StatusNoContent:
			w.WriteHeader(deleteStatus)
		default:
			r.URL.Path = "/v2/acme/app/manifests/" + strings.TrimSuffix(tag, "/")
			registry.ServeHTTP(w, r)
		}
	})
}

func TestUntagOnDockerHub(t *testing.T) {
	for name, tc := range map[string]struct {
		token  string
		status int
		err    string
	}{
		"deleted":                {"hub-token", http.StatusNoContent, ""},
		"as an organisation":     {"organisation-token", http.StatusNoContent, ""},
		"no login":               {"", http.StatusNoContent, "DOCKER_USERNAME and DOCKER_TOKEN must be set to apply this action"},
		"wrong token":            {"other", http.StatusNoContent, "check DOCKER_USERNAME and DOCKER_TOKEN"},
		"no right to delete":     {"hub-token", http.StatusForbidden, "Delete scope"},
		"404, and the tag stays": {"hub-token", http.StatusNotFound, "answered 404"},
	} {
		t.Run(name, func(t *testing.T) {
			registry := registrytest.InMemory(t)
			with, without := held(registry)
			options := oci.Options{Transport: hub(registry, tc.status), Hub: oci.Credential{Username: "promoter", Password: tc.token}}
			if tc.token == "organisation-token" {
				options.Hub.Username = "acme"
			}
			err := open(t, options, "acme/app").Untag(t.Context(), "standard_hold")
			if tc.err != "" {
				wantError(t, err, tc.err)
				without = with
			} else if deletes := registry.Requests("DELETE"); err != nil || !slices.Equal(deletes, []string{"DELETE manifests/standard_hold"}) {
				t.Fatalf("%v after %v", err, deletes)
			}
			wantTags(t, registry, without)
		})
	}
}

func TestLiftTakesAMarkerOffItsImageWhereDeletesAreOff(t *testing.T) {
	t.Parallel()
	registry := registrytest.Debian(t, registrytest.DeletesOff)
	_, want := held(registry)
	want["standard_hold"] = oci.LiftedDigest
	for range 2 {
		if err := registry.Open().Lift(t.Context(), "standard_hold"); err != nil {
			t.Fatal(err)
		}
		wantTags(t, registry, want)
	}
	wantError(t, registry.Open().Point(t.Context(), "standard", oci.LiftedDigest), "no image")
}
