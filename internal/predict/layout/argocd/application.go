package argocd

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"strings"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/predict/layout"
	"github.com/signalbox-dev/signalbox/internal/predict/layout/gitops"
	"github.com/signalbox-dev/signalbox/internal/predict/render"
)

// application is one being rendered.
type application struct {
	*gitops.Site
	server *Server
	// instance is the name with its namespace, where Argo CD needs that.
	name, instance string
	generatePaths  string
	spec           spec
}

// Render renders an Application into what Argo CD would send, in the order that it would.
func (s *Server) Render(ctx context.Context, site *gitops.Site, object manifest.Object) error {
	app := &application{Site: site, server: s, name: object.Name(), instance: s.instanceName(object)}
	app.generatePaths = object.Annotations()[generatePathsAnnotation]
	site.Definition += app.generatePaths
	if err := manifest.Decode(object.Content["spec"], &app.spec); err != nil {
		return fmt.Errorf("spec.%w", err)
	}
	sources := app.spec.sources()
	if len(sources) == 0 {
		return errors.New("has neither spec.source nor spec.sources; add one")
	}
	if manifest.Field(object.Content, "spec", "destination") == nil {
		return errors.New("has no spec.destination; add it")
	}
	app.review(object)
	site.Unplaced = "has no namespace, and Argo CD does not sync it without one; " +
		"set spec.destination.namespace in the Application"
	site.Namespace, site.Deployer = app.spec.Destination.Namespace, s.deployerSettings(object, app.spec.Destination)
	// Each source is rendered even after one has failed, so that all their files count as read.
	var firstErr error
	for _, each := range sources {
		objects, err := app.renderSource(ctx, each)
		if err != nil && (firstErr == nil || layout.CauseOf(firstErr) == layout.Unknowable) {
			firstErr = err
		}
		site.Objects = append(site.Objects, objects...)
	}
	if firstErr != nil {
		return firstErr
	}
	app.sync()
	return nil
}

func (a *application) renderSource(ctx context.Context, s source) ([]manifest.Object, error) {
	switch {
	case s.RepoURL == "":
		return nil, errors.New("a source has no repoURL; add it")
	case s.Ref != "" && s.Chart != "":
		return nil, fmt.Errorf("the source with ref %s is a chart; put the ref on a git source", s.Ref)
	case s.Ref != "" && s.Path == "":
		return nil, nil
	}
	a.Claim(s.Source)
	if s.Plugin != nil && s.Plugin.Name != "" {
		// Whether it can be evaluated is known before its source is fetched.
		plugins := a.pluginsFor(s, gitops.Place{})
		if _, ok := a.asBuiltIn(s, plugins); !ok && !a.Commit.IsOwn(s.Source) {
			return nil, a.notRun(ctx, s, plugins)
		}
	}
	place, err := a.Locate(ctx, s.Source)
	if err == nil {
		err = place.MustBeDir()
	}
	if err == nil {
		s, err = a.overridden(s.normalized(), place)
	}
	if err != nil {
		a.touchValues(ctx, s)
		return nil, err
	}
	explicit := 0
	for _, set := range []bool{s.Helm != nil, s.Kustomize != nil, s.Directory != nil, s.Plugin != nil} {
		if set {
			explicit++
		}
	}
	if explicit > 1 {
		a.Touch(place)
		return nil, errors.New("a source has more than one of helm, kustomize, directory and plugin; keep one")
	}
	if plugins := a.pluginsFor(s, place); s.Plugin != nil || explicit == 0 && len(plugins) > 0 {
		same, ok := a.asBuiltIn(s, plugins)
		if !ok {
			return nil, a.notRun(ctx, s, plugins)
		}
		s, explicit = same, 1
	}
	switch detect := explicit == 0; {
	case s.Kustomize != nil, detect && render.KustomizationIn(place.Files, place.Dir) != "":
		return a.kustomize(ctx, s, place)
	case s.Helm != nil, s.Chart != "", detect && place.Files.IsFile(path.Join(place.Dir, render.ChartFile)):
		return a.helm(ctx, s, place)
	default:
		return a.directory(ctx, s, place)
	}
}

// overridden applies the files in a source's directory that override its settings.
func (a *application) overridden(s source, place gitops.Place) (source, error) {
	for _, name := range []string{".argocd-source.yaml", ".argocd-source-" + a.instance + ".yaml"} {
		file := path.Join(place.Dir, name)
		data, err := place.Files.ReadFile(file)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err != nil {
			return s, err
		}
		patch, err := manifest.Mapping(file, data)
		if err != nil {
			return s, err
		}
		var fields map[string]any
		var merged source
		if err = manifest.Decode(s, &fields); err == nil {
			manifest.MergePatch(fields, patch)
			err = manifest.Decode(fields, &merged)
		}
		if err != nil {
			return s, fmt.Errorf("%s: %w", file, err)
		}
		merged.Source = s.Source
		s = merged
	}
	return s, nil
}

// expand replaces the variables of Argo CD's build environment; any other becomes nothing.
func (a *application) expand(text string, s source) string {
	return os.Expand(text, func(name string) string {
		if strings.HasPrefix(name, "ARGOCD_APP_REVISION") {
			a.Note("The commit that will be synced is not known yet, so $%s has a stand-in.", name)
		}
		return map[string]string{
			"$":                                 "$",
			"ARGOCD_APP_NAME":                   a.instance,
			"ARGOCD_APP_NAMESPACE":              a.spec.Destination.Namespace,
			"ARGOCD_APP_PROJECT_NAME":           a.spec.Project,
			"ARGOCD_APP_REVISION":               gitops.UnknownCommit,
			"ARGOCD_APP_REVISION_SHORT":         gitops.UnknownCommit[:7],
			"ARGOCD_APP_REVISION_SHORT_8":       gitops.UnknownCommit[:8],
			"ARGOCD_APP_SOURCE_REPO_URL":        s.RepoURL,
			"ARGOCD_APP_SOURCE_PATH":            s.Path,
			"ARGOCD_APP_SOURCE_TARGET_REVISION": s.TargetRevision,
		}[name]
	})
}
