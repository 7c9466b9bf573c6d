package discover

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/files/tree"
	"github.com/signalbox-dev/signalbox/internal/predict/layout/gitops"
	"github.com/signalbox-dev/signalbox/internal/predict/render"
)

// chartRoots returns the charts that might be lone, once for each values-*.yaml: first those whose
// templates declare other environments, then the rest.
func (d *discovery) chartRoots(wanted bool) (emitting, others []*root) {
	if !wanted {
		return nil, nil
	}
	charts, dependencies := map[string]map[string]any{}, map[string]bool{}
	for _, dir := range d.scan.charts {
		var local []string
		charts[dir], local = gitops.References(d.scan.tree, path.Join(dir, render.ChartFile))
		for _, dependency := range local {
			dependencies[dependency] = dependencies[dependency] || dependency != dir
		}
	}
	for _, dir := range d.scan.charts {
		if charts[dir]["type"] == "library" || dependencies[dir] {
			continue
		}
		roots := d.releasesOf(dir, cmp.Or(manifest.String(charts[dir], "name"), path.Base(dir)))
		if !d.declaresOthers(dir) {
			others = append(others, roots...)
			continue
		}
		for _, r := range roots {
			r.emits, emitting = true, append(emitting, r)
		}
	}
	return emitting, others
}

func (d *discovery) releasesOf(dir, chartName string) []*root {
	release := func(suffix string, valuesFiles ...string) *root {
		r := d.newRoot(chart, dir, path.Join(dir, render.ChartFile))
		r.rename(r.name + suffix)
		r.ReleaseName, r.ValuesFiles = render.ReleaseName(chartName), valuesFiles
		return r
	}
	var roots []*root
	entries, _ := d.scan.tree.ReadDir(dir) // The scan has listed it.
	for _, entry := range entries {
		variant, isValues := strings.CutPrefix(entry.Name, "values-")
		extension := path.Ext(variant)
		if isValues && entry.Kind != tree.Directory && (extension == ".yaml" || extension == ".yml") {
			roots = append(roots, release("@"+strings.TrimSuffix(variant, extension), entry.Name))
		}
	}
	if len(roots) == 0 {
		return []*root{release("")}
	}
	return roots
}

func (d *discovery) declaresOthers(dir string) bool {
	declares := false
	_ = d.scan.tree.Walk(path.Join(dir, "templates"), func(name string, _ tree.Entry) error { // A chart may have none.
		if !declares {
			data, _ := d.scan.tree.ReadFile(name)
			declares = mentionsDeclaration(data)
		}
		return nil
	})
	return declares
}

// unusedCharts are those that nothing rendered so far has read.
func (d *discovery) unusedCharts() []string {
	return slices.DeleteFunc(slices.Clone(d.scan.charts), func(dir string) bool {
		return d.claims.covers(path.Join(dir, render.ChartFile))
	})
}
