package render

import (
	"cmp"
	"path"
	"strings"

	"github.com/signalbox-dev/signalbox/internal/files/tree"
)

// ChartFile marks a directory as a Helm chart.
const ChartFile = "Chart.yaml"

// IsBuilt reports whether a directory is a kustomization or a chart, whose files are not its objects.
func IsBuilt(files *tree.Tree, dir string) bool {
	return KustomizationIn(files, dir) != "" || files.IsFile(path.Join(dir, ChartFile))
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
