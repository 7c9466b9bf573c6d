package oci

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/signalbox-dev/signalbox/internal/resource"
)

func (r *Repository) onHub() bool {
	return resource.RegistryHost(r.name.RegistryStr()) == resource.DockerHub
}

// untagOnHub uses Docker Hub's own API, since its registry API deletes nothing.
func (r *Repository) untagOnHub(ctx context.Context, tag string) error {
	token, err := r.client.hubLogin(ctx)
	if err != nil {
		return err
	}
	namespace, name, _ := strings.Cut(r.name.RepositoryStr(), "/")
	status := 0
	// The first route, which is for people's tokens, answers every organisation's token with 403.
	for _, route := range []string{"/v2/repositories/%s/%s/tags/%s/", "/v2/namespaces/%s/repositories/%s/tags/%s"} {
		path := fmt.Sprintf(route, namespace, name, url.PathEscape(tag))
		response, err := r.client.callHub(ctx, http.MethodDelete, path, token, nil)
		if err != nil {
			return err
		}
		_ = response.Body.Close()
		if status = response.StatusCode; status != http.StatusForbidden {
			break
		}
	}
	switch status {
	case http.StatusOK, http.StatusAccepted, http.StatusNoContent:
		return nil
	case http.StatusNotFound:
		// Hub also answers 404 to an account that may not see the repository.
		if gone, err := r.gone(ctx, tag); err != nil || gone {
			return err
		}
	}
	const advice = "DOCKER_TOKEN needs the Delete scope on this repository"
	return fmt.Errorf("the Docker Hub API answered %d; %s", status, advice)
}

func (c *Client) hubLogin(ctx context.Context) (string, error) {
	account := c.options.Hub
	body, err := json.Marshal(map[string]string{"identifier": account.Username, "secret": account.Password})
	if err != nil {
		return "", err
	}
	response, err := c.callHub(ctx, http.MethodPost, "/v2/auth/token", "", body)
	if err != nil {
		return "", err
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusOK {
		const advice = "check DOCKER_USERNAME and DOCKER_TOKEN"
		return "", fmt.Errorf("log in to Docker Hub: it answered %d; %s", response.StatusCode, advice)
	}
	var login struct {
		Token string `json:"access_token"`
	}
	if err := json.NewDecoder(response.Body).Decode(&login); err != nil || login.Token == "" {
		return "", errors.New("log in to Docker Hub: its answer holds no token")
	}
	return login.Token, nil
}

func (c *Client) callHub(ctx context.Context, method, path, token string, body []byte) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, method, c.options.HubAPI+path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	// No redirect is followed: it would take the password along.
	return c.transport.RoundTrip(request)
}
