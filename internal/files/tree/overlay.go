package tree

import (
	"cmp"
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"
)

// overlay is a store that differs from a tree in a few files, so that comparing the two costs only those.
type overlay struct {
	under *Tree
	// edits has nil for what is removed.
	edits map[string]*File
	// steps has, for each directory, the names in it that are edited or lead to an edit.
	steps map[string]map[string]bool
	// self remembers the listings, which each parent asks for too.
	self Store
}

// with returns the tree with some files replaced, added or, where nil, removed.
func (t *Tree) with(edits map[string]*File) *Tree {
	o := &overlay{under: t.Unrecorded(), edits: edits, steps: map[string]map[string]bool{}}
	for name := range edits {
		for ; name != "."; name = path.Dir(name) {
			dir := path.Dir(name)
			if o.steps[dir] == nil {
				o.steps[dir] = map[string]bool{}
			}
			o.steps[dir][path.Base(name)] = true
		}
	}
	edited := New(o)
	o.self = edited.store
	return edited
}

func (o *overlay) List(dir string) ([]Entry, error) {
	var entries []Entry
	found, err := o.under.lookUp(dir)
	if err != nil {
		return nil, err
	}
	if _, isReplaced := o.edits[dir]; found.Kind == Directory && !isReplaced {
		if entries, err = o.under.store.List(path.Join(o.under.root, dir)); err != nil {
			return nil, err
		}
	}
	entries = slices.DeleteFunc(slices.Clone(entries), func(entry Entry) bool { return o.steps[dir][entry.Name] })
	for name := range o.steps[dir] {
		entry, err := o.entry(path.Join(dir, name))
		if err != nil {
			return nil, err
		}
		if entry.Name = name; entry.Kind != "" {
			entries = append(entries, entry)
		}
	}
	return entries, nil
}

// entry describes a path that is edited or leads to an edit. It is zero if nothing is left there.
func (o *overlay) entry(name string) (Entry, error) {
	if file := o.edits[name]; file != nil {
		entry := Entry{Kind: cmp.Or(file.Kind, Regular), Size: file.Size, Blob: file.Blob}
		if entry.Kind != Symlink {
			return entry, nil
		}
		target, err := file.Load()
		entry.Target = string(target)
		return entry, err
	}
	// git keeps no empty directory.
	below, err := o.self.List(name)
	if len(below) == 0 {
		return Entry{}, err
	}
	return Entry{Kind: Directory}, err
}

func (o *overlay) Read(name string) ([]byte, error) {
	if file := o.edits[name]; file != nil {
		return file.Load()
	}
	return o.under.store.Read(path.Join(o.under.root, name))
}

// lookUp returns the entry at a path without following symlinks. It is zero if there is none.
func (t *Tree) lookUp(name string) (Entry, error) {
	current := located{Entry{Kind: Directory}, "."}
	for step := range strings.SplitSeq(name, "/") {
		if current.Kind != Directory {
			return Entry{}, nil
		}
		var err error
		if current, err = t.step(current, step); errors.Is(err, fs.ErrNotExist) {
			return Entry{}, nil
		} else if err != nil {
			return Entry{}, err
		}
	}
	return current.Entry, nil
}

// origin returns the tree that t was made from by overlays, and adds the paths that those edit.
func (t *Tree) origin(edited map[string]bool) *Tree {
	o, isOverlay := t.store.store.(*overlay)
	if !isOverlay || t.root != "." {
		return t
	}
	for name := range o.edits {
		edited[name] = true
	}
	return o.under.origin(edited)
}
