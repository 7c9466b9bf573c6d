package cluster

import (
	"context"
	"slices"

	"github.com/signalbox-dev/signalbox/internal/predict/admission"
	"github.com/signalbox-dev/signalbox/internal/predict/admission/lookup"
	"github.com/signalbox-dev/signalbox/internal/predict/admission/rbac"
)

// knownRights returns the sender if all that it is bound to can be seen: a snapshot has every binding,
// and a repository that binds a tenant's account is taken to be the only one that does.
func (s *syncing) knownRights() *rbac.Sender {
	binds := func(entries []*lookup.Entry) bool {
		return slices.ContainsFunc(entries, func(binding *lookup.Entry) bool {
			return slices.Contains(admission.Subjects(binding.Source, binding.Namespace), s.sender.GetName())
		})
	}
	isBound := func(view *lookup.View) bool {
		return binds(view.All(admission.ClusterRoleBindingKind)) || s.Tenant && binds(view.All(admission.RoleBindingKind))
	}
	isListed := s.bundle.IsComplete(admission.ClusterRoleBindingKind)
	var isKnown bool
	if s.Tenant {
		// An environment that binds its own sender was first applied by someone else.
		isKnown = isBound(s.view) || (isListed || isBound(s.before.view)) && !binds(s.entries)
	} else {
		// A controller that the snapshot does not bind reaches the cluster as someone else.
		isKnown = isListed && !s.Rebuild && isBound(s.view)
	}
	if !isKnown || s.Partial {
		return nil
	}
	isAbsent := func(key admission.Key) bool { return s.absence(key) != "" }
	return &rbac.Sender{Info: s.sender, View: s.view, IsAbsent: isAbsent}
}

func (s *syncing) authorize(ctx context.Context, a *attempt, content map[string]any) {
	if s.rights == nil {
		return
	}
	verbs := map[admission.Verb][]string{
		admission.Create: {"create"}, admission.Patch: {"patch"}, admission.Replace: {"update"},
		admission.Recreate: {"delete", "create"}, admission.Delete: {"delete"},
	}[a.verb]
	if a.Apply == admission.ServerSide && a.verb != admission.Patch {
		verbs = slices.Insert(verbs, 0, "patch")
	} else if a.Apply != admission.ServerSide && a.Verb == admission.Patch {
		// A three-way patch is made from the live object.
		verbs = append(verbs, "get")
	}
	asked := rbac.Request{Key: a.entry.Key, Resource: a.kind.Resource.Resource, Verbs: verbs, Content: content}
	s.rights.Authorize(ctx, asked, &a.general)
}
