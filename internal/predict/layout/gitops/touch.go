package gitops

import (
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/files/tree"
	"github.com/signalbox-dev/signalbox/internal/predict/render"
)

// Touch counts as read every file of a place, and of the bases and local charts that it builds on. It is
// for a render that ends before it has read them, so that a change to one is reported as not checked.
func (s *Site) Touch(place Place) {
	if place.Origin == nil || place.Files == nil {
		return
	}
	pending, seen := []string{place.Dir}, map[string]bool{}
	touch := func(name string) {
		if seen[name] {
			return
		}
		seen[name] = true
		place.Files.Replay(tree.Reads{{Aspect: tree.ReadContent, Path: name}})
		if base := path.Base(name); base == render.ChartFile || slices.Contains(render.KustomizationNames(), base) {
			pending = append(pending, s.Commit.referencesOf(place.Files, name)...)
		}
	}
	for len(pending) > 0 {
		next := path.Clean(pending[0])
		if pending = pending[1:]; seen[next] || !place.Files.IsDir(next) {
			touch(next)
			continue
		}
		seen[next] = true
		_ = place.Files.Walk(next, func(name string, entry tree.Entry) error { // A failure counts as a read too.
			switch {
			case entry.Kind == tree.Directory:
				seen[name] = true
			case entry.Kind == tree.Symlink && place.Files.IsDir(name):
				target, _ := place.Files.Resolve(name)
				pending = append(pending, target)
			default:
				touch(name)
			}
			return nil
		})
	}
}

// referencesOf reads a file once, however many environments build on it.
func (c *Commit) referencesOf(files *tree.Tree, name string) []string {
	type key struct {
		files tree.Location
		name  string
	}
	location, _ := files.Export()
	once, _ := c.references.LoadOrStore(key{location, name}, sync.OnceValue(func() []string {
		_, paths := References(files.Unrecorded(), name)
		return paths
	}))
	return once.(func() []string)()
}

// References reads a kustomization or a Chart.yaml, and returns the paths that it may refer to.
func References(files *tree.Tree, name string) (content map[string]any, paths []string) {
	data, _ := files.ReadFile(name) // Rendering reports what is wrong with it.
	content, _ = manifest.Mapping(name, data)
	var entries []string
	for _, dependency := range manifest.Maps(content, "dependencies") {
		if local, ok := strings.CutPrefix(manifest.String(dependency, "repository"), "file://"); ok {
			entries = append(entries, local)
		}
	}
	for field := range content {
		if path.Base(name) == render.ChartFile {
			break
		}
		entries = append(entries, manifest.Strings(content, field)...)
		for _, entry := range manifest.Maps(content, field) {
			entries = append(entries, manifest.String(entry, "path"), manifest.String(entry, "valuesFile"))
			for _, list := range []string{"files", "envs", "additionalValuesFiles"} {
				entries = append(entries, manifest.Strings(entry, list)...)
			}
		}
	}
	for _, entry := range entries {
		if _, file, keyed := strings.Cut(entry, "="); keyed {
			entry = file
		}
		if entry == "" || strings.Contains(entry, "\n") {
			continue
		}
		target := path.Join(path.Dir(name), entry)
		if resolved, err := files.Resolve(target); err == nil {
			target = resolved
		}
		paths = append(paths, target)
	}
	return content, paths
}
