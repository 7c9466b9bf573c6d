package cluster

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apiserver/pkg/authentication/user"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/predict/admission"
	"github.com/signalbox-dev/signalbox/internal/predict/admission/catalog"
	"github.com/signalbox-dev/signalbox/internal/predict/admission/lookup"
	"github.com/signalbox-dev/signalbox/internal/predict/admission/quota"
	"github.com/signalbox-dev/signalbox/internal/predict/admission/rbac"
	"github.com/signalbox-dev/signalbox/internal/predict/admission/request"
)

const removedByChange = "this change removes"

// syncing is one sync, and the cluster as it goes. It is for one goroutine.
type syncing struct {
	// server is the cluster as it is now, and before as the base has left it.
	*server
	before *server
	admission.Sync
	sender user.Info
	// rights is nil unless the sender's roles are known.
	rights    *rbac.Sender
	namespace string
	// allKinds has every definition of either side, to tell the scope of any object.
	allKinds *catalog.Catalog
	// entries are the batch's objects.
	entries       []*lookup.Entry
	hasAutoscaler bool
	presence

	stage    *admission.Stage
	attempts []*attempt
	// awaited counts the attempts that the deployer has had its chance to wait for.
	awaited int
	// revision counts the changes to the cluster, so that nothing is tried again in vain.
	revision, enforcedAt       int
	policiesChanged, tightened bool
	// arriving are the neighbours that change only when this sync is far enough.
	arriving map[admission.Order][]neighbour
	// relinquished has the objects that move here from an environment which prunes them meanwhile.
	relinquished map[admission.Key]bool
	// written has the attempt that stored each entry; any other was there before, or is a neighbour's.
	written map[*lookup.Entry]*attempt
	// pending are the workloads whose controllers have yet to succeed, and outgoing the entries whose
	// pods run meanwhile.
	pending  []*attempt
	outgoing map[admission.Key]*lookup.Entry

	// counted is the cluster whose objects a snapshot's status.used includes.
	counted  *lookup.View
	objects  map[*lookup.Entry]runtime.Object
	uses     map[*lookup.Entry][]quota.Use
	webhooks map[*lookup.Entry][]*request.Webhook
	// named has the CRDs that ask for each name, once one has been sent.
	named map[string][]admission.Key
	// rolloutsNeeding has the batch's Rollouts by what they name, once one has asked.
	rolloutsNeeding map[admission.Key][]*lookup.Entry
}

// neighbour is an admission.Neighbour with its objects as entries.
type neighbour struct {
	admission.Neighbour
	before, after *lookup.Entry
}

// newSyncing deploys the base and the neighbours. It decodes none of them until a step needs one.
func (c *cluster) newSyncing(
	ctx context.Context, batch admission.Batch, kinds *catalog.Catalog, entries []*lookup.Entry,
) *syncing {
	s := &syncing{
		Sync: *batch.Sync, sender: senderOf(batch), namespace: batch.Namespace, allKinds: kinds, entries: entries,
		presence: newPresence(), arriving: map[admission.Order][]neighbour{}, stage: &admission.Stage{},
		written: map[*lookup.Entry]*attempt{}, outgoing: map[admission.Key]*lookup.Entry{},
		relinquished: map[admission.Key]bool{}, webhooks: map[*lookup.Entry][]*request.Webhook{},
		objects: map[*lookup.Entry]runtime.Object{}, uses: map[*lookup.Entry][]quota.Use{},
	}
	s.hasAutoscaler = slices.ContainsFunc(entries, func(e *lookup.Entry) bool { return e.GroupKind == autoscalerKind })
	var deployed []*lookup.Entry
	for _, object := range batch.Previous {
		deployed = append(deployed, lookup.NewEntry(kinds, object, batch.Namespace))
	}
	neighbours := s.neighbours()
	s.before = &server{cluster: c, view: c.bundle.View()}
	s.before.view.Put(withOthers(deployed, neighbours, func(n neighbour) *lookup.Entry { return n.before })...)
	s.before.deployed = c.deployedPolicies(ctx, s.before.view)
	s.server = &server{cluster: c, view: s.before.view.Clone(), deployed: s.before.deployed, sync: s}
	s.counted = s.before.view
	if len(deployed) == 0 && slices.ContainsFunc(entries, func(e *lookup.Entry) bool {
		return admission.IsWorkload(e.GroupKind) && c.bundle.Names(e.Key)
	}) {
		// The snapshot was taken with the environment deployed.
		s.counted = c.bundle.View()
		s.counted.Put(withOthers(entries, neighbours, func(n neighbour) *lookup.Entry { return n.after })...)
	}
	if s.Rebuild {
		s.view, s.policiesChanged = c.bundle.View(), true
		for _, entry := range deployed {
			s.remove(entry, removedByChange)
		}
	}
	s.expect(deployed, neighbours)
	s.place(neighbours)
	s.enforce(ctx)
	s.tightened, s.enforcedAt, s.rights = false, 0, s.knownRights()
	return s
}

func (s *syncing) neighbours() []neighbour {
	entryOf := func(object *manifest.Object, key admission.Key) *lookup.Entry {
		if object == nil {
			return nil
		}
		return lookup.NewEntry(s.allKinds, *object, key.Namespace)
	}
	neighbours := make([]neighbour, len(s.Neighbours))
	for i, n := range s.Neighbours {
		neighbours[i] = neighbour{n, entryOf(n.Before, n.Key), entryOf(n.After, n.Key)}
		if n.Before != nil && n.After != nil && manifest.SameContent(*n.Before, *n.After) {
			neighbours[i].after = neighbours[i].before
		}
	}
	return neighbours
}

// withOthers adds one side of the neighbours to entries, but for the keys that are taken.
func withOthers(own []*lookup.Entry, neighbours []neighbour, side func(neighbour) *lookup.Entry) []*lookup.Entry {
	all, taken := slices.Clone(own), map[admission.Key]bool{}
	for _, entry := range own {
		taken[entry.Key] = true
	}
	for _, n := range neighbours {
		if entry := side(n); entry != nil && !taken[entry.Key] {
			all, taken[entry.Key] = append(all, entry), true
		}
	}
	return all
}

// place carries out the neighbours' changes that this sync can count on, and puts off the others.
func (s *syncing) place(neighbours []neighbour) {
	own, placed := map[admission.Key]bool{}, map[admission.Key]bool{}
	for _, entry := range s.entries {
		own[entry.Key] = true
	}
	for _, n := range neighbours {
		if n.after != nil && !n.Incidental {
			// One environment's removal does not outweigh another's keeping it.
			placed[n.Key] = false
		}
	}
	for _, n := range neighbours {
		done, isKept := placed[n.Key]
		if own[n.Key] && n.Pruned && !isKept && s.view.Deployed(n.Key) == n.before {
			// It moves here. Its old deployer has deleted it by now, or does so while this one tries again.
			if s.relinquished[n.Key] = n.Order == ""; n.Order == admission.Earlier {
				s.view.Delete(n.Key)
			}
		}
		if own[n.Key] || done || isKept && (n.after == nil || n.Incidental) {
			continue
		}
		placed[n.Key] = true
		order := n.Order
		if order == "" && n.Key.IsEvaluated() && n.after != nil && n.after != n.before && !s.Rebuild {
			// A policy that comes side by side with this sync may come after it.
			order = admission.Later
		}
		s.arriving[order] = append(s.arriving[order], n)
	}
	s.arrive(admission.Earlier)
	s.arrive("")
}

func (s *syncing) arrive(order admission.Order) {
	var added []*lookup.Entry
	var removed []neighbour
	for _, n := range s.arriving[order] {
		if n.after == nil && (n.Pruned || s.Rebuild) {
			removed = append(removed, n)
		} else if n.after != nil && s.view.Deployed(n.after.Key) != n.after {
			added = append(added, n.after)
		}
	}
	s.put(added...)
	for _, n := range removed {
		s.remove(n.before, removedByChange+" from "+n.Environment)
	}
	delete(s.arriving, order)
}

func (s *syncing) entryOf(step admission.Step) *lookup.Entry {
	if step.Sent != nil {
		return lookup.NewEntry(s.allKinds, *step.Sent, s.namespace)
	}
	return s.entries[step.Object]
}
