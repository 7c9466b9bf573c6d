package snapshot

import (
	"context"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/predict/admission"
)

// Kinds that a sync depends on, and that the user need not be allowed to list: of such a kind nothing is
// then known to be missing.
var (
	heldKinds  = []admission.GroupKind{admission.RoleKind, admission.ClusterRoleKind, admission.ProjectKind}
	namedKinds = []admission.GroupKind{
		admission.ClaimKind,
		{Group: "kustomize.toolkit.fluxcd.io", Kind: "Kustomization"}, {Group: "helm.toolkit.fluxcd.io", Kind: "HelmRelease"},
	}
)

// listing gathers what a snapshot will say of itself.
type listing struct {
	complete   []admission.GroupKind
	names      []admission.Key
	aggregated []string
	// limited has the namespaces that have a quota.
	limited map[string]bool
	// inventory has the kinds that only Gatekeeper's templates read.
	inventory     []admission.GroupKind
	hasGatekeeper bool
}

func newListing(objects []manifest.Object, needs admission.Needs) *listing {
	// Every account and ConfigMap is read, to find those that admission needs.
	l := &listing{limited: map[string]bool{}}
	l.complete = append(admission.LookedUpKinds(), admission.ServiceAccountKind, admission.ConfigMapKind)
	l.complete = append(l.complete, admission.AssignKind, admission.GatekeeperConfigKind)
	for _, kind := range needs.Inventory {
		if kind.IsPolicy() || kind.IsLookedUp() || needs.HasSome(kind) {
			l.complete = append(l.complete, kind)
		} else {
			l.inventory = append(l.inventory, kind)
		}
	}
	for _, object := range objects {
		l.hasGatekeeper = l.hasGatekeeper || slices.Contains(admission.DefinedBy(object), admission.TemplateKind)
		if admission.KindOf(object) == admission.QuotaKind {
			l.limited[object.Namespace()] = true
		}
	}
	return l
}

// note names an object where that is all that a sync needs. The workloads under a quota are named so that
// they are not counted on top of its status.
func (l *listing) note(object manifest.Object) {
	key := admission.Key{GroupKind: admission.KindOf(object), Namespace: object.Namespace(), Name: object.Name()}
	switch {
	case key.GroupKind == admission.APIServiceKind:
		if manifest.Field(object.Content, "spec", "service") != nil {
			l.aggregated = append(l.aggregated, manifest.String(object.Content, "spec", "group"))
		}
	case key.GroupKind == admission.ServiceAccountKind, key.GroupKind == admission.ConfigMapKind,
		slices.Contains(namedKinds, key.GroupKind), admission.IsWorkload(key.GroupKind) && l.limited[key.Namespace]:
		l.names = append(l.names, key)
	}
}

// forSyncs reads the kinds that only syncs depend on, as far as the user may.
func (c *cluster) forSyncs(
	ctx context.Context, l *listing, keeps func(manifest.Object) bool,
) ([]manifest.Object, error) {
	var objects []manifest.Object
	for _, r := range c.resources {
		isWhole := slices.Contains(slices.Concat(heldKinds, namedKinds, l.inventory), r.kind)
		// Jobs and ReplicaSets come and go, and have an owner that is named.
		isCounted := len(l.limited) > 0 && admission.IsWorkload(r.kind) && r.kind.Kind != "Job" && r.kind.Kind != "ReplicaSet"
		isSearched := r.kind == admission.ServiceKind || r.kind == admission.APIServiceKind ||
			r.kind == admission.DeploymentKind && l.hasGatekeeper
		if !isWhole && !isCounted && !isSearched {
			continue
		}
		found, err := c.list(ctx, func(kind admission.GroupKind) bool { return kind == r.kind }, keeps)
		if apierrors.IsForbidden(err) {
			continue
		} else if err != nil {
			return nil, err
		}
		if objects = append(objects, found...); isWhole {
			l.complete = append(l.complete, r.kind)
		}
	}
	return objects, nil
}
