package resource

import (
	"errors"
	"fmt"
)

// Why a request is refused. An error that wraps none of these is trouble on the server's side.
var (
	ErrNotFound        = errors.New("not found")
	ErrUnauthenticated = errors.New("unauthenticated")
	ErrForbidden       = errors.New("forbidden")
	ErrInvalid         = errors.New("invalid")
	ErrConflict        = errors.New("conflict")
)

type refusal struct{ reason, cause error }

func (r refusal) Error() string   { return r.cause.Error() }
func (r refusal) Unwrap() []error { return []error{r.reason, r.cause} }

// Refusef returns an error that is reason to errors.Is and has only the given text.
func Refusef(reason error, format string, args ...any) error {
	return refusal{reason, fmt.Errorf(format, args...)}
}

// Invalidf refuses a request that is wrong in itself.
func Invalidf(format string, args ...any) error { return Refusef(ErrInvalid, format, args...) }

// Conflictf refuses a request that does not fit the present state.
func Conflictf(format string, args ...any) error {
	return Refusef(ErrConflict, "conflict: "+format, args...)
}

// Forbiddenf refuses a request for lack of a right.
func Forbiddenf(format string, args ...any) error {
	return Refusef(ErrForbidden, "forbidden: "+format, args...)
}

// NotFound is the error for a resource that does not exist.
func NotFound(ref Ref) error {
	return Refusef(ErrNotFound, "not found: %s/%s", ref.Namespace, ref.Name)
}

// IsRefusal reports whether an error is an answer, as opposed to trouble that a retry may mend.
func IsRefusal(err error) bool {
	for _, reason := range []error{ErrNotFound, ErrUnauthenticated, ErrForbidden, ErrInvalid, ErrConflict} {
		if errors.Is(err, reason) {
			return true
		}
	}
	return false
}
