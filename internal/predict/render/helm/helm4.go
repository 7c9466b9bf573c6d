package helm

import (
	"bytes"
	"slices"

	"helm.sh/helm/v4/pkg/chart/common"
	"helm.sh/helm/v4/pkg/chart/common/util"
	chart "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/chart/v2/loader"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"
	"helm.sh/helm/v4/pkg/engine"
)

// library is the part of one major version of Helm in which it differs from the other.
// Each holds its own copy of one chart.
type library interface {
	readValues(text []byte) (map[string]any, error)
	// enable removes the dependencies that the overrides switch off, and returns the chart that is left.
	// Defaults, if any, replace the chart's own values.
	enable(defaults, overrides map[string]any) (*chart.Chart, error)
	coalesce(overrides map[string]any) (map[string]any, error)
	render(given inputs) (map[string]string, error)
}

// inputs are what templates are given.
type inputs struct {
	values, release map[string]any
	kubeVersion     common.KubeVersion
	apis            []string
	lookup          lookupFunc
}

// lookupFunc returns an empty map for what it does not find.
type lookupFunc = func(apiVersion, kind, namespace, name string) (map[string]any, error)

type helm4 struct{ chart *chart.Chart }

func (helm4) readValues(text []byte) (map[string]any, error) {
	return loader.LoadValues(bytes.NewReader(text))
}

func (h helm4) enable(defaults, overrides map[string]any) (*chart.Chart, error) {
	if defaults != nil {
		h.chart.Values = defaults
	}
	return h.chart, chartutil.ProcessDependencies(h.chart, overrides)
}

func (h helm4) coalesce(overrides map[string]any) (map[string]any, error) {
	return util.CoalesceValues(h.chart, overrides)
}

func (h helm4) render(given inputs) (map[string]string, error) {
	capabilities := common.DefaultCapabilities.Copy()
	capabilities.KubeVersion = given.kubeVersion
	capabilities.APIVersions = slices.Concat(capabilities.APIVersions, given.apis)
	functions := map[string]any{"deepCopy": deepCopy, "mustDeepCopy": deepCopy, "lookup": given.lookup}
	return engine.Engine{CustomTemplateFuncs: functions}.Render(h.chart, common.Values{
		"Capabilities": capabilities, "Values": common.Values(given.values), "Release": given.release,
	})
}
