// Package apiclient talks to a signalbox server.
package apiclient

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/signalbox-dev/signalbox/internal/resource"
)

const (
	// requestTimeout leaves room for the largest request that the server takes.
	requestTimeout = 5 * time.Minute
	maxReplyBytes  = 1 << 30
)

// Client is one server and one identity. It is a resource.Reader.
type Client struct {
	server string
	token  TokenSource
	http   *http.Client
}

// TokenSource gives the bearer token for a request.
type TokenSource func(ctx context.Context) (string, error)

// StaticToken always gives the same token.
func StaticToken(token string) TokenSource {
	return func(context.Context) (string, error) { return token, nil }
}

// New checks the server's address. It makes no request.
func New(server string, token TokenSource) (*Client, error) {
	address, err := url.Parse(server)
	isWeb := err == nil && address.Host != "" && (address.Scheme == "http" || address.Scheme == "https")
	if !isWeb || address.User != nil || address.RawQuery != "" {
		return nil, errors.New("the server's address must look like https://signalbox.example.com, with no credentials in it")
	}
	return &Client{server: strings.TrimRight(server, "/"), token: token, http: newHTTPClient()}, nil
}

// newHTTPClient follows no redirect, which would turn a write into a GET or take the token elsewhere.
func newHTTPClient() *http.Client {
	return &http.Client{
		Timeout: requestTimeout, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}

// Error is a reply with a status other than 200. A refusal wraps resource.ErrForbidden and the like.
type Error struct {
	Status  int
	Message string
}

func (e *Error) Error() string { return e.Message }

func (e *Error) Unwrap() error {
	return map[int]error{
		http.StatusBadRequest: resource.ErrInvalid, http.StatusUnauthorized: resource.ErrUnauthenticated,
		http.StatusForbidden: resource.ErrForbidden,
		http.StatusNotFound:  resource.ErrNotFound, http.StatusConflict: resource.ErrConflict,
	}[e.Status]
}

// Do sends in, unless it is nil, as JSON to a path such as "/v0/whoami", and reads the reply into
// out, unless that is nil. Empty query parameters are left out.
func (c *Client) Do(ctx context.Context, method, path string, query url.Values, in, out any) (err error) {
	var body []byte
	if in != nil {
		if body, err = json.Marshal(in); err != nil {
			return err
		}
	}
	return c.send(ctx, method, path, query, body, out)
}

func (c *Client) send(ctx context.Context, method, path string, query url.Values, body []byte, out any) error {
	token, err := c.token(ctx)
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, method, c.server+path+encodeQuery(query), bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Authorization", "Bearer "+token)
	request.Header.Set("Content-Type", "application/json")
	response, err := c.http.Do(request)
	if err != nil {
		return fmt.Errorf("reach %s: %w; check --server, and that signalbox is serving there", c.server, errors.Unwrap(err))
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusOK {
		return c.refusal(response)
	}
	if out == nil {
		out = new(json.RawMessage)
	}
	if err := json.NewDecoder(io.LimitReader(response.Body, maxReplyBytes)).Decode(out); err != nil {
		return fmt.Errorf("read the reply of %s: %w; check that --server is a signalbox server", c.server, err)
	}
	return nil
}

func (c *Client) refusal(response *http.Response) error {
	var problem struct{ Error string }
	if json.NewDecoder(io.LimitReader(response.Body, 1<<20)).Decode(&problem) != nil || problem.Error == "" {
		// Not an Error: a proxy's 404 must not pass for a resource that does not exist.
		return fmt.Errorf("%s answered %s; check that --server is the address of a signalbox server of this version",
			c.server, response.Status)
	}
	return &Error{Status: response.StatusCode, Message: problem.Error}
}

func encodeQuery(query url.Values) string {
	kept := url.Values{}
	for name := range query {
		if query.Get(name) != "" {
			kept[name] = query[name]
		}
	}
	if len(kept) == 0 {
		return ""
	}
	return "?" + kept.Encode()
}
