package github

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"
)

// Errors that no retry mends.
var (
	// ErrNotInstalled means that the App is not installed on the repository, or that there is none.
	ErrNotInstalled = errors.New("the App is not installed there")
	// ErrScope means that a token was asked for, or granted, with more than one repository's reach.
	ErrScope = errors.New("the token's scope is not one repository with explicit permissions")
	// ErrTooLarge means that a listing, a tree or a file is over a limit of GitHub's or of ours.
	ErrTooLarge = errors.New("too large")
)

const (
	// unhintedWait is what GitHub asks for when a rate limit names no time.
	unhintedWait = time.Minute
	longestWait  = time.Hour
)

// Error is GitHub's refusal of a request.
type Error struct {
	Status  int
	Message string
	// RetryAfter is how long a rate limit lasts; it is zero for every other refusal.
	RetryAfter time.Duration
}

func (e *Error) Error() string {
	if e.RetryAfter > 0 {
		return fmt.Sprintf("GitHub's rate limit holds for another %s", e.RetryAfter.Round(time.Second))
	}
	return fmt.Sprintf("GitHub answered %d: %s", e.Status, e.Message)
}

// outage is a request that got no complete answer, so it may or may not have taken effect.
type outage struct{ error }

func (o outage) Unwrap() error { return o.error }

// Status gives the HTTP status that GitHub refused with, or 0 if err is no refusal.
func Status(err error) int {
	if refusal := (*Error)(nil); errors.As(err, &refusal) {
		return refusal.Status
	}
	return 0
}

// IsNotFound reports whether GitHub answered 404.
func IsNotFound(err error) bool { return Status(err) == http.StatusNotFound }

// RetryAfter reports whether err is a rate limit, and how long to snooze for.
func RetryAfter(err error) (time.Duration, bool) {
	if refusal := (*Error)(nil); errors.As(err, &refusal) && refusal.RetryAfter > 0 {
		return refusal.RetryAfter, true
	}
	return 0, false
}

// lastingRefusals are what a 403 says when waiting will not help.
var lastingRefusals = []string{
	"not accessible", "suspended", "archived", "protected", "is locked", "refusing to allow", "upgrade to github",
	"must be enabled", "not enabled",
}

// Temporary reports whether err is trouble with GitHub that a later try may not meet.
func Temporary(err error) bool {
	var refusal *Error
	if !errors.As(err, &refusal) {
		return errors.As(err, new(outage))
	}
	switch refusal.Status {
	case http.StatusUnauthorized, http.StatusRequestTimeout, http.StatusTooManyRequests:
		return true
	case http.StatusForbidden:
		// A secondary limit may come as a 403 that says nothing of its cause.
		return !mentions(refusal.Message, lastingRefusals...)
	}
	return refusal.Status >= http.StatusInternalServerError
}

// refusalOf reads an error reply, which need not be JSON.
func refusalOf(response *http.Response, now time.Time) *Error {
	var reply struct {
		Message string
		Errors  []json.RawMessage
	}
	body, _ := io.ReadAll(io.LimitReader(response.Body, 16<<10))
	if json.Unmarshal(body, &reply) != nil || reply.Message == "" {
		reply.Message = http.StatusText(response.StatusCode)
	}
	refusal := &Error{Status: response.StatusCode, Message: reply.Message}
	for _, detail := range reply.Errors {
		refusal.Message += " " + string(detail)
	}
	limited := response.Header.Get("Retry-After") != "" || response.Header.Get("X-RateLimit-Remaining") == "0" ||
		mentions(reply.Message, "rate limit", "abuse")
	if refusal.Status == http.StatusTooManyRequests || refusal.Status == http.StatusForbidden && limited {
		refusal.RetryAfter = limitLasts(response.Header, now)
	}
	return refusal
}

func limitLasts(header http.Header, now time.Time) time.Duration {
	wait := unhintedWait
	reset, resetErr := strconv.ParseInt(header.Get("X-RateLimit-Reset"), 10, 64)
	if seconds, err := strconv.ParseInt(header.Get("Retry-After"), 10, 32); err == nil {
		wait = time.Duration(seconds) * time.Second
	} else if resetErr == nil && header.Get("X-RateLimit-Remaining") == "0" {
		wait = time.Unix(reset, 0).Sub(now)
	}
	return min(max(wait, time.Second), longestWait)
}

func mentions(message string, phrases ...string) bool {
	message = strings.ToLower(message)
	for _, phrase := range phrases {
		if strings.Contains(message, phrase) {
			return true
		}
	}
	return false
}
