package discover

import (
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/predict/layout/argocd"
	"github.com/signalbox-dev/signalbox/internal/predict/render"
)

// argoSettings returns the plugins and the argocd-cm that Helm values and other files give Argo CD.
func (s *scan) argoSettings() []manifest.Object {
	var names []string
	for _, f := range s.configuring {
		names = append(names, f.name)
	}
	for _, dir := range s.charts {
		if data, _ := s.tree.ReadFile(path.Join(dir, render.ChartFile)); containsAny(data, "argo-cd") {
			names = append(names, path.Join(dir, "values.yaml"))
		}
	}
	var found []manifest.Object
	for _, name := range names {
		data, _ := s.tree.ReadFile(name) // One that is broken is reported where it is rendered.
		objects, _ := s.budget.Parse(func() ([]manifest.Object, error) { return argocd.SettingsIn(name, data), nil })
		found = append(found, objects...)
	}
	for _, dir := range slices.Sorted(maps.Keys(s.kustomizations)) {
		k := s.kustomizations[dir]
		for _, generator := range manifest.Maps(k.content, "configMapGenerator") {
			if generator["name"] == "argocd-cm" {
				found = append(found, argocd.GeneratedSettings(k.file, s.generatedData(dir, generator))...)
			}
		}
	}
	return found
}

// generatedData returns what an entry of a kustomization's configMapGenerator holds.
func (s *scan) generatedData(dir string, generator map[string]any) map[string]any {
	read := func(name string) string {
		data, _ := s.tree.ReadFile(path.Join(dir, name)) // The build reports a file that is missing.
		return string(data)
	}
	pairs := manifest.Strings(generator, "literals")
	for _, name := range manifest.Strings(generator, "envs") {
		pairs = slices.AppendSeq(pairs, strings.Lines(read(name)))
	}
	data := map[string]any{}
	for _, pair := range pairs {
		if key, value, isPair := strings.Cut(strings.TrimSpace(pair), "="); isPair {
			data[key] = strings.Trim(value, `"'`)
		}
	}
	for _, entry := range manifest.Strings(generator, "files") {
		key, name, isKeyed := strings.Cut(entry, "=")
		if !isKeyed {
			key, name = path.Base(entry), entry
		}
		data[key] = read(name)
	}
	return data
}
