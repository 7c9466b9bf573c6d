package config

import (
	"errors"
	"fmt"
	"strings"
)

// Registries says how container registries are reached. A host with no login here uses Docker's configuration.
type Registries struct {
	Logins         map[string]RegistryLogin `yaml:"logins" doc:"Logins by host, such as ghcr.io or docker.io; other hosts use Docker's configuration (DOCKER_CONFIG)"`
	PlainHTTP      []string                 `yaml:"plainHTTP" doc:"Hosts, besides loopback, that may be reached without TLS"`
	ValidateImages bool                     `yaml:"validateImages" doc:"Refuse a resource that names an image which its registry does not have"`
}

// RegistryLogin is an account at one registry.
type RegistryLogin struct {
	Username string `yaml:"username" doc:"The account's name"`
	Password Secret `yaml:"password" doc:"Its password or access token"`
}

// Validate refuses what could never match a registry's host, and half a login.
func (r *Registries) Validate() error {
	for host, login := range r.Logins {
		if strings.ContainsAny(host, "/@") {
			return errors.New("a key of registries.logins is not a host; write HOST or HOST:PORT, with no scheme or path")
		}
		if login.Username == "" || login.Password == "" {
			return fmt.Errorf("registries.logins.%s needs both username and password", host)
		}
	}
	if strings.ContainsAny(strings.Join(r.PlainHTTP, ""), "/@") {
		return errors.New("an entry of registries.plainHTTP is not a host; write HOST or HOST:PORT, with no scheme or path")
	}
	return nil
}

// Slack says where notices go. With neither a webhook nor a token, there are none.
type Slack struct {
	WebhookURL Secret `yaml:"webhookURL" doc:"Address of an incoming webhook"`
	Token      Secret `yaml:"token" doc:"Bot token with the chat:write scope; it is preferred to the webhook"`
	Channel    string `yaml:"channel" doc:"Channel to which the bot posts, unless a TrackSet names its own"`
	APIURL     string `yaml:"apiURL" doc:"Address that replaces https://slack.com/api/"`
}

// Validate refuses settings with which nothing would be posted.
func (s *Slack) Validate() error {
	if s.Token != "" && s.Channel == "" && s.WebhookURL == "" {
		return errors.New("slack.token is set and slack.channel is not; name the channel to post to")
	}
	return errors.Join(checkURL("slack.webhookURL", string(s.WebhookURL)), checkURL("slack.apiURL", s.APIURL))
}

// Dispatch says which incoming repository_dispatch events are heard.
type Dispatch struct {
	RecheckSenders []string `yaml:"recheckSenders" doc:"GitHub logins whose signalbox-recheck dispatches re-run a repository's checks; nobody's by default"`
}
