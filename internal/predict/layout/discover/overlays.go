package discover

import (
	"maps"
	"path"
	"slices"

	"github.com/signalbox-dev/signalbox/internal/files/tree"
	"github.com/signalbox-dev/signalbox/internal/predict/layout/flux"
	"github.com/signalbox-dev/signalbox/internal/predict/layout/gitops"
)

// kustomization is what one refers to, as far as that can be read.
type kustomization struct {
	file string
	// isPart says that it is a component, which cannot be built alone.
	isPart  bool
	paths   []string
	content map[string]any
}

func readKustomization(files *tree.Tree, name string) *kustomization {
	content, paths := gitops.References(files, name)
	return &kustomization{file: name, isPart: content["kind"] == "Component", paths: paths, content: content}
}

// builtFrom returns the files and directories that a kustomization names, and those that they name.
func (s *scan) builtFrom(dir string) map[string]bool {
	reached := map[string]bool{}
	s.reach(dir, reached)
	return reached
}

func (s *scan) reach(name string, reached map[string]bool) {
	if reached[name] {
		return
	}
	reached[name] = true
	if k := s.kustomizations[name]; k != nil {
		for _, next := range k.paths {
			s.reach(next, reached)
		}
	}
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
	var overlays []string
	for _, inCycle := range []bool{false, true} {
		for _, dir := range slices.Sorted(maps.Keys(s.kustomizations)) {
			if referenced[dir] != inCycle || reached[dir] {
				continue
			}
			if s.reach(dir, reached); !s.kustomizations[dir].isPart {
				overlays = append(overlays, dir)
			}
		}
	}
	return overlays
}

// overlayRoots returns first those that hold a Flux Kustomization which names them: each is a cluster.
func (d *discovery) overlayRoots() (clusters, others []*root) {
	inFile := map[string][]string{}
	for _, object := range d.scan.objects(flux.IsKustomization) {
		inFile[object.File] = append(inFile[object.File], flux.Dir(object))
	}
	for _, dir := range d.scan.overlays() {
		if isBootstrap(dir) {
			continue
		}
		r := d.newRoot(overlay, dir, d.scan.kustomizations[dir].file)
		var namesItself bool
		for name := range d.scan.builtFrom(dir) {
			r.forFlux, namesItself = r.forFlux || inFile[name] != nil, namesItself || slices.Contains(inFile[name], dir)
		}
		if r.declares = d.holdsDeclarations(r); namesItself && r.clusterDir != dir {
			r.clusterDir, r.scope, r.apart = dir, r.name, true
		}
		if r.forFlux && r.clusterDir != "" {
			clusters = append(clusters, r)
		} else {
			others = append(others, r)
		}
	}
	return clusters, others
}

func (d *discovery) holdsDeclarations(r *root) bool {
	for name := range d.scan.builtFrom(r.Path) {
		if d.scan.declaring()[name] {
			return true
		}
	}
	return false
}
