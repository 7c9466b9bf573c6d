package neighbours

import (
	"cmp"
	"maps"
	"slices"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/predict/admission"
	"github.com/signalbox-dev/signalbox/internal/predict/deployer"
	"github.com/signalbox-dev/signalbox/internal/predict/render"
)

const defaultProject = "default"

// project returns the versions of an Application's project: as rendered, or else as files or the bundle have it.
// With none, it may say why the project is known to be absent.
func (x *Index) project(m *member, bundle Bundle) (versions []map[string]any, absent string) {
	settings := m.Head.Deployer
	if settings.Tool != deployer.ArgoCD || settings.Declaration == nil {
		return nil, ""
	}
	name, isRemoved := settings.Project(), false
	for _, h := range x.projects[name] {
		if h.isPruned() {
			isRemoved = true
		} else {
			versions = append(versions, cmp.Or(h.after, h.before).Content)
		}
	}
	if len(x.projects[name]) == 0 {
		versions = settings.Argo.Projects
		isRemoved = m.Base != nil && m.Base.Deployer.Project() == name && len(m.Base.Deployer.Argo.Projects) > 0
	}
	switch {
	case len(versions) > 0:
		return versions, ""
	case name == defaultProject:
	case isRemoved:
		return nil, "this change removes"
	case bundle.projects[name] == nil && len(bundle.projects) > 0 && !x.partial[m.pool] &&
		bundle.listing.IsComplete(admission.ProjectKind) && m.Head.Deployer.Argo.Server == render.InClusterServer:
		// Argo CD keeps its projects on the cluster that it runs on.
		return nil, "neither the snapshot nor this repository has"
	}
	return bundle.projects[name], ""
}

// applyOverDefault completes a default project that the repository declares. Argo CD makes that one itself, and an
// apply takes from it only the fields that an earlier apply has set.
func (x *Index) applyOverDefault(m *member, bundle Bundle, around *deployer.Surroundings) {
	if len(around.Projects) == 0 || m.Head.Deployer.Project() != defaultProject {
		return
	}
	anything := func(a, b string) []any { return []any{map[string]any{a: "*", b: "*"}} }
	kept := map[string]any{
		"sourceRepos": []any{"*"}, "destinations": anything("server", "namespace"),
		"clusterResourceWhitelist": anything("group", "kind"),
	}
	live := bundle.projects[defaultProject]
	if len(live) > 0 {
		kept = map[string]any{}
		maps.Copy(kept, manifest.Map(live[0], "spec"))
	}
	var former []map[string]any
	if m.Base != nil && m.Base.Deployer.Project() == defaultProject {
		former = slices.Clone(m.Base.Deployer.Argo.Projects)
	}
	for _, h := range x.projects[defaultProject] {
		if h.before != nil {
			former = append(former, h.before.Content)
		}
	}
	var applied []map[string]any
	for _, version := range around.Projects {
		spec := maps.Clone(kept)
		maps.DeleteFunc(spec, func(field string, _ any) bool {
			setsIt := func(old map[string]any) bool { return manifest.Field(old, "spec", field) != nil }
			return slices.ContainsFunc(former, setsIt)
		})
		maps.Copy(spec, manifest.Map(version, "spec"))
		applied = append(applied, map[string]any{"spec": spec})
	}
	if len(live) > 0 {
		around.Projects = applied
	} else {
		around.PresetProjects = applied
	}
}
