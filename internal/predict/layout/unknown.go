package layout

import "errors"

// StandIn is a field of a rendered object whose real value only the cluster knows.
type StandIn struct {
	// Resource is the object's "Kind/name", and Namespace its namespace as it is written.
	Resource, Namespace string
	// Path has keys and indexes. It is empty where the object may not be rendered at all.
	Path []string
	// Other is what the field holds when the unknown is given another value; nil if it is then absent.
	Other any
}

// Cause is why an environment was not rendered, where that may not be the repository's fault.
type Cause string

// The causes.
const (
	// Unknowable takes a program or a live service. It is undecided, and no error.
	Unknowable Cause = "unknowable"
	// NeedsInput is a chart that lacks a value.
	NeedsInput Cause = "needs-input"
	// Undeclared is something that the repository does not hold and that may be given elsewhere: a source,
	// or a value of the lone chart that declares the environment.
	Undeclared Cause = "undeclared"
	// Missing is a path that does not exist.
	Missing Cause = "missing"
)

type causedError struct {
	error
	cause Cause
}

func (e causedError) Unwrap() error { return e.error }

// Because gives an error a cause, and leaves its text as it is.
func Because(cause Cause, err error) error { return causedError{err, cause} }

// CauseOf returns the cause that an error was last given, or "".
func CauseOf(err error) Cause {
	caused, _ := errors.AsType[causedError](err)
	return caused.cause
}
