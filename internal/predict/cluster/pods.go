package cluster

import (
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/predict/admission"
	"github.com/signalbox-dev/signalbox/internal/predict/admission/catalog"
	"github.com/signalbox-dev/signalbox/internal/predict/admission/lookup"
	"github.com/signalbox-dev/signalbox/internal/predict/admission/request"
)

// await hands a step's object to its controller. Until that succeeds, the old pods run on.
func (s *syncing) await(a *attempt) {
	_, isControlled := controllers[a.entry.GroupKind]
	if isControlled && a.verb != "" {
		if s.outgoing[a.entry.Key] = a.old; a.verb == admission.Recreate {
			s.outgoing[a.entry.Key] = nil
		}
	}
	// An object that stays as it is gets new pods only on a schedule, from another's template, or from an
	// autoscaler, which may have changed.
	_, refers := admission.WorkloadRefOf(a.entry.Source, a.entry.Namespace)
	isDue := a.verb != "" || refers || a.entry.Kind == "CronJob" ||
		isControlled && len(s.view.In(admission.QuotaKind, a.entry.Namespace)) > 0 && s.hasAutoscaler
	if !a.refused() && a.kind != nil && (isControlled && isDue || a.entry.Source.Is("", "Pod") && a.verb != "") {
		a.triedAt, s.pending = -1, append(s.pending, a)
	}
}

// isAwaited reports whether a deployer that waits does so for an object's pods.
func isAwaited(a *attempt) bool { return a.entry.Kind != "CronJob" }

// runControllers lets the controllers try until none gets further. Those that isFinal picks then fail.
func (s *syncing) runControllers(ctx context.Context, isFinal func(*attempt) bool) {
	// A Job's pods give their room back, so they go first.
	slices.SortStableFunc(s.pending, func(a, b *attempt) int { return turnOf(a) - turnOf(b) })
	for count := -1; count != len(s.pending); {
		count = len(s.pending)
		s.pending = slices.DeleteFunc(s.pending, func(a *attempt) bool {
			if !isAwaited(a) && !isFinal(a) {
				return false
			}
			if a.triedAt != s.revision {
				a.children, a.start, a.triedAt = nil, request.Answer{}, s.revision
				a.guard(ctx, func() error { return s.control(ctx, a) })
			}
			if a.lacksPods() && a.idle == "" {
				return false
			}
			if old := s.outgoing[a.entry.Key]; old != nil && len(s.view.In(admission.QuotaKind, old.Namespace)) > 0 {
				s.revision++
			}
			delete(s.outgoing, a.entry.Key)
			return true
		})
	}
	s.pending = slices.DeleteFunc(s.pending, isFinal)
}

func turnOf(a *attempt) int {
	if a.entry.Kind == "Job" {
		return 0
	}
	return 1
}

// rollout is a workload on its way from what it was, which is nil if it is new.
type rollout struct {
	made, was *workload
	// replaces says that new pods take the place of old ones.
	replaces bool
	// claimed is how many of a StatefulSet's pods have their claims already.
	claimed int64
}

// control sends the children that a step leads to, if it leads to any.
func (s *syncing) control(ctx context.Context, a *attempt) (err error) {
	if a.own == nil {
		stored := s.objectOf(ctx, a.old)
		if stored == nil {
			return nil
		}
		a.own = request.New(a.kind, s.view, s.sender, stored, nil)
	}
	if a.entry.Source.Is("", "Pod") {
		s.requireToStart(&a.start, a.own)
		return nil
	}
	if a.made = s.workloadOf(&a.start, a.kind, a.own.GetObject()); a.made == nil {
		return nil
	}
	s.checkRollout(a)
	r := s.rolloutOf(ctx, a)
	isNew := r.was == nil || r.replaces || r.made.replicas > r.was.replicas
	if !isNew && !r.made.scheduled {
		return nil
	}
	if a.made.replicas == 0 {
		a.idle = "it asks for none now"
	}
	if a.children, err = s.offspring(a.made, s.sendChild(ctx, a, r)); err != nil {
		return err
	}
	if last := a.children[len(a.children)-1]; !last.Refused() {
		s.requireToStart(&a.start, last)
	}
	if a.verb == "" && !isNew && a.lacksPods() && s.failedBefore(ctx, a, r.was) {
		a.children, a.start = nil, request.Answer{}
	}
	return nil
}

func (s *syncing) rolloutOf(ctx context.Context, a *attempt) rollout {
	r := rollout{made: a.made}
	if a.old == nil {
		return r
	}
	stored := a.own.GetOldObject()
	if stored == nil {
		stored = s.objectOf(ctx, a.old)
	}
	if r.was = s.formerWorkload(a.old, stored); r.was == nil {
		return r
	}
	if r.claimed = r.was.replicas; a.verb == admission.Recreate {
		r.was = nil
	} else {
		r.replaces = !r.made.frozen && !equality.Semantic.DeepEqual(r.was.template, r.made.template)
	}
	return r
}

// formerWorkload returns what a controller has made of a stored object, or nil.
func (s *syncing) formerWorkload(entry *lookup.Entry, stored runtime.Object) *workload {
	holder := s.holderOf(entry)
	kind, err := holder.view.Kinds.Kind(catalog.GVKOf(entry.Source))
	if err != nil {
		return nil
	}
	return holder.workloadOf(&request.Answer{}, kind, stored)
}

// sendChild judges each child that is new, with all that are like it, and only finishes the others.
func (s *syncing) sendChild(ctx context.Context, a *attempt, r rollout) func(sending) *request.Request {
	fits := s.newFitting(ctx, a, r)
	return func(w sending) *request.Request {
		kind := w.kind.GVK.Kind
		if kind == admission.ClaimKind.Kind {
			s.possible[lookup.KeyOf(s.allKinds, manifest.Object{Content: w.content}, "")] = true
		}
		isKept := kind == admission.ClaimKind.Kind && manifest.Field(w.content, "metadata", "ownerReferences") == nil
		switch {
		case isKept && r.made.replicas <= r.claimed && r.claimed > 0,
			kind == "ReplicaSet" && r.was != nil && !r.replaces:
			return s.imagine(ctx, w)
		}
		child := s.create(ctx, w, a.own)
		if child.Attributes != nil {
			fits.check(child)
		}
		return child
	}
}

// imagine returns the request that made an object which exists, whatever the policies say now.
func (s *server) imagine(ctx context.Context, w sending) *request.Request {
	stored := s.stored(ctx, w, s.mutating())
	if stored == nil {
		return refusedAtOnce(fmt.Errorf("its %s is not valid", w.kind.GVK.Kind))
	}
	return request.New(w.kind, s.view, w.sender, stored, nil)
}

// failedBefore reports whether a schedule's pods were refused already, so that this change is not to blame.
func (s *syncing) failedBefore(ctx context.Context, a *attempt, was *workload) bool {
	children, _ := s.before.offspring(was, func(w sending) *request.Request { return s.before.create(ctx, w, a.own) })
	return slices.ContainsFunc(children, (*request.Request).Refused) ||
		!slices.ContainsFunc(a.children, (*request.Request).Refused) && len(s.gone) == 0
}
