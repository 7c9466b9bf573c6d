package bundle

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/files/tree"
	"github.com/signalbox-dev/signalbox/internal/predict/admission"
	"github.com/signalbox-dev/signalbox/internal/predict/render"
)

// Local reads bundles from this machine's files. The zero value reads plain manifests only.
type Local struct {
	// Runner builds the directories that hold a kustomization or a chart.
	Runner render.Runner
	// Sources, if set, fetches what they need from elsewhere.
	Sources     render.Sources
	KubeVersion string
}

// Load reads files and directories, keeping every object but Secrets. Where two paths hold the
// same object, the later one's counts, as it would if they were applied in order.
func (l Local) Load(ctx context.Context, paths ...string) (Bundle, error) {
	var all content
	for _, name := range paths {
		found, err := l.read(ctx, name)
		if err == nil {
			err = found.check(name)
		}
		// Parameters may be of any kind, and in a path of their own.
		if err != nil && (!errors.Is(err, ErrEmpty) || len(found.objects) == 0) {
			return Bundle{}, fmt.Errorf("read policies: %w", err)
		}
		all.overlay(found)
	}
	source := Source{Path: strings.Join(paths, ", ")}
	if err := all.check(source.Path); err != nil {
		return Bundle{}, fmt.Errorf("read policies: %w", err)
	}
	all.objects = slices.DeleteFunc(all.objects, func(o manifest.Object) bool { return o.Is("", "Secret") })
	return all.bundle(source)
}

func (l Local) read(ctx context.Context, name string) (content, error) {
	info, err := os.Stat(name)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		const fix = "name the file or directory that holds the cluster's policies"
		return content{}, fmt.Errorf("%s: %w; %s", name, fs.ErrNotExist, fix)
	case err != nil:
		return content{}, err
	case info.IsDir():
		return l.readDir(ctx, name)
	case builderOf(filepath.Base(name)) != plain:
		return l.readDir(ctx, filepath.Dir(name))
	}
	// This may be a pipe, whose size is not known.
	file, err := os.Open(name)
	if err != nil {
		return content{}, err
	}
	defer func() { _ = file.Close() }()
	data, err := io.ReadAll(io.LimitReader(file, manifest.MaxFileBytes+1))
	if err != nil {
		return content{}, err
	}
	objects, err := manifest.Parse(name, data)
	if err != nil {
		return content{}, err
	}
	return merge([]content{{objects: admission.WithListing(data, objects)}})
}

func (l Local) readDir(ctx context.Context, dir string) (content, error) {
	absolute, err := filepath.Abs(dir)
	if err != nil {
		return content{}, err
	}
	if absolute, err = filepath.EvalSymlinks(absolute); err != nil {
		return content{}, err
	}
	root := rootOf(absolute)
	files, err := tree.Dir(root)
	if err != nil {
		return content{}, err
	}
	inside, _ := filepath.Rel(root, absolute) // Both are absolute.
	show := func(name string) string {
		relative, _ := filepath.Rel(inside, filepath.FromSlash(name))
		return filepath.Join(dir, relative)
	}
	place := Place{Path: filepath.ToSlash(inside), KubeVersion: l.KubeVersion}
	scope := render.Scope{Files: files, Sources: l.Sources}
	return reader{Place: place, scope: scope, runner: l.Runner, show: show}.read(ctx)
}

// rootOf returns how far bases and symlinks may reach from a directory: its git repository, or
// else as much as can be listed.
func rootOf(dir string) string {
	for {
		parent := filepath.Dir(dir)
		if _, err := os.Lstat(filepath.Join(dir, ".git")); err == nil || parent == dir {
			return dir
		}
		listing, err := os.Open(parent)
		if err != nil {
			return dir
		}
		_ = listing.Close()
		dir = parent
	}
}
