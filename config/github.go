package config

import (
	"errors"
	"fmt"
	"os"
	"time"
)

// GitHub says which App the server is. Without one, the server is an API alone.
type GitHub struct {
	URL                   string        `yaml:"url" flag:"true" doc:"Address of GitHub Enterprise Server; empty for github.com"`
	AppID                 int64         `yaml:"appID" flag:"true" doc:"The GitHub App's ID"`
	PrivateKeyFile        []string      `yaml:"privateKeyFile" flag:"true" path:"true" doc:"File with the App's private key; name two while you rotate it"`
	PrivateKey            Secret        `yaml:"privateKey" doc:"The App's private key in PEM, where a file is not to be had"`
	WebhookSecret         Secret        `yaml:"webhookSecret" doc:"Secret with which GitHub signs deliveries"`
	PreviousWebhookSecret Secret        `yaml:"previousWebhookSecret" doc:"A second secret that is accepted too, while you rotate the first"`
	ClientID              string        `yaml:"clientID" doc:"The App's client ID, which lets people sign in to the pages with GitHub"`
	ClientSecret          Secret        `yaml:"clientSecret" doc:"The client secret that goes with it"`
	SweepInterval         time.Duration `yaml:"sweepInterval" default:"5m" doc:"How often missed deliveries and unchecked pull requests are looked for; also at each start"`
}

// Enabled reports whether an App is configured.
func (g *GitHub) Enabled() bool { return g.AppID != 0 }

// WebhookSecrets returns the secrets with which a delivery may be signed. None is empty.
func (g *GitHub) WebhookSecrets() []string {
	var secrets []string
	for _, secret := range []Secret{g.WebhookSecret, g.PreviousWebhookSecret} {
		if secret != "" {
			secrets = append(secrets, string(secret))
		}
	}
	return secrets
}

// PrivateKeys reads the App's keys, in the order in which they are to be tried.
func (g *GitHub) PrivateKeys() ([][]byte, error) {
	var keys [][]byte
	for _, file := range g.PrivateKeyFile {
		key, err := readText(file)
		if errors.Is(err, os.ErrNotExist) {
			err = fmt.Errorf("%w; generate a key on the App's settings page and pass it as --github-private-key-file", err)
		}
		if err != nil {
			return nil, fmt.Errorf("read the GitHub App's private key: %w", err)
		}
		keys = append(keys, key)
	}
	if g.PrivateKey != "" {
		keys = append(keys, []byte(g.PrivateKey))
	}
	return keys, nil
}

// Validate refuses half an App, and above all one without a webhook secret.
func (g *GitHub) Validate() error {
	hasKey := len(g.PrivateKeyFile) > 0 || g.PrivateKey != ""
	switch {
	case g.AppID < 0 || hasKey && g.AppID == 0:
		return errors.New("the GitHub App's ID is missing; pass --github-app-id with the number on the App's settings page")
	case g.Enabled() && !hasKey:
		return errors.New("the GitHub App has no private key; pass --github-private-key-file")
	case g.Enabled() && g.WebhookSecret == "":
		return errors.New("the webhook secret is empty, so anyone could send deliveries; " +
			"set SIGNALBOX_GITHUB_WEBHOOK_SECRET to the secret on the App's settings page")
	case (g.ClientID == "") != (g.ClientSecret == ""):
		return errors.New("signing in with GitHub takes both github.clientID and github.clientSecret; " +
			"copy them from the App's settings page, or set neither")
	case g.SweepInterval <= 0:
		return errors.New("github.sweepInterval is zero; write a duration such as 5m")
	}
	return checkURL("github.url", g.URL)
}
