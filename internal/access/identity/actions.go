package identity

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/time/rate"

	"github.com/signalbox-dev/signalbox/internal/access/apply"
	"github.com/signalbox-dev/signalbox/internal/resource"
)

const (
	githubTimeout = 10 * time.Second
	// Anyone can send a token with an unknown key, and each such token makes us ask the issuer.
	issuerBurst        = 10
	issuerFetchesEvery = time.Second
)

// Actions authenticates GitHub Actions' OIDC tokens. It asks the issuer for nothing until one comes.
type Actions struct {
	service          *apply.Service
	issuer, audience string
	client           *http.Client
	verifier         atomic.Pointer[oidc.IDTokenVerifier]
}

// NewActions accepts the tokens that an issuer signs for an audience.
func NewActions(service *apply.Service, issuer, audience string) *Actions {
	transport := limitedTransport{rate.NewLimiter(rate.Every(issuerFetchesEvery), issuerBurst)}
	return &Actions{
		service: service, issuer: issuer, audience: audience,
		client: &http.Client{Timeout: githubTimeout, Transport: transport},
	}
}

// Recognizes goes by the issuer that a JWT claims.
func (a *Actions) Recognizes(token string) bool {
	parts := strings.Split(token, ".")
	if len(parts) != 3 {
		return false
	}
	var claims struct{ Iss string }
	payload, err := base64.RawURLEncoding.DecodeString(parts[1])
	return err == nil && json.Unmarshal(payload, &claims) == nil && claims.Iss == a.issuer
}

// Authenticate returns the workflow run. Every repository on GitHub can have a valid token, so
// one that no binding names is a stranger.
func (a *Actions) Authenticate(ctx context.Context, token string) (resource.Subject, error) {
	verifier, err := a.discover(ctx)
	if err != nil {
		return resource.Subject{}, err
	}
	verified, err := verifier.Verify(ctx, token)
	// The library flattens this cause into its message.
	if err != nil && strings.Contains(err.Error(), "fetching keys") {
		return resource.Subject{}, fmt.Errorf("read the keys of %s: %w", a.issuer, err)
	}
	var claims struct {
		Repository, Ref, Environment, Actor string
		RepositoryID                        json.Number `json:"repository_id"`
		ActorID                             json.Number `json:"actor_id"`
	}
	if err == nil {
		err = verified.Claims(&claims)
	}
	if err != nil {
		return unauthenticatedf("the OIDC token is refused: %.300s; ask GitHub for a fresh one with the audience %q",
			err.Error(), a.audience)
	}
	subject := resource.Subject{
		Kind: resource.SubjectGitHubActions, Name: claims.Repository, UID: claims.RepositoryID.String(),
		Ref: claims.Ref, Environment: claims.Environment, Actor: claims.Actor, ActorID: claims.ActorID.String(),
	}
	bindings, err := a.service.List(ctx, resource.Query{Kind: resource.KindRoleBinding, Terms: subject.Terms(), Limit: 1})
	if err != nil {
		return resource.Subject{}, err
	}
	if len(bindings.Items) == 0 {
		return unauthenticatedf("no RoleBinding names the workflows of %q; add a subject of kind GitHubActions",
			claims.Repository)
	}
	return subject, nil
}

func (a *Actions) discover(ctx context.Context) (*oidc.IDTokenVerifier, error) {
	if verifier := a.verifier.Load(); verifier != nil {
		return verifier, nil
	}
	provider, err := oidc.NewProvider(oidc.ClientContext(ctx, a.client), a.issuer)
	if err != nil {
		return nil, fmt.Errorf("reach the OIDC issuer %s: %w; check access.oidcIssuer", a.issuer, err)
	}
	a.verifier.CompareAndSwap(nil, provider.Verifier(&oidc.Config{
		ClientID: a.audience, SupportedSigningAlgs: []string{oidc.RS256}, Now: a.service.Now,
	}))
	return a.verifier.Load(), nil
}

type limitedTransport struct{ limiter *rate.Limiter }

func (t limitedTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	if err := t.limiter.Wait(request.Context()); err != nil {
		return nil, errors.Join(errors.New("too many requests to the issuer"), err)
	}
	return http.DefaultTransport.RoundTrip(request)
}
