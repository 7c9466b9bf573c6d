package tracks

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/signalbox-dev/signalbox/internal/platform/oci"
)

// Action is something that an operator does to a marker.
type Action string

// The actions.
const (
	Taint       Action = "taint"
	Untaint     Action = "untaint"
	Hold        Action = "hold"
	ReleaseHold Action = "release-hold"
)

// AdminRequest is an action with its operands.
type AdminRequest struct {
	Action         Action
	Version, Track string
	// Force allows a hold on a tainted release.
	Force bool
}

// TagWrite points a tag at a digest.
type TagWrite struct {
	Tag    string `json:"tag"`
	Digest string `json:"digest"`
}

func (w TagWrite) String() string { return w.Tag + " -> " + w.Digest }

// Change is what an action does to tags, in order.
type Change struct {
	Writes   []TagWrite `json:"writes"`
	Deletes  []string   `json:"deletes"`
	Warnings []string   `json:"warnings"`
	// moved is set when the change takes a track somewhere else.
	moved []Move
}

// AdminRegistry is a repository whose tags can also be removed.
type AdminRegistry interface {
	Registry
	CanUntag() error
	Untag(ctx context.Context, tag string) error
	// Lift makes a tag count as absent where it cannot be removed.
	Lift(ctx context.Context, tag string) error
}

// PlanAdmin works out an action's change. What it will not do is a Refusal.
func PlanAdmin(ctx context.Context, registry Reader, rules Rules, request AdminRequest) (Change, error) {
	if err := request.validate(rules); err != nil {
		return Change{}, err
	}
	change := Change{Writes: []TagWrite{}, Deletes: []string{}, Warnings: []string{}}
	switch request.Action {
	case ReleaseHold:
		change.Deletes = []string{request.Track + holdSuffix}
		return change, nil
	case Untaint:
		var err error
		change.Deletes, err = markersOn(ctx, registry, rules.Scheme, request.Version)
		return change, err
	}
	l, err := readListing(ctx, registry, rules.Scheme, time.Time{})
	if err != nil {
		return Change{}, err
	}
	digest, err := l.digest(ctx, request.Version)
	switch {
	case err != nil:
		return Change{}, err
	case request.Action == Hold:
		return l.planHold(ctx, request, digest, change)
	case digest == "":
		return Change{}, refusef("version %s not found in %s", request.Version, registry)
	}
	change.Writes = []TagWrite{{request.Version + taintSuffix, digest}}
	return change, nil
}

// markersOn returns a release's own taint markers, and those that taint its image under other names.
func markersOn(ctx context.Context, registry Reader, scheme Scheme, version string) ([]string, error) {
	markers := scheme.taintMarkers(version)
	l, err := readListing(ctx, registry, scheme, time.Time{})
	if errors.Is(err, oci.ErrNotFound) {
		return markers, nil
	} else if err != nil {
		return nil, err
	}
	taints, err := l.taintedImages(ctx)
	if err != nil {
		return nil, err
	}
	for _, tag := range scheme.TagsOf(version) {
		digest, err := l.digest(ctx, tag)
		if err != nil {
			return nil, err
		}
		for _, marker := range taints[digest] {
			if !slices.Contains(markers, marker) {
				markers = append(markers, marker)
			}
		}
	}
	return markers, nil
}

func (r AdminRequest) validate(rules Rules) error {
	switch r.Action {
	case Taint, Untaint:
		if !rules.Scheme.IsRelease(r.Version) {
			return refusef("not a GA version: %s", r.Version)
		}
	case Hold, ReleaseHold:
		if !rules.has(r.Track) {
			return refusef("unknown track: %s", r.Track)
		}
		if r.Action == Hold && !rules.Scheme.IsRelease(r.Version) {
			return r.noSuchRelease()
		}
	default:
		return refusef("unknown action: %s (use %s, %s, %s or %s)", r.Action, Taint, Untaint, Hold, ReleaseHold)
	}
	return nil
}

func (r AdminRequest) noSuchRelease() error {
	return refusef("hold needs an existing GA --version; got %s", r.Version)
}

func (l *listing) planHold(ctx context.Context, request AdminRequest, digest string, change Change) (Change, error) {
	if digest == "" {
		return Change{}, request.noSuchRelease()
	}
	taintedAs, err := l.taintedAs(ctx, request.Version)
	if err != nil {
		return Change{}, err
	}
	if taintedAs != "" && !request.Force {
		return Change{}, refusef("refusing to hold %s onto tainted %s (use --force)", request.Track, request.Version)
	}
	current, err := l.digest(ctx, request.Track)
	if err != nil {
		return Change{}, err
	}
	if current != digest {
		change.moved = []Move{{Track: request.Track, Version: request.Version, Digest: digest, FromDigest: current}}
	}
	// The marker goes first: if the second write fails, the next promotion completes it.
	change.Writes = []TagWrite{{request.Track + holdSuffix, digest}, {request.Track, digest}}
	return change, nil
}

// Administer prints a change and, if apply is set, makes it.
func Administer(ctx context.Context, registry AdminRegistry, change Change, apply bool, out io.Writer) Outcome {
	if err := registry.CanUntag(); err != nil && apply && len(change.Deletes) > 0 {
		return Outcome{Err: Refusal(err.Error())}
	}
	for i, write := range change.Writes {
		_, _ = fmt.Fprintln(out, writeLine(registry.String(), write.Tag, write.Digest, apply))
		if !apply {
			continue
		}
		if err := registry.Point(ctx, write.Tag, write.Digest); err != nil {
			return Outcome{Err: &partialError{err, summary(change.Writes[:i]), summary(change.Writes[i:])}}
		}
	}
	var outcome Outcome
	for _, tag := range change.Deletes {
		_, _ = fmt.Fprintln(out, deleteLine(registry.String(), tag, apply))
		if !apply {
			continue
		}
		err := registry.Untag(ctx, tag)
		if errors.Is(err, oci.ErrDeletesOff) {
			const note = "the registry does not allow deletes, so %s is lifted: it stays, on an empty placeholder"
			if err = registry.Lift(ctx, tag); err == nil {
				outcome.Warnings = append(outcome.Warnings, fmt.Sprintf(note, tag))
			}
		}
		if err != nil {
			outcome.Err = err
			return outcome
		}
	}
	if apply {
		outcome.Landed = change.moved
	}
	return outcome
}
