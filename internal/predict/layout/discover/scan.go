package discover

import (
	"io/fs"
	"path"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/files/tree"
	"github.com/signalbox-dev/signalbox/internal/predict/layout/argocd"
	"github.com/signalbox-dev/signalbox/internal/predict/layout/flux"
	"github.com/signalbox-dev/signalbox/internal/predict/layout/gitops"
	"github.com/signalbox-dev/signalbox/internal/predict/layout/settings"
	"github.com/signalbox-dev/signalbox/internal/predict/render"
)

// scan is what one walk of a repository shows. Files are parsed only when something asks for them.
type scan struct {
	tree   *tree.Tree
	budget gitops.Budget
	// charts are directories; kustomizations maps a directory to its file.
	charts         []string
	kustomizations map[string]*kustomization
	// unread are those that the walk has only found.
	unread []*kustomization
	// referenced has the files and directories that any kustomization names.
	referenced map[string]bool
	// files are those that may hold objects, by path. Of a chart's, they are only those at its top.
	files    []*file
	excluded []string
	// configuring are the files of any kind that may hold settings of Argo CD.
	configuring []*file
	// visited counts what the walk met.
	visited int
	shared  sharedScan
	// mentions keeps the answers of mentioning.
	mentions sync.Map
	// declaring has the files that hold a declaration.
	declaring func() map[string]bool
	// mayBeForOpenShift spares other repositories the search for what needs it.
	mayBeForOpenShift func() bool
}

// isForeign picks directories that hold other people's files or a tool's, which nothing deploys.
func isForeign(name string) bool {
	switch name {
	case ".git", ".github", ".gitlab", ".circleci", ".devcontainer", ".terraform", ".venv",
		"node_modules", "vendor", "testdata":
		return true
	}
	return false
}

func scanTree(files, trusted *tree.Tree, s settings.Settings, shared sharedScan) (*scan, error) {
	found := &scan{tree: files, shared: shared, kustomizations: map[string]*kustomization{}}
	rootIsChart := found.enter(".")
	err := files.Walk(".", func(name string, entry tree.Entry) error {
		found.visited++
		isChartsOwn := rootIsChart && slices.Contains([]string{"templates", "charts", "crds", "ci", render.ChartFile}, name)
		isKustomization := slices.Contains(render.KustomizationNames(), entry.Name)
		switch isDir := entry.Kind == tree.Directory; {
		case isDir && isForeign(entry.Name), isChartsOwn:
			return fs.SkipDir
		case (isDir || manifest.HasExtension(name)) && s.Excludes(name):
			found.excluded = append(found.excluded, name)
			return fs.SkipDir
		case isDir && found.enter(name):
			found.addTopOfChart(name, trusted, s)
			return fs.SkipDir
		case !isDir && manifest.HasExtension(name) && !isKustomization && files.IsFile(name):
			found.files = append(found.files, &file{name: name, budget: &found.budget, trusted: trusted})
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	inParallel(found.unread, func(k *kustomization) { *k = *readKustomization(files, k.file) })
	found.referenced = found.references()
	found.declaring = sync.OnceValue(func() map[string]bool {
		names := map[string]bool{}
		for _, object := range found.objects(isDeclaration) {
			names[object.File] = true
		}
		return names
	})
	found.mayBeForOpenShift = sync.OnceValue(found.mentionsOpenShift)
	var fresh []*file
	for i, f := range found.files {
		if shared.has(f.name) && shared.byName[f.name] != nil && shared.byName[f.name].inChart == f.inChart {
			found.files[i] = shared.byName[f.name]
		} else {
			fresh = append(fresh, f)
		}
	}
	inParallel(fresh, func(f *file) { f.look(files) })
	found.configuring = slices.DeleteFunc(slices.Clone(found.files), func(f *file) bool { return !f.configuresArgo })
	found.files = slices.DeleteFunc(found.files, func(f *file) bool {
		return f.text == nil && f.err == nil || f.inChart && !f.forDeployer
	})
	return found, nil
}

// addTopOfChart takes the files beside a Chart.yaml, since the Application that deploys it may be one.
func (s *scan) addTopOfChart(dir string, trusted *tree.Tree, given settings.Settings) {
	entries, _ := s.tree.ReadDir(dir) // Rendering reports a chart that cannot be listed.
	for _, entry := range entries {
		name := path.Join(dir, entry.Name)
		isHelms := entry.Name == render.ChartFile || strings.HasPrefix(entry.Name, "values")
		if entry.Kind == tree.Regular && manifest.HasExtension(name) && !isHelms && !given.Excludes(name) {
			s.files = append(s.files, &file{name: name, budget: &s.budget, trusted: trusted, inChart: true})
		}
	}
}

// enter notes a directory's kustomization or chart, and reports whether it is a chart.
func (s *scan) enter(dir string) bool {
	switch file := render.KustomizationIn(s.tree, dir); {
	case file == "":
	case s.shared.has(file) && s.shared.scan.kustomizations[dir] != nil && s.shared.scan.kustomizations[dir].file == file:
		s.kustomizations[dir] = s.shared.scan.kustomizations[dir]
	default:
		s.kustomizations[dir] = &kustomization{file: file}
		s.unread = append(s.unread, s.kustomizations[dir])
	}
	isChart := s.tree.IsFile(path.Join(dir, render.ChartFile))
	if isChart && s.kustomizations[dir] == nil {
		s.charts = append(s.charts, dir)
	}
	return isChart
}

func inParallel[T any](items []T, do func(T)) {
	var group sync.WaitGroup
	var taken atomic.Int64
	// Twice the processors, since a task mostly waits for a worker or a file.
	for range min(len(items), 2*runtime.GOMAXPROCS(0)) {
		group.Go(func() {
			for next := int(taken.Add(1)); next <= len(items); next = int(taken.Add(1)) {
				do(items[next-1])
			}
		})
	}
	group.Wait()
}

// objects returns those that match among the files that speak of a deployer.
func (s *scan) objects(matches func(manifest.Object) bool) []manifest.Object {
	var found []manifest.Object
	for _, f := range s.files {
		if !f.forDeployer {
			continue
		}
		objects, _ := f.objects() // A file that is broken is reported where it is rendered.
		for _, object := range objects {
			if matches(object) {
				found = append(found, object)
			}
		}
	}
	return found
}

// mentioning returns the files that hold a name, and may hold something that a declaration refers to.
func (s *scan) mentioning(name string) []*file {
	find, _ := s.mentions.LoadOrStore(name, sync.OnceValue(func() []*file {
		return slices.DeleteFunc(slices.Clone(s.files), func(f *file) bool {
			return !f.mayBeInput || !containsAny(f.text, name)
		})
	}))
	return find.(func() []*file)()
}

// declaredSource is a source, and the file that names it.
type declaredSource struct {
	render.Source
	file string
}

func sourcesOf(objects []manifest.Object) []declaredSource {
	var sources []declaredSource
	for i, source := range flux.Sources(objects) {
		sources = append(sources, declaredSource{source, objects[i].File})
	}
	for _, object := range objects {
		if argocd.IsApplication(object) || argocd.IsApplicationSet(object) {
			for _, source := range argocd.Sources(object) {
				sources = append(sources, declaredSource{source, object.File})
			}
		}
	}
	return sources
}

// sources are those that the repository's files give a URL for, as they are written.
func (s *scan) sources() []render.Source {
	var sources []render.Source
	for _, source := range sourcesOf(s.objects(isForDeployer)) {
		if source.RepoURL != "" && source.Chart == "" {
			sources = append(sources, source.Source)
		}
	}
	return sources
}

// inKustomization reports whether a file is in or below the directory of a kustomization. One at
// the root speaks only for the files beside it.
func (s *scan) inKustomization(name string) bool {
	return slices.ContainsFunc(enclosing(name), func(dir string) bool { return s.kustomizations[dir] != nil })
}

// enclosing returns the directories above a path, nearest first, with the root only for a path in it.
func enclosing(name string) []string {
	dirs := []string{path.Dir(name)}
	for dir := path.Dir(dirs[0]); dir != "."; dir = path.Dir(dir) {
		dirs = append(dirs, dir)
	}
	return dirs
}

// clusterAbove returns the directory that holds one cluster's declarations, if dir is in one, and
// the cluster's name if the directory is clusters/<name> or clusters/overlays/<name>.
func (s *scan) clusterAbove(dir string) (clusterDir, name string) {
	segments := strings.Split(dir, "/")
	if at := slices.Index(segments, "clusters"); at >= 0 && at+1 < len(segments) {
		if segments[at+1] == "overlays" && at+2 < len(segments) {
			at++
		}
		name = segments[at+1]
		clusterDir = path.Join(segments[:at+2]...)
	}
	for above := dir; above != clusterDir; above = path.Dir(above) {
		if s.tree.IsFile(path.Join(above, flux.System, "gotk-sync.yaml")) {
			if name != "" {
				// As in clusters/<region>/<name>.
				name = path.Base(above)
			}
			return above, name
		}
		if above == "." {
			break
		}
	}
	return clusterDir, name
}

// templates names the files that look like manifests but need filling in by some other tool.
func (s *scan) templates() []string {
	var names []string
	for _, f := range s.files {
		if f.skippedAsTemplate {
			names = append(names, f.name)
		}
	}
	return names
}
