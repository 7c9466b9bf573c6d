package github

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"time"

	"golang.org/x/oauth2"
)

const signInTimeout = 2 * time.Minute

// SignIn is the App's web flow, by which GitHub says who a person is.
type SignIn struct {
	app    *App
	config oauth2.Config
}

// Person is someone who has signed in.
type Person struct {
	Account
	// Repositories are those that both the person and the App can read, as Repo.Key spells them.
	Repositories []string
}

// SignIn returns the flow. With an empty callback, GitHub uses the App's first.
func (a *App) SignIn(clientID, clientSecret, callback string) SignIn {
	endpoint := oauth2.Endpoint{
		AuthURL: a.WebURL() + "/login/oauth/authorize", TokenURL: a.WebURL() + "/login/oauth/access_token",
		AuthStyle: oauth2.AuthStyleInParams,
	}
	return SignIn{a, oauth2.Config{
		ClientID: clientID, ClientSecret: clientSecret, RedirectURL: callback, Endpoint: endpoint,
	}}
}

// URL is where to send a person. The verifier stays secret until Finish.
func (s SignIn) URL(state, verifier string) string {
	return s.config.AuthCodeURL(state, oauth2.S256ChallengeOption(verifier))
}

// Finish trades the code that a person came back with for who they are. Their token is revoked
// before it returns. A code that GitHub refuses is ErrNoUser.
func (s SignIn) Finish(ctx context.Context, code, verifier string) (person Person, err error) {
	ctx, cancel := context.WithTimeout(ctx, signInTimeout)
	defer cancel()
	// This finds out where the API is.
	if _, err := s.app.Identity(ctx); err != nil {
		return person, err
	}
	ctx = context.WithValue(ctx, oauth2.HTTPClient, &http.Client{Transport: s.app.network})
	granted, err := s.config.Exchange(ctx, code, oauth2.VerifierOption(verifier))
	if refusal, is := errors.AsType[*oauth2.RetrieveError](err); is && refusal.ErrorCode != "" {
		return person, fmt.Errorf("%w: GitHub answered %s (%s)", ErrNoUser, refusal.ErrorCode, refusal.ErrorDescription)
	} else if err != nil {
		return person, fmt.Errorf("trade the code for a token: %w", err)
	}
	defer s.revoke(ctx, granted.AccessToken)
	if person.Account, err = s.app.UserOf(ctx, granted.AccessToken); err != nil {
		return person, err
	}
	asPerson := s.client(fixedCredential{&token{app: s.app, secret: granted.AccessToken}})
	if person.Repositories, err = readableBy(ctx, asPerson); err != nil {
		return person, fmt.Errorf("list the repositories of %s: %w", person.Login, err)
	}
	return person, nil
}

func (s SignIn) client(as credential) client {
	return newClient(s.app.root.Load().rest.BaseURL, as, newBudget("user", s.app.metrics))
}

func readableBy(ctx context.Context, person client) (names []string, err error) {
	type page struct {
		Installations []Installation
		Repositories  []Repository
	}
	installations, err := listIn(ctx, person, "user/installations", func(p page) []Installation { return p.Installations })
	if err != nil {
		return nil, err
	}
	for _, installation := range installations {
		path := fmt.Sprintf("user/installations/%d/repositories", installation.ID)
		repositories, err := listIn(ctx, person, path, func(p page) []Repository { return p.Repositories })
		// A suspended installation, or one behind a single sign-on that has lapsed, shows this person nothing.
		if err != nil && (Temporary(err) || Status(err) != http.StatusForbidden && !IsNotFound(err)) {
			return nil, err
		}
		for _, repository := range repositories {
			names = append(names, repository.Repo().Key())
		}
	}
	return names, nil
}

func (s SignIn) revoke(ctx context.Context, secret string) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), revokeTimeout)
	defer cancel()
	path := "applications/" + url.PathEscape(s.config.ClientID) + "/token"
	request := map[string]string{"access_token": secret}
	if _, err := s.client(fixedCredential{asClient{s}}).call(ctx, http.MethodDelete, path, request, nil); err != nil {
		s.app.log.WarnContext(ctx, "a person's token could not be revoked after their sign-in", "error", err)
	}
}

// asClient signs requests with the App's client secret.
type asClient struct{ SignIn }

func (c asClient) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	request.SetBasicAuth(c.config.ClientID, c.config.ClientSecret)
	return c.app.network.RoundTrip(request)
}
