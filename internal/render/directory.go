package render

import (
	"cmp"
	"context"
	"path"
	"strings"

	"github.com/signalbox-dev/signalbox/internal/tree"
)

// ChartFile marks a directory as a Helm chart.
const ChartFile = "Chart.yaml"

// IsBuilt reports whether a directory is a kustomization or a chart, whose files are not its objects.
func IsBuilt(files *tree.Tree, dir string) bool {
	return KustomizationIn(files, dir) != "" || files.IsFile(path.Join(dir, ChartFile))
}

// Build renders a directory that IsBuilt with no deployer's settings: a kustomization as it is, and
// a chart with its own values, as a release named after the directory.
func Build(ctx context.Context, runner Runner, scope Scope, dir, kubeVersion string) (Output, error) {
	if KustomizationIn(scope.Files, dir) != "" {
		built, err := Kustomize.Run(ctx, runner, scope, KustomizeRequest{Dir: dir})
		return Output{Objects: built.Objects}, err
	}
	return Helm.Run(ctx, runner, scope, HelmRequest{
		Chart: Source{Path: dir}, ReleaseName: ReleaseName(path.Base(dir)), Namespace: "default", KubeVersion: kubeVersion,
	})
}

// MaxReleaseName is the length of the longest name that Helm gives a release.
const MaxReleaseName = 53

// ReleaseName makes of any name one that Helm accepts.
func ReleaseName(name string) string {
	name = strings.Map(func(r rune) rune {
		if r >= 'a' && r <= 'z' || r >= '0' && r <= '9' {
			return r
		}
		return '-'
	}, strings.ToLower(name))
	return cmp.Or(strings.Trim(name[:min(len(name), MaxReleaseName)], "-"), "release-name")
}
