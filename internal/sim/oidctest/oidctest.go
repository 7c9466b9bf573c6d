// Package oidctest stands in for GitHub Actions' OIDC issuer and for a runner's token service.
package oidctest

import (
	"crypto/rand"
	"crypto/rsa"
	"encoding/json"
	"maps"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"github.com/coreos/go-oidc/v3/oidc/oidctest"

	"github.com/signalbox-dev/signalbox/internal/resource"
)

// RunnerCredential is what the token service at URL + "/token" wants as a bearer token.
const RunnerCredential = "runner-credential"

// Issuer signs tokens for a run on the main branch of acme/web.
type Issuer struct {
	URL string
	// Down makes every request fail.
	Down atomic.Bool
	key  *rsa.PrivateKey
}

// Start serves an issuer until the test ends.
func Start(t testing.TB) *Issuer {
	t.Helper()
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	if err != nil {
		t.Fatal(err)
	}
	issuer := &Issuer{key: key}
	discovery := &oidctest.Server{
		PublicKeys: []oidctest.PublicKey{{PublicKey: key.Public(), KeyID: "key", Algorithm: oidc.RS256}},
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case issuer.Down.Load():
			w.WriteHeader(http.StatusServiceUnavailable)
		case r.URL.Path != "/token":
			discovery.ServeHTTP(w, r)
		case r.Header.Get("Authorization") != "Bearer "+RunnerCredential:
			w.WriteHeader(http.StatusUnauthorized)
		default:
			_ = json.NewEncoder(w).Encode(map[string]string{
				"value": issuer.Token(map[string]any{"aud": r.URL.Query().Get("audience")}),
			})
		}
	}))
	t.Cleanup(server.Close)
	issuer.URL = server.URL
	discovery.SetIssuer(server.URL)
	return issuer
}

// Token returns a token in which some claims are replaced.
func (i *Issuer) Token(changed map[string]any) string {
	claims := map[string]any{
		"iss": i.URL, "aud": resource.DefaultAudience,
		"exp": time.Now().Add(10 * time.Minute).Unix(), "sub": "repo:acme/web:ref:refs/heads/main",
		"repository": "acme/web", "ref": "refs/heads/main", "actor": "author",
		"repository_id": "74", "actor_id": "12",
	}
	maps.Copy(claims, changed)
	encoded, _ := json.Marshal(claims) // Texts and numbers always encode.
	return oidctest.SignIDToken(i.key, "key", oidc.RS256, string(encoded))
}
