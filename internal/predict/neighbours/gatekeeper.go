package neighbours

import (
	"slices"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/predict/admission"
)

// findForGatekeeper adds what Gatekeeper, with these policies, looks at beside an environment's own objects.
func (s *search) findForGatekeeper(objects, policies []manifest.Object) {
	if slices.ContainsFunc(objects, admission.AsksForExemption) {
		s.find(gatekeeperController)
	}
	synced := admission.InventoryKinds(policies)
	if len(synced) == 0 || !s.meetsInventory(policies) {
		return
	}
	for _, kind := range synced {
		s.find(anywhere(kind))
	}
}

// meetsInventory reports whether a constraint that reads other objects may be asked about the environment's.
func (s *search) meetsInventory(policies []manifest.Object) bool {
	sent := map[string]bool{"*": true}
	for _, kind := range s.kinds {
		sent[kind.Kind] = true
		if admission.IsWorkload(kind) {
			for _, child := range []string{"Pod", "ReplicaSet", "Job", admission.ClaimKind.Kind} {
				sent[child] = true
			}
		}
	}
	readers := map[admission.GroupKind]bool{}
	for _, policy := range policies {
		if admission.ReadsInventory(policy) {
			readers[admission.ConstraintKindOf(policy)] = true
		}
	}
	return slices.ContainsFunc(policies, func(constraint manifest.Object) bool {
		entries := manifest.Maps(constraint.Content, "spec", "match", "kinds")
		return readers[admission.KindOf(constraint)] && (len(entries) == 0 ||
			slices.ContainsFunc(entries, func(entry map[string]any) bool {
				kinds := manifest.Strings(entry, "kinds")
				return len(kinds) == 0 || slices.ContainsFunc(kinds, func(kind string) bool { return sent[kind] })
			}))
	})
}
