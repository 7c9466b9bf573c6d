package oci

import (
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"time"

	"github.com/google/go-containerregistry/pkg/v1/remote/transport"

	"github.com/signalbox-dev/signalbox/internal/resource"
)

var (
	// ErrNotFound means that the registry answered, and has no such tag or manifest.
	ErrNotFound = errors.New("not found")
	// ErrImageName means that a text names no image.
	ErrImageName = errors.New("not an image name")
	// ErrDeletesOff means that a tag was left as it was because the registry deletes nothing for this login.
	ErrDeletesOff = errors.New("the registry does not allow deletes")
	// ErrHubLogin means that Docker Hub's API is needed and there is no credential for it.
	ErrHubLogin = errors.New("DOCKER_USERNAME and DOCKER_TOKEN must be set to apply this action")
)

// RateLimitError means that the registry asked for a longer wait than the client allows.
type RateLimitError struct {
	Host       string
	RetryAfter time.Duration
}

func (e *RateLimitError) Error() string {
	const advice = "or log in for a higher limit"
	return fmt.Sprintf("%s is rate limiting requests (429); try again in %s, %s", e.Host, e.RetryAfter, advice)
}

// Temporary reports whether an error is trouble that a later try may not meet: a rate limit,
// a failing registry or no answer at all.
func Temporary(err error) bool {
	if status := statusOf(err); status != 0 {
		return status == http.StatusRequestTimeout || status >= http.StatusInternalServerError
	}
	return errors.As(err, new(*RateLimitError)) || errors.As(err, new(net.Error)) || errors.Is(err, io.ErrUnexpectedEOF)
}

// statusOf returns the HTTP status behind an error, or 0 if the registry never answered.
func statusOf(err error) int {
	if answer := (*transport.Error)(nil); errors.As(err, &answer) {
		return answer.StatusCode
	}
	return 0
}

func isDenied(err error) bool { return denies(statusOf(err)) }

func denies(status int) bool {
	return status == http.StatusUnauthorized || status == http.StatusForbidden
}

// failure words an error with what was tried and, where it is known, the remedy.
func (r *Repository) failure(action string, err error) error {
	if limit := (*RateLimitError)(nil); errors.As(err, &limit) {
		return fmt.Errorf("%s: %w", action, limit)
	}
	if isDenied(err) {
		return fmt.Errorf("%s: %w; check the repository's name, and log in to %s with an account that has this right",
			action, err, resource.RegistryHost(r.name.RegistryStr()))
	}
	return fmt.Errorf("%s: %w", action, err)
}
