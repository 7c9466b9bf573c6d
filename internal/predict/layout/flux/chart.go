package flux

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strings"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/predict/finding"
	"github.com/signalbox-dev/signalbox/internal/predict/layout"
	"github.com/signalbox-dev/signalbox/internal/predict/layout/gitops"
	"github.com/signalbox-dev/signalbox/internal/predict/render"
)

// chartSpec is a HelmChart's spec, which a HelmRelease may hold in place of a reference.
type chartSpec struct {
	Chart              string    `json:"chart"`
	Version            string    `json:"version"`
	SourceRef          reference `json:"sourceRef"`
	ValuesFiles        []string  `json:"valuesFiles"`
	Strategy           string    `json:"reconcileStrategy"`
	IgnoreMissingFiles bool      `json:"ignoreMissingValuesFiles"`
}

// firstToTell prefers a reason to try again to a failure that may not last.
func firstToTell(errs ...error) error {
	if errors.Is(errors.Join(errs...), gitops.ErrLater) {
		return gitops.ErrLater
	}
	return cmp.Or(errs...)
}

// chart finds a release's chart, and puts in the request what its source changes in it.
func (r *reconciler) chart(ctx context.Context, spec releaseSpec, request *render.HelmRequest) (gitops.Place, error) {
	if (spec.Chart == nil) == (spec.ChartRef == nil) {
		return gitops.Place{}, errors.New("needs either spec.chart or spec.chartRef; keep exactly one")
	}
	if spec.Chart != nil {
		return r.builtChart(ctx, spec.Chart.Spec, r.namespace, request)
	}
	ref, err := r.qualify(*spec.ChartRef, r.namespace)
	if err != nil {
		return gitops.Place{}, err
	}
	switch ref.Kind {
	case helmChart:
		var chart chartSpec
		if found, err := r.findSource(ref, &chart); !found {
			return gitops.Place{}, cmp.Or(err, notDeclared(ref))
		}
		return r.builtChart(ctx, chart, ref.Namespace, request)
	case ociRepository:
		return r.ociChart(ctx, ref, request)
	}
	place, err := r.artifact(ctx, ref, ".")
	if err != nil {
		return gitops.Place{}, err
	}
	// An artifact may hold its chart in a directory, as an archive does.
	if charts, _ := place.Files.Glob("*/" + render.ChartFile); len(charts) == 1 && !place.Files.IsFile(render.ChartFile) {
		place.Dir = path.Dir(charts[0])
	}
	return place, nil
}

func (r *reconciler) builtChart(
	ctx context.Context, spec chartSpec, namespace string, request *render.HelmRequest,
) (gitops.Place, error) {
	ref, err := r.qualify(spec.SourceRef, namespace)
	if err != nil {
		return gitops.Place{}, err
	}
	var place gitops.Place
	valuesDir := "."
	if ref.Kind == helmRepository {
		var repository sourceSpec
		if found, err := r.findSource(ref, &repository); !found || repository.URL == "" {
			return place, cmp.Or(err, notDeclared(ref))
		}
		if isOCI := strings.HasPrefix(repository.URL, "oci://"); isOCI != (repository.Type == "oci") &&
			!gitops.HasVariable(repository.URL) && !r.Guessed {
			return place, fmt.Errorf("the %s must have both an oci:// url and type: oci, or neither; correct it", ref)
		}
		source := render.Source{RepoURL: repository.URL, Chart: spec.Chart, TargetRevision: cmp.Or(spec.Version, "*")}
		place, err = r.Locate(ctx, source)
		valuesDir = place.Dir
	} else if place, err = r.artifact(ctx, ref, spec.Chart); err == nil {
		err = r.mustBeIn(ref, place)
	}
	if err != nil {
		return gitops.Place{}, err
	}
	for _, name := range spec.ValuesFiles {
		layer, err := r.ReadValues(place, path.Join(valuesDir, Confined(name)))
		switch {
		case err == nil:
			request.ChartValues = append(request.ChartValues, layer)
		case !errors.Is(err, fs.ErrNotExist):
			return place, err
		case !spec.IgnoreMissingFiles:
			return place, fmt.Errorf("the values file %s is not in the %s; add it or set ignoreMissingValuesFiles", name, ref)
		}
	}
	// source-controller marks a chart that it packs with the commit, and with the generation of its HelmChart.
	var marks []string
	helm := &r.Deployer.Helm
	helm.ByRevision = spec.Strategy == "Revision" && ref.Kind != helmRepository
	if helm.ByVersion = spec.Strategy != "Revision" && ref.Kind != helmRepository; helm.ByRevision {
		helm.Commit = gitops.UnknownCommit[:shownDigest]
		marks = append(marks, helm.Commit)
	}
	if len(spec.ValuesFiles) > 0 {
		marks = append(marks, "1")
	}
	if len(marks) > 0 {
		request.ChartVersion = markedVersion(place, strings.Join(marks, "."))
	}
	return place, nil
}

// shownDigest is how much of a commit or a digest goes into a chart's version.
const shownDigest = 12

// markedVersion returns a chart's version with other build metadata, or "" if it has no version.
func markedVersion(chart gitops.Place, mark string) string {
	data, _ := chart.Files.ReadFile(path.Join(chart.Dir, render.ChartFile)) // Helm says what is wrong with it.
	content, _ := manifest.Mapping(render.ChartFile, data)
	version, _, _ := strings.Cut(manifest.String(content, "version"), "+")
	if version == "" {
		return ""
	}
	return version + "+" + mark
}

// ociChart adds the start of the artifact's digest to the chart's version, where templates see it.
func (r *reconciler) ociChart(ctx context.Context, ref reference, request *render.HelmRequest) (gitops.Place, error) {
	var spec sourceSpec
	if found, err := r.findSource(ref, &spec); !found || spec.URL == "" {
		return gitops.Place{}, cmp.Or(err, notDeclared(ref))
	}
	place, err := r.Locate(ctx, render.Source{RepoURL: spec.URL, TargetRevision: cmp.Or(spec.revision(), "latest")})
	if err != nil {
		return gitops.Place{}, err
	}
	if _, digest, _ := strings.Cut(place.Digest, ":"); len(digest) >= shownDigest {
		request.ChartVersion = markedVersion(place, digest[:shownDigest])
	}
	return place, nil
}

// install renders a release. Flux really installs it, so what a chart looks up is not known.
func (r *reconciler) install(
	ctx context.Context, chart gitops.Place, request render.HelmRequest,
) ([]manifest.Object, error) {
	objects, err := r.Template(ctx, chart, request)
	if r.lacksValues && layout.CauseOf(err) == layout.NeedsInput {
		err = fmt.Errorf("some of its values are not known, and without them: %w", err)
		return nil, layout.Because(layout.Unknowable, err)
	}
	for i, warning := range r.Warnings {
		if warning.Rule == render.RuleLookup {
			r.Warnings[i].Result = finding.Undecided
		}
	}
	return objects, err
}
