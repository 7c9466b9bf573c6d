package cli

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/platform/apiclient"
	"github.com/signalbox-dev/signalbox/internal/predict/bundle"
)

func bundleServer(t *testing.T, handler http.HandlerFunc) *apiclient.Client {
	t.Helper()
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	client, err := apiclient.New(server.URL+"/", apiclient.StaticToken("token"))
	if err != nil {
		t.Fatal(err)
	}
	return client
}

func TestABundleSurvivesTheWireAndARestartingServer(t *testing.T) {
	const policy = "{apiVersion: kyverno.io/v1, kind: ClusterPolicy, metadata: {name: %s}, spec: {timeout: 10}}\n---\n"
	objects, _ := manifest.Parse("30-policy/a.yaml", fmt.Appendf(nil, policy+policy, "a", "b"))
	source := bundle.Source{Cluster: "prod-1", RepoURL: "acme/p", Path: "30-policy", Revision: "main", Commit: "abc"}
	want, _ := bundle.New(source, objects)
	want.Notes, want.KubeVersion, want.Observability = []string{"A note."}, "1.34", map[string]any{"port": int64(4317)}
	var requests atomic.Int64
	client := bundleServer(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if r.URL.Path != "/policy-bundle" || r.Header.Get("Authorization") != "Bearer token" || string(body) != `{"cluster":"prod-1","owner":"acme"}` {
			t.Errorf("got %s with %s", r.URL, body)
		}
		if requests.Add(1) == 1 {
			http.Error(w, "no healthy upstream", http.StatusServiceUnavailable)
			return
		}
		packed, _ := want.Pack()
		response, _ := packed.Response()
		_ = json.NewEncoder(w).Encode(response)
	})
	got, err := fetchBundle(t.Context(), client, "acme", "prod-1")
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Errorf("%v\n%s", err, diff)
	}
}

func TestClientTakesNothingButABundleForOne(t *testing.T) {
	for _, tc := range []struct {
		status     int
		body, want string
	}{
		{http.StatusForbidden, `{"files":0,"documents":null,"error":"may not get"}`, "403 Forbidden: may not get"},
		{http.StatusOK, `{"files":0,"documents":[]}`, "no policies"},
		{http.StatusOK, `{"files":1,"documents":[{"spec":{}}]}`, "not a Kubernetes object"},
		{http.StatusOK, `<html>Sign in</html>`, "check that --server"},
		{http.StatusOK, `[]`, "not a policy bundle"},
		{http.StatusFound, ``, "302 Found"},
	} {
		client := bundleServer(t, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Location", "/sign-in")
			w.WriteHeader(tc.status)
			_, _ = io.WriteString(w, tc.body)
		})
		if _, err := fetchBundle(t.Context(), client, "acme", "prod-1"); err == nil || !strings.Contains(err.Error(), tc.want) {
			t.Errorf("%d %s: got %v, want %q", tc.status, tc.body, err, tc.want)
		}
	}
}
