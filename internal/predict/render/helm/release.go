package helm

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"helm.sh/helm/v4/pkg/chart/common"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"

	"github.com/signalbox-dev/signalbox/internal/predict/admission"
	"github.com/signalbox-dev/signalbox/internal/predict/render"
)

// release is a chart with its disabled dependencies removed, and all that its templates are given.
type release struct {
	render.HelmRequest
	assembly
	library     library
	fetch       fetchFile
	overrides   map[string]any
	kubeVersion common.KubeVersion
	apis        []string
	// crds names the objects of crds directories.
	crds  []string
	asked []render.Lookup
}

// prepare readies a copy of the assembled chart for the request's version of Helm.
func prepare(ctx context.Context, scope render.Scope, request render.HelmRequest, from assembly) (*release, error) {
	r := &release{HelmRequest: request, assembly: from, fetch: filesOf(ctx, scope)}
	if request.HelmVersion == render.Helm3 {
		r.library = helm3{toHelm3(from.chart)}
	} else {
		r.library = helm4{clone(from.chart)}
	}
	var err error
	if r.overrides, err = mergeValues(r.library, request.Values, request.Parameters); err != nil {
		return nil, err
	}
	var defaults map[string]any
	if len(request.ChartValues) > 0 {
		if defaults, err = mergeValues(r.library, request.ChartValues, nil); err != nil {
			return nil, err
		}
	}
	if r.chart, err = r.library.enable(defaults, r.overrides); err != nil {
		return nil, fmt.Errorf("chart %q: %w", request.Chart, err)
	}
	return r, r.describeCluster(ctx, scope)
}

func (r *release) describeCluster(ctx context.Context, scope render.Scope) error {
	newest := admission.KubeVersion{Minor: admission.NewestMinor}
	version, err := common.ParseKubeVersion(cmp.Or(r.KubeVersion, newest.String()))
	if err != nil {
		return fmt.Errorf("%q is not a Kubernetes version; write it as 1.34 or 1.34.3", r.KubeVersion)
	}
	if wanted := r.chart.Metadata.KubeVersion; wanted != "" && !chartutil.IsCompatibleRange(wanted, version.String()) {
		const format = "chart %q requires kubeVersion %s, and the cluster is taken to be %s; correct one of them"
		return fmt.Errorf(format, r.Chart, wanted, version.Version)
	}
	if r.kubeVersion, r.apis = *version, r.APIVersions; len(r.apis) == 0 && asksForAPIs(r.HelmRequest, r.chart) {
		r.apis, err = scope.APIs(ctx)
	}
	return err
}

// values returns the chart's values under the overrides. Templates change them, so each run needs its own.
func (r *release) values() (map[string]any, error) {
	values, err := r.library.coalesce(r.overrides)
	if err != nil {
		// Helm's message would quote the value.
		cause, _, _ := strings.Cut(err.Error(), ": ")
		return nil, fmt.Errorf("merge the values: %s; a subchart's values must be a map", cause)
	}
	return values, nil
}

// execute runs the templates, and says what they looked up in vain.
func (r *release) execute(values map[string]any) (files map[string]string, lookups []string, err error) {
	asked := map[string]bool{}
	files, err = r.library.render(inputs{
		values: values, kubeVersion: r.kubeVersion, apis: r.apis,
		release: map[string]any{
			"Name": r.ReleaseName, "Namespace": cmp.Or(r.Namespace, "default"), "Service": "Helm",
			"Revision": max(r.Revision, 1), "IsInstall": !r.IsUpgrade, "IsUpgrade": r.IsUpgrade,
		},
		lookup: func(apiVersion, kind, namespace, name string) (map[string]any, error) {
			answer, found := r.lookUp(render.Lookup{APIVersion: apiVersion, Kind: kind, Namespace: namespace, Name: name})
			if !found {
				asked[strings.TrimSuffix(kind+"/"+name, "/")] = true
			}
			return answer, nil
		},
	})
	if err != nil && r.Explains && r.parses() {
		return nil, nil, lackingError{r.explain(err)}
	}
	if err != nil {
		return nil, nil, r.explain(err)
	}
	maps.DeleteFunc(files, func(name, _ string) bool { return strings.HasSuffix(name, "NOTES.txt") })
	return files, slices.Sorted(maps.Keys(asked)), nil
}
