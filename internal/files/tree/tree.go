// Package tree gives a read-only view of a repository's files, wherever they are kept.
// Paths are slash-separated and relative to the root, and no path or symlink leads out of it.
package tree

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
)

// The limits on a tree.
const (
	MaxFileBytes = 64 << 20
	// MaxWalkEntries is how many files and directories one walk or glob may visit.
	MaxWalkEntries = 500_000
	maxLinks       = 40
	maxDepth       = 100
)

// ErrOutside marks a path or symlink that leaves the tree.
var ErrOutside = errors.New("points outside the repository")

// Tree is safe for concurrent use. What is absent gives an error that is fs.ErrNotExist.
type Tree struct {
	store *cachedStore
	// root is the directory of the store that this tree shows.
	root     string
	recorder *Recorder
}

// New returns the tree that a store holds. It asks the store for each thing at most once,
// memory permitting.
func New(store Store) *Tree { return &Tree{store: newCachedStore(store), root: "."} }

// Sub returns the tree below a directory, whose symlinks cannot leave that directory.
// Its reads are recorded as t's are.
func (t *Tree) Sub(dir string) (*Tree, error) {
	t.record(ReadKind, dir)
	found, err := t.resolveAs(dir, Directory)
	if err != nil {
		return nil, err
	}
	return &Tree{store: t.store, root: below(t.root, found.path), recorder: t.recorder}, nil
}

// ReadFile returns a file's content, which the caller must not change.
func (t *Tree) ReadFile(name string) ([]byte, error) {
	t.record(ReadContent, name)
	found, err := t.resolveAs(name, Regular)
	if err != nil {
		return nil, err
	}
	if found.Size > MaxFileBytes {
		return nil, tooLarge(name)
	}
	return t.store.Read(below(t.root, found.path))
}

// Stat says what a path leads to, following symlinks.
func (t *Tree) Stat(name string) (Entry, error) {
	t.record(ReadKind, name)
	found, err := t.resolve(name)
	return found.Entry, err
}

// IsFile reports whether a path leads to a regular file.
func (t *Tree) IsFile(name string) bool {
	entry, err := t.Stat(name)
	return err == nil && entry.Kind == Regular
}

// IsDir reports whether a path leads to a directory.
func (t *Tree) IsDir(name string) bool {
	entry, err := t.Stat(name)
	return err == nil && entry.Kind == Directory
}

// Resolve returns a path with its symlinks followed.
func (t *Tree) Resolve(name string) (string, error) {
	t.record(ReadKind, name)
	found, err := t.resolve(name)
	return found.path, err
}

// ReadDir returns a directory's entries by name, with symlinks as they are.
// The caller must not change them.
func (t *Tree) ReadDir(dir string) ([]Entry, error) {
	t.record(ReadListing, dir)
	found, err := t.resolveAs(dir, Directory)
	if err != nil {
		return nil, err
	}
	entries, err := t.store.List(below(t.root, found.path))
	if why := withheld(entries); why != nil {
		return nil, fmt.Errorf("%s: %w", dir, why)
	}
	return entries, err
}

// located is an entry and its path with no symlink in it.
type located struct {
	Entry
	path string
}

func (t *Tree) resolveAs(name string, want Kind) (located, error) {
	found, err := t.resolve(name)
	switch {
	case err != nil || found.Kind == want:
		return found, err
	case found.Kind == Submodule:
		return found, SubmoduleError(name)
	}
	return found, fmt.Errorf("%s: is a %s, not a %s", name, found.Kind, want)
}

func (t *Tree) resolve(name string) (located, error) {
	if path.IsAbs(name) {
		return located{}, fmt.Errorf("%s: %w; use a relative path", name, ErrOutside)
	}
	current := located{Entry{Name: ".", Kind: Directory}, "."}
	steps := strings.Split(path.Clean(name), "/")
	for links := 0; len(steps) > 0; {
		next, err := t.step(current, steps[0])
		if err != nil {
			return located{}, pathError{name, err}
		}
		steps = steps[1:]
		if next.Kind != Symlink {
			current = next
			continue
		}
		if links++; links > maxLinks {
			return located{}, fmt.Errorf("%s: its symlinks form a loop; remove one", name)
		}
		if path.IsAbs(next.Target) {
			return located{}, fmt.Errorf("symlink %s %w; link to a relative path inside it", next.path, ErrOutside)
		}
		steps = append(strings.Split(next.Target, "/"), steps...)
	}
	return current, nil
}

// pathError is worded only if it is shown. Most are answers to whether a file exists.
type pathError struct {
	name string
	err  error
}

func (e pathError) Error() string { return e.name + ": " + e.err.Error() }
func (e pathError) Unwrap() error { return e.err }

func (t *Tree) step(from located, name string) (located, error) {
	switch {
	case name == "" || name == ".":
		return from, nil
	case from.Kind == Submodule:
		return located{}, SubmoduleError(from.path)
	case from.Kind != Directory:
		return located{}, fs.ErrNotExist
	case name == ".." && from.path == ".":
		return located{}, fmt.Errorf("%w; keep what it needs inside", ErrOutside)
	case name == "..":
		parent := path.Dir(from.path)
		return located{Entry{Name: path.Base(parent), Kind: Directory}, parent}, nil
	}
	entries, err := t.store.List(below(t.root, from.path))
	if err != nil {
		return located{}, err
	}
	byName := func(e Entry, name string) int { return strings.Compare(e.Name, name) }
	index, ok := slices.BinarySearchFunc(entries, name, byName)
	if !ok {
		return located{}, cmp.Or(withheld(entries), fs.ErrNotExist)
	}
	return located{entries[index], below(from.path, name)}, nil
}

// SubmoduleError is for a reader that needs what is in a submodule.
func SubmoduleError(name string) error {
	return fmt.Errorf("%s is a git submodule, which is not fetched; name its repository as a source instead", name)
}

// below is path.Join for paths that are clean. Cleaning them again would be most of the work of following one.
func below(dir, name string) string {
	switch {
	case dir == ".":
		return name
	case name == ".":
		return dir
	}
	return dir + "/" + name
}
