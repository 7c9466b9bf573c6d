package setup

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/signalbox-dev/signalbox/internal/platform/github"
)

// TokenVariable names a person's token, for an Enterprise Server that refuses anonymous requests.
const TokenVariable = "GH_ENTERPRISE_TOKEN"

// errNoCode is a return from GitHub that brought nothing to trade.
var errNoCode = errors.New("there is no code; take the whole address at which the browser stopped, with its ?code=")

// Setup is one registration.
type Setup struct {
	GitHub *github.Registrar
	// GitHubURL goes into the configuration. It is empty for github.com.
	GitHubURL string
	// Organization will own the App. Without one, whoever is signed in to GitHub will.
	Organization string
	Manifest     Manifest
	Server       Addresses
	Files        Files
}

// Result is a registered App. It holds no secret.
type Result struct {
	App github.Identity
	ID  int64
	// Files are where its secrets went.
	Files Files
	// Notes are what the operator has to know or do, beyond the usual.
	Notes []string
}

// Finish trades a code, or an address with one, for the App's secrets and saves them.
func (s Setup) Finish(ctx context.Context, code string) (Result, error) {
	if code = codeIn(code); code == "" {
		return Result{}, errNoCode
	}
	// GitHub answers only once, so an interrupt must not drop the answer.
	app, err := s.GitHub.Convert(context.WithoutCancel(ctx), code)
	if err != nil {
		return Result{}, s.explain(err)
	}
	result := Result{App: app.Identity, ID: app.ID}
	settings := app.SettingsURL(s.GitHub.WebURL())
	if app.WebhookSecret == "" {
		app.WebhookSecret = rand.Text()
		result.Notes = append(result.Notes,
			"GitHub made no webhook secret. Copy github.webhookSecret from the configuration to "+settings)
	}
	if result.Files, err = s.save(app); err != nil {
		return Result{}, fmt.Errorf("the App %s (ID %d) is registered, but its secrets could not be saved: %w; "+
			"make a new key, client secret and webhook secret at %s",
			app.Slug, app.ID, err, settings)
	}
	if result.Files != s.Files {
		result.Notes = append(result.Notes, s.Files.Config+" or its key could no longer be written as a new file, "+
			"so both went elsewhere. Move them together to where they belong.")
	}
	return result, nil
}

func codeIn(text string) string {
	_, query, isAddress := strings.Cut(strings.TrimSpace(text), "?")
	if !isAddress {
		return strings.TrimSpace(text)
	}
	values, _ := url.ParseQuery(query) // What could be read is enough.
	return values.Get("code")
}

func (s Setup) explain(err error) error {
	remedy := "try again within the hour"
	switch github.Status(err) {
	case http.StatusNotFound, http.StatusUnprocessableEntity:
		remedy = "the code is wrong, used or over an hour old. " +
			"If the App exists on " + s.GitHub.WebURL() + ", delete it, and run setup again"
	case http.StatusUnauthorized:
		remedy = "set " + TokenVariable + " to a token of yours, " +
			"and run setup again with --code and the address at which the browser stopped"
	}
	return fmt.Errorf("fetch the App's secrets: %w; %s", err, remedy)
}
