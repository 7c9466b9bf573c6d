package sources

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/signalbox-dev/signalbox/internal/predict/render"
)

// ErrNotAllowed marks a source that the operator has not listed.
var ErrNotAllowed = errors.New("is not an allowed source; an operator can add it to policyValidation.allowedSources")

// Allow returns sources that fetch only what Allowed accepts.
func Allow(inner render.Sources, patterns ...string) render.Sources {
	return render.SourcesFunc(func(ctx context.Context, source render.Source) (render.Fetched, error) {
		if !Allowed(source, patterns...) {
			return render.Fetched{}, fmt.Errorf("%s %w", source, ErrNotAllowed)
		}
		return inner.Fetch(ctx, source)
	})
}

// Allowed reports whether a source is at or below one of these URLs, whatever the scheme.
// In a URL, * stands for any text within one segment of the path.
func Allowed(source render.Source, patterns ...string) bool {
	// Whatever a server might read as a way up, or as the end of the host or path, is refused.
	if strings.ContainsAny(source.RepoURL+source.Chart, "%?#\\ \t\r\n") {
		return false
	}
	segments := strings.Split(render.RepositoryKey(source.RepoURL), "/")
	if source.Chart != "" {
		segments = append(segments, strings.Split(strings.ToLower(source.Chart), "/")...)
	}
	if slices.Contains(segments, "..") || slices.Contains(segments, ".") {
		return false
	}
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		wanted := strings.Split(render.RepositoryKey(pattern), "/")
		return pattern != "" && len(wanted) <= len(segments) && slices.EqualFunc(wanted, segments[:len(wanted)], func(want, got string) bool {
			matched, _ := path.Match(want, got)
			return matched || want == got
		})
	})
}
