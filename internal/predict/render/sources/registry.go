package sources

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"

	"github.com/signalbox-dev/signalbox/internal/platform/oci"
	"github.com/signalbox-dev/signalbox/internal/predict/render"
	"github.com/signalbox-dev/signalbox/internal/text/lazy"
)

const chartMediaType = "application/vnd.cncf.helm.chart.content.v1.tar+gzip"

var tagPattern = lazy.Regexp(`^\w[\w.-]{0,127}$`)

func (s *session) resolveInRegistry(ctx context.Context, source render.Source) (pin, func() ([]byte, error), error) {
	name := strings.TrimSuffix(strings.TrimPrefix(source.RepoURL, "oci://"), "/")
	if source.Chart != "" {
		name += "/" + source.Chart
	}
	repository, err := s.options.Registry.Repository(name)
	if err != nil {
		return pin{}, nil, err
	}
	version, artifact, err := findArtifact(ctx, repository, source.TargetRevision)
	if err != nil {
		return pin{}, nil, err
	}
	if len(artifact.Layers) == 0 {
		const fix = "name a chart or an archive of manifests, not an image index"
		return pin{}, nil, errors.New("its manifest has no layers; " + fix)
	}
	chart := slices.IndexFunc(artifact.Layers, func(layer oci.Layer) bool { return layer.MediaType == chartMediaType })
	archive := artifact.Layers[max(chart, 0)].Digest
	pinned := pin{Version: version, Digest: artifact.Digest, Archive: archive, IsChart: chart >= 0}
	return pinned, func() ([]byte, error) { return repository.Blob(ctx, pinned.Archive, maxDownloadBytes) }, nil
}

// findArtifact takes a revision for a digest, then for a tag, and then for a range of versions.
// A tag cannot hold a plus sign, so Helm writes it as an underscore.
func findArtifact(ctx context.Context, repository *oci.Repository, revision string) (string, oci.Artifact, error) {
	if at := strings.Index(revision, "sha256:"); at >= 0 {
		artifact, err := repository.Artifact(ctx, revision[at:])
		return revision, artifact, err
	}
	if tag := strings.ReplaceAll(revision, "+", "_"); tagPattern().MatchString(tag) {
		artifact, err := repository.Artifact(ctx, tag)
		if _, notRange := semver.NewConstraint(revision); !errors.Is(err, oci.ErrNotFound) || notRange != nil {
			return revision, artifact, err
		}
	}
	tags, err := repository.Tags(ctx)
	if err != nil {
		return "", oci.Artifact{}, err
	}
	var versions []string
	for _, tag := range tags {
		// A tag such as 20240101 or 1.2 is not a chart's version.
		if strings.Count(tag, ".") >= 2 {
			versions = append(versions, strings.ReplaceAll(tag, "_", "+"))
		}
	}
	version, err := Pick(versions, revision)
	if err != nil {
		return "", oci.Artifact{}, err
	}
	artifact, err := repository.Artifact(ctx, strings.ReplaceAll(version, "+", "_"))
	return version, artifact, err
}
