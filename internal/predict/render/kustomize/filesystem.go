package kustomize

import (
	"errors"
	"path"
	"path/filepath"
	"strings"

	"sigs.k8s.io/kustomize/kyaml/filesys"

	"github.com/signalbox-dev/signalbox/internal/files/tree"
)

// fileSystem shows Kustomize a tree as the whole disk, with the root kustomization as it was edited.
type fileSystem struct {
	files  *tree.Tree
	root   string
	edited []byte
}

func inTree(name string) string {
	return path.Clean(strings.TrimPrefix(filepath.ToSlash(name), "/"))
}

func (f fileSystem) ReadFile(name string) ([]byte, error) {
	name = inTree(name)
	if name == f.root || name == f.resolvedRoot() {
		return f.edited, nil
	}
	return f.files.ReadFile(name)
}

// resolvedRoot is where the root kustomization leads if it is a symlink.
func (f fileSystem) resolvedRoot() string {
	resolved, _ := f.files.Resolve(f.root)
	return resolved
}

func (f fileSystem) CleanedAbs(name string) (filesys.ConfirmedDir, string, error) {
	resolved, err := f.files.Resolve(inTree(name))
	if err != nil && inTree(name) == f.root {
		resolved, err = f.root, nil
	}
	if err != nil {
		return "", "", err
	}
	absolute := filepath.FromSlash(path.Join("/", resolved))
	if f.files.IsDir(resolved) {
		return filesys.ConfirmedDir(absolute), "", nil
	}
	return filesys.ConfirmedDir(filepath.Dir(absolute)), filepath.Base(absolute), nil
}

func (f fileSystem) IsDir(name string) bool { return f.files.IsDir(inTree(name)) }

func (f fileSystem) Exists(name string) bool {
	_, _, err := f.CleanedAbs(name)
	return err == nil
}

// A build calls none of the rest.

func (fileSystem) Create(string) (filesys.File, error)  { return nil, errors.ErrUnsupported }
func (fileSystem) Open(string) (filesys.File, error)    { return nil, errors.ErrUnsupported }
func (fileSystem) ReadDir(string) ([]string, error)     { return nil, errors.ErrUnsupported }
func (fileSystem) Glob(string) ([]string, error)        { return nil, errors.ErrUnsupported }
func (fileSystem) Walk(string, filepath.WalkFunc) error { return errors.ErrUnsupported }
func (fileSystem) WriteFile(string, []byte) error       { return errors.ErrUnsupported }
func (fileSystem) Mkdir(string) error                   { return errors.ErrUnsupported }
func (fileSystem) MkdirAll(string) error                { return errors.ErrUnsupported }
func (fileSystem) RemoveAll(string) error               { return errors.ErrUnsupported }
