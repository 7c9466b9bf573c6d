package sources

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/files/tree"
	"github.com/signalbox-dev/signalbox/internal/predict/render"
)

// directories are the part of a repository that may be read.
type directories []directory

type directory struct {
	path      string
	isPattern bool
}

// hold reports whether a path is at or below one of the directories.
func (d directories) hold(name string) bool {
	return slices.ContainsFunc(d, func(dir directory) bool {
		return dir.agreesWith(name) && len(stepsOf(name)) >= len(stepsOf(dir.path))
	})
}

// leadTo reports whether a path is held, or is on the way to one that is.
func (d directories) leadTo(name string) bool {
	return slices.ContainsFunc(d, func(dir directory) bool { return dir.agreesWith(name) })
}

func (d directory) agreesWith(name string) bool {
	wanted, got := stepsOf(d.path), stepsOf(name)
	shared := min(len(wanted), len(got))
	return slices.EqualFunc(wanted[:shared], got[:shared], func(want, got string) bool {
		return want == got || d.isPattern && matches(want, got)
	})
}

func stepsOf(name string) []string {
	if name == "." {
		return nil
	}
	return strings.Split(name, "/")
}

// of returns the part of a repository's files that the directories hold.
func (d directories) of(files *tree.Tree, repository render.Source) *tree.Tree {
	location, store := files.Export()
	return tree.New(partStore{store: store, root: location.Root, dirs: d, repository: repository})
}

// partStore needs no care for symlinks and "..": a tree follows those through the listings.
type partStore struct {
	store      tree.Store
	root       string
	dirs       directories
	repository render.Source
}

func (s partStore) List(dir string) ([]tree.Entry, error) {
	entries, err := s.store.List(path.Join(s.root, dir))
	if err != nil || s.dirs.hold(dir) {
		return entries, err
	}
	shown := []tree.Entry{{Kind: tree.Withheld, Target: s.refusal().Error()}}
	for _, entry := range entries {
		name := path.Join(dir, entry.Name)
		if s.dirs.hold(name) || entry.Kind != tree.Regular && s.dirs.leadTo(name) {
			shown = append(shown, entry)
		}
	}
	return shown, nil
}

func (s partStore) Read(name string) ([]byte, error) {
	if !s.dirs.hold(name) {
		return nil, fmt.Errorf("%s: %w", name, s.refusal())
	}
	return s.store.Read(path.Join(s.root, name))
}

func (s partStore) refusal() error {
	return fmt.Errorf("that part of %s %w", s.repository, ErrNotAllowed)
}

// needs are a chart's own directory, those of its dependencies, and the dependencies that are elsewhere.
type needs struct {
	dirs   directories
	remote []render.Source
}

const (
	// maxChartParts is more than a chart may have.
	maxChartParts = 1000
	// maxChartFileBytes bounds what a server parses outside a worker. A larger file opens no dependency.
	maxChartFileBytes = 256 << 10
)

func needsOf(files *tree.Tree, dir string) needs {
	n := needs{dirs: directories{{path: dir}}}
	seen := map[string]bool{}
	for queue := []string{dir}; len(queue) > 0 && len(seen) < maxChartParts; queue = queue[1:] {
		// What is no chart is nothing that Helm would read, and must not open the directory.
		resolved, err := files.Resolve(queue[0])
		isChart := files.IsFile(path.Join(resolved, render.ChartFile)) || path.Ext(resolved) == ".tgz"
		if err != nil || !isChart {
			continue
		}
		if n.dirs = append(n.dirs, directory{path: queue[0]}, directory{path: resolved}); !seen[resolved] {
			seen[resolved] = true
			queue = append(queue, n.dependenciesOf(files, resolved)...)
		}
	}
	return n
}

// dependenciesOf returns the directories of a chart's local dependencies, and notes the others.
func (n *needs) dependenciesOf(files *tree.Tree, dir string) (local []string) {
	held, _ := files.ReadDir(path.Join(dir, "charts")) // Most charts hold none.
	for _, entry := range held {
		if entry.Kind == tree.Symlink {
			local = append(local, path.Join(dir, "charts", entry.Name))
		}
	}
	for _, name := range []string{render.ChartFile, "requirements.yaml"} {
		// Rendering reports a file that is broken.
		data, _ := files.ReadFile(path.Join(dir, name))
		if len(data) > maxChartFileBytes {
			continue
		}
		declared, _ := manifest.Mapping(name, data)
		for _, dependency := range manifest.Maps(declared, "dependencies") {
			repository := manifest.String(dependency, "repository")
			if relative, isPath := strings.CutPrefix(repository, "file://"); isPath {
				local = append(local, path.Join(dir, relative))
			} else {
				n.remote = append(n.remote, render.Source{RepoURL: repository, Chart: manifest.String(dependency, "name")})
			}
		}
	}
	return local
}
