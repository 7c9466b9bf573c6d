package gitops

import (
	"cmp"
	"context"
	"path"
	"slices"
	"strings"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/files/tree"
	"github.com/signalbox-dev/signalbox/internal/predict/finding"
	"github.com/signalbox-dev/signalbox/internal/predict/render"
)

// Template runs Helm on a place.
func (s *Site) Template(ctx context.Context, place Place, request render.HelmRequest) ([]manifest.Object, error) {
	files := place.Files
	request.HelmVersion = cmp.Or(request.HelmVersion, s.HelmVersion())
	if request.Chart = (render.Source{Path: place.Dir}); place.Remote.RepoURL != "" {
		files, request.Chart = s.Files, place.Remote
	}
	recorded, recorder := files.Unrecorded().Record()
	output, err := s.runHelm(ctx, s.Scope(recorded), request)
	if s.settleHelm(&request.HelmVersion, output.Warnings, err) {
		output, err = s.runHelm(ctx, s.Scope(recorded), request)
	}
	isIdle := func(read tree.Read) bool { return err == nil && isBystander(place.Dir, read.Path) }
	files.Replay(slices.DeleteFunc(recorder.Reads(), isIdle))
	s.remark(place, output.Warnings, output.Notes)
	s.Record = output.Record
	if defaults := path.Join(place.Dir, "values.yaml"); place.Files.IsFile(defaults) {
		stronger := s.ValuesFiles
		s.ValuesFiles = nil
		s.feed(place, defaults)
		s.feed(s.Here("."), stronger...)
	}
	return place.Keep(output.Objects), err
}

// remark keeps what a render of a place had to say.
func (s *Site) remark(place Place, warnings []finding.Finding, notes []string) {
	for _, warning := range warnings {
		if warning.File = place.Position(warning.File); warning.File == "" {
			warning.Line = 0
		}
		s.Warn(warning)
	}
	for _, note := range notes {
		s.Note("%s", note)
	}
}

// isBystander reports whether Helm loads a path only in case a template asks for it, as it does the
// values files of a chart's other releases. One that a template does use shows in the objects.
func isBystander(chart, name string) bool {
	relative, inside := strings.CutPrefix(name, chart+"/")
	first, _, _ := strings.Cut(relative, "/")
	return name == chart || (inside || chart == ".") && !slices.Contains([]string{
		render.ChartFile, "Chart.lock", "requirements.yaml", "requirements.lock", "values.yaml",
		"values.schema.json", ".helmignore", "templates", "crds", "charts",
	}, first)
}

// ReadValues reads a values file of a place.
func (s *Site) ReadValues(place Place, file string) (render.Values, error) {
	data, err := place.Files.ReadFile(file)
	if err != nil {
		return render.Values{}, err
	}
	s.feed(place, file)
	return render.Values{File: file, Data: data}, nil
}
