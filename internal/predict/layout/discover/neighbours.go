package discover

import (
	"cmp"
	"maps"
	"path"
	"slices"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
)

// provision names a Namespace, or the kind that a CRD defines, among environments that are deployed together.
type provision struct{ pool, cluster, group, name string }

// pools are the ways in which a unit can be deployed together with others, the surest first.
func (u *unit) pools() []string {
	pools := []string{"installation " + u.Installation}
	if u.root.form == plain || u.root.form == declarations {
		pools = append(pools, "in "+u.root.Path)
	}
	if u.root.form == plain {
		pools = append(pools, "below "+path.Dir(u.root.Path))
	}
	return pools
}

// provides returns the provision that an object is, less its pool and cluster.
func provides(object manifest.Object) (provision, bool) {
	if object.Is("apiextensions.k8s.io", "CustomResourceDefinition") {
		spec := manifest.Map(object.Content, "spec")
		return provision{group: manifest.String(spec, "group"), name: manifest.String(spec, "names", "kind")}, true
	}
	return provision{name: object.Name()}, object.Is("", "Namespace")
}

// declared leaves out a Namespace that is only made where there is none.
func (u *unit) declared() []manifest.Object {
	if u.MakesNamespace {
		return u.Objects[1:]
	}
	return u.Objects
}

// introduceNeighbours gives each unit the Namespaces and CRDs that it needs and another deploys:
// a Namespace's labels decide which pods it admits, whoever sends them.
func introduceNeighbours(units []*unit) {
	provided := map[provision]manifest.Object{}
	for _, u := range units {
		for _, object := range u.declared() {
			key, ok := provides(object)
			if !ok {
				continue
			}
			key.cluster = u.Cluster
			for _, key.pool = range u.pools() {
				if known, taken := provided[key]; !taken || len(known.Labels()) < len(object.Labels()) {
					provided[key] = object
				}
			}
		}
	}
	for _, u := range units {
		for _, key := range u.needs() {
			key.cluster = u.Cluster
			for _, key.pool = range u.pools() {
				if object, ok := provided[key]; ok {
					u.Neighbours = append(u.Neighbours, object)
					break
				}
			}
		}
		u.Environment = u.Given(u.Neighbours)
	}
}

func (u *unit) needs() []provision {
	needed := map[provision]bool{}
	for _, object := range u.Objects {
		needed[provision{name: cmp.Or(object.Namespace(), u.Namespace, "default")}] = true
		if object.Group() != "" {
			needed[provision{group: object.Group(), name: object.Kind()}] = true
		}
	}
	for _, object := range u.declared() {
		if key, ok := provides(object); ok {
			delete(needed, key)
		}
	}
	return slices.SortedFunc(maps.Keys(needed), func(a, b provision) int {
		return cmp.Or(cmp.Compare(a.group, b.group), cmp.Compare(a.name, b.name))
	})
}
