package argocd

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/predict/layout"
	"github.com/signalbox-dev/signalbox/internal/predict/layout/gitops"
)

// generatePathsAnnotation lists what an Application is rendered from, besides its path.
const generatePathsAnnotation = "argocd.argoproj.io/manifest-generate-paths"

// pluginsFor returns the declarations of the plugin that renders a source: the one that it names, or
// else those that discover it by a file. Discovery by a command is not run.
func (a *application) pluginsFor(s source, place gitops.Place) []manifest.Object {
	name := cmp.Or(s.Plugin, &pluginSource{}).Name
	return slices.DeleteFunc(slices.Clone(a.server.own), func(plugin manifest.Object) bool {
		if plugin.Kind() != pluginKind {
			return true
		}
		spec := manifest.Map(plugin.Content, "spec")
		if name != "" {
			return name != plugin.Name() && name != plugin.Name()+"-"+manifest.String(spec, "version")
		}
		pattern := cmp.Or(manifest.String(spec, "discover", "fileName"), manifest.String(spec, "discover", "find", "glob"))
		if pattern == "" || place.Files == nil {
			return true
		}
		matches, _ := place.Files.Glob(path.Join(place.Dir, pattern)) // A pattern that is not valid discovers nothing.
		return len(matches) == 0
	})
}

// asBuiltIn returns the source that renders what a plugin's command does, if there is one. No plugin is run.
func (a *application) asBuiltIn(s source, plugins []manifest.Object) (same source, ok bool) {
	for _, plugin := range plugins {
		a.Definition += gitops.Sum(plugin)
	}
	differs := func(other manifest.Object) bool { return gitops.Sum(other) != gitops.Sum(plugins[0]) }
	if len(plugins) == 0 || slices.ContainsFunc(plugins, differs) {
		return s, false
	}
	return readPlugin(manifest.Map(plugins[0].Content, "spec"), s, func(name string) (string, bool) {
		for _, entry := range cmp.Or(s.Plugin, &pluginSource{}).Env {
			if name == "ARGOCD_ENV_"+entry.Name {
				return a.expand(entry.Value, s), true
			}
		}
		switch {
		case name == "KUBE_VERSION", name == "KUBE_API_VERSIONS":
			// They go to flags that say what is the default here.
			return name, true
		case strings.HasPrefix(name, "ARGOCD_APP_") && name != "ARGOCD_APP_PARAMETERS":
			return a.expand("${"+name+"}", s), true
		}
		return "", strings.HasPrefix(name, "ARGOCD_ENV_")
	})
}

// notRun counts as read all that a plugin is said to render from, and names it.
func (a *application) notRun(ctx context.Context, s source, plugins []manifest.Object) error {
	name := cmp.Or(s.Plugin, &pluginSource{}).Name
	if name == "" && len(plugins) > 0 {
		name = plugins[0].Name()
	}
	if a.Commit.IsOwn(s.Source) {
		place, _ := a.Locate(ctx, s.Source) // One that cannot be had holds none of the change.
		a.Touch(place)
		a.touchGeneratePaths(place)
	}
	const format = "%s is rendered by the plugin %s, and only a plugin that this repository declares " +
		"as plain Kustomize or Helm is evaluated"
	return layout.Because(layout.Unknowable, fmt.Errorf(format, s.Source, cmp.Or(name, "that Argo CD picks")))
}

func (a *application) touchGeneratePaths(place gitops.Place) {
	for entry := range strings.SplitSeq(a.generatePaths, ";") {
		if entry = strings.TrimSpace(entry); entry == "" || place.Files == nil {
			continue
		}
		pattern := path.Join(place.Dir, entry)
		if path.IsAbs(entry) {
			pattern = path.Join(".", entry)
		}
		matches, _ := place.Files.Glob(pattern) // Argo CD passes over a pattern that is not valid.
		for _, name := range append(matches, pattern) {
			a.Touch(gitops.Place{Files: place.Files, Dir: name, Origin: place.Origin})
		}
	}
}
