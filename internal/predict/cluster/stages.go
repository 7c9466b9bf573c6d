package cluster

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/apiserver/pkg/registry/rest"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/predict/admission"
	"github.com/signalbox-dev/signalbox/internal/predict/admission/catalog"
	"github.com/signalbox-dev/signalbox/internal/predict/admission/kyverno"
	"github.com/signalbox-dev/signalbox/internal/predict/admission/plugins"
	"github.com/signalbox-dev/signalbox/internal/predict/admission/request"
)

var (
	decoding   = request.Source{Policy: schemaStage, Rule: "decoding"}
	validation = request.Source{Policy: schemaStage, Rule: "validation"}
)

// sent returns the content as the deployer sends it. It shares all but its metadata with content.
func (rel *release) sent(kind *catalog.Kind, content map[string]any) map[string]any {
	metadata, isMap := content["metadata"].(map[string]any)
	if !isMap && content["metadata"] != nil {
		return content
	}
	content = maps.Clone(content)
	content["metadata"] = manifest.CloneMap(metadata)
	if !kind.Namespaced {
		delete(manifest.Map(content, "metadata"), "namespace")
	} else if namespace := metadata["namespace"]; namespace == nil || namespace == "" {
		manifest.Set(content, rel.batch.Namespace, "metadata", "namespace")
	}
	if rel.applyOf(content) == admission.ClientSide {
		addLastApplied(content)
	}
	return content
}

// addLastApplied adds the copy of an object that `kubectl apply` keeps in an annotation, but only
// where its size could get the object refused: no policy should have to quote it.
func addLastApplied(content map[string]any) {
	const nearAnnotationLimit = 128 << 10
	if encoded, err := json.Marshal(content); err == nil && len(encoded) > nearAnnotationLimit {
		manifest.Set(content, string(encoded), "metadata", "annotations", corev1.LastAppliedConfigAnnotation)
	}
}

// refusedAtOnce is a request that got no further than decoding.
func refusedAtOnce(err error) *request.Request {
	r := &request.Request{}
	r.Deny(decoding, err.Error())
	return r
}

// create judges a create. madeBy is nil unless it is that of a workload's pod.
func (rel *release) create(ctx context.Context, chain *plugins.Chain, kind *catalog.Kind, content map[string]any, sender user.Info, madeBy *request.Request) *request.Request {
	object, err := kind.Decode(content)
	if err == nil {
		err = checkSize(content)
	}
	if err == nil && madeBy == nil && rel.applyOf(content) == admission.ServerSide {
		// This refuses what a plain create does not, such as two env entries of one name.
		_, err = kind.ApplyServerSide(nil, content)
	}
	if err != nil {
		return refusedAtOnce(err)
	}
	if accessor, err := meta.Accessor(object); err == nil {
		rest.WipeObjectMetaSystemFields(accessor)
		// The API server writes these anew.
		accessor.SetManagedFields(nil)
	}
	r := request.New(kind, rel.view, sender, object, nil)
	r.MadeBy = madeBy
	return rel.admit(ctx, chain, r)
}

// admit takes a decoded request through the stages. The API server stops at the first refusal; once
// the object is finished we go on, so that one run tells all that must change.
func (rel *release) admit(ctx context.Context, chain *plugins.Chain, r *request.Request) *request.Request {
	r.Mutate(ctx, chain.Mutate, rel.native.Mutate, rel.kyverno.Mutate)
	if !r.Refused() {
		prepare(r.WithWarnings(ctx, validation), r)
	}
	if r.Refused() {
		return r
	}
	for _, validate := range []request.Stage{
		chain.Validate, rel.podSecurity.Validate, rel.native.Validate, kyverno.CheckPolicy, rel.kyverno.Validate, rel.native.NameForeign, chain.Quota,
	} {
		validate(ctx, r)
	}
	return r
}

// prepare lets the kind's registry finish and validate the object.
func prepare(ctx context.Context, r *request.Request) {
	// A policy may have moved the object.
	accessor, err := meta.Accessor(r.GetObject())
	if err == nil {
		err = rest.EnsureObjectNamespaceMatchesRequestNamespace(rest.ExpectedNamespaceForScope(r.GetNamespace(), r.Kind.Namespaced), accessor)
	}
	if err != nil {
		r.DenyFor(validation, err)
		return
	}
	var prepared runtime.Object
	if old := r.GetOldObject(); old == nil {
		prepared, err = r.Kind.Create(ctx, r.GetObject())
	} else {
		prepared, err = r.Kind.Update(ctx, r.GetObject(), old)
	}
	if err != nil {
		r.DenyFor(validation, err)
		return
	}
	r.Replace(prepared)
}

// checkSize applies the API server's limit on a request's body.
func checkSize(content map[string]any) error {
	const maxRequestBytes = 3 << 20
	if size := leastSize(content); size > maxRequestBytes {
		return fmt.Errorf("the request is too large: at least %d bytes, and the API server takes %d", size, maxRequestBytes)
	}
	return nil
}

// leastSize is a lower bound on a value's size as JSON, found without encoding it.
func leastSize(value any) int {
	size := 1
	switch typed := value.(type) {
	case string:
		size += len(typed) + 1
	case []any:
		for _, item := range typed {
			size += leastSize(item) + 1
		}
	case map[string]any:
		for key, item := range typed {
			size += len(`"":,`) + len(key) + leastSize(item)
		}
	}
	return size
}
