package github

import (
	"errors"
	"time"
)

// outageWait is how long work that polls leaves an outage alone.
const outageWait = 5 * time.Second

// RetryIn says how long to wait before trying again, or zero if waiting will not mend err.
func RetryIn(err error) time.Duration {
	if wait, limited := RetryAfter(err); limited {
		return wait
	}
	if Temporary(err) {
		return outageWait
	}
	return 0
}

// Refused reports whether err is an answer of GitHub's that a second try would get too.
func Refused(err error) bool {
	ours := errors.Is(err, ErrNotInstalled) || errors.Is(err, ErrScope) || errors.Is(err, ErrTooLarge) ||
		errors.Is(err, ErrNotGranted)
	return RetryIn(err) == 0 && (Status(err) != 0 || ours)
}
