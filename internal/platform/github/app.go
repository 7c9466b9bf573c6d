// Package github is signalbox's one way to GitHub. It owns tokens, paging, timeouts, retries and
// rate limits, and speaks in types of its own.
package github

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/prometheus/client_golang/prometheus"
)

// Config says which App to be, and on which GitHub.
type Config struct {
	// URL is empty for github.com, or an Enterprise Server's address, or the root of an API.
	URL   string
	AppID int64
	// PrivateKeys are in PEM. When GitHub refuses one the next is tried, so keys can be rotated.
	PrivateKeys [][]byte
	// Logger and Metrics may be nil.
	Logger  *slog.Logger
	Metrics prometheus.Registerer
}

// App is a GitHub App. It is safe for concurrent use.
type App struct {
	id      int64
	log     *slog.Logger
	metrics *metrics
	network http.RoundTripper
	// roots are where the API may be; root is the one that has answered.
	roots   []client
	root    atomic.Pointer[client]
	objects *objectCache
	// largeBlob is held by whoever fetches one.
	largeBlob chan struct{}

	identity atomic.Pointer[Identity]
	// installations maps an owner's lower-case login to an installation's id, budgets that id to a *budget.
	installations, budgets sync.Map
}

// NewApp checks the configuration. It makes no request.
func NewApp(config Config) (*App, error) {
	if config.AppID <= 0 {
		return nil, errors.New("the GitHub App's id is missing; it is on the App's settings page")
	}
	roots, err := apiRoots(config.URL)
	if err != nil {
		return nil, err
	}
	network := http.DefaultTransport.(*http.Transport).Clone()
	network.MaxIdleConnsPerHost = 64
	keys, err := newKeyring(network, config.AppID, config.PrivateKeys)
	if err != nil {
		return nil, err
	}
	app := &App{
		id: config.AppID, log: config.Logger, metrics: newMetrics(config.Metrics), network: network,
		objects: newObjectCache(), largeBlob: make(chan struct{}, 1),
	}
	if app.log == nil {
		app.log = slog.New(slog.DiscardHandler)
	}
	own := newBudget("app", app.metrics)
	for _, root := range roots {
		app.roots = append(app.roots, newClient(root, keys, own))
	}
	return app, nil
}

// apiRoots lists where the API of an address may be, likeliest first. A bare host is an
// Enterprise Server, which serves it below /api/v3, or else a proxy that serves it at the top.
func apiRoots(address string) ([]*url.URL, error) {
	if address == "" {
		address = "https://github.com"
	}
	root, err := url.Parse(strings.TrimRight(address, "/") + "/")
	if err != nil || root.Host == "" || root.User != nil || root.Scheme != "https" && root.Scheme != "http" {
		return nil, errors.New("the GitHub URL must look like https://github.example.com, with no credentials in it")
	}
	enterprise := root.JoinPath("api/v3/")
	switch {
	case root.Path != "/" || strings.HasPrefix(root.Host, "api."):
		return []*url.URL{root}, nil
	case root.Host == "github.com" || strings.HasSuffix(root.Host, ".ghe.com"):
		root.Host = "api." + root.Host
		return []*url.URL{root}, nil
	case root.Scheme == "http":
		return []*url.URL{root, enterprise}, nil
	}
	return []*url.URL{enterprise, root}, nil
}

// asApp makes requests that are signed with the App's key, and learns from the first where the API is.
func (a *App) asApp(do func(client) error) error {
	if root := a.root.Load(); root != nil {
		return do(*root)
	}
	var first error
	for i := range a.roots {
		err := do(a.roots[i])
		if err == nil {
			a.root.Store(&a.roots[i])
			return nil
		}
		if first == nil || Status(err) > http.StatusNotFound || Status(err) == http.StatusUnauthorized {
			first = err
		}
		if !IsNotFound(err) {
			break
		}
	}
	return first
}

// ID is the App's id.
func (a *App) ID() int64 { return a.id }

// WebURL is where people reach this GitHub, with no slash at the end.
func (a *App) WebURL() string { return webURL(a.roots[0].rest.BaseURL) }

func webURL(root *url.URL) string {
	return root.Scheme + "://" + strings.TrimPrefix(root.Host, "api.")
}

// Hosts reports whether a repository's address is on this GitHub. A bare "owner/name" is, and so
// is one on github.com if the App speaks plain HTTP, as it does only to a proxy or a stand-in.
func (a *App) Hosts(address string) bool {
	host, _ := splitAddress(address)
	own, _ := splitAddress(a.WebURL())
	standsInForGitHub := strings.HasPrefix(a.WebURL(), "http:")
	return host == "" || strings.EqualFold(host, own) || strings.EqualFold(host, "github.com") && standsInForGitHub
}

// Identity is the App as it is registered.
type Identity struct {
	Slug        string      `json:"slug"`
	Name        string      `json:"name"`
	URL         string      `json:"html_url"`
	Owner       User        `json:"owner"`
	ClientID    string      `json:"client_id"`
	Permissions Permissions `json:"permissions"`
	Events      []string    `json:"events"`
}

// Login is the name under which the App comments and pushes.
func (i Identity) Login() string { return i.Slug + "[bot]" }

// Identity asks GitHub about the App, once.
func (a *App) Identity(ctx context.Context) (Identity, error) {
	if known := a.identity.Load(); known != nil {
		return *known, nil
	}
	var identity Identity
	if err := a.asApp(func(c client) error { return c.get(ctx, "app", &identity) }); err != nil {
		return Identity{}, fmt.Errorf("identify the App: %w", err)
	}
	a.identity.Store(&identity)
	return identity, nil
}

func (a *App) budget(installation int64) *budget {
	known, ok := a.budgets.Load(installation)
	if !ok {
		known, _ = a.budgets.LoadOrStore(installation, newBudget(strconv.FormatInt(installation, 10), a.metrics))
	}
	return known.(*budget)
}

// BudgetScarce reports whether the installation of an owner has under a quarter of its hourly
// requests left, or is rate-limited. Work that can wait should.
func (a *App) BudgetScarce(owner string) bool {
	id, ok := a.installations.Load(strings.ToLower(owner))
	return ok && a.budget(id.(int64)).scarce()
}
