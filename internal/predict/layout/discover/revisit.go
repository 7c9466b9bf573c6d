package discover

import (
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/predict/layout/gitops"
	"github.com/signalbox-dev/signalbox/internal/predict/render"
)

// deployment is what the environments of one cluster deploy.
type deployment struct {
	byKind map[string][]held
	failed int
	// onOpenShift says that some of it could be deployed nowhere else.
	onOpenShift bool
}

// revisit renders again the charts that asked about their cluster, now that there is an answer.
func (d *discovery) revisit(ctx context.Context) error {
	d.settleRoots()
	clusters := map[[2]string][]*unit{}
	for _, r := range d.roots {
		for _, u := range r.units {
			if key := [2]string{u.Cluster, u.installation(nil)}; !r.dropped && u.isEnvironment() {
				clusters[key] = append(clusters[key], u)
			}
		}
	}
	for _, units := range clusters {
		deployed := sync.OnceValue(func() deployment { return d.deploymentOf(units) })
		for _, u := range units {
			if u.Around != nil && (u.Around.AskedAPIs.Load() || len(u.Around.Lookups) > 0) {
				u.around = deployed().answering(u)
			}
		}
	}
	var again []*unit
	before := map[*unit]int{}
	for _, r := range d.roots {
		for _, u := range r.units {
			if u.around != nil {
				again, before[u], u.gaveUp = append(again, u), len(u.Objects), gitops.Required
			}
		}
	}
	inParallel(again, func(u *unit) { d.try(ctx, u) })
	var children []*unit
	for _, u := range again {
		if d.claims.addUnit(u); len(u.Objects) > before[u] {
			children = append(children, d.follow(u)...)
		}
	}
	return d.expand(ctx, children)
}

func (d *discovery) deploymentOf(units []*unit) deployment {
	all := deployment{byKind: map[string][]held{}}
	for _, u := range units {
		if u.Err != nil {
			all.failed++
		}
		for _, sent := range u.sent() {
			if sent.Namespace() == "" && sent.Name() != "" {
				// Only its namespace changes, so the rest is shared.
				sent.Content = maps.Clone(sent.Content)
				sent.Content["metadata"] = maps.Clone(manifest.Map(sent.Content, "metadata"))
				manifest.Set(sent.Content, u.Namespace, "metadata", "namespace")
			}
			all.byKind[sent.Kind()] = append(all.byKind[sent.Kind()], held{sent, u})
			all.onOpenShift = all.onOpenShift || needsOpenShift(sent.Object) && d.scan.mayBeForOpenShift()
			if made := sent.Filled(); made.Kind() != sent.Kind() && !made.Open {
				all.byKind[made.Kind()] = append(all.byKind[made.Kind()], held{made, u})
			}
		}
	}
	return all
}

// answering returns the surroundings of a unit, or nil if they would change nothing for it.
func (all deployment) answering(u *unit) *gitops.Surroundings {
	around := &gitops.Surroundings{Partial: u.Err != nil && all.failed > 1}
	for _, definition := range all.byKind["CustomResourceDefinition"] {
		if definition.by != u && u.Around.AskedAPIs.Load() {
			around.APIs = append(around.APIs, servedBy(definition.Object)...)
		}
	}
	if all.onOpenShift && u.Around.AskedAPIs.Load() {
		around.APIs = append(around.APIs, openShiftAPIs()...)
	}
	slices.Sort(around.APIs)
	around.APIs = slices.Compact(around.APIs)
	around.Find = func(lookup render.Lookup) []gitops.Held {
		var found []gitops.Held
		for _, candidate := range all.byKind[lookup.Kind] {
			if candidate.by != u && lookup.Matches(candidate.Object) {
				found = append(found, candidate.Held)
			}
		}
		return found
	}
	isAnswered := func(lookup render.Lookup) bool { return len(around.Find(lookup)) > 0 }
	if len(around.APIs) == 0 && !around.Partial && !slices.ContainsFunc(u.Around.Lookups, isAnswered) {
		return nil
	}
	return around
}

// servedBy lists the versions that a CRD serves, alone and with its kind.
func servedBy(definition manifest.Object) []string {
	spec := manifest.Map(definition.Content, "spec")
	var apis []string
	for _, version := range manifest.Maps(spec, "versions") {
		if api := manifest.String(spec, "group") + "/" + manifest.String(version, "name"); version["served"] == true {
			apis = append(apis, api, api+"/"+manifest.String(spec, "names", "kind"))
		}
	}
	return apis
}
