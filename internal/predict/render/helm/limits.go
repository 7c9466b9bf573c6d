package helm

import (
	"bytes"
	"fmt"
	"path"
	"slices"

	"helm.sh/helm/v4/pkg/chart/loader/archive"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
)

// maxArchiveDepth is how many archives deep a subchart may lie.
const maxArchiveDepth = 10

// withinLimits holds each file that Helm parses as it loads a chart to the limits of our own reader.
func withinLimits(dir string, files []*archive.BufferedFile, depth int) error {
	parsed := []string{
		"Chart.yaml", "Chart.lock", "requirements.yaml", "requirements.lock", "values.yaml", "values.schema.json",
	}
	for _, file := range files {
		var err error
		switch name := path.Join(dir, file.Name); {
		case slices.Contains(parsed, path.Base(name)):
			err = manifest.WithinLimits(name, file.Data)
		case path.Ext(name) != ".tgz" || path.Base(path.Dir(name)) != "charts":
		case depth == maxArchiveDepth:
			err = fmt.Errorf("%s lies more than %d archives deep; flatten the chart", name, maxArchiveDepth)
		default:
			inner, _ := archive.LoadArchiveFiles(bytes.NewReader(file.Data)) // Helm reports a damaged one.
			err = withinLimits(name, inner, depth+1)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
