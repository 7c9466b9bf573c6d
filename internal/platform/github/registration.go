package github

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
)

// Registrar makes new Apps by GitHub's manifest flow.
type Registrar struct {
	roots []*url.URL
	// Token is a person's. It is sent only to a server that refuses requests without one.
	Token string
}

// Registration is a new App with its secrets, which GitHub gives out only once.
type Registration struct {
	Identity
	ID            int64  `json:"id"`
	PrivateKey    string `json:"pem"`
	ClientSecret  string `json:"client_secret"`
	WebhookSecret string `json:"webhook_secret"`
}

// NewRegistrar takes an address as Config.URL does. It makes no request.
func NewRegistrar(address string) (*Registrar, error) {
	roots, err := apiRoots(address)
	if err != nil {
		return nil, err
	}
	return &Registrar{roots: roots}, nil
}

// WebURL is where people reach this GitHub, with no slash at the end.
func (r *Registrar) WebURL() string { return webURL(r.roots[0]) }

// FormURL is where a browser posts a manifest. With no organization, the App is the person's own.
func (r *Registrar) FormURL(organization, state string) string {
	return appSettings(r.WebURL(), organization) + "/new?state=" + url.QueryEscape(state)
}

// SettingsURL is the page on which the App's owner changes it, on the GitHub at webURL.
func (i Identity) SettingsURL(webURL string) string {
	if i.Owner.Type == "Organization" {
		return appSettings(webURL, i.Owner.Login) + "/" + i.Slug
	}
	return appSettings(webURL, "") + "/" + i.Slug
}

// InstallURL is the page on which an account installs the App, or gives it more repositories.
func (i Identity) InstallURL() string { return i.URL + "/installations/new" }

func appSettings(webURL, organization string) string {
	if organization != "" {
		webURL += "/organizations/" + url.PathEscape(organization)
	}
	return webURL + "/settings/apps"
}

// Convert trades the code that the browser came back with for the App. A code works once.
func (r *Registrar) Convert(ctx context.Context, code string) (app Registration, err error) {
	budget := newBudget("registration", newMetrics(nil))
	for _, root := range r.roots {
		c := newClient(root, &reluctant{host: root.Host, token: r.Token}, budget)
		path := "app-manifests/" + url.PathEscape(code) + "/conversions"
		if _, err = c.call(ctx, http.MethodPost, path, nil, &app); !IsNotFound(err) {
			break
		}
	}
	if err == nil && (app.ID == 0 || app.PrivateKey == "") {
		err = incomplete("App id or key")
	}
	return app, err
}

// reluctant is anonymous until that is refused.
type reluctant struct {
	host, token string
	asked       bool
}

func (r *reluctant) RoundTrip(request *http.Request) (*http.Response, error) {
	if r.asked && request.URL.Host == r.host {
		request.Header.Set("Authorization", "Bearer "+r.token)
	}
	return http.DefaultTransport.RoundTrip(request)
}

func (r *reluctant) replace(context.Context, *http.Request) bool {
	if r.asked || r.token == "" {
		return false
	}
	r.asked = true
	return true
}

// Webhook is how GitHub sends the App its events.
type Webhook struct {
	URL         string `json:"url"`
	ContentType string `json:"content_type"`
	// Secret is a row of stars, or empty if deliveries are not signed.
	Secret string `json:"secret"`
}

// Webhook reads the App's webhook settings.
func (a *App) Webhook(ctx context.Context) (hook Webhook, err error) {
	if err := a.asApp(func(c client) error { return c.get(ctx, "app/hook/config", &hook) }); err != nil {
		return hook, fmt.Errorf("read the App's webhook settings: %w", err)
	}
	return hook, nil
}
