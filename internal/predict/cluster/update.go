package cluster

import (
	"context"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/kubernetes/pkg/apis/core"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/predict/admission"
	"github.com/signalbox-dev/signalbox/internal/predict/admission/catalog"
	"github.com/signalbox-dev/signalbox/internal/predict/admission/plugins"
	"github.com/signalbox-dev/signalbox/internal/predict/admission/request"
)

// isOnlyCreated reports whether the deployer never updates the object, or deletes it before it sends
// it again or when its update is refused.
func isOnlyCreated(object manifest.Object) bool {
	annotations := object.Annotations()
	return annotations[manifest.HelmHookAnnotation] != "" || annotations[manifest.ArgoHookAnnotation] != "" ||
		strings.EqualFold(annotations["kustomize.toolkit.fluxcd.io/force"], "enabled") ||
		strings.EqualFold(annotations["kustomize.toolkit.fluxcd.io/ssa"], "IfNotPresent") ||
		hasSyncOption(object, "Replace=true") || hasSyncOption(object, "Force=true") ||
		manifest.String(object.Content, "metadata", "name") == ""
}

// applyOf says how an object is sent: as its own sync options say, or else as its deployer does.
func (rel *release) applyOf(content map[string]any) admission.Apply {
	switch object := (manifest.Object{Content: content}); {
	case rel.batch.UpdateOnly || hasSyncOption(object, "Replace=true"):
		return ""
	case hasSyncOption(object, "ServerSideApply=true"):
		return admission.ServerSide
	case hasSyncOption(object, "ServerSideApply=false"):
		return admission.ClientSide
	}
	return rel.batch.Apply
}

func hasSyncOption(object manifest.Object, option string) bool {
	options := manifest.String(object.Content, "metadata", "annotations", manifest.ArgoOptionsAnnotation)
	return slices.Contains(strings.Split(strings.ReplaceAll(options, " ", ""), ","), option)
}

// update judges content as an update of previous. It returns nil if no cluster could hold previous,
// which leaves the create.
func (rel *release) update(ctx context.Context, chain *plugins.Chain, kind *catalog.Kind, previous manifest.Object, content map[string]any) *request.Request {
	if _, err := kind.Decode(content); err != nil {
		return refusedAtOnce(err)
	}
	previousKind, err := rel.view.Kinds.Kind(catalog.GVKOf(previous))
	if err != nil {
		return nil
	}
	before := rel.sent(previousKind, previous.Content)
	unchanged := reflect.DeepEqual(before, content) && kind.IsStoredWhole()
	// An object read from a cluster is already as the cluster holds it.
	isLive := rel.batch.UpdateOnly && manifest.String(before, "metadata", "uid") != "" && manifest.String(before, "metadata", "resourceVersion") != ""
	serverSide := !unchanged && !isLive && rel.applyOf(content) != admission.ClientSide
	old := rel.stored(ctx, chain, previousKind, before, serverSide, isLive)
	if old == nil {
		return nil
	}
	if err := kind.ReadBack(old); err != nil {
		return refusedAtOnce(err)
	}
	var object runtime.Object
	switch {
	case unchanged:
		object = old.DeepCopyObject()
	case isLive:
		object, err = kind.ApplyClientSide(old, lastApplied(before), content)
	case serverSide:
		object, err = kind.ApplyServerSide(old, content)
	default:
		object, err = kind.ApplyClientSide(old, before, content)
	}
	if err != nil {
		return refusedAtOnce(err)
	}
	// A manifest that names its resourceVersion keeps it, and conflicts as it would in the cluster.
	if accessor, err := meta.Accessor(object); err == nil && accessor.GetResourceVersion() == "" {
		accessor.SetResourceVersion(storedVersion)
	}
	return rel.admit(ctx, chain, request.New(kind, rel.view, rel.deployer, object, old))
}

const storedVersion = "1"

// lastApplied is what `kubectl apply` last sent for a live object; without it, nothing is removed.
func lastApplied(live map[string]any) map[string]any {
	text := manifest.String(live, "metadata", "annotations", core.LastAppliedConfigAnnotation)
	if objects, err := manifest.Parse("", []byte(text)); err == nil && len(objects) == 1 {
		return objects[0].Content
	}
	return map[string]any{}
}

// stored returns what the cluster holds after a create of content, or nil if that is invalid. No
// validating policy is asked: the object may be older than the policy.
func (rel *release) stored(ctx context.Context, chain *plugins.Chain, kind *catalog.Kind, content map[string]any, serverSide, isLive bool) runtime.Object {
	object, err := kind.DecodeLeniently(content)
	if err != nil {
		return nil
	}
	if serverSide {
		// If it could not be applied server-side it was created, and then nothing owns its fields.
		if applied, err := kind.ApplyServerSide(nil, content); err == nil {
			object = applied
		}
	}
	if isLive {
		return object
	}
	if accessor, err := meta.Accessor(object); err == nil {
		accessor.SetResourceVersion(storedVersion)
	}
	return rel.asCreated(ctx, chain, kind, object)
}

func (rel *release) asCreated(ctx context.Context, chain *plugins.Chain, kind *catalog.Kind, object runtime.Object) runtime.Object {
	// What a release deployed went through the policies; of a bare previous object we know only what it says.
	attempts := [][]request.Stage{{chain.Mutate, rel.native.Mutate, rel.kyverno.Mutate}, {chain.Mutate}, nil}
	if rel.batch.UpdateOnly {
		attempts = attempts[1:]
	}
	for _, stages := range attempts {
		r := request.New(kind, rel.view, rel.deployer, object.DeepCopyObject(), nil)
		if r.Mutate(ctx, stages...); !r.Refused() {
			prepare(ctx, r)
		}
		if r.Refused() {
			continue
		}
		rel.settle(r.GetObject())
		return r.GetObject()
	}
	return nil
}

// settle writes the status that controllers give a new object, where updates depend on it.
func (rel *release) settle(object runtime.Object) {
	switch typed := object.(type) {
	case *core.PersistentVolumeClaim:
		if !rel.batch.UpdateOnly {
			typed.Status.Phase = core.ClaimBound
		}
	case *apiextensions.CustomResourceDefinition:
		apiextensions.SetCRDCondition(typed, apiextensions.CustomResourceDefinitionCondition{Type: apiextensions.Established, Status: apiextensions.ConditionTrue})
	}
}
