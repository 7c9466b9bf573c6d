package discover

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"path"
	"reflect"
	"slices"
	"strings"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/predict/layout/argocd"
	"github.com/signalbox-dev/signalbox/internal/predict/layout/flux"
	"github.com/signalbox-dev/signalbox/internal/predict/layout/gitops"
	"github.com/signalbox-dev/signalbox/internal/predict/render"
)

// outline is what a unit that is not rendered may come to: its reaches, and the units that they declare.
type outline struct {
	unit     *unit
	reaches  []*reach
	children []*outline
	*wording
}

// wording is what a declaration says.
type wording struct {
	// declared is all of it, with the digest sum, and inline those of its parts that may end up in its objects.
	declared, inline []byte
	sum              string
	// names are those that its templates may build their objects' names from, and given those in inline.
	names []string
	given map[string]bool
	// renames is as for a reach. declares says that inline may hold declarations.
	renames, declares bool
	// varies says that it takes variables from the cluster.
	varies bool
	// said keeps the answers of says.
	said map[phraseIn]bool
}

// declaredAs tells a declaration by its very content, which the files' and renders' objects keep
// from one discovery to the next.
type declaredAs struct {
	content any
	root    string
}

// outline returns nil for a unit of which only rendering can tell what it reads or declares.
func (d *discovery) outline(v *surveyor, u *unit) *outline {
	starts, isClear := d.startsOf(u)
	if !isClear || u.excluded || u.buildsRoot || u.twin != nil || u.depth > maxDepth || u.isInCycle() {
		return nil
	}
	key := declaredAs{reflect.ValueOf(u.object.Content).UnsafePointer(), u.root.name}
	if v.wordings[key] == nil {
		v.wordings[key] = wordingOf(u)
	}
	o := &outline{unit: u, wording: v.wordings[key]}
	if o.declares {
		return nil
	}
	for _, start := range starts {
		r := v.of(start)
		declarations, literal := r.declarations()
		if r.unclear || !literal || declarations != nil && (u.parent == nil || o.renames) {
			return nil
		}
		o.reaches = append(o.reaches, r)
		for _, object := range declarations {
			child := d.outline(v, d.newUnit(u.root, u, object))
			if child == nil {
				return nil
			}
			o.children = append(o.children, child)
		}
	}
	return o
}

func (u *unit) isInCycle() bool {
	for above := u.parent; above != nil; above = above.parent {
		if above.object.Ref() == u.object.Ref() && above.object.File == u.object.File {
			return true
		}
	}
	return false
}

func wordingOf(u *unit) *wording {
	object := u.object
	o := &wording{names: []string{object.Name(), u.root.ReleaseName}}
	spec := manifest.Map(object.Content, "spec")
	inline := []any{spec["values"], spec["postRenderers"], spec["patches"], spec["postBuild"], u.root.Values}
	o.renames = spec["patches"] != nil || spec["namePrefix"] != nil || spec["nameSuffix"] != nil ||
		spec["postRenderers"] != nil
	o.varies = manifest.Field(spec, "postBuild", "substituteFrom") != nil
	o.names = append(o.names, manifest.String(spec, "releaseName"))
	for _, source := range argoSources(spec) {
		inline, o.renames = append(inline, source["helm"], source["kustomize"]), o.renames || source["kustomize"] != nil
		o.names = append(o.names, manifest.String(source, "helm", "releaseName"))
	}
	// JSON values always encode.
	o.declared, _ = json.Marshal([]any{object.Content, map[string]string{"namespace": u.root.Namespace}})
	o.inline, _ = json.Marshal(inline)
	o.inline = bytes.ReplaceAll(bytes.ReplaceAll(o.inline, []byte(`\n`), []byte("\n")), []byte(`\"`), []byte(`"`))
	sum := sha256.Sum256(o.declared)
	o.sum, o.declares = string(sum[:]), mentionsDeclaration(o.inline)
	return o
}

func argoSources(spec map[string]any) []map[string]any {
	if sources := manifest.Maps(spec, "sources"); len(sources) > 0 || spec["source"] == nil {
		return sources
	}
	return []map[string]any{manifest.Map(spec, "source")}
}

// startsOf returns the paths of this repository that a unit builds, if those are all that it does.
func (d *discovery) startsOf(u *unit) (starts []surveyed, isClear bool) {
	spec := manifest.Map(u.object.Content, "spec")
	switch r := u.root; {
	case u.parent == nil && r.form == overlay && !isBootstrap(r.Path):
		starts, isClear = []surveyed{{path: r.Path}}, true
	case u.parent == nil && r.form == chart:
		starts, isClear = withFiles([]surveyed{{path: r.Path, isChart: true}}, r.Path, r.ValuesFiles), true
	case argocd.IsApplication(u.object):
		starts, isClear = d.applicationStarts(u.object)
	case flux.IsKustomization(u.object):
		dir := flux.Dir(u.object)
		starts, isClear = withFiles([]surveyed{{path: dir}}, dir, manifest.Strings(spec, "components")), d.isOwnSource(spec)
	case flux.IsHelmRelease(u.object):
		chart := manifest.Map(spec, "chart", "spec")
		starts = []surveyed{{path: flux.Confined(manifest.String(chart, "chart")), isChart: true}}
		for _, name := range append(manifest.Strings(chart, "valuesFiles"), manifest.String(chart, "valuesFile")) {
			if name != "" {
				starts = append(starts, surveyed{path: flux.Confined(name)})
			}
		}
		// What valuesFrom holds is not among the reaches, and may add objects of any kind.
		isClear = d.isOwnSource(chart) && spec["valuesFrom"] == nil
	}
	isComputed := func(start surveyed) bool { return strings.ContainsAny(start.path, "$*?[{:") }
	return starts, isClear && len(starts) > 0 && d.scan.tree.IsDir(starts[0].path) &&
		!slices.ContainsFunc(starts, isComputed) && !gitops.HasVariable(u.object.Name())
}

func withFiles(starts []surveyed, dir string, names []string) []surveyed {
	for _, name := range names {
		if strings.HasPrefix(name, "/") {
			starts = append(starts, surveyed{path: render.Source{Path: name}.Dir()})
		} else if name != "" {
			starts = append(starts, surveyed{path: path.Join(dir, name)})
		}
	}
	return starts
}

func (d *discovery) applicationStarts(application manifest.Object) (starts []surveyed, isClear bool) {
	// A plugin may be found by what a directory holds, and then reads these paths too.
	isClear = application.Annotations()["argocd.argoproj.io/manifest-generate-paths"] == "" || !d.hasArgoSettings
	var files []surveyed
	for _, fields := range argoSources(manifest.Map(application.Content, "spec")) {
		source := render.Source{RepoURL: manifest.String(fields, "repoURL"), Path: manifest.String(fields, "path")}
		revision := manifest.String(fields, "targetRevision")
		isClear = isClear && d.IsOwn(source) && fields["chart"] == nil && fields["plugin"] == nil &&
			(revision == "" || revision == "HEAD" || revision == cmp.Or(d.Branch, "main"))
		if source.Path == "" && fields["ref"] != nil {
			continue
		}
		starts = append(starts, surveyed{source.Dir(), fields["helm"] != nil, fields["directory"] != nil})
		names := slices.Concat(
			manifest.Strings(fields, "helm", "valueFiles"), manifest.Strings(fields, "kustomize", "components"))
		for _, parameter := range manifest.Maps(fields, "helm", "fileParameters") {
			names = append(names, manifest.String(parameter, "path"))
		}
		for i, name := range names {
			if ref, rest, _ := strings.Cut(name, "/"); strings.HasPrefix(ref, "$") && !strings.Contains(ref, "ARGOCD") {
				names[i] = "/" + rest
			}
		}
		files = withFiles(files, source.Dir(), names)
	}
	return append(starts, files...), isClear
}

// isOwnSource reports whether a Flux object's source is this repository, with its files where they are.
func (d *discovery) isOwnSource(spec map[string]any) bool {
	ref := manifest.Map(spec, "sourceRef")
	return ref["kind"] == "GitRepository" && !d.foreignSources()[manifest.String(ref, "name")]
}

// findForeignSources names the GitRepositories that may be another repository or revision, or include one.
func (d *discovery) findForeignSources() map[string]bool {
	objects := d.scan.objects(func(o manifest.Object) bool { return flux.Configures(o) && o.Kind() == "GitRepository" })
	foreign := map[string]bool{}
	for _, object := range objects {
		spec := manifest.Map(object.Content, "spec")
		ref := manifest.Map(spec, "ref")
		follows := len(ref) == 1 && ref["branch"] == cmp.Or(d.Branch, "main")
		if !follows || spec["include"] != nil || !d.IsOwn(render.Source{RepoURL: manifest.String(spec, "url")}) {
			foreign[object.Name()] = true
		}
	}
	return foreign
}

// any reports whether a test holds for the outline or one below it.
func (o *outline) any(test func(*outline) bool) bool {
	return test(o) || slices.ContainsFunc(o.children, func(child *outline) bool { return child.any(test) })
}
