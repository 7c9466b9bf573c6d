package oci

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strconv"
	"syscall"
	"time"
)

const (
	requestTimeout   = time.Minute
	failureRetries   = 2
	rateLimitRetries = 5
	// unstatedLimitWait is what we advise when a 429 names no wait.
	unstatedLimitWait = time.Minute
	maxResponseBytes  = 32 << 20
)

// retryingTransport bounds each request, retries passing failures and waits out rate
// limits. The library's own retries ignore Retry-After and have no deadline.
type retryingTransport struct {
	next             http.RoundTripper
	plainHTTP        []string
	maxWait, backoff time.Duration
}

func (t *retryingTransport) allowsPlain(host string) bool {
	return isLoopback(host) || slices.Contains(t.plainHTTP, host)
}

func (t *retryingTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	// The library would fall back to plain HTTP, password and all, on any private address.
	if request.URL.Scheme != "https" && !t.allowsPlain(request.URL.Host) {
		const advice = "serve TLS there, or list it as a plain HTTP registry"
		return nil, fmt.Errorf("plain HTTP to %s is not allowed; %s", request.URL.Host, advice)
	}
	canRepeat := repeatable(request)
	var waited time.Duration
	for attempt := 0; ; attempt++ {
		response, err := t.send(request)
		wait := t.backoff << attempt
		switch {
		case err == nil && response.StatusCode == http.StatusTooManyRequests:
			asked := retryAfter(response.Header.Get("Retry-After"), time.Now())
			wait = max(wait, asked)
			_ = response.Body.Close()
			if !canRepeat || attempt >= rateLimitRetries || wait > t.maxWait-waited {
				return nil, &RateLimitError{Host: request.URL.Host, RetryAfter: cmp.Or(asked, unstatedLimitWait)}
			}
		case !canRepeat || attempt >= failureRetries || !worthRetrying(response, err):
			return response, err
		case err == nil:
			_ = response.Body.Close()
		}
		select {
		case <-request.Context().Done():
			return nil, request.Context().Err()
		case <-time.After(wait):
			waited += wait
		}
	}
}

func repeatable(request *http.Request) bool {
	return request.Body == nil || request.Body == http.NoBody || request.GetBody != nil
}

// rewound returns a copy of a request whose body, if it can be read again, is at its start.
func rewound(ctx context.Context, request *http.Request) (_ *http.Request, err error) {
	if request = request.Clone(ctx); request.GetBody != nil {
		request.Body, err = request.GetBody()
	}
	return request, err
}

func (t *retryingTransport) send(request *http.Request) (*http.Response, error) {
	ctx, cancel := context.WithTimeout(request.Context(), requestTimeout)
	request, err := rewound(ctx, request)
	if err != nil {
		cancel()
		return nil, err
	}
	response, err := t.next.RoundTrip(request)
	if err != nil {
		cancel()
		return nil, err
	}
	response.Body = &boundedBody{http.MaxBytesReader(nil, response.Body, maxResponseBytes), cancel}
	return response, nil
}

type boundedBody struct {
	io.ReadCloser
	cancel context.CancelFunc
}

func (b *boundedBody) Close() error {
	defer b.cancel()
	return b.ReadCloser.Close()
}

// worthRetrying reports whether a failure is of a kind that a second try can cure.
func worthRetrying(response *http.Response, err error) bool {
	if err != nil {
		// Loopback is asked for TLS first, and its refusal must be quick.
		if errors.As(err, new(tls.RecordHeaderError)) {
			return false
		}
		var network net.Error
		return errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, syscall.ECONNRESET) ||
			errors.As(err, &network) && network.Timeout()
	}
	return response.StatusCode == http.StatusRequestTimeout ||
		response.StatusCode >= http.StatusInternalServerError && response.StatusCode != http.StatusNotImplemented
}

// retryAfter reads a Retry-After header, in seconds or as a date. It is 0 when there is none.
func retryAfter(header string, now time.Time) time.Duration {
	if seconds, err := strconv.ParseUint(header, 10, 31); err == nil {
		return time.Duration(seconds) * time.Second
	}
	if at, err := http.ParseTime(header); err == nil {
		return max(at.Sub(now).Round(time.Second), 0)
	}
	return 0
}
