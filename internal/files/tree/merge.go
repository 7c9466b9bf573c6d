package tree

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/aymanbagabas/go-udiff"
)

// ErrClash marks a merge in which one side has a file where the other has a directory.
var ErrClash = errors.New("the two cannot be merged")

// Merged is a change laid over a branch that has moved on.
type Merged struct {
	*Tree
	conflicts sync.Map
}

// Merge returns what a branch will hold once a change is merged into it; both started from base.
// A file that both have edited is merged by lines when it is first read. One that a side has moved
// unaltered takes the other's edits along. Where the two conflict, the change's version stands.
func Merge(base, change, branch *Tree) (*Merged, error) {
	ourNames, ourErr := Changed(base, change)
	theirNames, theirErr := Changed(base, branch)
	if err := cmp.Or(ourErr, theirErr); err != nil {
		return nil, err
	}
	names := slices.Concat(ourNames, theirNames)
	var sides [3]versions
	for i, t := range []*Tree{base, change, branch} {
		var err error
		if sides[i], err = t.Unrecorded().versions(names); err != nil {
			return nil, err
		}
	}
	before, ours, theirs := sides[0], sides[1], sides[2]
	followMoves(before, ours, theirs)
	followMoves(before, theirs, ours)
	merged, files := &Merged{}, map[string]*File{}
	for _, name := range names {
		files[name] = nil
		if file, kept := merged.file(name, before[name], ours[name], theirs[name]); kept {
			files[name] = &file
		}
	}
	// Every other file is the same on all sides, and so cannot be in the way.
	for name, file := range files {
		for dir := path.Dir(name); file != nil && dir != "."; dir = path.Dir(dir) {
			if files[dir] != nil {
				return nil, fmt.Errorf("%w: %q is both a file and a directory", ErrClash, dir)
			}
		}
	}
	merged.Tree = change.with(files)
	return merged, nil
}

// Conflicts names the files in conflict that have been read so far, or that the change deletes.
func (m *Merged) Conflicts() []string {
	var names []string
	for name := range m.conflicts.Range {
		names = append(names, name.(string))
	}
	slices.Sort(names)
	return names
}

// versions has those of some files that one side of a merge holds.
type versions map[string]version

func (t *Tree) versions(names []string) (versions, error) {
	found := versions{}
	for _, name := range names {
		v, err := t.version(name)
		if err != nil {
			return nil, err
		}
		if !v.absent() {
			found[name] = v
		}
	}
	return found, nil
}

func (v version) file() File { return File{Kind: v.kind, Size: v.size, Blob: v.blob, Load: v.load} }

// followMoves gives a file that mover has moved, and editor has edited, its new name on all sides.
func followMoves(before, mover, editor versions) {
	added := map[identity][]string{}
	for name, v := range mover {
		if before[name].absent() && editor[name].absent() {
			added[v.identity] = append(added[v.identity], name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(before)) {
		old, edited := before[name], editor[name]
		isEdited := !edited.absent() && edited.identity != old.identity
		if to := added[old.identity]; len(to) == 1 && mover[name].absent() && isEdited {
			before[to[0]], editor[to[0]] = old, edited
			delete(before, name)
			delete(editor, name)
			delete(added, old.identity)
		}
	}
}

func (m *Merged) file(name string, before, ours, theirs version) (_ File, kept bool) {
	switch {
	case ours.identity == before.identity:
		return theirs.file(), !theirs.absent()
	case theirs.identity == before.identity || theirs.identity == ours.identity:
		return ours.file(), !ours.absent()
	case ours.absent():
		m.conflicts.Store(name, nil)
		return File{}, false
	}
	// With no blob id, whatever depends on the file has to read it.
	return File{Kind: ours.kind, Size: max(ours.size, theirs.size), Load: func() ([]byte, error) {
		content, clean, err := mergeVersions(before, ours, theirs)
		if err != nil || clean {
			return content, err
		}
		m.conflicts.Store(name, nil)
		return ours.load()
	}}, true
}

func mergeVersions(all ...version) (_ []byte, clean bool, err error) {
	if slices.ContainsFunc(all, func(v version) bool { return v.kind != Regular }) {
		return nil, false, nil
	}
	texts := make([]string, len(all))
	for i, v := range all {
		content, err := v.load()
		if err != nil || bytes.IndexByte(content, 0) >= 0 {
			return nil, false, err
		}
		texts[i] = string(content)
	}
	edits := slices.Concat(udiff.Lines(texts[0], texts[1]), udiff.Lines(texts[0], texts[2]))
	slices.SortFunc(edits, func(a, b udiff.Edit) int { return cmp.Or(a.Start-b.Start, a.End-b.End) })
	edits = slices.Compact(edits)
	// udiff.Merge would keep both of two insertions at one place, which git takes for a conflict.
	for i := 1; i < len(edits); i++ {
		if edits[i].Start < edits[i-1].End || edits[i].Start == edits[i-1].Start {
			return nil, false, nil
		}
	}
	text, err := udiff.Apply(texts[0], edits)
	return []byte(text), true, err
}

// LineIn gives the number that a line of one of t's files has in another tree, or 0 if it is not there.
func (t *Tree) LineIn(other *Tree, name string, line int) int {
	if file := (Reads{{ReadContent, name}}); t.Digest(file) == other.Digest(file) {
		return line
	}
	here, hereErr := t.ReadFile(name)
	there, thereErr := other.ReadFile(name)
	if hereErr != nil || thereErr != nil {
		return 0
	}
	text, moved := string(here), line
	for _, edit := range udiff.Lines(text, string(there)) {
		first, removed := strings.Count(text[:edit.Start], "\n")+1, countLines(text[edit.Start:edit.End])
		if line < first {
			break
		}
		if line < first+removed {
			return 0
		}
		moved += countLines(edit.New) - removed
	}
	return moved
}

func countLines(text string) int {
	if text == "" {
		return 0
	}
	return strings.Count(strings.TrimSuffix(text, "\n"), "\n") + 1
}
