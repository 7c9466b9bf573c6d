// Package helm renders charts with Helm's own libraries, from trees and with no cluster, network or disk.
package helm

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/signalbox-dev/signalbox/internal/predict/finding"

	"helm.sh/helm/v4/pkg/chart/common"
	"helm.sh/helm/v4/pkg/chart/common/util"
	chart "helm.sh/helm/v4/pkg/chart/v2"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"
	"helm.sh/helm/v4/pkg/engine"
	"k8s.io/utils/lru"

	"github.com/signalbox-dev/signalbox/internal/predict/admission"
	"github.com/signalbox-dev/signalbox/internal/predict/render"
)

// keptCharts is how many loaded charts, and how many compiled schemas, an engine keeps.
const keptCharts = 32

// Engine returns the engine of render.Helm.
func Engine() render.Engine {
	r := &renderer{charts: lru.New(keptCharts), schemas: lru.New(keptCharts)}
	return render.Helm.Engine(r.render)
}

type renderer struct{ charts, schemas *lru.Cache }

func (r *renderer) render(ctx context.Context, scope render.Scope, request render.HelmRequest) (render.Output, error) {
	release, err := r.prepare(ctx, scope, request)
	if err != nil {
		return render.Output{}, err
	}
	values, err := release.values()
	if err != nil {
		return render.Output{}, err
	}
	if !request.SkipSchema {
		if err := r.validate(release.chart, values); err != nil {
			return render.Output{}, err
		}
	}
	files, lookups, err := release.execute(values)
	if err != nil {
		return render.Output{}, err
	}
	objects, err := release.objects(files)
	if err != nil {
		return render.Output{}, err
	}
	warnings := slices.Concat(lookupWarnings(lookups), release.nullWarnings(files))
	return render.Output{Objects: objects, Warnings: warnings, Notes: release.notes}, nil
}

// release is a chart with its disabled dependencies removed, and all that its templates are given.
type release struct {
	render.HelmRequest
	assembly
	overrides    map[string]any
	capabilities *common.Capabilities
}

func (r *renderer) prepare(ctx context.Context, scope render.Scope, request render.HelmRequest) (*release, error) {
	if err := chartutil.ValidateReleaseName(request.ReleaseName); err != nil {
		return nil, fmt.Errorf("release name %q: use at most 53 lower-case letters, digits, hyphens and dots", request.ReleaseName)
	}
	// The chart comes first, so that a change to it reaches even a release whose values are broken.
	assembled, err := r.assemble(ctx, scope, request.Chart)
	if err != nil {
		return nil, fmt.Errorf("chart %q: %w", request.Chart, err)
	}
	overrides, err := mergeValues(request.Values, request.Parameters)
	if err != nil {
		return nil, err
	}
	top := assembled.chart
	if top.Metadata.Type == "library" {
		return nil, fmt.Errorf("chart %q is a library, which cannot be installed; name a chart that uses it", request.Chart)
	}
	top.Metadata.Version = cmp.Or(request.ChartVersion, top.Metadata.Version)
	if len(request.ChartValues) > 0 {
		if top.Values, err = mergeValues(request.ChartValues, nil); err != nil {
			return nil, err
		}
	}
	if err := chartutil.ProcessDependencies(top, overrides); err != nil {
		return nil, fmt.Errorf("chart %q: %w", request.Chart, err)
	}
	result := &release{HelmRequest: request, assembly: assembled, overrides: overrides}
	result.capabilities, err = capabilities(ctx, scope, request, top)
	return result, err
}

func capabilities(ctx context.Context, scope render.Scope, request render.HelmRequest, top *chart.Chart) (*common.Capabilities, error) {
	version, err := common.ParseKubeVersion(cmp.Or(request.KubeVersion, admission.KubeVersion{Minor: admission.NewestMinor}.String()))
	if err != nil {
		return nil, fmt.Errorf("%q is not a Kubernetes version; write it as 1.34 or 1.34.3", request.KubeVersion)
	}
	if wanted := top.Metadata.KubeVersion; wanted != "" && !chartutil.IsCompatibleRange(wanted, version.String()) {
		return nil, fmt.Errorf("chart %q requires kubeVersion %s, and the cluster is taken to be %s; correct one of them", request.Chart, wanted, version.Version)
	}
	apis := request.APIVersions
	if len(apis) == 0 && asksForAPIs(request, top) {
		if apis, err = scope.APIs(ctx); err != nil {
			return nil, err
		}
	}
	result := common.DefaultCapabilities.Copy()
	result.KubeVersion, result.APIVersions = *version, slices.Concat(result.APIVersions, apis)
	return result, nil
}

// values returns the chart's values under the overrides. Templates change them, so each run needs its own.
func (r *release) values() (map[string]any, error) {
	values, err := util.CoalesceValues(r.chart, r.overrides)
	if err != nil {
		// Helm's message would quote the value.
		cause, _, _ := strings.Cut(err.Error(), ": ")
		return nil, fmt.Errorf("merge the values: %s; a subchart's values must be a map", cause)
	}
	return values, nil
}

// execute runs the templates, and says what they tried to look up.
func (r *release) execute(values map[string]any) (files map[string]string, lookups []string, err error) {
	asked := map[string]bool{}
	templates := engine.Engine{CustomTemplateFuncs: map[string]any{
		"deepCopy": deepCopy, "mustDeepCopy": deepCopy,
		"lookup": func(_, kind, _, name string) (map[string]any, error) {
			asked[strings.TrimSuffix(kind+"/"+name, "/")] = true
			return map[string]any{}, nil
		},
	}}
	files, err = templates.Render(r.chart, common.Values{
		"Capabilities": r.capabilities,
		"Values":       common.Values(values),
		"Release": map[string]any{
			"Name": r.ReleaseName, "Namespace": cmp.Or(r.Namespace, "default"), "Revision": 1, "Service": "Helm",
			"IsInstall": !r.IsUpgrade, "IsUpgrade": r.IsUpgrade,
		},
	})
	if err != nil {
		return nil, nil, r.explain(err)
	}
	maps.DeleteFunc(files, func(name, _ string) bool { return strings.HasSuffix(name, "NOTES.txt") })
	return files, slices.Sorted(maps.Keys(asked)), nil
}

func lookupWarnings(lookups []string) []finding.Finding {
	if len(lookups) == 0 {
		return nil
	}
	return []finding.Finding{render.Warning(render.RuleLookup, fmt.Sprintf(
		"the chart calls lookup for %s, which finds nothing here; a deployer that reads the cluster may render other objects", few(lookups)))}
}
