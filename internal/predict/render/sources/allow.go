package sources

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/signalbox-dev/signalbox/internal/files/tree"
	"github.com/signalbox-dev/signalbox/internal/predict/render"
)

// ErrNotAllowed marks a source that the operator has not listed.
var ErrNotAllowed = errors.New("is not an allowed source; an operator can add it to policyValidation.allowedSources")

// Allowance is what a pull request may have a server read.
type Allowance struct {
	// Patterns are URLs, whatever their scheme, at or below which all is allowed. One may go on into a
	// git repository's directories. In it, * stands for any text within one segment of the path.
	Patterns []string
	// Chart is allowed at any revision, with its own dependencies and nothing that lies beside it.
	Chart render.Source
}

// Over returns sources that fetch only what is allowed. Of a git repository that is allowed in part,
// they show only that part, so that no path, symlink or reference leads to the rest.
func (a Allowance) Over(inner render.Sources) render.Sources {
	// Workers keep what they have read of a tree, so each part is made once.
	var parts sync.Map
	return render.SourcesFunc(func(ctx context.Context, source render.Source) (render.Fetched, error) {
		refusal := fmt.Errorf("%s %w", source, ErrNotAllowed)
		dirs, whole := listedIn(source, a.Patterns)
		holdsChart := a.Chart.RepoURL != "" && isSame(source, a.Chart)
		switch {
		case whole, holdsChart && source.Kind() != render.GitRepository:
			return inner.Fetch(ctx, source)
		case len(dirs) == 0 && !holdsChart:
			if !a.dependsOn(ctx, inner, source) {
				return render.Fetched{}, refusal
			}
			return inner.Fetch(ctx, source)
		}
		fetched, err := inner.Fetch(ctx, source)
		if err != nil {
			return fetched, err
		}
		if holdsChart {
			dirs = append(dirs, needsOf(fetched.Files, a.Chart.Dir()).dirs...)
		}
		if !dirs.leadTo(source.Dir()) {
			return render.Fetched{}, refusal
		}
		part, _ := parts.LoadOrStore(fetched.Files, dirs.of(fetched.Files, render.Source{RepoURL: source.RepoURL}))
		fetched.Files = part.(*tree.Tree)
		// What was rendered from a wider view of the commit must not pass for a render of this one.
		fetched.View = fmt.Sprint(dirs)
		return fetched, nil
	})
}

// dependsOn reports whether the chart names a source among its dependencies.
func (a Allowance) dependsOn(ctx context.Context, inner render.Sources, source render.Source) bool {
	if a.Chart.RepoURL == "" || source.Chart == "" {
		return false
	}
	chart, err := inner.Fetch(ctx, a.Chart)
	isSource := func(dependency render.Source) bool { return isSame(source, dependency) }
	return err == nil && slices.ContainsFunc(needsOf(chart.Files, chart.Dir).remote, isSource)
}

func isSame(source, other render.Source) bool {
	segments := segmentsOf(source)
	return segments != nil && source.Kind() == other.Kind() && slices.Equal(segments, segmentsOf(other))
}

// segmentsOf returns a source's host and path, in lower case. It is nil where a server might read
// any of it as a way up, or as the end of the host or path.
func segmentsOf(source render.Source) []string {
	address := source.RepoURL
	if source.Kind() == render.WebFile {
		// A query cannot change which path is asked for.
		address, _, _ = strings.Cut(address, "?")
	}
	if strings.ContainsAny(address+source.Chart, "%?#\\ \t\r\n") {
		return nil
	}
	segments := strings.Split(render.RepositoryKey(address), "/")
	if source.Chart != "" {
		segments = append(segments, strings.Split(strings.ToLower(source.Chart), "/")...)
	}
	if slices.Contains(segments, "..") || slices.Contains(segments, ".") {
		return nil
	}
	return segments
}

// listedIn says whether the patterns cover a whole source or, if not, which of its directories.
func listedIn(source render.Source, patterns []string) (dirs directories, whole bool) {
	segments := segmentsOf(source)
	for _, pattern := range patterns {
		repository, dir := splitPattern(pattern)
		wanted := strings.Split(render.RepositoryKey(repository), "/")
		shared := min(len(wanted), len(segments))
		if pattern == "" || segments == nil || !slices.EqualFunc(wanted[:shared], segments[:shared], matches) {
			continue
		}
		if len(wanted) <= len(segments) && dir == "" {
			return nil, true
		}
		// With no // in it, the pattern's directory starts where the repository's URL ends.
		isBelow := dir == "" && len(segments) >= hostOwnerAndName
		if isBelow {
			written := strings.Split(strings.TrimRight(repository, "/"), "/")
			dir = path.Join(written[max(0, len(written)-len(wanted)+shared):]...)
		}
		if source.Kind() == render.GitRepository && (isBelow || dir != "" && len(wanted) == len(segments)) {
			dirs = append(dirs, directory{path: path.Clean(dir), isPattern: true})
		}
	}
	return dirs, false
}

const hostOwnerAndName = 3

// splitPattern cuts at the // or the .git/ that ends a repository's URL.
func splitPattern(pattern string) (repository, dir string) {
	start := 0
	if scheme, _, found := strings.Cut(pattern, "://"); found {
		start = len(scheme) + len("://")
	}
	repository, dir, found := strings.Cut(pattern[start:], "//")
	if !found {
		repository, dir, _ = strings.Cut(repository, ".git/")
	}
	return pattern[:start] + repository, strings.Trim(dir, "/")
}

func matches(want, got string) bool {
	matched, _ := path.Match(want, got)
	return matched || want == got
}
