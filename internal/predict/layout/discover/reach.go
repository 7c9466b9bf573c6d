package discover

import (
	"bytes"
	"path"
	"slices"
	"strings"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/files/tree"
	"github.com/signalbox-dev/signalbox/internal/predict/render"
	"github.com/signalbox-dev/signalbox/internal/text/lazy"
)

// reach is all that building one path may read, as far as the files themselves show.
type reach struct {
	// unclear says that it may read or hold anything: it builds on something remote, or runs a program.
	unclear bool
	// renames says that it may change the names or the sources that its manifests give.
	renames bool
	// paths are those whose change matters, with all below them. anchors tell discovery what is spoken for.
	paths, anchors []string
	// manifests are read as objects. loose are templates, values and settings, which may say anything.
	manifests []*file
	loose     [][]byte
	// values are those of the loose that any template may take a name from, and given the names that they give.
	values [][]byte
	given  map[string]bool
	// said keeps the answers of says.
	said map[phraseIn]bool
}

var lookupCall = lazy.Regexp(`lookup +["$.(]`)

// surveyor works out the reach of paths in one commit.
type surveyor struct {
	scan     *scan
	byName   map[string]*file
	reaches  map[surveyed]*reach
	wordings map[declaredAs]*wording
}

type surveyed struct {
	path string
	// isChart and isPlain say how a directory is built, where that is not up to what it holds.
	isChart, isPlain bool
}

func newSurveyor(s *scan) *surveyor {
	v := &surveyor{scan: s, byName: map[string]*file{}, reaches: map[surveyed]*reach{}}
	v.wordings = map[declaredAs]*wording{}
	for _, f := range s.files {
		v.byName[f.name] = f
	}
	return v
}

func (v *surveyor) of(start surveyed) *reach {
	if v.reaches[start] == nil {
		w := walk{surveyor: v, reach: &reach{paths: []string{start.path}}, seen: map[surveyed]bool{}}
		w.visit(start)
		v.reaches[start] = w.reach
	}
	return v.reaches[start]
}

// walk gathers one reach.
type walk struct {
	*surveyor
	*reach
	seen map[surveyed]bool
}

// refer follows a reference, which matters even if nothing is there: the change may have removed it.
func (w walk) refer(to surveyed) {
	w.paths = append(w.paths, to.path)
	w.visit(to)
}

func (w walk) visit(at surveyed) {
	if w.seen[at] || w.unclear {
		return
	}
	w.seen[at] = true
	files := w.scan.tree
	if resolved, err := files.Resolve(at.path); err != nil {
		return
	} else if resolved != at.path {
		w.refer(surveyed{resolved, at.isChart, at.isPlain})
		return
	}
	switch kustomization := render.KustomizationIn(files, at.path); {
	case !files.IsDir(at.path):
		w.file(at)
	case kustomization != "" && !at.isChart && !at.isPlain:
		w.kustomization(at.path, kustomization)
	default:
		w.directory(at)
	}
}

func (w walk) directory(at surveyed) {
	entries, err := w.scan.tree.ReadDir(at.path)
	isChart := at.isChart || !at.isPlain && w.scan.tree.IsFile(path.Join(at.path, render.ChartFile))
	w.unclear = w.unclear || err != nil
	for _, entry := range entries {
		w.unclear = w.unclear || entry.Kind == tree.Submodule
		w.visit(surveyed{path.Join(at.path, entry.Name), isChart, at.isPlain})
	}
}

func (w walk) file(at surveyed) {
	name, base := at.path, path.Base(at.path)
	if slices.Contains([]string{".jsonnet", ".tgz"}, path.Ext(name)) || strings.HasPrefix(base, ".argocd-source") {
		w.unclear = true
		return
	}
	if at.isChart && !manifest.HasExtension(name) && !strings.Contains(name, "templates/") {
		return
	}
	text, err := w.scan.tree.ReadFile(name)
	// Every sync meets the policies of all its cluster's environments.
	holdsPolicy := containsAny(text, "kyverno.io/v", "AdmissionPolicy", "gatekeeper.sh/v")
	// So does a chart that looks things up meet all their objects.
	looksUp := at.isChart && lookupCall().Match(text)
	isWide := bytes.IndexByte(text, 0) >= 0 && manifest.HasExtension(name)
	w.unclear = w.unclear || err != nil || holdsPolicy || looksUp || isWide
	if f := w.byName[name]; f != nil && !at.isChart {
		w.manifests, w.anchors = append(w.manifests, f), append(w.anchors, name)
		return
	}
	w.loose, w.unclear = append(w.loose, text), w.unclear || mentionsDeclaration(text)
	if !strings.Contains(name, "templates/") || strings.HasPrefix(base, "_") {
		w.values = append(w.values, text)
	}
	switch {
	case base == render.ChartFile, base == "requirements.yaml":
		w.anchors = append(w.anchors, name)
		w.dependencies(name, text)
	case !at.isChart:
		w.anchors = append(w.anchors, name)
	}
}

func (w walk) dependencies(name string, text []byte) {
	content, err := manifest.Mapping(name, text)
	w.unclear = w.unclear || err != nil
	for _, dependency := range manifest.Maps(content, "dependencies") {
		repository := manifest.String(dependency, "repository")
		if local, isLocal := strings.CutPrefix(repository, "file://"); isLocal {
			w.refer(surveyed{path: path.Join(path.Dir(name), local), isChart: true})
		} else if repository != "" {
			w.unclear = true
		}
	}
}

func (w walk) kustomization(dir, name string) {
	k := w.scan.kustomizations[dir]
	if k == nil {
		k = readKustomization(w.scan.tree, name)
	}
	w.unclear = w.unclear || k.content == nil
	for field := range k.content {
		switch field {
		case "apiVersion", "kind", "metadata", "resources", "bases", "components", "namespace", "images", "replicas",
			"labels", "commonLabels", "commonAnnotations", "configMapGenerator", "secretGenerator", "generatorOptions":
		case "namePrefix", "nameSuffix", "patches", "patchesStrategicMerge", "patchesJson6902":
			w.renames = true
		default:
			// Plugins, charts and replacements name files and fields in ways of their own.
			w.unclear = true
		}
	}
	for _, field := range []string{"resources", "bases", "components"} {
		for _, entry := range manifest.Strings(k.content, field) {
			_, err := w.scan.tree.Stat(path.Join(dir, entry))
			w.unclear = w.unclear || err != nil
		}
	}
	for _, each := range render.KustomizationNames() {
		w.paths = append(w.paths, path.Join(dir, each))
	}
	w.file(surveyed{path: name})
	for _, next := range k.paths {
		if next != dir && render.KustomizationIn(w.scan.tree, next) != "" {
			// What else lies in a base's directory is not built.
			w.visit(surveyed{path: next})
		} else {
			w.refer(surveyed{path: next})
		}
	}
}

// declarations returns those among the manifests, and reports whether a build leaves them as they are written.
func (r *reach) declarations() (found []manifest.Object, literal bool) {
	for _, f := range r.manifests {
		if !f.forDeployer {
			continue
		}
		objects, err := f.objects()
		if err != nil {
			return nil, false
		}
		found = append(found, slices.DeleteFunc(slices.Clone(objects), func(o manifest.Object) bool {
			return !isDeclaration(o)
		})...)
	}
	return found, len(found) == 0 || !r.renames
}
