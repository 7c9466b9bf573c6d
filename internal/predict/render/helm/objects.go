package helm

import (
	"cmp"
	"errors"
	"maps"
	"path"
	"slices"
	"strings"

	"helm.sh/helm/v4/pkg/chart/common"
	chart "helm.sh/helm/v4/pkg/chart/v2"
	helmrelease "helm.sh/helm/v4/pkg/release/v1"
	releaseutil "helm.sh/helm/v4/pkg/release/v1/util"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
)

// document is YAML that Helm would print, and the chart's file that it came from.
type document struct {
	name, text string
	file       *common.File
	// verbatim says that the text is the file's own, so that its lines can be trusted.
	verbatim bool
}

// objects parses the rendered files in the order in which `helm template` prints them.
func (r *release) objects(files map[string]string) ([]manifest.Object, error) {
	documents, err := r.documents(files)
	if err != nil {
		return nil, err
	}
	var objects []manifest.Object
	for _, document := range documents {
		file := r.pathOf(document.file)
		name := cmp.Or(file, document.name)
		if !document.verbatim {
			name = "the output of " + name
		}
		parsed, err := manifest.Parse(name, []byte(document.text))
		if err != nil {
			return nil, err
		}
		for _, object := range parsed {
			if object.File = file; file == "" || !document.verbatim {
				object.Line = 0
			}
			if objects = append(objects, object); document.verbatim {
				r.crds = append(r.crds, object.Name())
			}
		}
	}
	return objects, nil
}

func (r *release) documents(files map[string]string) ([]document, error) {
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if err := manifest.WithinLimits("the output of "+name, []byte(files[name])); err != nil {
			return nil, r.explain(err)
		}
	}
	hooks, manifests, err := releaseutil.SortManifests(files, nil, releaseutil.InstallOrder)
	if err != nil {
		return nil, r.explain(err)
	}
	var documents []document
	if !r.SkipCRDs {
		for _, crd := range r.chart.CRDObjects() {
			text := string(crd.File.Data)
			documents = append(documents, document{name: crd.Filename, text: text, file: crd.File, verbatim: true})
		}
	}
	templates := map[string]*common.File{}
	indexTemplates(r.chart, templates)
	for _, m := range manifests {
		documents = append(documents, document{name: m.Name, text: m.Content + "\n", file: templates[m.Name]})
	}
	for _, hook := range hooks {
		if skipped := r.SkipHooks || r.SkipTests && slices.Contains(hook.Events, helmrelease.HookTest); !skipped {
			documents = append(documents, document{name: hook.Path, text: hook.Manifest + "\n", file: templates[hook.Path]})
		}
	}
	return documents, nil
}

// explain words an error about templates with their paths in the repository.
func (r *release) explain(err error) error {
	templates := map[string]*common.File{}
	indexTemplates(r.chart, templates)
	var names []string
	for _, name := range slices.Sorted(maps.Keys(templates)) {
		names = append(names, name, cmp.Or(r.pathOf(templates[name]), name))
	}
	return oneLine(errors.New(strings.NewReplacer(names...).Replace(err.Error())))
}

// indexTemplates enters templates under the names that Helm gives their output.
func indexTemplates(c *chart.Chart, templates map[string]*common.File) {
	for _, template := range c.Templates {
		templates[path.Join(c.ChartFullPath(), template.Name)] = template
	}
	for _, subchart := range c.Dependencies() {
		indexTemplates(subchart, templates)
	}
}
