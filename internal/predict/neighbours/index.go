// Package neighbours finds, for one environment, the few objects of the others that its sync depends on.
// An index is built once for a change; a look-up then costs only what the environment itself holds.
package neighbours

import (
	"cmp"
	"reflect"
	"slices"
	"strings"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/predict/admission"
	"github.com/signalbox-dev/signalbox/internal/predict/deployer"
	"github.com/signalbox-dev/signalbox/internal/predict/layout"
)

// Pair is one environment after and before a change; it is absent from at most one side.
type Pair struct{ Head, Base *layout.Environment }

// Index knows which environments hold each object. It is safe for concurrent use.
type Index struct {
	scopes admission.Scopes
	// members has the member of each environment of either side.
	members map[*layout.Environment]*member
	holders map[place]*holders
	// topics has the objects that are found by something other than their key.
	topics map[place][]admission.Key
	// changed has the objects whose change can bear on an environment that only needs them.
	changed       map[place]bool
	rightsChanged bool
	// partial has the pools in which a new environment did not render.
	partial  map[pool]bool
	projects map[string][]holding
	graph
}

// pool is the environments that are deployed together.
type pool struct{ cluster, installation string }

type place struct {
	pool
	admission.Key
}

// member is an environment, on one cluster.
type member struct {
	Pair
	name string
	pool
	// isOrphaned says that it is removed from the repository, and its declaration stays on the cluster.
	isOrphaned bool
}

// holding is an object of one environment, on either side.
type holding struct {
	by            *member
	before, after *manifest.Object
	incidental    bool
}

// holders are the environments that have an object after the change, and those that only had it before.
type holders struct {
	kept, left []holding
	topics     []admission.Key
}

// NewIndex indexes the environments of both sides of a change.
func NewIndex(pairs []Pair) *Index {
	x := &Index{
		scopes: admission.Scopes{}, members: map[*layout.Environment]*member{}, holders: map[place]*holders{},
		topics: map[place][]admission.Key{}, changed: map[place]bool{}, partial: map[pool]bool{},
		projects: map[string][]holding{},
	}
	var members []*member
	for _, pair := range pairs {
		if pair.Head != nil && pair.Base != nil && pair.Head.Cluster != pair.Base.Cluster {
			members = append(members, x.admit(Pair{Base: pair.Base}))
			members[len(members)-1].isOrphaned, pair.Base = true, nil
		}
		members = append(members, x.admit(pair))
	}
	x.graph = newGraph(members)
	for _, m := range members {
		x.add(m)
	}
	for at, all := range x.holders {
		// The first is the one that stands for the object.
		slices.SortStableFunc(all.kept, func(a, b holding) int { return a.weakness() - b.weakness() })
		if all.matters(at.GroupKind) {
			x.changed[at] = true
			x.rightsChanged = x.rightsChanged || at.Group == admission.RoleKind.Group
		}
	}
	return x
}

func (x *Index) admit(pair Pair) *member {
	environment := cmp.Or(pair.Head, pair.Base)
	m := &member{Pair: pair, name: environment.Name, pool: pool{environment.Cluster, environment.Installation}}
	for _, side := range []*layout.Environment{pair.Base, pair.Head} {
		if side != nil {
			x.members[side] = m
			for _, object := range side.Objects {
				x.scopes.Learn(object)
			}
		}
	}
	if pair.Head != nil && pair.Head.Err != nil && pair.Base == nil {
		x.partial[m.pool] = true
	}
	return m
}

func (x *Index) add(m *member) {
	held := map[admission.Key]*holding{}
	var keys []admission.Key
	note := func(side *layout.Environment, set func(*holding, *manifest.Object)) {
		if side == nil {
			return
		}
		release := ReleaseOf(side)
		for i, object := range side.Objects {
			key := x.scopes.Key(object, side.Namespace)
			if key.Name == "" || !release.Leaves(object) {
				continue
			}
			if held[key] == nil {
				held[key], keys = &holding{by: m}, append(keys, key)
			}
			held[key].incidental = release.IsIncidental(object)
			set(held[key], &side.Objects[i])
		}
	}
	note(m.Base, func(h *holding, object *manifest.Object) { h.before = object })
	after := m.Head
	if after != nil && after.Err != nil {
		// What does not render is not synced, and stays as it is.
		after = m.Base
	}
	note(after, func(h *holding, object *manifest.Object) { h.after = object })
	for _, key := range keys {
		x.enter(place{m.pool, key}, *held[key])
	}
}

func (x *Index) enter(at place, h holding) {
	all, isKnown := x.holders[at]
	if !isKnown {
		all = &holders{}
		x.holders[at] = all
		among := place{at.pool, every(at.GroupKind, at.Namespace)}
		if all := (place{at.pool, anywhere(at.GroupKind)}); x.topics[among] == nil {
			x.topics[all] = append(x.topics[all], among.Key)
		}
		x.topics[among] = append(x.topics[among], at.Key)
	}
	if h.after != nil {
		all.kept = append(all.kept, h)
	} else {
		all.left = append(all.left, h)
	}
	var topics []admission.Key
	for _, object := range []*manifest.Object{h.before, h.after} {
		if object != nil {
			topics = append(topics, topicsOf(*object, at.Key)...)
		}
	}
	for _, topic := range topics {
		if !slices.Contains(all.topics, topic) {
			all.topics = append(all.topics, topic)
			x.topics[place{at.pool, topic}] = append(x.topics[place{at.pool, topic}], at.Key)
		}
	}
	if at.GroupKind == admission.ProjectKind && !cmp.Or(h.by.Head, h.by.Base).Undeployed {
		x.projects[at.Name] = append(x.projects[at.Name], h)
	}
}

func (h holding) weakness() int {
	switch {
	case h.incidental:
		return 2
	case h.before == nil:
		return 1
	}
	return 0
}

// isPruned reports whether the deployer deletes an object that its environment no longer has.
func (h holding) isPruned() bool {
	return h.after == nil && !h.by.isOrphaned && ReleaseOf(h.by.Base).Prunes(ReleaseOf(h.by.Head), *h.before)
}

// matters reports whether what becomes of an object can alter the sync of an environment that needs it.
func (all *holders) matters(kind admission.GroupKind) bool {
	if len(all.kept) == 0 {
		return true
	}
	first := all.kept[0]
	if first.before == nil && len(all.left) > 0 {
		first.before = all.left[0].before
	}
	switch {
	case first.incidental && first.before == nil:
		return false
	case kind == admission.ConfigMapKind, kind == admission.SecretKind:
		kept := admission.Entries(*first.after)
		isLost := func(entry string) bool { return !slices.Contains(kept, entry) }
		return first.before != nil && slices.ContainsFunc(admission.Entries(*first.before), isLost)
	case kind == admission.ServiceKind:
		// A Rollout holds the selector to its pods.
		selector := func(o *manifest.Object) any { return manifest.Field(o.Content, "spec", "selector") }
		return first.before != nil && !reflect.DeepEqual(selector(first.before), selector(first.after))
	case kind.Group == admission.RolloutKind.Group && strings.HasSuffix(kind.Kind, "AnalysisTemplate"):
		return first.before != nil && !sameSpec(first.before, first.after)
	case kind.IsLookedUp(), kind.IsEvaluated(), kind.Group == admission.RoleKind.Group:
		return first.before == nil || !manifest.SameContent(*first.before, *first.after)
	}
	return false
}

// ReleaseOf returns an environment, which may be nil, as its deployer sees it.
func ReleaseOf(environment *layout.Environment) *deployer.Release {
	if environment == nil {
		return nil
	}
	return &deployer.Release{
		Settings: environment.Deployer, Objects: environment.Objects, Namespace: environment.Namespace,
		MakesNamespace: environment.MakesNamespace,
	}
}
