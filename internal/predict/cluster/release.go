package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/signalbox-dev/signalbox/internal/predict/finding"

	"k8s.io/apiserver/pkg/authentication/serviceaccount"
	"k8s.io/apiserver/pkg/authentication/user"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/predict/admission"
	"github.com/signalbox-dev/signalbox/internal/predict/admission/catalog"
	"github.com/signalbox-dev/signalbox/internal/predict/admission/lookup"
	"github.com/signalbox-dev/signalbox/internal/predict/admission/plugins"
	"github.com/signalbox-dev/signalbox/internal/predict/admission/request"
)

// release is one batch on its way into the cluster.
type release struct {
	*cluster
	batch    admission.Batch
	view     *lookup.View
	deployer user.Info
	previous map[identity]manifest.Object
	// chain is for the release's own requests, and laterChain for those that its workloads cause.
	chain, laterChain func() (*plugins.Chain, error)
}

// identity is what makes two manifests the same object.
type identity struct {
	kind            admission.GroupKind
	namespace, name string
}

func (c *cluster) newRelease(batch admission.Batch) *release {
	batch.Namespace = cmp.Or(batch.Namespace, "default")
	view := c.bundled.WithSchemas(batch.Schemas).With(slices.Concat(batch.Neighbours, batch.Objects), batch.Namespace)
	r := &release{
		cluster: c, batch: batch, view: view, previous: map[identity]manifest.Object{},
		deployer:   impersonate(cmp.Or(batch.User.Name, admission.DefaultUser), batch.User.Groups...),
		chain:      sync.OnceValues(func() (*plugins.Chain, error) { return plugins.NewChain(view, false) }),
		laterChain: sync.OnceValues(func() (*plugins.Chain, error) { return plugins.NewChain(view, true) }),
	}
	for _, object := range batch.Previous {
		r.previous[r.identify(object)] = object
	}
	return r
}

// impersonate adds the groups that the API server adds to an impersonated user.
func impersonate(name string, groups ...string) user.Info {
	groups = slices.Clone(groups)
	if namespace, _, err := serviceaccount.SplitUsername(name); err == nil && len(groups) == 0 {
		groups = serviceaccount.MakeGroupNames(namespace)
	}
	implied := user.AllAuthenticated
	if name == user.Anonymous {
		implied = user.AllUnauthenticated
	}
	if !slices.Contains(groups, implied) && !slices.Contains(groups, user.AllUnauthenticated) {
		groups = append(groups, implied)
	}
	return &user.DefaultInfo{Name: name, Groups: groups}
}

func (rel *release) identify(object manifest.Object) identity {
	id := identity{kind: admission.KindOf(object), name: object.Name()}
	if mapping, served := rel.view.Kinds.Mapping(catalog.GVKOf(object)); mapping.Namespaced || !served {
		id.namespace = cmp.Or(object.Namespace(), rel.batch.Namespace)
	}
	return id
}

// judge answers for one object: its create, its update, and the pods that it would bring.
func (rel *release) judge(ctx context.Context, object manifest.Object) (admission.Resource, []finding.Finding) {
	resource := admission.Resource{APIVersion: object.APIVersion(), Kind: object.Kind(), Name: object.Name(), Namespace: rel.identify(object).namespace}
	var v verdict
	kind, err := rel.view.Kinds.Kind(catalog.GVKOf(object))
	if notServed := (*catalog.NotServedError)(nil); errors.As(err, &notServed) {
		v.general.Deny(request.Source{Policy: schemaStage, Rule: "api"}, notServed.Reason)
		err = nil
	} else if err == nil {
		if resource.Namespace = ""; kind.Namespaced {
			resource.Namespace = cmp.Or(object.Namespace(), rel.batch.Namespace)
		}
		err = request.Guard(func() error { return rel.judgeServed(ctx, &v, kind, object) })
	}
	// A cancelled evaluation looks like a policy's error, so nothing that was found can be trusted.
	if ctx.Err() != nil {
		v, err = verdict{}, context.Cause(ctx)
	}
	if err != nil {
		v.general.Fail(request.Source{Policy: engineStage}, err)
	}
	resource.Admitted = v.admitted()
	return resource, v.findings(rel.batch.WarnOnPods)
}

func (rel *release) judgeServed(ctx context.Context, v *verdict, kind *catalog.Kind, object manifest.Object) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	chain, err := rel.chain()
	if err != nil {
		return err
	}
	ctx = catalog.WithNamespaces(ctx, rel.view.Namespace)
	noteKind(&v.general, kind, object)
	content := rel.sent(kind, object.Content)
	previous, exists := rel.previous[rel.identify(object)]
	if exists && (rel.batch.UpdateOnly || !rel.batch.Recreate && !isOnlyCreated(object)) {
		if from := catalog.GVKOf(previous).Version; kind.ConvertsByWebhook && from != kind.GVK.Version {
			v.general.Undecided(request.Source{Policy: schemaStage, Rule: "api"}, true,
				fmt.Sprintf("the webhook that converts %s from %s to %s, to judge the update", kind.GVK.Kind, from, kind.GVK.Version))
		} else {
			v.update = rel.update(ctx, chain, kind, previous, content)
		}
	}
	if v.update == nil || !rel.batch.UpdateOnly {
		v.create = rel.create(ctx, chain, kind, content, rel.deployer, nil)
	}
	last := cmp.Or(v.update, v.create)
	if admitted := v.admitted(); admitted != nil && !*admitted {
		return nil
	}
	noteService(&v.general, last, object)
	rel.noteNamespace(&v.general, object, previous)
	v.pod, err = rel.judgePod(ctx, last)
	return err
}
