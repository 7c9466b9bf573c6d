package bundle

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	kjson "sigs.k8s.io/json"
)

const (
	clientTimeout  = 2 * time.Minute
	clientAttempts = 3
	retryPause     = 300 * time.Millisecond
)

// Client gets bundles from a signalbox server, so that CI needs no token for a cluster's repository.
type Client struct {
	Server, Token string
}

// Load returns the policies of an owner's cluster.
func (c Client) Load(ctx context.Context, owner, cluster string) (Bundle, error) {
	bundle, err := c.load(ctx, Request{Cluster: cluster, Owner: owner})
	if err != nil {
		return Bundle{}, fmt.Errorf("get the policies of %s/%s from the server: %w", owner, cluster, err)
	}
	return bundle, nil
}

func (c Client) load(ctx context.Context, request Request) (Bundle, error) {
	if err := request.Validate(); err != nil {
		return Bundle{}, err
	}
	ctx, cancel := context.WithTimeout(ctx, clientTimeout)
	defer cancel()
	for attempt := 1; ; attempt++ {
		response, retry, err := c.ask(ctx, request)
		if err == nil {
			return response.bundle(request.Cluster)
		}
		if !retry || attempt == clientAttempts {
			return Bundle{}, err
		}
		select {
		case <-time.After(time.Duration(attempt) * retryPause):
		case <-ctx.Done():
			return Bundle{}, err
		}
	}
}

// ask makes one request. Retry says that it never reached a server, as during a roll-out.
func (c Client) ask(ctx context.Context, question Request) (response Response, retry bool, err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, strings.TrimRight(c.Server, "/")+Route, bytes.NewReader(question.encode()))
	if err != nil || request.URL.Host == "" {
		return Response{}, false, errors.New("--server must look like https://signalbox.example.com")
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Authorization", "Bearer "+strings.TrimSpace(c.Token))
	// A redirect is a sign-in page or a change of scheme, and neither should get the token.
	client := http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	reply, err := client.Do(request)
	if failure := (*url.Error)(nil); errors.As(err, &failure) {
		return Response{}, true, fmt.Errorf("%w; check --server", failure.Err)
	}
	defer func() { _ = reply.Body.Close() }()
	body, err := io.ReadAll(io.LimitReader(reply.Body, 2*maxBytes))
	if err != nil {
		return Response{}, true, err
	}
	malformed := kjson.UnmarshalCaseSensitivePreserveInts(body, &response)
	switch {
	case reply.StatusCode != http.StatusOK:
		reason := cmp.Or(response.Error, "check --server")
		return Response{}, reply.StatusCode >= http.StatusInternalServerError && response.Error == "", fmt.Errorf("%s: %s", reply.Status, reason)
	case malformed != nil:
		return Response{}, false, errors.New("the answer is not a policy bundle; check --server")
	}
	return response, false, nil
}
