package helm

import (
	"context"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"helm.sh/helm/v4/pkg/chart/common"
	chart "helm.sh/helm/v4/pkg/chart/v2"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/predict/finding"
	"github.com/signalbox-dev/signalbox/internal/predict/render"
	"github.com/signalbox-dev/signalbox/internal/text/sorted"
)

// comparison is one release under both versions of Helm, which come to different values for it.
type comparison struct {
	four, three *release
	// paths are those of the values that differ.
	paths []string
}

// underHelm3 returns nil if both versions give the templates the same values.
func underHelm3(ctx context.Context, scope render.Scope, four *release, assembled assembly) *comparison {
	isSplit := func(layer render.Values) bool { return mayHaveDocuments(layer.Data) }
	if !manifest.HasNull(four.overrides) && !slices.ContainsFunc(four.Values, isSplit) && !mayDiffer(assembled.chart) {
		return nil
	}
	request := four.HelmRequest
	request.HelmVersion = render.Helm3
	three, err := prepare(ctx, scope, request, assembled)
	if err != nil {
		return nil
	}
	// Values that cannot be merged differ from those that can.
	ofFour, _ := four.values()
	ofThree, _ := three.values()
	if paths := differences(ofFour, ofThree, ""); len(paths) > 0 {
		return &comparison{four: four, three: three, paths: sorted.Distinct(paths)}
	}
	return nil
}

// warnings says whether the objects differ too. Many deployers still run Helm 3.
func (c *comparison) warnings(r *renderer, files map[string]string) []finding.Finding {
	if c == nil {
		return nil
	}
	effect := "the chart fails to render"
	if others, _, err := r.template(c.three); err == nil {
		changed := c.four.steadyDifferences(files, others)
		if len(changed) == 0 {
			return nil
		}
		effect = few(changed) + " renders differently"
	}
	const format = "under Helm 3, which merges some values (%s) otherwise than Helm 4, %s; " +
		"this check used Helm 4, so give them a value, or set the deployer's helmVersion"
	return []finding.Finding{render.Warning(render.RuleNullValue, fmt.Sprintf(format, few(c.paths), effect))}
}

// explain adds to Helm 4's failure that Helm 3 has none.
func (c *comparison) explain(r *renderer, failure error) error {
	if c != nil {
		if _, _, err := r.template(c.three); err == nil {
			return fmt.Errorf("%w; Helm 3 renders it, so set helmVersion to 3 if the deployer has that", failure)
		}
	}
	return failure
}

// steadyDifferences names the files that differ, less those that random numbers change on every run.
func (r *release) steadyDifferences(files, others map[string]string) []string {
	both := maps.Clone(files)
	maps.Copy(both, others)
	isSame := func(name string) bool { return sameYAML(files[name], others[name]) }
	changed := slices.DeleteFunc(slices.Sorted(maps.Keys(both)), isSame)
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

// mayDiffer reports whether a chart's defaults have a null or a second document.
func mayDiffer(c *chart.Chart) bool {
	isSplit := func(file *common.File) bool { return file.Name == "values.yaml" && mayHaveDocuments(file.Data) }
	return manifest.HasNull(c.Values) || slices.ContainsFunc(c.Raw, isSplit) ||
		slices.ContainsFunc(c.Dependencies(), mayDiffer)
}

// differences returns the paths at which two sets of values differ.
func differences(a, b map[string]any, prefix string) []string {
	var paths []string
	for key, value := range a {
		other, present := b[key]
		nested, isMap := value.(map[string]any)
		if otherNested, alsoMap := other.(map[string]any); isMap && alsoMap {
			paths = append(paths, differences(nested, otherNested, prefix+key+".")...)
		} else if !present || !reflect.DeepEqual(value, other) {
			paths = append(paths, prefix+key)
		}
	}
	for key := range b {
		if _, present := a[key]; !present {
			paths = append(paths, prefix+key)
		}
	}
	return paths
}
