package discover

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/files/tree"
	"github.com/signalbox-dev/signalbox/internal/predict/layout/flux"
	"github.com/signalbox-dev/signalbox/internal/predict/layout/gitops"
	"github.com/signalbox-dev/signalbox/internal/predict/layout/settings"
	"github.com/signalbox-dev/signalbox/internal/predict/render"
)

// form is what a root is made of.
type form int

const (
	// declarations is a file of deployers' objects, which is no environment itself.
	declarations form = iota
	overlay
	chart
	plain
)

// root is a place to start from, and all that it leads to.
type root struct {
	// Environment is as the settings declare it, or as they would.
	settings.Environment
	form form
	name string
	// anchor is the file that something else would read if it deployed the root.
	anchor string
	// scope is shared by the roots that are applied together; it tells their environments from namesakes.
	scope      string
	clusterDir string
	// files are those of a root that is plain or declarations.
	files []*file
	// listed says that the settings declare it; emits, that it is a chart that declares environments.
	listed, emits bool
	// declares says that an overlay holds declarations.
	declares bool
	// forFlux says that an overlay holds Flux Kustomizations, and apart that it is a cluster of its own,
	// whichever others share its cluster's name.
	forFlux, apart bool
	// seeds are what its files hold, while the Kustomization among them that builds them is rendered.
	seeds []gitops.Held
	// undeployed says that it is no part of what the repository declares.
	undeployed bool

	units []*unit
	// followed has the declarations that have a unit, so that a cycle ends.
	followed map[string]bool
	// dropped says that another root turned out to deploy it.
	dropped bool
}

func (d *discovery) newRoot(form form, dir, anchor string) *root {
	r := &root{form: form, anchor: anchor, followed: map[string]bool{}}
	r.Path = dir
	r.clusterDir, r.Cluster = d.scan.clusterAbove(dir)
	if r.rename(dir); dir == "." && form != declarations {
		r.rename(cmp.Or(d.Name, dir))
	}
	return r
}

func (r *root) rename(name string) {
	r.name, r.scope = name, cmp.Or(r.Cluster, r.clusterDir, name)
}

func (r *root) hasEnvironments() bool { return slices.ContainsFunc(r.units, (*unit).isEnvironment) }

func (d *discovery) listedRoots() []*root {
	var roots []*root
	for _, entry := range d.Settings.Environments {
		if entry.Path == "" {
			continue
		}
		entry.Path = path.Clean(entry.Path)
		_, err := d.scan.tree.Stat(entry.Path)
		if errors.Is(err, fs.ErrNotExist) && d.Trusted.Unrecorded().IsDir(entry.Path) {
			d.notes = append(d.notes, fmt.Sprintf("%s is gone; remove it from %s too.", entry.Path, settings.File))
			continue
		}
		r := d.newRoot(plain, entry.Path, settings.File)
		if file := render.KustomizationIn(d.scan.tree, entry.Path); file != "" {
			r.form, r.anchor = overlay, file
		} else if file := path.Join(entry.Path, render.ChartFile); d.scan.tree.IsFile(file) {
			r.form, r.anchor = chart, file
		} else {
			r.files = d.filesBelow(entry.Path)
		}
		entry.Cluster = cmp.Or(entry.Cluster, r.Cluster)
		entry.ReleaseName = cmp.Or(entry.ReleaseName, render.ReleaseName(path.Base(r.name)))
		r.Environment, r.listed, r.name = entry, true, cmp.Or(entry.Name, r.name)
		r.scope = r.name
		roots = append(roots, r)
	}
	return roots
}

func (d *discovery) filesBelow(dir string) []*file {
	var files []*file
	_ = d.scan.tree.Walk(dir, func(name string, entry tree.Entry) error { // Rendering reports a path that is no directory.
		if entry.Kind != tree.Directory && manifest.HasExtension(name) {
			f := &file{name: name, budget: d.Budget}
			f.look(d.scan.tree)
			files = append(files, f)
		}
		return nil
	})
	return files
}

// isBootstrap picks the directory that `flux bootstrap` writes.
func isBootstrap(dir string) bool { return path.Base(dir) == flux.System }

// declarationRoots returns what deployers are given by hand. The nested ones lie in a directory that
// a declaration elsewhere names, so they are most likely found by following that.
func (d *discovery) declarationRoots() (first, nested []*root) {
	for _, dir := range d.scan.overlays() {
		if isBootstrap(dir) {
			first = append(first, d.newRoot(overlay, dir, d.scan.kustomizations[dir].file))
		}
	}
	namedBy := map[string][]string{}
	for _, source := range sourcesOf(d.scan.objects(isForDeployer)) {
		if source.Path != "" {
			namedBy[source.Dir()] = append(namedBy[source.Dir()], source.file)
		}
	}
	referenced := d.scan.referenced
	for _, f := range d.scan.files {
		if !f.forDeployer || referenced[f.name] || !d.isApplied(f) {
			continue
		}
		r := d.newRoot(declarations, path.Dir(f.name), f.name)
		r.files = []*file{f}
		d.placeInstance(r)
		if slices.ContainsFunc(enclosing(f.name), func(dir string) bool {
			return slices.ContainsFunc(namedBy[dir], func(other string) bool { return other != f.name })
		}) {
			nested = append(nested, r)
		} else {
			first = append(first, r)
		}
	}
	return first, nested
}

// isApplied reports whether someone applies a file that no kustomization lists. Below a
// kustomization, a HelmRelease is rather one that has been switched off, and an object with no
// source a patch.
func (d *discovery) isApplied(f *file) bool {
	objects, err := f.objects()
	if err != nil {
		return mentionsDeclaration(f.text) && !f.isTemplate()
	}
	if !d.scan.inKustomization(f.name) {
		return slices.ContainsFunc(objects, isForDeployer)
	}
	return slices.ContainsFunc(objects, func(o manifest.Object) bool {
		spec := manifest.Map(o.Content, "spec")
		return isDeclaration(o) && (spec["sourceRef"] != nil || spec["destination"] != nil || spec["generators"] != nil)
	})
}

// plainRoots returns the directories of manifests that nothing else speaks for.
func (d *discovery) plainRoots() []*root {
	referenced, reported := d.scan.referenced, map[string]bool{}
	for _, r := range d.roots {
		if r.form == declarations && r.hasBrokenFile() {
			reported[r.anchor] = true
		}
	}
	files := slices.DeleteFunc(slices.Clone(d.scan.files), func(f *file) bool {
		isSpokenFor := reported[f.name] || referenced[f.name] || d.claims.covers(f.name) || d.scan.inKustomization(f.name)
		return isHidden(f.name) || f.inChart || path.Base(f.name) == "cicd.yaml" || isSpokenFor
	})
	inParallel(files, func(f *file) {
		_, err := f.objects()
		f.skippedAsTemplate = err != nil && f.isTemplate()
	})
	inputs := map[string]bool{}
	for _, object := range d.inventory.forFlux {
		for _, name := range flux.Inputs(object) {
			inputs[name] = true
		}
	}
	byDir := map[string]*root{}
	var roots []*root
	for _, f := range files {
		dir := path.Dir(f.name)
		if objects, err := f.objects(); f.skippedAsTemplate || err == nil && len(objects) == 0 {
			continue
		}
		if byDir[dir] == nil {
			byDir[dir] = d.newRoot(plain, dir, f.name)
			roots = append(roots, byDir[dir])
		}
		byDir[dir].files = append(byDir[dir].files, f)
	}
	return slices.DeleteFunc(roots, func(r *root) bool { return r.servesOnlyDeployers(inputs) })
}

func (r *root) hasBrokenFile() bool {
	return slices.ContainsFunc(r.files, func(f *file) bool {
		_, err := f.objects()
		return err != nil
	})
}

// servesOnlyDeployers reports whether a directory holds nothing but declarations and what they read.
func (r *root) servesOnlyDeployers(inputs map[string]bool) bool {
	return !r.hasBrokenFile() && !slices.ContainsFunc(r.files, func(f *file) bool {
		objects, _ := f.objects()
		return slices.ContainsFunc(objects, func(o manifest.Object) bool {
			return !isForDeployer(o) && (!isData(o) || !inputs[o.Name()])
		})
	})
}

func isData(object manifest.Object) bool {
	return object.Is("", "ConfigMap") || object.Is("", "Secret")
}
