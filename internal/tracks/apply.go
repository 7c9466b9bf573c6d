package tracks

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/signalbox-dev/signalbox/internal/platform/oci"
)

// Registry is a repository whose tags can be moved.
type Registry interface {
	Reader
	// Point makes a tag name a digest, and confirms it.
	Point(ctx context.Context, tag, digest string) error
}

// Outcome is how far a plan got.
type Outcome struct {
	Landed []Move
	// Warnings came up on the way.
	Warnings []string
	// Err is why it stopped, if it did.
	Err error
}

// Cause is Err without its account of what landed.
func (o Outcome) Cause() error {
	if partial := (*partialError)(nil); errors.As(o.Err, &partial) {
		return partial.cause
	}
	return o.Err
}

// Apply makes a plan's moves one at a time, calling before ahead of each, and stops at the
// first failure, whose error says which landed.
func Apply(ctx context.Context, registry Registry, plan Plan, before func(Move)) Outcome {
	writes := plan.Writes()
	for i, move := range writes {
		before(move)
		err := stillDue(ctx, registry, plan.Rules.Scheme, move)
		if err == nil {
			err = registry.Point(ctx, move.Track, move.Digest)
		}
		if err != nil {
			return Outcome{Landed: writes[:i], Err: &partialError{err, summary(writes[:i]), summary(writes[i:])}}
		}
	}
	return Outcome{Landed: writes}
}

// stillDue looks once more at what a move rests on. Registries have no compare-and-swap,
// so this is as close as a move can get to not undoing another writer.
func stillDue(ctx context.Context, registry Reader, scheme Scheme, move Move) error {
	type expectation struct{ tag, digest string }
	expected := []expectation{{move.Track, move.FromDigest}, {move.Track + holdSuffix, move.Digest}}
	if move.Version != "" {
		expected[1].digest = ""
		for _, marker := range scheme.taintMarkers(move.Version) {
			expected = append(expected, expectation{marker, ""})
		}
	}
	for _, want := range expected {
		found, err := digestOf(ctx, registry, want.tag)
		if err != nil && !errors.Is(err, oci.ErrNotFound) {
			return err
		}
		if alreadyThere := want.tag == move.Track && found == move.Digest; found != want.digest && !alreadyThere {
			return fmt.Errorf("%w: another writer changed %s:%s just now; plan again", ErrDrifted, registry, want.tag)
		}
	}
	return nil
}

// partialError is a failure among several writes.
type partialError struct {
	cause           error
	landed, pending []string
}

func (e *partialError) Unwrap() error { return e.cause }

func (e *partialError) Error() string {
	landed := "nothing"
	if len(e.landed) > 0 {
		landed = strings.Join(e.landed, ", ")
	}
	return fmt.Sprintf("%v\nlanded: %s\nnot done: %s", e.cause, landed, strings.Join(e.pending, ", "))
}

func summary[T fmt.Stringer](writes []T) []string {
	lines := make([]string, len(writes))
	for i, write := range writes {
		lines[i] = write.String()
	}
	return lines
}
