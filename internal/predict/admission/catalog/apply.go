package catalog

import (
	"encoding/json"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/jsonmergepatch"
	"k8s.io/apimachinery/pkg/util/managedfields"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	kjson "sigs.k8s.io/json"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
)

// ApplyServerSide merges content into live, or into nothing, as a forced server-side apply by one
// field manager does: what that manager applied before and now leaves out is removed.
func (k *Kind) ApplyServerSide(live runtime.Object, content map[string]any) (runtime.Object, error) {
	converter, err := k.TypeConverter()
	if err != nil {
		return nil, err
	}
	newManager := managedfields.NewDefaultFieldManager
	if k.IsCustom() {
		newManager = managedfields.NewDefaultCRDFieldManager
	}
	convertor, defaulter := k.Types.GetObjectConvertor(), k.Types.GetObjectDefaulter()
	manager, err := newManager(converter, convertor, defaulter, k.Types.GetObjectCreater(), k.GVK, k.hub, "", nil)
	if err != nil {
		return nil, err
	}
	if live == nil {
		if live, err = k.Types.GetObjectCreater().New(k.GVK); err != nil {
			return nil, err
		}
		live.GetObjectKind().SetGroupVersionKind(k.GVK)
	}
	applied := &unstructured.Unstructured{Object: manifest.CloneMap(content)}
	return manager.Apply(live.DeepCopyObject(), applied, "deployer", true)
}

// CheckServerSide says why a server-side apply would refuse to create an object. With nothing to merge it
// into, only its structure can be at fault, so a sound one is spared the merge.
func (k *Kind) CheckServerSide(content map[string]any) error {
	sent := &unstructured.Unstructured{Object: content}
	converter, err := k.TypeConverter()
	if err == nil {
		_, err = converter.ObjectToTyped(sent)
	}
	if err != nil || sent.GetManagedFields() != nil {
		_, err = k.ApplyServerSide(nil, content)
	}
	return err
}

// ApplyClientSide patches live with the three-way difference that `kubectl apply` would send.
func (k *Kind) ApplyClientSide(live runtime.Object, previous, content map[string]any) (runtime.Object, error) {
	versioned, err := k.Versioned(live, k.GVK)
	if err != nil {
		return nil, err
	}
	var documents [3][]byte
	for i, value := range []any{previous, content, versioned} {
		if documents[i], err = json.Marshal(value); err != nil {
			return nil, err
		}
	}
	patched, err := k.threeWayMerge(documents[0], documents[1], documents[2], versioned)
	if err != nil {
		return nil, err
	}
	var merged map[string]any
	if err := kjson.UnmarshalCaseSensitivePreserveInts(patched, &merged); err != nil {
		return nil, err
	}
	return k.DecodeLeniently(merged)
}

func (k *Kind) threeWayMerge(original, modified, current []byte, example runtime.Object) ([]byte, error) {
	if k.IsCustom() {
		patch, err := jsonmergepatch.CreateThreeWayJSONMergePatch(original, modified, current)
		if err != nil {
			return nil, err
		}
		return jsonpatch.MergePatch(current, patch)
	}
	mergeKeys, err := strategicpatch.NewPatchMetaFromStruct(example)
	if err != nil {
		return nil, err
	}
	patch, err := strategicpatch.CreateThreeWayMergePatch(original, modified, current, mergeKeys, true)
	if err != nil {
		return nil, err
	}
	return strategicpatch.StrategicMergePatchUsingLookupPatchMeta(current, patch, mergeKeys)
}
