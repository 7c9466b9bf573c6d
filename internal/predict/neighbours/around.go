package neighbours

import (
	"cmp"
	"reflect"
	"slices"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/predict/admission"
	"github.com/signalbox-dev/signalbox/internal/predict/deployer"
	"github.com/signalbox-dev/signalbox/internal/predict/layout"
)

// MaxOwners is how many other environments are named for one object, however many share it.
const MaxOwners = 3

// Around is all that the sync of one environment depends on, of the others and of the bundle.
type Around struct {
	deployer.Surroundings
	// Partial says that a new environment of the cluster did not render.
	Partial bool
	// Orphaned says that the environment is removed, but that nothing deletes its declaration.
	Orphaned bool
	// Owners counts, for each of the environment's objects, the other environments that keep it.
	Owners map[admission.Key]int
	// Consulted are the environments that the neighbours come from.
	Consulted []Pair

	search  *search
	listing admission.Listing
	// listed counts the search's keys that are among the neighbours.
	listed int
}

// Around looks up the neighbours of an environment of either side.
func (x *Index) Around(environment *layout.Environment, bundle Bundle) *Around {
	m := x.members[environment]
	a := &Around{search: x.newSearch(m), listing: bundle.listing, Partial: x.partial[m.pool], Orphaned: m.isOrphaned}
	a.Owners = map[admission.Key]int{}
	for _, side := range []*layout.Environment{m.Head, m.Base} {
		if side != nil {
			a.search.findNeeds(side, bundle)
			a.search.findRivals(side, bundle)
		}
	}
	a.list()
	a.Scopes = x.scopesOf(a.search.kinds)
	if m.Head == nil {
		return a
	}
	a.addLoose(m.Head)
	for _, object := range m.Head.Objects {
		key := x.scopes.Key(object, m.Head.Namespace)
		if live, isHeld := bundle.objects[key]; isHeld {
			a.Live = append(a.Live, live)
		}
	}
	a.Absent, a.Cycle, a.ArgoConfig = x.absent(m, bundle), x.cycle(m), bundle.argoConfig
	a.Projects, a.ProjectAbsent = x.project(m, bundle)
	x.applyOverDefault(m, bundle, &a.Surroundings)
	return a
}

// AddRights adds to the neighbours the roles and bindings of whoever sends the environment's requests.
func (a *Around) AddRights(user admission.User) {
	a.search.findRights(cmp.Or(a.search.Head, a.search.Base), user)
	a.list()
}

// list makes neighbours of what has been found since it was last called.
func (a *Around) list() {
	s := a.search
	for _, key := range s.keys[a.listed:] {
		all := s.holders[place{s.pool, key}]
		first := len(a.Neighbours)
		for _, holdings := range [][]holding{all.kept, all.left} {
			others := slices.DeleteFunc(slices.Clone(holdings[:min(len(holdings), MaxOwners+1)]),
				func(h holding) bool { return h.by == s.member })
			for _, h := range others[:min(len(others), MaxOwners)] {
				a.Neighbours = append(a.Neighbours, admission.Neighbour{
					Key: key, Environment: h.by.name, Order: s.order(s.member, h.by), Before: h.before, After: h.after,
					Pruned: h.isPruned(), Incidental: h.incidental, Tool: string(cmp.Or(h.by.Base, h.by.Head).Deployer.Tool),
				})
				a.Consulted = append(a.Consulted, h.by.Pair)
			}
		}
		slices.SortStableFunc(a.Neighbours[first:], func(a, b admission.Neighbour) int { return lateness(a) - lateness(b) })
		// Those that only make a Namespace on the side come last.
		declaring, _ := slices.BinarySearchFunc(all.kept, 2, func(h holding, at int) int { return h.weakness() - at })
		a.Owners[key] = declaring - 1
	}
	a.listed = len(s.keys)
}

func lateness(n admission.Neighbour) int {
	return slices.Index([]admission.Order{admission.Child, admission.Later}, n.Order)
}

// addLoose adds the Namespaces and CRDs that the layout has found near the environment, in no pool of its own.
func (a *Around) addLoose(environment *layout.Environment) {
	for i, object := range environment.Neighbours {
		key := admission.Scopes{}.Key(object, "")
		if !slices.ContainsFunc(a.Neighbours, func(n admission.Neighbour) bool { return n.Key == key && !n.Incidental }) {
			held := &environment.Neighbours[i]
			a.Neighbours = slices.Insert(a.Neighbours, 0, admission.Neighbour{Key: key, Before: held, After: held})
		}
	}
}

func (x *Index) scopesOf(kinds []admission.GroupKind) admission.Scopes {
	scopes := admission.Scopes{}
	for _, kind := range kinds {
		if wide, isKnown := x.scopes[kind.String()]; isKnown {
			scopes[kind.String()] = wide
		}
	}
	return scopes
}

// Affects reports whether the change alters or removes something that an environment of its head needs.
func (x *Index) Affects(environment *layout.Environment) bool {
	m := x.members[environment]
	isRemoved := func(absent deployer.Absence) bool { return absent.Why != "" }
	if slices.ContainsFunc(x.absent(m, Bundle{}), isRemoved) {
		return true
	}
	if environment.Deployer.Tool == deployer.ArgoCD && slices.ContainsFunc(x.projects[environment.Deployer.Project()],
		func(h holding) bool { return !sameSpec(h.before, h.after) }) {
		return true
	}
	if len(x.changed) == 0 {
		return false
	}
	s := x.newSearch(m)
	s.findNeeds(environment, Bundle{})
	if x.rightsChanged {
		change := deployer.Change{Head: ReleaseOf(environment)}
		change.Projects, _ = x.project(m, Bundle{})
		if sync := deployer.Plan(change); sync.Tenant {
			s.findRights(environment, admission.User{Name: cmp.Or(environment.User.Name, sync.User.Name)})
		}
	}
	return slices.ContainsFunc(s.keys, func(key admission.Key) bool { return x.changed[place{m.pool, key}] })
}

func sameSpec(a, b *manifest.Object) bool {
	return a != nil && b != nil && reflect.DeepEqual(a.Content["spec"], b.Content["spec"])
}
