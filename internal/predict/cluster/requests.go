package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apiserver/pkg/authentication/serviceaccount"
	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/apiserver/pkg/registry/rest"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/predict/admission"
	"github.com/signalbox-dev/signalbox/internal/predict/admission/catalog"
	"github.com/signalbox-dev/signalbox/internal/predict/admission/request"
)

// storedVersion is the resourceVersion of every stored object.
const storedVersion = "1"

// sending is an object on its way to the API server.
type sending struct {
	kind    *catalog.Kind
	content map[string]any
	sender  user.Info
	apply   admission.Apply
	// strict refuses unknown fields, as server-side apply does in any case.
	strict bool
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

// placed returns content in a namespace, or in none. It shares all but its metadata with content.
func placed(content map[string]any, namespace string) map[string]any {
	metadata, isMap := content["metadata"].(map[string]any)
	content = maps.Clone(content)
	if !isMap && content["metadata"] != nil {
		return content
	}
	content["metadata"] = manifest.CloneMap(metadata)
	if namespace == "" {
		delete(manifest.Map(content, "metadata"), "namespace")
	} else if written := metadata["namespace"]; written == nil || written == "" {
		manifest.Set(content, namespace, "metadata", "namespace")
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

// unknownFields returns what is wrong with an object, if decoding it failed only for being strict.
func unknownFields(err error) []error {
	if strict, isStrict := runtime.AsStrictDecodingError(errors.Unwrap(err)); isStrict {
		return strict.Errors()
	}
	return nil
}

func warnOfDropped(answer *request.Answer, unknown []error) {
	for _, cause := range unknown {
		_, quoted, _ := strings.Cut(cause.Error(), `"`)
		answer.Violation(decoding, false, cause.Error()+" is dropped in silence, or refused by a deployer that is "+
			"strict; correct or remove it", strings.TrimSuffix(quoted, `"`))
	}
}

// decode warns of the fields that it drops.
func (w sending) decode(answer *request.Answer) (runtime.Object, error) {
	if err := checkRequestSize(w.content); err != nil {
		return nil, err
	}
	object, err := w.kind.Decode(w.content)
	if unknown := unknownFields(err); len(unknown) > 0 && !w.strict && w.apply != admission.ServerSide {
		warnOfDropped(answer, unknown)
		return w.kind.DecodeLeniently(w.content)
	}
	return object, err
}

// refusedAtOnce is a request that got no further than decoding.
func refusedAtOnce(err error) *request.Request {
	r := &request.Request{}
	r.Deny(decoding, err.Error())
	return r
}

// create judges a create. madeBy is nil unless a workload's controller sends it.
func (s *server) create(ctx context.Context, w sending, madeBy *request.Request) *request.Request {
	var read request.Answer
	object, err := w.decode(&read)
	if err == nil && w.apply == admission.ServerSide {
		// This refuses what a plain create does not, such as two env entries of one name.
		err = w.kind.CheckServerSide(w.content)
		if err == nil && w.kind.IsCustom() && holdsNull(w.content) {
			// Decoding drops the nulls that a merge keeps, and validation then meets.
			object, err = w.kind.ApplyServerSide(nil, w.content)
		}
	}
	if err != nil {
		return refusedAtOnce(err)
	}
	if accessor, err := meta.Accessor(object); err == nil {
		if w.apply == admission.ServerSide && accessor.GetUID() != "" {
			// Alone, the uid may be that of the live object. With a version it conflicts with that too.
			read.Violation(decoding, accessor.GetResourceVersion() != "",
				"server-side apply cannot create an object that has a uid; remove that and resourceVersion", "metadata.uid")
		}
		rest.WipeObjectMetaSystemFields(accessor)
		// The API server writes these anew.
		accessor.SetManagedFields(nil)
	}
	r := request.New(w.kind, s.view, w.sender, object, nil)
	r.Answer, r.MadeBy = read, madeBy
	return s.admit(ctx, r)
}

func holdsNull(value any) bool {
	if fields, isMap := value.(map[string]any); isMap {
		value = slices.AppendSeq([]any{}, maps.Values(fields))
	}
	items, _ := value.([]any)
	return value == nil || slices.ContainsFunc(items, holdsNull)
}

// merge makes the new object of an update from the old one and from what is sent, decoded.
type merge func(old, sent runtime.Object) (runtime.Object, error)

func keepOld(old, _ runtime.Object) (runtime.Object, error) { return old.DeepCopyObject(), nil }

func replaceOld(_, sent runtime.Object) (runtime.Object, error) { return sent, nil }

func (w sending) serverSide(old, _ runtime.Object) (runtime.Object, error) {
	return w.kind.ApplyServerSide(old, w.content)
}

// threeWay removes what was last sent and is not now.
func (w sending) threeWay(last map[string]any) merge {
	return func(old, _ runtime.Object) (runtime.Object, error) {
		return w.kind.ApplyClientSide(old, last, w.content)
	}
}

// update judges an update of a stored object, which it leaves as it is.
func (s *server) update(ctx context.Context, w sending, stored runtime.Object, merged merge) *request.Request {
	var read request.Answer
	old := stored.DeepCopyObject()
	object, err := w.decode(&read)
	if err == nil {
		err = w.kind.ReadBack(old)
	}
	if err == nil {
		object, err = merged(old, object)
	}
	if err != nil {
		return refusedAtOnce(err)
	}
	// A manifest that names its resourceVersion keeps it, and conflicts as it would in the cluster.
	if accessor, err := meta.Accessor(object); err == nil && accessor.GetResourceVersion() == "" {
		accessor.SetResourceVersion(storedVersion)
	}
	r := request.New(w.kind, s.view, w.sender, object, old)
	r.Answer = read
	return s.admit(ctx, r)
}

// stored returns what the cluster holds after a create, or nil if that is invalid. No validating policy
// is asked, and mutators that refuse are left out, from the last on: the object may be older than they.
func (s *server) stored(ctx context.Context, w sending, mutators []request.Stage) runtime.Object {
	object, err := w.kind.DecodeLeniently(w.content)
	if err != nil {
		return nil
	}
	if w.apply == admission.ServerSide {
		// If it could not be applied server-side it was created, and then nothing owns its fields.
		if applied, err := w.kind.ApplyServerSide(nil, w.content); err == nil {
			object = applied
		}
	}
	for _, count := range slices.Compact([]int{len(mutators), min(len(mutators), 1), 0}) {
		r := request.New(w.kind, s.view, w.sender, object.DeepCopyObject(), nil)
		if s.finish(ctx, r, mutators[:count]); !r.Refused() {
			return asStored(r.GetObject())
		}
	}
	return nil
}

// asStored writes into an object what storage and controllers give it, where updates depend on that.
func asStored(object runtime.Object) runtime.Object {
	if accessor, err := meta.Accessor(object); err == nil {
		accessor.SetResourceVersion(storedVersion)
	}
	if definition, is := object.(*apiextensions.CustomResourceDefinition); is {
		apiextensions.SetCRDCondition(definition, apiextensions.CustomResourceDefinitionCondition{
			Type: apiextensions.Established, Status: apiextensions.ConditionTrue,
		})
	}
	return object
}
