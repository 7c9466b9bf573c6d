package tree

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// maxChoices bounds a pattern, whose matching takes time exponential in them.
const maxChoices = 8

// Walk calls visit for everything below dir, by name and each directory before its content.
// Symlinks are passed as they are and not entered. Returning fs.SkipDir for a directory skips it.
func (t *Tree) Walk(dir string, visit func(name string, entry Entry) error) error {
	visited := 0
	var walk func(dir string, depth int) error
	walk = func(dir string, depth int) error {
		entries, err := t.ReadDir(dir)
		if err != nil {
			return err
		}
		if visited += len(entries); visited > MaxWalkEntries || depth > maxDepth {
			const tooMany = "%s: more than %d files, or directories more than %d deep; narrow the path"
			return fmt.Errorf(tooMany, dir, MaxWalkEntries, maxDepth)
		}
		for _, entry := range entries {
			name := below(dir, entry.Name)
			err := visit(name, entry)
			if err == nil && entry.Kind == Directory {
				err = walk(name, depth+1)
			}
			if err != nil && !errors.Is(err, fs.SkipDir) {
				return err
			}
		}
		return nil
	}
	return walk(path.Clean(dir), 0)
}

// Glob returns the sorted paths, directories included, that match a pattern in which * stays within
// a directory, ** crosses directories and {a,b} is a choice. Only the matches count as read.
func (t *Tree) Glob(pattern string) ([]string, error) {
	t.record(ReadGlob, pattern)
	pattern = path.Clean(pattern)
	if !doublestar.ValidatePattern(pattern) {
		return nil, fmt.Errorf("%q is not a valid file pattern", pattern)
	}
	if strings.Count(pattern, "{") > maxChoices {
		return nil, fmt.Errorf("%q has more than %d {choices}; split it into several patterns", pattern, maxChoices)
	}
	base, rest := doublestar.SplitPattern(pattern)
	depth := patternDepth(rest)
	var matches []string
	err := t.Unrecorded().Walk(base, func(name string, _ Entry) error {
		if doublestar.MatchUnvalidated(pattern, name) {
			matches = append(matches, name)
		}
		if depth > 0 && pathDepth(name)-pathDepth(base) >= depth {
			return fs.SkipDir
		}
		return nil
	})
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	slices.Sort(matches)
	return matches, nil
}

// patternDepth is how many directories down a pattern can match; 0 if there is no end.
func patternDepth(pattern string) int {
	if strings.Contains(pattern, "**") {
		return 0
	}
	return max(1, pathDepth(pattern))
}

func pathDepth(name string) int {
	depth := 0
	for ; name != "." && name != "/"; name = path.Dir(name) {
		depth++
	}
	return depth
}
