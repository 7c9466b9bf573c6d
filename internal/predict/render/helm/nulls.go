package helm

import (
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/signalbox-dev/signalbox/internal/predict/finding"

	chart "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/chart/v2/loader"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/predict/render"
)

// nullWarnings renders again with the nulls that Helm 3 would have left in the values, and warns
// if the objects differ. Many deployers still run Helm 3.
func (r *release) nullWarnings(files map[string]string) []finding.Finding {
	if !hasNullDefault(r.chart) {
		return nil
	}
	values, err := r.values()
	if err != nil {
		return nil
	}
	paths := restoreChartNulls(r.chart, values, r.overrides, "")
	if len(paths) == 0 {
		return nil
	}
	slices.Sort(paths)
	nulls := few(slices.Compact(paths))
	underHelm3, _, err := r.execute(values)
	if err != nil {
		return nullWarning(nulls, "the chart fails to render")
	}
	if changed := r.steadyDifferences(files, underHelm3); len(changed) > 0 {
		return nullWarning(nulls, few(changed)+" renders differently")
	}
	return nil
}

func nullWarning(nulls, effect string) []finding.Finding {
	return []finding.Finding{render.Warning(render.RuleNullValue, fmt.Sprintf(
		"under Helm 3, which treats null values (%s) otherwise than Helm 4, %s; this check used Helm 4, so give them a value or leave them out", nulls, effect))}
}

// steadyDifferences names the files that differ, less those that random numbers change on every run.
func (r *release) steadyDifferences(files, others map[string]string) []string {
	changed := slices.DeleteFunc(slices.Sorted(maps.Keys(files)), func(name string) bool { return sameYAML(files[name], others[name]) })
	if len(changed) == 0 {
		return nil
	}
	values, _ := r.values() // Both have succeeded before.
	again, _, _ := r.execute(values)
	return slices.DeleteFunc(changed, func(name string) bool { return again[name] != files[name] })
}

// sameYAML takes a null field for an absent one, as the API server does.
func sameYAML(a, b string) bool {
	return a == b || reflect.DeepEqual(documentsWithoutNulls(a), documentsWithoutNulls(b))
}

func documentsWithoutNulls(text string) []any {
	documents, _ := manifest.Documents("", []byte(text)) // What does not parse differs from what does.
	values := make([]any, len(documents))
	for i, document := range documents {
		dropNulls(document.Value)
		values[i] = document.Value
	}
	return values
}

func dropNulls(value any) {
	switch typed := value.(type) {
	case map[string]any:
		for key, item := range typed {
			if dropNulls(item); item == nil {
				delete(typed, key)
			}
		}
	case []any:
		for _, item := range typed {
			dropNulls(item)
		}
	}
}

func hasNullDefault(c *chart.Chart) bool {
	return hasNull(c.Values) || slices.ContainsFunc(c.Dependencies(), hasNullDefault)
}

func hasNull(values map[string]any) bool {
	for _, value := range values {
		if nested, _ := value.(map[string]any); value == nil || hasNull(nested) {
			return true
		}
	}
	return false
}

func restoreChartNulls(c *chart.Chart, values, overrides map[string]any, prefix string) []string {
	defaults := maps.Clone(c.Values)
	var paths []string
	for _, subchart := range c.Dependencies() {
		name := subchart.Name()
		// A parent's defaults for its subchart act as overrides do.
		above := loader.MergeMaps(manifest.Map(defaults, name), manifest.Map(overrides, name))
		delete(defaults, name)
		if own := manifest.Map(values, name); own != nil {
			paths = append(paths, restoreChartNulls(subchart, own, above, prefix+name+".")...)
		}
	}
	return append(paths, restoreNulls(defaults, values, overrides, prefix)...)
}

// restoreNulls turns Helm 4's values into Helm 3's, and returns the paths that it changed.
// Helm 3 keeps a null default, and removes one that is overridden with null; Helm 4 does the reverse.
func restoreNulls(defaults, values, overrides map[string]any, prefix string) []string {
	var paths []string
	for key, fallback := range defaults {
		override, overridden := overrides[key]
		value, present := values[key]
		switch {
		case fallback == nil && !overridden && !present:
			values[key] = nil
			paths = append(paths, prefix+key)
		case fallback == nil && overridden && override == nil && present:
			delete(values, key)
			paths = append(paths, prefix+key)
		default:
			if nested, ok := value.(map[string]any); ok {
				paths = append(paths, restoreNulls(manifest.Map(defaults, key), nested, manifest.Map(overrides, key), prefix+key+".")...)
			}
		}
	}
	return paths
}
