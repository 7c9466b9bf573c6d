package kustomize

import (
	"cmp"
	"encoding/base64"
	"maps"
	"path"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/types"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
)

// The annotations by which a plugin's object asks to be treated as a generator's would.
const (
	behaviorAnnotation  = "kustomize.config.k8s.io/behavior"
	needsHashAnnotation = "kustomize.config.k8s.io/needs-hash"
)

// sealed is a value that only the deployer can decrypt, as SOPS writes one.
const sealed = "ENC[AES256_GCM,data:,iv:,tag:,type:str]"

// ksopsConfig is a generator that decrypts files with SOPS.
type ksopsConfig struct {
	Files      []string `json:"files"`
	SecretFrom []struct {
		Metadata    map[string]any `json:"metadata"`
		Type        string         `json:"type"`
		Files       []string       `json:"files"`
		BinaryFiles []string       `json:"binaryFiles"`
		Envs        []string       `json:"envs"`
	} `json:"secretFrom"`
}

// ksops adds the objects that the generator would, with their values still encrypted. No key is at
// hand, and the deployer's reader puts stand-ins in their place.
func (s *survey) ksops(owner string, k *types.Kustomization, config ksopsConfig) {
	s.output.Decrypts = true
	for _, name := range config.Files {
		file, data := s.read(owner, &name)
		objects, err := manifest.Parse(file, data)
		s.keep(err)
		for _, object := range objects {
			s.decrypted(owner, k, object, file)
		}
	}
	for _, from := range config.SecretFrom {
		data := map[string]any{}
		for _, source := range slices.Concat(from.Files, from.BinaryFiles) {
			key, name, keyed := strings.Cut(source, "=")
			if !keyed {
				key, name = path.Base(source), source
			}
			s.read(owner, &name)
			data[key] = sealed
		}
		for _, name := range from.Envs {
			_, text := s.read(owner, &name)
			for line := range strings.Lines(string(text)) {
				key, _, isPair := strings.Cut(strings.TrimSpace(line), "=")
				if isPair && !strings.HasPrefix(key, "#") && !strings.HasPrefix(key, "sops_") {
					data[key] = sealed
				}
			}
		}
		s.decrypted(owner, k, manifest.Object{Content: map[string]any{
			"apiVersion": "v1", "kind": "Secret", "metadata": from.Metadata, "type": cmp.Or(from.Type, "Opaque"),
			"stringData": data, "sops": map[string]any{"mac": sealed},
		}}, owner)
	}
}

// decrypted adds an object as a generator does: it may merge into another, and take a hash in its name.
func (s *survey) decrypted(owner string, k *types.Kustomization, object manifest.Object, from string) {
	annotations := object.Annotations()
	behavior, needsHash := annotations[behaviorAnnotation], annotations[needsHashAnnotation] == "true"
	for _, key := range []string{behaviorAnnotation, needsHashAnnotation} {
		delete(annotations, key)
		delete(manifest.Map(object.Content, "metadata", "annotations"), key)
	}
	if !object.Is("", "Secret") && !object.Is("", "ConfigMap") || behavior == "" && !needsHash {
		s.generated(owner, k, object, from)
		return
	}
	generator := types.SecretArgs{Type: manifest.String(object.Content, "type"), GeneratorArgs: types.GeneratorArgs{
		Name: object.Name(), Namespace: object.Namespace(), Behavior: behavior,
		Options: &types.GeneratorOptions{
			Labels: object.Labels(), Annotations: annotations, DisableNameSuffixHash: !needsHash,
		},
	}}
	values := manifest.StringMap(object.Content, "data")
	maps.Copy(values, manifest.StringMap(object.Content, "stringData"))
	for _, key := range slices.Sorted(maps.Keys(values)) {
		generator.LiteralSources = append(generator.LiteralSources, key+"="+values[key])
	}
	if object.Kind() == "ConfigMap" {
		k.ConfigMapGenerator = append(k.ConfigMapGenerator, types.ConfigMapArgs{GeneratorArgs: generator.GeneratorArgs})
		return
	}
	k.SecretGenerator = append(k.SecretGenerator, generator)
}

// reseal marks as encrypted what Kustomize made from encrypted values, which in a Secret it has encoded.
func reseal(objects []manifest.Object) {
	for _, object := range objects {
		if !object.Is("", "Secret") && !object.Is("", "ConfigMap") {
			continue
		}
		for key, value := range manifest.StringMap(object.Content, "data") {
			if text, err := base64.StdEncoding.DecodeString(value); err == nil && object.Kind() == "Secret" {
				value = string(text)
			}
			if strings.HasPrefix(value, "ENC[") {
				manifest.Set(object.Content, value, "data", key)
				manifest.Set(object.Content, sealed, "sops", "mac")
			}
		}
	}
}
