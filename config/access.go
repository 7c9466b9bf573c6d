package config

import (
	"errors"
	"net/url"
	"strings"
)

// Access says which identities the API accepts, besides its own tokens.
type Access struct {
	OIDCIssuer         string `yaml:"oidcIssuer" doc:"Issuer of GitHub Actions' OIDC tokens; by default that of github.url"`
	OIDCAudience       string `yaml:"oidcAudience" default:"signalbox" doc:"Audience that those tokens must have; give each server its own"`
	GitHubUserTokens   bool   `yaml:"githubUserTokens" doc:"Accept a person's own GitHub token, such as that of gh auth token, as that user"`
	AdminSkipsApproval bool   `yaml:"adminSkipsApproval" doc:"Let the administrator's writes pass every approval policy; for when nobody is left who can approve"`
}

// Validate refuses an issuer that is no address, and tokens for any audience.
func (a *Access) Validate() error {
	if a.OIDCAudience == "" {
		return errors.New("access.oidcAudience is empty; write a name for this server, such as signalbox")
	}
	return checkURL("access.oidcIssuer", a.OIDCIssuer)
}

// Issuer returns who signs the OIDC tokens of the GitHub at an address.
func (a *Access) Issuer(githubURL string) string {
	if a.OIDCIssuer != "" {
		return a.OIDCIssuer
	}
	address, err := url.Parse(githubURL)
	if err != nil || address.Host == "" || strings.TrimPrefix(address.Host, "api.") == "github.com" {
		return "https://token.actions.githubusercontent.com"
	}
	if strings.HasSuffix(address.Host, ".ghe.com") {
		return "https://token.actions." + strings.TrimPrefix(address.Host, "api.")
	}
	return address.Scheme + "://" + address.Host + "/_services/token"
}
