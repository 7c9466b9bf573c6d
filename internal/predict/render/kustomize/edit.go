package kustomize

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"sigs.k8s.io/kustomize/api/types"

	"github.com/signalbox-dev/signalbox/internal/predict/render"
)

// edit changes a kustomization as `kustomize edit` would.
func edit(k *types.Kustomization, edits render.KustomizeEdits, isDir func(string) bool) error {
	k.Namespace = cmp.Or(edits.Namespace, k.Namespace)
	k.NamePrefix = cmp.Or(edits.NamePrefix, k.NamePrefix)
	k.NameSuffix = cmp.Or(edits.NameSuffix, k.NameSuffix)
	if len(edits.BuildMetadata) > 0 {
		k.BuildMetadata = edits.BuildMetadata
	}
	for _, image := range edits.Images {
		setImage(k, image)
	}
	for _, name := range slices.Sorted(maps.Keys(edits.Replicas)) {
		k.Replicas = slices.DeleteFunc(k.Replicas, func(r types.Replica) bool { return r.Name == name })
		k.Replicas = append(k.Replicas, types.Replica{Name: name, Count: edits.Replicas[name]})
	}
	for _, component := range edits.Components {
		if !slices.Contains(k.Components, component) && (!edits.IgnoreMissingComponents || isDir(component)) {
			k.Components = append(k.Components, component)
		}
	}
	var patches []types.Patch
	encoded, _ := json.Marshal(edits.Patches) // Strings and booleans always encode.
	if err := json.Unmarshal(encoded, &patches); err != nil {
		return fmt.Errorf("read the deployer's patches: %w", err)
	}
	k.Patches = append(k.Patches, patches...)
	return addMetadata(k, edits)
}

func setImage(k *types.Kustomization, image render.KustomizeImage) {
	index := slices.IndexFunc(k.Images, func(existing types.Image) bool { return existing.Name == image.Name })
	if index < 0 {
		index, k.Images = len(k.Images), append(k.Images, types.Image{Name: image.Name})
	}
	entry := &k.Images[index]
	set := func(field *string, value string, replace bool) {
		if replace && value != "*" {
			*field = value
		}
	}
	hasVersion := image.NewTag != "" || image.Digest != ""
	set(&entry.NewName, image.NewName, image.Replace || image.NewName != "")
	set(&entry.NewTag, image.NewTag, image.Replace || hasVersion)
	set(&entry.Digest, image.Digest, image.Replace || hasVersion)
}

func addMetadata(k *types.Kustomization, edits render.KustomizeEdits) error {
	err := addPairs(&k.CommonAnnotations, edits.Annotations, edits.ForceAnnotations, "forceCommonAnnotations")
	switch {
	case err != nil || len(edits.Labels) == 0:
		return err
	case edits.LabelWithoutSelector:
		k.Labels = append(k.Labels, types.Label{Pairs: edits.Labels, IncludeTemplates: edits.LabelTemplates})
		return nil
	}
	common := &k.CommonLabels //nolint:staticcheck // it is the field that deployers edit
	return addPairs(common, edits.Labels, edits.ForceLabels, "forceCommonLabels")
}

func addPairs(existing *map[string]string, added map[string]string, force bool, option string) error {
	for _, key := range slices.Sorted(maps.Keys(added)) {
		if _, taken := (*existing)[key]; taken && !force {
			return fmt.Errorf("sets %s already; remove it there or set %s", key, option)
		}
		if *existing == nil {
			*existing = map[string]string{}
		}
		(*existing)[key] = added[key]
	}
	return nil
}
