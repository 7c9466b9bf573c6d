package kustomize

import (
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"strings"

	"sigs.k8s.io/kustomize/kyaml/filesys"

	"github.com/signalbox-dev/signalbox/internal/files/tree"
	"github.com/signalbox-dev/signalbox/internal/predict/render"
)

// mountPrefix starts the name of each directory at which another tree appears.
const mountPrefix = ".signalbox-"

// fileSystem is the whole disk that Kustomize sees: the scope's tree, other trees in directories of
// its root, and the files that were edited, fetched or generated for the build.
type fileSystem struct {
	// mounts are by directory; the scope's tree is at "".
	mounts map[string]mount
	made   map[string]madeFile
}

type mount struct {
	files *tree.Tree
	// remote is the repository of a tree that is not the scope's.
	remote render.Source
	// restricted keeps each kustomization to the files at or below it.
	restricted bool
}

type madeFile struct {
	data []byte
	// from is the path of the file to which its objects are put down, and label what messages call it.
	from, label string
	// line is that of its one object in from, if known.
	line int
}

func newFileSystem(own mount) *fileSystem {
	return &fileSystem{mounts: map[string]mount{"": own}, made: map[string]madeFile{}}
}

// attach returns the directory at which a tree now appears.
func (f *fileSystem) attach(m mount) string {
	dir := fmt.Sprintf("%s%d", mountPrefix, len(f.mounts))
	f.mounts[dir] = m
	return dir
}

// put makes a file beside a kustomization, which may therefore load it, and returns its name from there.
func (f *fileSystem) put(beside, name string, file madeFile) string {
	name = fmt.Sprintf("%sfile-%d/%s", mountPrefix, len(f.made), name)
	f.made[path.Join(path.Dir(beside), name)] = file
	return name
}

// split returns the directory of the mount that a path is in, and the path within its tree.
func (f *fileSystem) split(name string) (dir, within string) {
	name = inTree(name)
	dir, within, _ = strings.Cut(name, "/")
	if _, mounted := f.mounts[dir]; !mounted {
		return "", name
	}
	return dir, path.Clean(within)
}

func (f *fileSystem) at(name string) (mount, string) {
	dir, within := f.split(name)
	return f.mounts[dir], within
}

// position returns the file of the scope's tree that a path stands for, or "".
func (f *fileSystem) position(name string) string {
	if made, ok := f.made[name]; ok && made.from != name {
		return f.position(made.from)
	}
	if m, within := f.at(name); m.remote.RepoURL == "" && m.files.IsFile(within) {
		return within
	}
	return ""
}

// relabel puts into a message the names by which a reader knows the paths.
func (f *fileSystem) relabel(err error) error {
	var names []string
	for name, file := range f.made {
		if _, own, isMade := strings.Cut(name, mountPrefix+"file-"); isMade {
			names = append(names, name, file.label, mountPrefix+"file-"+own, file.label)
		}
	}
	for dir, m := range f.mounts {
		if label := ""; dir != "" {
			if m.remote.RepoURL != "" {
				label = render.Source{RepoURL: m.remote.RepoURL}.String() + "//"
			}
			names = append(names, dir+"/", label)
		}
	}
	if err == nil || len(names) == 0 {
		return err
	}
	return errors.New(strings.NewReplacer(names...).Replace(err.Error()))
}

func inTree(name string) string {
	return path.Clean(strings.TrimPrefix(filepath.ToSlash(name), "/"))
}

func (f *fileSystem) resolve(name string) (string, error) {
	// A kustomization that is a symlink would otherwise lead past its edits.
	if _, made := f.made[inTree(name)]; made {
		return inTree(name), nil
	}
	dir, within := f.split(name)
	resolved, err := f.mounts[dir].files.Resolve(within)
	return path.Join(dir, resolved), err
}

func (f *fileSystem) ReadFile(name string) ([]byte, error) {
	if made, ok := f.made[inTree(name)]; ok {
		return made.data, nil
	}
	m, within := f.at(name)
	return m.files.ReadFile(within)
}

func (f *fileSystem) CleanedAbs(name string) (filesys.ConfirmedDir, string, error) {
	resolved, err := f.resolve(name)
	if err != nil {
		return "", "", err
	}
	absolute := filepath.FromSlash(path.Join("/", resolved))
	if f.IsDir(resolved) {
		return filesys.ConfirmedDir(absolute), "", nil
	}
	return filesys.ConfirmedDir(filepath.Dir(absolute)), filepath.Base(absolute), nil
}

func (f *fileSystem) IsDir(name string) bool {
	m, within := f.at(name)
	return m.files.IsDir(within)
}

func (f *fileSystem) Exists(name string) bool {
	_, err := f.resolve(name)
	return err == nil
}

// A build calls none of the rest.

func (*fileSystem) Create(string) (filesys.File, error)  { return nil, errors.ErrUnsupported }
func (*fileSystem) Open(string) (filesys.File, error)    { return nil, errors.ErrUnsupported }
func (*fileSystem) ReadDir(string) ([]string, error)     { return nil, errors.ErrUnsupported }
func (*fileSystem) Glob(string) ([]string, error)        { return nil, errors.ErrUnsupported }
func (*fileSystem) Walk(string, filepath.WalkFunc) error { return errors.ErrUnsupported }
func (*fileSystem) WriteFile(string, []byte) error       { return errors.ErrUnsupported }
func (*fileSystem) Mkdir(string) error                   { return errors.ErrUnsupported }
func (*fileSystem) MkdirAll(string) error                { return errors.ErrUnsupported }
func (*fileSystem) RemoveAll(string) error               { return errors.ErrUnsupported }
