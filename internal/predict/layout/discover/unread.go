package discover

import (
	"bytes"
	"fmt"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/files/tree"
	"github.com/signalbox-dev/signalbox/internal/predict/layout"
)

// unreadChanges names the changed files that some tool may deploy, and that nothing here has read.
// Each is an environment that could not be rendered, so that the change is not taken for an idle one.
func (d *discovery) unreadChanges() []layout.Environment {
	if d.Trusted == d.Files || d.Settings.OnlyListed {
		return nil
	}
	changed, _ := tree.Changed(d.Trusted, d.Files) // The scan has reported a tree that cannot be listed.
	chartKeys, templates := sync.OnceValue(d.scan.chartKeys), d.scan.templates()
	var environments []layout.Environment
	for _, name := range changed {
		dirs := strings.Split(path.Dir(name), "/")
		isForTests := isSample(path.Dir(name)) || slices.Contains(dirs, "ci")
		isAside := isForTests || isHidden(name) || slices.ContainsFunc(dirs, isForeign)
		if isAside || d.Settings.Excludes(name) || d.claims.covers(name) || !d.scan.tree.IsFile(name) {
			continue
		}
		what := d.scan.inputOfTool(name, chartKeys)
		if slices.Contains(templates, name) {
			what = "a template of manifests"
		}
		if what != "" && !d.scan.referenced[name] {
			const format = "%s looks like %s, and nothing says how it is deployed; " +
				"list its environment in .signalbox.yaml, or exclude it there"
			environments = append(environments, layout.Environment{
				Name: name, File: name, Inferred: true, Reads: tree.Reads{{Aspect: tree.ReadContent, Path: name}},
				Err: layout.Because(layout.Unknowable, fmt.Errorf(format, name, what)),
			})
		}
	}
	return environments
}

func isHidden(name string) bool { return strings.HasPrefix(name, ".") || strings.Contains(name, "/.") }

// inputOfTool says what a file is to a tool that renders manifests, or "".
func (s *scan) inputOfTool(name string, chartKeys func() map[string]bool) string {
	base := strings.ToLower(path.Base(name))
	switch {
	case slices.Contains([]string{".jsonnet", ".libsonnet", ".cue"}, path.Ext(name)):
		return "the source of manifests"
	case strings.Contains(name, "helmfile"), base == "fleet.yaml":
		return "the declaration of Helm releases"
	case !manifest.HasExtension(strings.TrimSuffix(name, ".gotmpl")):
		return ""
	}
	data, _ := s.tree.ReadFile(name) // One that cannot be read is known by its name alone.
	if bytes.HasPrefix(data, []byte("\x00GITCRYPT")) {
		return "a manifest that git-crypt has encrypted"
	}
	content, _ := manifest.Mapping(name, data)
	shared := 0
	for key := range content {
		if chartKeys()[key] {
			shared++
		}
	}
	switch isNamedSo := strings.Contains(base, "values") || path.Base(path.Dir(name)) == "values"; {
	case content["apiVersion"] != nil, base == "values.schema.json":
		return ""
	case content["chart"] != nil, content["releases"] != nil:
		return "the declaration of Helm releases"
	case isNamedSo, shared > 0 && 2*shared >= len(content) && path.Ext(name) != ".json":
		return "Helm values"
	}
	return ""
}

// chartKeys returns the names at the top of the values of the repository's charts.
func (s *scan) chartKeys() map[string]bool {
	keys := map[string]bool{}
	for _, dir := range s.charts {
		name := path.Join(dir, "values.yaml")
		data, _ := s.tree.ReadFile(name) // A chart may have none.
		content, _ := manifest.Mapping(name, data)
		for key := range content {
			keys[key] = true
		}
	}
	return keys
}
