package github

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"strconv"
	"strings"
	"time"
)

const (
	triesPerRequest = 4
	firstRetry      = 50 * time.Millisecond
	requestTimeout  = 30 * time.Second
	// maxReply is above the largest tree (7 MB) and the largest blob that we read, in base64.
	maxReply = 48 << 20
)

// credential sends a request as the App or as an installation.
type credential interface {
	http.RoundTripper
	// replace finds another credential after a 401, and reports whether there was one.
	replace(ctx context.Context, refused *http.Request) bool
}

// transport gives every request a deadline, retries and a budget. It turns a refusal into an
// *Error, and reads each reply to its end, so that no caller can take half of one for the whole.
type transport struct {
	credential credential
	budget     *budget
}

type repeatableKey struct{}

// repeatable marks a write that does no harm if GitHub gets it twice, so that it is retried as reads are.
func repeatable(ctx context.Context) context.Context {
	return context.WithValue(ctx, repeatableKey{}, true)
}

func (t transport) RoundTrip(request *http.Request) (*http.Response, error) {
	ctx := request.Context()
	harmless := request.Method == http.MethodGet || ctx.Value(repeatableKey{}) != nil
	for try := 1; ; try++ {
		if err := t.budget.await(ctx); err != nil {
			return nil, err
		}
		sent := request.Clone(ctx)
		response, err := t.sendPatiently(sent, try)
		if err == nil {
			return response, nil
		}
		wait, limited := RetryAfter(err)
		if limited {
			t.budget.pause(wait)
		}
		switch {
		case try == triesPerRequest || ctx.Err() != nil:
			return nil, err
		case limited:
		case Status(err) == http.StatusUnauthorized:
			if !t.credential.replace(ctx, sent) {
				return nil, err
			}
		case !harmless || !Temporary(err) || sleep(ctx, backoff(try)) != nil:
			return nil, err
		}
	}
}

func backoff(try int) time.Duration {
	wait := firstRetry << (2 * (try - 1))
	return wait + rand.N(wait/2)
}

func (t transport) send(request *http.Request) (_ *http.Response, err error) {
	if request.GetBody != nil {
		if request.Body, err = request.GetBody(); err != nil {
			return nil, err
		}
	}
	if _, asInstallation := t.credential.(*token); asInstallation && writes(request) {
		defer t.budget.takeTurn(request.Context())()
	}
	ctx, cancel := context.WithTimeout(request.Context(), requestTimeout)
	defer cancel()
	response, err := t.credential.RoundTrip(request.WithContext(ctx))
	if err != nil {
		t.budget.metrics.requests.WithLabelValues(request.Method, "0").Inc()
		return nil, outage{err}
	}
	body := response.Body
	defer func() { _ = body.Close() }()
	t.budget.metrics.requests.WithLabelValues(request.Method, strconv.Itoa(response.StatusCode)).Inc()
	t.budget.observe(response.Header)
	if response.StatusCode >= http.StatusBadRequest {
		return nil, refusalOf(response, time.Now())
	}
	// The budget is ours to keep; on seeing these go-github would refuse requests in a way of its own.
	response.Header.Del("X-RateLimit-Reset")
	return response, buffer(request, response)
}

func writes(request *http.Request) bool {
	return request.Method != http.MethodGet && !isGraphQL(request)
}

func isGraphQL(request *http.Request) bool { return strings.HasSuffix(request.URL.Path, "/graphql") }

func buffer(request *http.Request, response *http.Response) error {
	content, err := io.ReadAll(io.LimitReader(response.Body, maxReply+1))
	switch {
	case err != nil:
		return outage{err}
	case len(content) > maxReply:
		return fmt.Errorf("GitHub's reply is %w: over %d MiB", ErrTooLarge, maxReply>>20)
	case response.StatusCode != http.StatusOK || request.Method != http.MethodGet:
	case request.Header.Get("Accept") == rawMediaType:
	case len(content) == 0 || strings.Contains(response.Header.Get("Content-Type"), "json") && !json.Valid(content):
		// go-github would decode an empty reply as an empty list.
		return outage{errors.New("GitHub's reply is empty or garbled")}
	}
	response.Body = io.NopCloser(bytes.NewReader(content))
	return nil
}
