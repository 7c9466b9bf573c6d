package discover

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"strings"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/predict/layout"
	"github.com/signalbox-dev/signalbox/internal/predict/layout/argocd"
	"github.com/signalbox-dev/signalbox/internal/predict/layout/flux"
	"github.com/signalbox-dev/signalbox/internal/predict/layout/gitops"
	"github.com/signalbox-dev/signalbox/internal/predict/render"
)

// maxDepth is how many declarations may lead one to the next.
const maxDepth = 16

// unit is one thing to render: a root's own files, or a declaration that they lead to.
type unit struct {
	gitops.Site
	// start is the environment before it is rendered, and around the rest of its cluster once that is known.
	start  layout.Environment
	around *gitops.Surroundings
	root   *root
	parent *unit
	depth  int
	// object is the declaration, and empty for a root's own unit.
	object manifest.Object
	// twin is the declaration's content with other stand-ins, and twins are those of what it sent, if any differ.
	twin  map[string]any
	twins []map[string]any
	// destination is the cluster that the declaration names, if any.
	destination string
	user        string
	// mapped and listed say that the settings give its cluster and name it, or do so for a parent.
	mapped, listed, excluded bool
	// outlined are the units that it declares, if it is deferred.
	outlined []*unit
	// buildsRoot says that it is the Kustomization which builds the files that it lies in.
	// superseded says that its build has changed it.
	buildsRoot, superseded bool
	// waitsFor is what the last try lacked; gaveUp is the greatest need that it no longer waits for.
	waitsFor, gaveUp gitops.Need
}

func (d *discovery) newUnit(r *root, parent *unit, object manifest.Object) *unit {
	u := &unit{root: r, parent: parent, object: object}
	if parent == nil {
		u.Name, u.Cluster, u.File, u.user = r.name, r.Cluster, r.anchor, r.User
		u.Key, u.listed = r.name+" "+r.Path, r.listed
		if r.form == declarations {
			u.Name, u.Key = r.anchor, r.anchor
		}
	} else {
		if u.destination = flux.Destination(object); argocd.IsApplication(object) {
			u.destination = d.argoCD.Destination(object)
		}
		u.Cluster, u.File = cmp.Or(u.destination, parent.Cluster), cmp.Or(object.File, parent.File)
		u.Name = u.shortName()
		u.Key = strings.Join([]string{r.scope, u.destination, object.Kind(), object.Namespace(), object.Name()}, " ")
		u.Parents = append([]string{parent.Key}, parent.Parents...)
		u.depth, u.mapped, u.listed = parent.depth+1, parent.mapped, parent.listed
	}
	names := u.possibleNames()
	cluster, user, listed := d.Settings.For(names...)
	u.Cluster, u.user = cmp.Or(cluster, u.Cluster), cmp.Or(user, u.user)
	u.mapped, u.listed = u.mapped || cluster != "", u.listed || listed
	u.excluded, u.start = d.Settings.Excludes(names...), u.Environment
	return u
}

// isEnvironment leaves out the units that only lead to others, unless they have trouble to report.
func (u *unit) isEnvironment() bool {
	switch {
	case u.excluded, u.superseded:
		return false
	case u.Err != nil:
		return true
	case argocd.IsApplicationSet(u.object):
		// Its Applications carry the objections to it.
		return len(u.Generated) == 0 && len(u.Objections) > 0
	}
	// A bootstrap directory with no objects is a stub that Flux will fill in.
	return u.parent != nil || u.root.form != declarations && (len(u.Objects) > 0 || !isBootstrap(u.root.Path))
}

func (d *discovery) render(ctx context.Context, u *unit, object manifest.Object, site *gitops.Site) (err error) {
	// Parsers that meet a repository's text here run in the process that serves everyone else.
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("signalbox failed on it: %v; please report this", cause)
		}
	}()
	group, kind := intendedType(object)
	switch {
	case u.parent == nil:
		return d.renderRoot(ctx, u.root, site)
	case u.depth > maxDepth:
		return fmt.Errorf("more than %d declarations lead one to the next; break the chain", maxDepth)
	case object.Name() == "":
		return errors.New("has no name; add metadata.name")
	case object.Kind() != kind:
		return fmt.Errorf("%s has no kind %s; write %s", object.Group(), object.Kind(), kind)
	case object.Group() != group:
		return fmt.Errorf("%s has no kind %s; write the group %s", object.Group(), kind, group)
	case argocd.IsApplication(object):
		return d.argoCD.Render(ctx, site, object)
	case argocd.IsApplicationSet(object):
		return d.argoCD.Generate(ctx, site, object)
	case flux.IsInstance(object):
		return d.controllers[u.root.clusterDir].RenderInstance(ctx, site, object)
	case flux.IsResourceSet(object):
		return d.controllers[u.root.clusterDir].RenderResourceSet(ctx, site, object)
	case flux.IsKustomization(object):
		return d.controllers[u.root.clusterDir].RenderKustomization(ctx, site, object)
	default:
		return d.controllers[u.root.clusterDir].RenderHelmRelease(ctx, site, object)
	}
}

// renderRoot renders as the tool for its form does, with no deployer's marks.
func (d *discovery) renderRoot(ctx context.Context, r *root, site *gitops.Site) error {
	site.Namespace, site.Inferred = r.Namespace, !r.listed && r.form != declarations
	here := site.Here(r.Path)
	err := here.MustBeDir()
	if err != nil {
		return err
	}
	switch r.form {
	case overlay:
		var output render.KustomizeOutput
		request := render.KustomizeRequest{Unrestricted: r.forFlux || d.argoCD.UnrestrictedKustomize, MayBeUnrestricted: true}
		output, err = site.Build(ctx, here, request)
		site.Objects = output.Objects
	case chart:
		site.Objects, err = renderChart(ctx, r, site)
	case plain, declarations:
		for _, f := range r.files {
			_, _ = site.Files.ReadFile(f.name) // The scan has read it; this counts it as read here.
			objects, fileErr := f.objects()
			for _, object := range objects {
				site.Objects = append(site.Objects, object.Clone())
			}
			err = cmp.Or(err, fileErr)
		}
	}
	if r.form != declarations {
		site.Unseal()
	}
	return err
}

func renderChart(ctx context.Context, r *root, site *gitops.Site) ([]manifest.Object, error) {
	here := site.Here(r.Path)
	request := render.HelmRequest{
		BuildInTurn: true,
		ReleaseName: r.ReleaseName, Namespace: cmp.Or(r.Namespace, "default"), KubeVersion: site.KubeVersion(),
	}
	for _, name := range r.ValuesFiles {
		if name, fromRoot := strings.CutPrefix(name, "/"); fromRoot {
			site.File = path.Clean(name)
		} else {
			site.File = path.Join(r.Path, name)
		}
		layer, err := site.ReadValues(here, site.File)
		if err != nil {
			return nil, fmt.Errorf("read the values: %w", err)
		}
		request.Values = append(request.Values, site.Decrypted(layer))
	}
	if r.Values != nil {
		request.Values = append(request.Values, render.InlineValues("the values of "+r.name, r.Values))
	}
	return site.Template(ctx, here, request)
}
