// Package setup registers the GitHub App by GitHub's manifest flow, and writes the server's first
// configuration.
package setup

import (
	_ "embed"
	"encoding/json"
	"fmt"

	"go.yaml.in/yaml/v3"

	"github.com/signalbox-dev/signalbox/internal/platform/github"
)

// A file above this directory cannot be embedded, so this is a copy that a test keeps equal.
//
//go:generate cp ../../../app.yml app.yml
//go:embed app.yml
var appYAML []byte

// Manifest is what the App asks GitHub for.
type Manifest struct {
	Name        string             `json:"name" yaml:"name"`
	Description string             `json:"description" yaml:"description"`
	Public      bool               `json:"public" yaml:"public"`
	Permissions github.Permissions `json:"default_permissions" yaml:"default_permissions"`
	Events      []string           `json:"default_events" yaml:"default_events"`
}

// AppManifest reads app.yml.
func AppManifest() (Manifest, error) {
	var manifest Manifest
	if err := yaml.Unmarshal(appYAML, &manifest); err != nil {
		return manifest, fmt.Errorf("read the built-in app.yml: %w", err)
	}
	return manifest, nil
}

// Addresses are where people and GitHub will reach the server.
type Addresses struct {
	Home, Webhook string
	// SignIn is where GitHub sends a person back to after they have signed in to the pages.
	SignIn string
}

// encode returns the manifest as GitHub's form takes it.
func (m Manifest) encode(server Addresses, redirect string) (string, error) {
	text, err := json.Marshal(struct {
		Manifest
		URL       string         `json:"url"`
		Hook      map[string]any `json:"hook_attributes"`
		Callbacks []string       `json:"callback_urls"`
		Redirect  string         `json:"redirect_url"`
	}{m, server.Home, map[string]any{"url": server.Webhook, "active": true}, []string{server.SignIn}, redirect})
	return string(text), err
}
