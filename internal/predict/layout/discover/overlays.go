package discover

import (
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/files/tree"
)

// kustomization is what one refers to, as far as that can be read.
type kustomization struct {
	file string
	// isPart says that it is a component, which cannot be built alone.
	isPart bool
	paths  []string
}

func readKustomization(files *tree.Tree, name string) *kustomization {
	data, _ := files.ReadFile(name) // Building it reports what is wrong with it.
	content, _ := manifest.Mapping(name, data)
	k := &kustomization{file: name, isPart: content["kind"] == "Component"}
	add := func(entry string) {
		if _, file, keyed := strings.Cut(entry, "="); keyed {
			entry = file
		}
		if entry != "" && !strings.Contains(entry, "\n") {
			k.paths = append(k.paths, path.Join(path.Dir(name), entry))
		}
	}
	for field := range content {
		entries := manifest.Strings(content, field)
		for _, entry := range manifest.Maps(content, field) {
			entries = append(append(entries, manifest.String(entry, "path")), manifest.Strings(entry, "files")...)
		}
		for _, entry := range entries {
			add(entry)
		}
	}
	for i, target := range k.paths {
		if resolved, err := files.Resolve(target); err == nil {
			k.paths[i] = resolved
		}
	}
	return k
}

// isUnlisted reports whether a file lies beside a kustomization, and none names it.
func (s *scan) isUnlisted(name string) bool {
	return name != "" && s.kustomizations[path.Dir(name)] != nil && !s.referenced[name]
}

// references returns the files and directories that any kustomization names.
func (s *scan) references() map[string]bool {
	paths := map[string]bool{}
	for _, k := range s.kustomizations {
		for _, name := range k.paths {
			paths[name] = true
		}
	}
	return paths
}

// overlays returns the directories of the kustomizations that no other builds on, and one of each
// cycle, whose build will say what is wrong.
func (s *scan) overlays() []string {
	referenced, reached := s.referenced, map[string]bool{}
	var reach func(dir string)
	reach = func(dir string) {
		if k := s.kustomizations[dir]; k != nil && !reached[dir] {
			reached[dir] = true
			for _, name := range k.paths {
				reach(name)
			}
		}
	}
	var overlays []string
	for _, inCycle := range []bool{false, true} {
		for _, dir := range slices.Sorted(maps.Keys(s.kustomizations)) {
			if referenced[dir] != inCycle || reached[dir] {
				continue
			}
			if reach(dir); !s.kustomizations[dir].isPart {
				overlays = append(overlays, dir)
			}
		}
	}
	return overlays
}

func (d *discovery) overlayRoots() []*root {
	var roots []*root
	for _, dir := range d.scan.overlays() {
		if k := d.scan.kustomizations[dir]; !isBootstrap(dir) {
			roots = append(roots, d.newRoot(overlay, dir, k.file))
		}
	}
	return roots
}
