package tree

import (
	"fmt"
	"io/fs"
	"path"
	"strings"
)

// File is one file, symlink or submodule of a snapshot. Directories follow from the paths.
type File struct {
	// Kind is Regular if empty.
	Kind Kind
	// Data is a file's content or a symlink's target.
	Data []byte
	// Load, if set, supplies the content in place of Data when it is first needed.
	// Size and Blob then describe it, where they are known.
	Load func() ([]byte, error)
	Size int64
	Blob string
}

// Snapshot returns the tree that holds these files, by path.
func Snapshot(files map[string]File) (*Tree, error) {
	store := &snapshotStore{files: files, dirs: map[string][]Entry{".": nil}}
	for name, file := range files {
		if err := store.add(name, file); err != nil {
			return nil, err
		}
	}
	return New(store), nil
}

// Of returns the tree of regular files with these paths and contents, which must be valid.
func Of(contents map[string]string) *Tree {
	files := make(map[string]File, len(contents))
	for name, content := range contents {
		files[name] = File{Data: []byte(content)}
	}
	snapshot, err := Snapshot(files)
	if err != nil {
		panic(err)
	}
	return snapshot
}

type snapshotStore struct {
	files map[string]File
	dirs  map[string][]Entry
}

func (s *snapshotStore) add(name string, file File) error {
	if path.Clean(name) != name || path.IsAbs(name) || name == "." || name == ".." || strings.HasPrefix(name, "../") {
		return fmt.Errorf("%q is not a path inside the repository", name)
	}
	entry := Entry{Name: path.Base(name), Kind: file.Kind, Size: max(file.Size, int64(len(file.Data))), Blob: file.Blob}
	if entry.Kind == "" {
		entry.Kind = Regular
	}
	for dir := path.Dir(name); ; dir = path.Dir(dir) {
		if _, clash := s.files[dir]; clash {
			return fmt.Errorf("%q is both a file and a directory", dir)
		}
		siblings, known := s.dirs[dir]
		s.dirs[dir] = append(siblings, entry)
		if known {
			return nil
		}
		entry = Entry{Name: path.Base(dir), Kind: Directory}
	}
}

func (s *snapshotStore) List(dir string) ([]Entry, error) {
	entries := append([]Entry(nil), s.dirs[dir]...)
	for i, entry := range entries {
		if entry.Kind != Symlink {
			continue
		}
		target, err := s.Read(path.Join(dir, entry.Name))
		if err != nil {
			return nil, err
		}
		entries[i].Target = string(target)
	}
	return entries, nil
}

func (s *snapshotStore) Read(name string) ([]byte, error) {
	file, ok := s.files[name]
	switch {
	case !ok:
		return nil, fmt.Errorf("%s: %w", name, fs.ErrNotExist)
	case file.Load != nil:
		return file.Load()
	}
	return file.Data, nil
}
