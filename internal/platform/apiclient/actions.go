package apiclient

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"sync"
	"time"
)

// actionsTokenLife is well within the five minutes that GitHub's tokens last.
const actionsTokenLife = 2 * time.Minute

// ActionsToken asks a GitHub Actions runner for the job's OIDC token. The address and the
// credential are the job's ACTIONS_ID_TOKEN_REQUEST_URL and ACTIONS_ID_TOKEN_REQUEST_TOKEN.
func ActionsToken(address, credential, audience string) TokenSource {
	var (
		mu      sync.Mutex
		token   string
		fetched time.Time
	)
	return func(ctx context.Context) (string, error) {
		mu.Lock()
		defer mu.Unlock()
		if time.Since(fetched) > actionsTokenLife {
			fresh, err := fetchActionsToken(ctx, address, credential, audience)
			if err != nil {
				return "", fmt.Errorf("get the job's OIDC token from GitHub Actions: %w; "+
					"give the job the permission id-token: write, or pass --token", err)
			}
			token, fetched = fresh, time.Now()
		}
		return token, nil
	}
}

func fetchActionsToken(ctx context.Context, address, credential, audience string) (string, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return "", err
	}
	query := request.URL.Query()
	query.Set("audience", audience)
	request.URL.RawQuery = query.Encode()
	request.Header.Set("Authorization", "Bearer "+credential)
	response, err := newHTTPClient().Do(request)
	if err != nil {
		return "", errors.Unwrap(err) // Without the address, which names the run.
	}
	defer func() { _ = response.Body.Close() }()
	var reply struct{ Value string }
	unreadable := json.NewDecoder(io.LimitReader(response.Body, 1<<20)).Decode(&reply)
	if unreadable != nil || response.StatusCode != http.StatusOK || reply.Value == "" {
		return "", fmt.Errorf("it answered %s with no token", response.Status)
	}
	return reply.Value, nil
}
