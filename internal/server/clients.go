package server

import (
	"os"

	"github.com/signalbox-dev/signalbox/config"
	"github.com/signalbox-dev/signalbox/internal/platform/oci"
	"github.com/signalbox-dev/signalbox/internal/platform/slack"
	"github.com/signalbox-dev/signalbox/internal/platform/store"
)

// StoreOptions says where a configuration keeps the state.
func StoreOptions(cfg *config.Config) store.Options {
	return store.Options{DataDir: cfg.DataDir, URL: string(cfg.Database)}
}

// DockerHubLogin is the account that deletes tags on Docker Hub.
func DockerHubLogin() oci.Credential {
	return oci.Credential{Username: os.Getenv("DOCKER_USERNAME"), Password: os.Getenv("DOCKER_TOKEN")}
}

func newRegistries(settings config.Registries) *oci.Client {
	logins := map[string]oci.Credential{}
	for host, login := range settings.Logins {
		logins[host] = oci.Credential{Username: login.Username, Password: string(login.Password)}
	}
	return oci.New(oci.Options{
		Credentials: logins, Keychain: true, AWS: true, Hub: DockerHubLogin(), PlainHTTP: settings.PlainHTTP,
	})
}

func newSlack(settings config.Slack) *slack.Client {
	return slack.New(slack.Options{
		WebhookURL: string(settings.WebhookURL), Token: string(settings.Token),
		Channel: settings.Channel, APIURL: settings.APIURL,
	})
}
