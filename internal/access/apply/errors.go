package apply

import (
	"context"
	"errors"
	"fmt"

	"github.com/signalbox-dev/signalbox/internal/resource"
)

// stepError is an error that says which step of the path it came from.
type stepError struct {
	step  string
	cause error
}

func (e *stepError) Error() string { return e.step + ": " + e.cause.Error() }
func (e *stepError) Unwrap() error { return e.cause }

// inStep names the step in an error, unless it already starts with a word that scripts go by.
func inStep(step string, err error) error {
	if err == nil || errors.As(err, new(*stepError)) ||
		errors.Is(err, resource.ErrForbidden) || errors.Is(err, resource.ErrConflict) ||
		errors.Is(err, resource.ErrNotFound) {
		return err
	}
	return &stepError{step, err}
}

// fail returns the result of a write that did not happen.
func fail(
	ctx context.Context, writer Writer, write *Write, ref resource.Ref, audit bool, err error,
) (resource.Result, error) {
	audited := err
	if write.DryRun {
		audited = fmt.Errorf("%w (dry run)", err)
	}
	if audit {
		_ = writer.Refuse(ctx, write.Subject, write.Source, ref.Do(write.Verb), audited) // It returns its argument.
	}
	result := ref.Outcome(resource.Failed)
	result.Error = err.Error()
	return result, err
}
