// Package strict runs the fake GitHub for the length of a test, and fails the test on a request or
// a reply that GitHub's OpenAPI description does not allow.
package strict

import (
	"os"
	"sync"
	"testing"

	"github.com/signalbox-dev/signalbox/internal/platform/github"
	"github.com/signalbox-dev/signalbox/internal/sim/githubtest"
)

// Octokit is the variable that names the @octokit directory of an npm installation of openapi and
// webhooks-examples. Where it is not set, Start validates nothing.
const Octokit = "SIGNALBOX_TEST_OCTOKIT"

// Start serves a fake GitHub until the test ends.
func Start(t testing.TB, options githubtest.Options) *githubtest.Server {
	t.Helper()
	// Validation would distort a benchmark.
	if _, benchmark := t.(*testing.B); !benchmark && os.Getenv(Octokit) != "" {
		options.Observe = validating(t, options.Observe)
	}
	server, err := githubtest.Start(options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(server.Close)
	return server
}

// validating checks exchanges once the test is over, so that it holds up no reply.
func validating(t testing.TB, next func(githubtest.Exchange)) func(githubtest.Exchange) {
	var mutex sync.Mutex
	var exchanges []githubtest.Exchange
	t.Cleanup(func() {
		mutex.Lock()
		defer mutex.Unlock()
		failed := map[string]bool{}
		for _, exchange := range exchanges {
			if err := validate(exchange); err != nil && !failed[exchange.Route] {
				failed[exchange.Route] = true
				t.Errorf("%s departs from GitHub's OpenAPI description: %v", exchange.Route, err)
			}
		}
	})
	return func(exchange githubtest.Exchange) {
		mutex.Lock()
		exchanges = append(exchanges, exchange)
		mutex.Unlock()
		if next != nil {
			next(exchange)
		}
	}
}

// App returns a client that is the fake's App.
func App(t testing.TB, server *githubtest.Server) *github.App {
	t.Helper()
	config := github.Config{URL: server.URL, AppID: githubtest.AppID, PrivateKeys: [][]byte{server.PrivateKey()}}
	app, err := github.NewApp(config)
	if err != nil {
		t.Fatal(err)
	}
	return app
}
