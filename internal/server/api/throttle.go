package api

import (
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/signalbox-dev/signalbox/internal/access/apply"
	"github.com/signalbox-dev/signalbox/internal/access/authz"
	"github.com/signalbox-dev/signalbox/internal/resource"
)

// throttledError is a refusal of a caller who has had too many.
type throttledError struct {
	error
	wait time.Duration
}

func (e throttledError) seconds() int { return int(math.Ceil(e.wait.Seconds())) }

func (e throttledError) Unwrap() error { return e.error }

func (e throttledError) Error() string {
	return fmt.Sprintf("%v; too many requests were refused, so wait %d s", e.error, e.seconds())
}

// throttle serves a request unless its caller is over the rate of refusals and holds no right. What a caller
// may do is never held up, since a stray script and the one that rolls back may share an identity.
func (s *Server) throttle(ctx context.Context, subject resource.Subject, serve func() error) error {
	wait := s.apply.RefusedTooOften(subject)
	if wait == 0 {
		return serve()
	}
	grants, err := authz.GrantsOf(ctx, s.apply, subject)
	switch {
	case err != nil:
		return err
	case grants.None():
		refusal := resource.Forbiddenf("%s has no role", subject)
		err = s.apply.Refuse(ctx, subject, apply.SourceAPI, resource.Permission{Verb: "request"}, refusal)
	default:
		err = serve()
	}
	if errors.Is(err, resource.ErrForbidden) {
		return throttledError{err, wait}
	}
	return err
}
