package cluster

import (
	"cmp"
	"context"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apiserver/pkg/registry/rest"

	"github.com/signalbox-dev/signalbox/internal/predict/admission"
	"github.com/signalbox-dev/signalbox/internal/predict/admission/catalog"
	"github.com/signalbox-dev/signalbox/internal/predict/admission/kyverno"
	"github.com/signalbox-dev/signalbox/internal/predict/admission/lookup"
	"github.com/signalbox-dev/signalbox/internal/predict/admission/plugins"
	"github.com/signalbox-dev/signalbox/internal/predict/admission/quota"
	"github.com/signalbox-dev/signalbox/internal/predict/admission/request"
)

var (
	decoding   = request.Source{Policy: schemaStage, Rule: "decoding"}
	validation = request.Source{Policy: schemaStage, Rule: "validation"}
)

// server is the API server of a cluster at one time. It answers requests, and stores nothing.
type server struct {
	*cluster
	view *lookup.View
	// withoutBatch is set if view has objects that are not stored yet.
	withoutBatch *lookup.View
	// deployed are the policies in force besides the bundle's, or nil.
	deployed *policies
	// sync, if set, knows what is missing from the cluster and what is taken of it.
	sync *syncing
	// awaitsStatus leaves out a quota whose controller has not written its status.
	awaitsStatus bool
}

// mutating is the stages that may change an object, in the API server's order.
func (s *server) mutating() []request.Stage {
	return []request.Stage{
		plugins.Mutate,
		s.each(func(p *policies) request.Stage { return p.native.Mutate }),
		cmp.Or(s.deployed, s.bundled).gatekeeper.Mutate,
		s.each(func(p *policies) request.Stage { return p.kyverno.Mutate }),
	}
}

// validating is the stages that see the finished object, or a delete, in the API server's order.
func (s *server) validating() []request.Stage {
	return []request.Stage{
		plugins.Validate,
		s.podSecurity.Validate,
		s.each(func(p *policies) request.Stage { return p.native.Validate }),
		cmp.Or(s.deployed, s.bundled).gatekeeper.Validate,
		kyverno.CheckPolicy,
		s.each(func(p *policies) request.Stage { return p.kyverno.Validate }),
		s.each(func(p *policies) request.Stage { return p.native.NameForeign }),
		s.checkQuotas,
	}
}

// each runs an engine's stage for the bundle's policies, and then for the deployed ones.
func (s *server) each(stage func(*policies) request.Stage) request.Stage {
	return func(ctx context.Context, r *request.Request) {
		if stage(s.bundled)(ctx, r); s.deployed != nil {
			stage(s.deployed)(ctx, r)
		}
	}
}

// admit takes a decoded request through the stages. The API server stops at the first refusal; once
// the object is finished we go on, so that one run tells all that must change.
func (s *server) admit(ctx context.Context, r *request.Request) *request.Request {
	if r.Stored = s.withoutBatch; s.sync != nil {
		s.sync.requireForPod(r)
	}
	if r.GetObject() != nil && !r.Refused() {
		s.finish(r.WithWarnings(ctx, validation), r, s.mutating())
	}
	if !r.Refused() {
		for _, validate := range s.validating() {
			validate(ctx, r)
		}
		if s.sync != nil {
			s.sync.callWebhooks(ctx, r)
		}
	}
	return r
}

// finish lets the mutators, and then the kind's registry, finish and validate the object.
func (s *server) finish(ctx context.Context, r *request.Request, mutators []request.Stage) {
	if r.Mutate(ctx, mutators...); r.Refused() {
		return
	}
	// A policy may have moved the object.
	accessor, err := meta.Accessor(r.GetObject())
	if err == nil {
		expected := rest.ExpectedNamespaceForScope(r.GetNamespace(), r.Kind.Namespaced)
		err = rest.EnsureObjectNamespaceMatchesRequestNamespace(expected, accessor)
	}
	var prepared runtime.Object
	ctx = catalog.WithNamespaces(ctx, s.view.Namespace)
	if old := r.GetOldObject(); err == nil && old == nil {
		prepared, err = r.Kind.Create(ctx, r.GetObject())
	} else if err == nil {
		prepared, err = r.Kind.Update(ctx, r.GetObject(), old)
	}
	if err != nil {
		r.DenyFor(validation, err)
		r.BlameSchemaRules(validation)
		return
	}
	r.Replace(prepared)
}

// quotasOver returns the quotas that count a request's object.
func (s *server) quotasOver(r *request.Request) []quota.Quota {
	if !r.Kind.Namespaced {
		return nil
	}
	var counting []quota.Quota
	for _, object := range lookup.Typed[corev1.ResourceQuota](s.view.In(admission.QuotaKind, r.GetNamespace())...) {
		hard := object.Spec.Hard
		if s.awaitsStatus {
			hard = object.Status.Hard
		}
		if q, counts := quota.Over(r, object, hard); counts {
			counting = append(counting, q)
		}
	}
	return counting
}

// checkQuotas takes nothing to be used outside a sync. In one, a workload's children are counted
// all at once, by their controller.
func (s *server) checkQuotas(ctx context.Context, r *request.Request) {
	if s.sync != nil && r.MadeBy != nil {
		return
	}
	for _, q := range s.quotasOver(r) {
		var used corev1.ResourceList
		if s.sync != nil {
			used = s.sync.used(ctx, q, r)
		}
		q.Check(r, used, "")
	}
}
