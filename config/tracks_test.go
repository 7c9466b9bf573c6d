package config_test

import (
	"strings"
	"testing"

	"github.com/signalbox-dev/signalbox/config"
)

func TestRegistryAndSlackSettingsThatCannotWorkAreRefused(t *testing.T) {
	login := config.RegistryLogin{Username: "promoter", Password: "hunter2"}
	for want, section := range map[string]interface{ Validate() error }{
		"registries.logins is not a host":    &config.Registries{Logins: map[string]config.RegistryLogin{"https://ghcr.io": login}},
		"needs both username and password":   &config.Registries{Logins: map[string]config.RegistryLogin{"ghcr.io": {Password: "hunter2"}}},
		"registries.plainHTTP is not a host": &config.Registries{PlainHTTP: []string{"http://registry:5000"}},
		"name the channel":                   &config.Slack{Token: "hunter2"},
		"slack.webhookURL":                   &config.Slack{WebhookURL: "hooks.example/hunter2"},
	} {
		if err := section.Validate(); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%v, want %q", err, want)
		}
	}
}
