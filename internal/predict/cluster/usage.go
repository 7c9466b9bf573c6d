package cluster

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	quotas "k8s.io/apiserver/pkg/quota/v1"
	"k8s.io/kubernetes/pkg/apis/core"

	"github.com/signalbox-dev/signalbox/internal/predict/admission"
	"github.com/signalbox-dev/signalbox/internal/predict/admission/lookup"
	"github.com/signalbox-dev/signalbox/internal/predict/admission/quota"
	"github.com/signalbox-dev/signalbox/internal/predict/admission/request"
	"github.com/signalbox-dev/signalbox/internal/text/phrase"
)

var (
	podsResource   = corev1.Resource("pods")
	claimsResource = corev1.Resource("persistentvolumeclaims")
	setsResource   = schema.GroupResource{Group: "apps", Resource: "replicasets"}
)

// childUses returns the children that a workload keeps, or none for nil.
func (s *syncing) childUses(ctx context.Context, entry *lookup.Entry) []quota.Use {
	uses, isKnown := s.uses[entry]
	if isKnown || entry == nil {
		return uses
	}
	if made := s.formerWorkload(entry, s.objectOf(ctx, entry)); made != nil && !made.finishes {
		holder := s.holderOf(entry)
		children, _ := holder.offspring(made, func(w sending) *request.Request { return holder.imagine(ctx, w) })
		for _, child := range children {
			if !child.Refused() {
				uses = append(uses, useOf(child, made.replicas))
			}
		}
	}
	s.uses[entry] = uses
	return uses
}

// useOf counts a child once for each replica, unless it stands for them all.
func useOf(child *request.Request, replicas int64) quota.Use {
	use := quota.Use{Resource: child.Kind.Resource.GroupResource(), Object: child.GetObject(), Count: 1}
	if use.Resource == podsResource || use.Resource == claimsResource {
		use.Count = replicas
	}
	return use
}

// usesIn returns the deployed objects of a request's resource and namespace, and such children of
// workloads. The children of one workload are left out, and so is an object that the request creates.
func (s *syncing) usesIn(
	ctx context.Context, view *lookup.View, r *request.Request, without admission.Key,
) []quota.Use {
	resource, own := r.Kind.Resource.GroupResource(), admission.GroupKind(r.Kind.GVK.GroupKind())
	isChild := resource == podsResource || resource == claimsResource || resource == setsResource
	var uses []quota.Use
	if own == admission.ConfigMapKind {
		// Kubernetes puts its root certificate in every namespace.
		uses = append(uses, quota.Use{Resource: resource, Object: &core.ConfigMap{}, Count: 1})
	}
	for _, entry := range view.DeployedWhere(func(kind admission.GroupKind, namespace string) bool {
		return namespace == r.GetNamespace() && (kind == own || isChild && admission.IsWorkload(kind))
	}) {
		isNow := view == s.view
		if entry.GroupKind == own && (!isNow || r.GetOldObject() != nil || entry.Name != r.GetName()) {
			if object := s.objectOf(ctx, entry); object != nil {
				uses = append(uses, quota.Use{Resource: resource, Object: object, Count: 1})
			}
		}
		if !isChild || !admission.IsWorkload(entry.GroupKind) || isNow && entry.Key == without {
			continue
		}
		if old, isWaiting := s.outgoing[entry.Key]; isWaiting && isNow {
			entry = old
		}
		uses = append(uses, s.childUses(ctx, entry)...)
	}
	return uses
}

// used returns how much of a quota is taken when a request comes.
func (s *syncing) used(ctx context.Context, q quota.Quota, r *request.Request) corev1.ResourceList {
	return s.usedWithout(ctx, q, r, admission.Key{})
}

// usedWithout adds what is deployed to what a snapshot's status says that others take.
func (s *syncing) usedWithout(
	ctx context.Context, q quota.Quota, r *request.Request, workload admission.Key,
) corev1.ResourceList {
	used := q.Sum(s.usesIn(ctx, s.view, r, workload)...)
	key := admission.Key{GroupKind: admission.QuotaKind, Namespace: q.Namespace, Name: q.Name}
	for _, live := range lookup.Typed[corev1.ResourceQuota](s.bundle.Find(key)) {
		if len(live.Status.Used) > 0 {
			known := q.Sum(s.usesIn(ctx, s.counted, r, admission.Key{})...)
			used = quotas.Add(used, quotas.SubtractWithNonNegativeResult(live.Status.Used, known))
		}
	}
	return used
}

// fitting finds whether a workload's children fit their quotas, by arithmetic and not one at a time.
type fitting struct {
	rollout
	usedWithout func(quota.Quota, *request.Request) corev1.ResourceList
	quotasOver  func(*request.Request) []quota.Quota
	former      func() []quota.Use
	// claims are the new ones of the templates so far.
	claims []quota.Use
}

func (s *syncing) newFitting(ctx context.Context, a *attempt, r rollout) *fitting {
	return &fitting{
		rollout: r, quotasOver: s.quotasOver,
		former: func() []quota.Use { return s.childUses(ctx, a.old) },
		usedWithout: func(q quota.Quota, child *request.Request) corev1.ResourceList {
			return s.usedWithout(ctx, q, child, a.entry.Key)
		},
	}
}

// crowd is how many new and old pods there are at one time.
type crowd struct{ fresh, old int64 }

// crowds returns the times at which the pods may take the most. Between them, usage is linear.
func (r rollout) crowds() []crowd {
	all := max(r.made.replicas, 1)
	crowds := []crowd{{all, 0}}
	switch kept := r.made.kept; {
	case !r.replaces || r.made.finishes:
	case r.made.doubles:
		crowds = append(crowds, crowd{all, r.was.replicas})
	case kept > 0:
		// Each new pod that runs lets an old one go.
		old := min(r.was.replicas, kept)
		crowds = append(crowds, crowd{1, old}, crowd{kept - old + 1, old}, crowd{kept, min(old, 1)})
	}
	return crowds
}

func (f *fitting) check(child *request.Request) {
	use, former := useOf(child, max(f.made.replicas-f.claimed, 1)), f.former
	if use.Resource == claimsResource && isEphemeral(use.Object) {
		use.Count = max(f.made.replicas, 1)
		former = func() []quota.Use {
			return slices.DeleteFunc(slices.Clone(f.former()), func(old quota.Use) bool { return isEphemeral(old.Object) })
		}
	}
	for _, q := range f.quotasOver(child) {
		others := f.usedWithout(q, child)
		if use.Resource != podsResource {
			rest := quota.Use{Resource: use.Resource, Object: use.Object, Count: use.Count - 1}
			own := quotas.Add(q.Sum(former()...), q.Sum(append(f.claims, rest)...))
			q.Check(child, quotas.Add(others, own), "")
			continue
		}
		for _, at := range f.crowds() {
			own := []quota.Use{{Resource: podsResource, Object: use.Object, Count: at.fresh - 1}}
			for _, old := range f.former() {
				old.Count = at.old
				own = append(own, old)
			}
			if !q.Check(child, quotas.Add(others, q.Sum(own...)), at.String()) {
				break
			}
		}
	}
	f.claims = append(f.claims, use)
}

func (c crowd) String() string {
	switch {
	case c.old > 0:
		return fmt.Sprintf("the rollout cannot go on while it keeps %s: ", phrase.Count(int(c.old), "old pod"))
	case c.fresh > 1:
		return fmt.Sprintf("not all %d replicas fit: ", c.fresh)
	}
	return ""
}
