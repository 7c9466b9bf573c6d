package discover

import (
	"path"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/predict/installed"
	"github.com/signalbox-dev/signalbox/internal/predict/render"
)

// deployers returns what the repository shows of the Argo CD and the Flux that it installs.
func (s *scan) deployers() installed.Helm {
	var helm installed.Helm
	for _, f := range s.files {
		helm.Read(f.name, f.text, func() []manifest.Object {
			objects, _ := f.objects() // A file that is broken is reported where it is rendered.
			return objects
		})
	}
	read := func(name string) {
		data, _ := s.tree.ReadFile(name)
		helm.Read(name, data, func() []manifest.Object {
			content, _ := manifest.Mapping(name, data)
			return []manifest.Object{{Content: content}}
		})
	}
	for dir := range s.kustomizations {
		read(render.KustomizationIn(s.tree, dir))
	}
	for _, dir := range s.charts {
		read(path.Join(dir, render.ChartFile))
	}
	return helm
}
