package oci

import (
	"context"
	"fmt"
	"net/http"

	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"
)

func (r *Repository) session(ctx context.Context, scope string) (http.RoundTripper, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if session, ok := r.sessions[scope]; ok {
		return session, nil
	}
	auth, err := r.client.authenticator(ctx, r.name)
	if err != nil {
		return nil, err
	}
	session, err := transport.NewWithContext(ctx, r.name.Registry, auth,
		transport.NewUserAgent(r.client.registries, "signalbox"), []string{r.name.Scope(scope)})
	if err != nil {
		return nil, err
	}
	r.sessions[scope] = session
	return session, nil
}

func (r *Repository) options(ctx context.Context, scope string) ([]remote.Option, error) {
	session, err := r.session(ctx, scope)
	if err != nil {
		return nil, err
	}
	return []remote.Option{
		remote.WithContext(ctx),
		remote.WithTransport(session),
		remote.WithRetryBackoff(remote.Backoff{Steps: 1}), // retryingTransport does the retrying
	}, nil
}

// request makes a call that the library has none for. The caller closes the body.
func (r *Repository) request(ctx context.Context, scope, method, url string, want int) (*http.Response, error) {
	session, err := r.session(ctx, scope)
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, method, url, nil)
	if err != nil {
		return nil, err
	}
	response, err := (&http.Client{Transport: session}).Do(request)
	if err != nil {
		return nil, err
	}
	if err := transport.CheckError(response, want); err != nil {
		_ = response.Body.Close()
		return nil, err
	}
	return response, nil
}

func (r *Repository) url(path string) string {
	return fmt.Sprintf("%s://%s/v2/%s/%s", r.name.Scheme(), r.name.RegistryStr(), r.name.RepositoryStr(), path)
}
