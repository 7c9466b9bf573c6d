package flux

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"path"
	"slices"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/predict/layout"
	"github.com/signalbox-dev/signalbox/internal/predict/layout/gitops"
	"github.com/signalbox-dev/signalbox/internal/predict/render"
	"github.com/signalbox-dev/signalbox/internal/text/sorted"
)

// describe tells the deployer what decides whether the release that was just rendered is upgraded.
func (r *reconciler) describe(spec releaseSpec, request render.HelmRequest) {
	inputs := []any{request.Values, request.Parameters, spec.PostRenderers, spec.CommonMetadata}
	encoded, _ := json.Marshal(inputs) // JSON values always encode.
	helm := &r.Deployer.Helm
	helm.Chart, helm.Version, helm.Digest, helm.CRDs = r.Record.Name, r.Record.Version, r.Record.Digest, r.Record.CRDs
	helm.Inputs, helm.RecordBytes = fmt.Sprintf("%x", sha256.Sum256(encoded)), r.Record.Bytes
	for _, lookup := range r.Around.Lookups {
		helm.LookedUp = append(helm.LookedUp, lookup.Kind+"/"+lookup.Name)
	}
	helm.LookedUp = sorted.Distinct(helm.LookedUp)
}

// packedChart returns the chart that Flux has packed, if the change edits it under the same version.
func (r *reconciler) packedChart(
	ctx context.Context, chart gitops.Place, request render.HelmRequest,
) (gitops.Place, bool) {
	commit, file := r.Commit, chart.Position(path.Join(chart.Dir, render.ChartFile))
	if !r.Deployer.Helm.ByVersion || commit.Trusted == commit.Files || !commit.Trusted.Unrecorded().IsFile(file) {
		return chart, false
	}
	packed := gitops.Place{Files: commit.Trusted.Unrecorded(), Dir: path.Dir(file)}
	trial := gitops.Site{Commit: commit, Files: packed.Files, Environment: layout.Environment{Cluster: r.Cluster}}
	trial.Deployer, trial.Around = r.Deployer, r.Around
	_, err := trial.Template(ctx, packed, request)
	isStale := err == nil && trial.Record.Version == r.Record.Version && trial.Record.Digest != r.Record.Digest
	return packed, isStale
}

// renderUpgrade renders the release again as an upgrade, where that may differ from the install.
func (r *reconciler) renderUpgrade(
	ctx context.Context, chart gitops.Place, spec releaseSpec, request render.HelmRequest,
) {
	addsCRDs := request.SkipCRDs && spec.Upgrade.CRDs != "Skip"
	if packed, isStale := r.packedChart(ctx, chart, request); isStale {
		chart = packed
	} else if !r.Record.TellsUpgrades && !addsCRDs {
		return
	}
	installed, makesNamespace, looksUp := r.Objects, r.MakesNamespace, r.Record.LooksUp
	request.IsUpgrade, request.Revision, request.SkipCRDs = true, 2, request.SkipCRDs && !addsCRDs
	err := r.renderRelease(ctx, chart, spec, request)
	upgraded := r.Objects
	r.Objects, r.MakesNamespace = installed, makesNamespace
	switch {
	case err == nil && slices.EqualFunc(installed, upgraded, manifest.SameContent):
	case err != nil && (looksUp || r.lacksValues) || r.Guessed:
		r.Warn(render.Undecided("upgrade",
			"what the chart renders for an upgrade rests on what only the cluster knows, so it was judged as installed"))
	case err != nil:
		r.Upgraded = &layout.Upgrade{Err: fmt.Errorf("as an upgrade: %w", err)}
	default:
		r.Upgraded, r.Deployer.Helm.CRDs = &layout.Upgrade{Objects: upgraded}, r.Record.CRDs
	}
}
