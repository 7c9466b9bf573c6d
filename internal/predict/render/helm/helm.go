// Package helm renders charts with Helm's own libraries, from trees and with no cluster, network or disk.
package helm

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"slices"

	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/santhosh-tekuri/jsonschema/v6"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"

	"github.com/signalbox-dev/signalbox/internal/predict/finding"
	"github.com/signalbox-dev/signalbox/internal/predict/render"
)

// keptCharts is how many loaded charts, and how many compiled schemas, an engine keeps.
const keptCharts = 32

// Engine returns the engine of render.Helm.
func Engine() render.Engine {
	r := &renderer{}
	// Only a size below one is refused.
	r.charts, _ = lru.New[chartKey, *loaded](keptCharts)
	r.schemas, _ = lru.New[[sha256.Size]byte, *jsonschema.Schema](keptCharts)
	return render.Helm.Engine(r.render)
}

type renderer struct {
	charts  *lru.Cache[chartKey, *loaded]
	schemas *lru.Cache[[sha256.Size]byte, *jsonschema.Schema]
}

func (r *renderer) render(ctx context.Context, scope render.Scope, request render.HelmRequest) (render.Output, error) {
	// The chart comes first, so that a change to it reaches even a release whose values are broken.
	assembled, err := r.installable(ctx, scope, request)
	if err != nil {
		return render.Output{}, err
	}
	release, err := prepare(ctx, scope, request, assembled)
	if err != nil {
		return render.Output{}, err
	}
	files, lookups, err := r.template(release)
	var other *comparison
	if request.HelmVersion == 0 {
		other = underHelm3(ctx, scope, release, assembled)
	}
	if request.Explains && lacksInput(err) {
		return render.Output{Failure: other.explain(r, err).Error(), Lookups: release.asked}, nil
	}
	if err != nil {
		return render.Output{}, other.explain(r, err)
	}
	objects, err := release.objects(files)
	if err != nil {
		return render.Output{}, err
	}
	warnings := slices.Concat(lookupWarnings(lookups), other.warnings(r, files))
	output := render.Output{Objects: objects, Warnings: warnings, Notes: release.notes, Lookups: release.asked}
	if request.Records {
		output.Record = release.record(assembled.chart, files)
	}
	return output, nil
}

func (r *renderer) installable(ctx context.Context, scope render.Scope, request render.HelmRequest) (assembly, error) {
	if err := chartutil.ValidateReleaseName(request.ReleaseName); err != nil {
		const fix = "use at most 53 lower-case letters, digits, hyphens and dots"
		return assembly{}, fmt.Errorf("release name %q: %s", request.ReleaseName, fix)
	}
	assembled, err := r.assemble(ctx, scope, request)
	if err != nil {
		return assembly{}, fmt.Errorf("chart %q: %w", request.Chart, err)
	}
	metadata := assembled.chart.Metadata
	if metadata.Type == "library" {
		const format = "chart %q is a library, which cannot be installed; name a chart that uses it"
		return assembly{}, fmt.Errorf(format, request.Chart)
	}
	metadata.Version = cmp.Or(request.ChartVersion, metadata.Version)
	return assembled, nil
}

// template holds the release's values to the chart's schemas, and runs its templates.
func (r *renderer) template(release *release) (files map[string]string, lookups []string, err error) {
	values, err := release.values()
	if err == nil && !release.SkipSchema {
		err = r.validate(release.chart, values, release.fetch)
	}
	if err != nil {
		return nil, nil, err
	}
	return release.execute(values)
}

func lookupWarnings(lookups []string) []finding.Finding {
	if len(lookups) == 0 {
		return nil
	}
	const format = "the chart calls lookup for %s, which finds nothing here; " +
		"a deployer that reads the cluster may render other objects"
	return []finding.Finding{render.Warning(render.RuleLookup, fmt.Sprintf(format, few(lookups)))}
}
