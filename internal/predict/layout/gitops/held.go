package gitops

import (
	"cmp"
	"encoding/base64"
	"maps"
	"slices"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/predict/layout/standin"
	"github.com/signalbox-dev/signalbox/internal/text/lazy"
)

// Held is an object that a cluster holds, as far as the repository tells.
type Held struct {
	manifest.Object
	// Twin is its content with other stand-ins, if it has any.
	Twin map[string]any
	// Maker names what fills it in on the cluster, if anything does.
	Maker string
	// Open says that not even its keys are known.
	Open bool
}

// In returns the object as a variant has it.
func (h Held) In(variant standin.Variant) manifest.Object {
	object := h.Object
	if variant == standin.Second && len(h.Twin) > 0 {
		object.Content = h.Twin
	}
	return object
}

// Written returns what the cluster holds once someone has decrypted and applied an object of a file.
func Written(object manifest.Object) Held {
	first, second := object.Clone(), object.Clone()
	if !unsealObject(first, standin.First) {
		return Held{Object: object}
	}
	unsealObject(second, standin.Second)
	return Held{Object: first, Twin: second.Content}
}

// Data returns what a ConfigMap or a Secret holds.
func Data(object manifest.Object) map[string]string {
	data := manifest.StringMap(object.Content, "data")
	if object.Kind() == "Secret" {
		for key, value := range data {
			if decoded, err := base64.StdEncoding.DecodeString(value); err == nil {
				data[key] = string(decoded)
			}
		}
		maps.Copy(data, manifest.StringMap(object.Content, "stringData"))
	}
	return data
}

// Filled returns the Secret or ConfigMap that a controller makes of an object, or else the object.
func (h Held) Filled() Held {
	spec := manifest.Map(h.Content, "spec")
	switch {
	case h.Is("external-secrets.io", "ExternalSecret"):
		return h.making(manifest.String(spec, "target", "name"), externalData(spec))
	case h.Is("bitnami.com", "SealedSecret"):
		data := manifest.StringMap(spec, "template", "data")
		for key := range manifest.Map(spec, "encryptedData") {
			data[key] = anyValue
		}
		return h.making("", data)
	case h.Is("onepassword.com", "OnePasswordItem"):
		return h.making("", nil)
	case h.Group() == "secrets.hashicorp.com" && spec["destination"] != nil:
		return h.making(manifest.String(spec, "destination", "name"), nil)
	case h.Group() == "" && len(Data(h.Object)) == 0 && slices.ContainsFunc(copyAnnotations(), h.isAnnotated):
		h.Maker, h.Open = "a controller that copies it", true
	}
	return h
}

func copyAnnotations() []string {
	return []string{
		"fluxcd.controlplane.io/copyFrom", "reflector.v1.k8s.emberstack.com/reflects",
		"replicator.v1.mittwald.de/replicate-from",
	}
}

func (h Held) isAnnotated(key string) bool {
	return manifest.String(h.Content, "metadata", "annotations", key) != ""
}

// anyValue is a template that yields what only the cluster knows.
const anyValue = "{{}}"

var templateAction = lazy.Regexp(`(?s)\{\{.*?\}\}`)

// externalData returns a template for each key of an ExternalSecret's target, or nil if they are not known.
func externalData(spec map[string]any) map[string]string {
	template := manifest.Map(spec, "target", "template")
	data := manifest.StringMap(template, "data")
	keepsFetched := len(data) == 0 || template["mergePolicy"] == "Merge"
	addsToAnother := manifest.String(spec, "target", "creationPolicy") == "Merge"
	if addsToAnother || template["templateFrom"] != nil || keepsFetched && spec["dataFrom"] != nil {
		return nil
	}
	for _, entry := range manifest.Maps(spec, "data") {
		if key := manifest.String(entry, "secretKey"); keepsFetched && data[key] == "" {
			data[key] = anyValue
		}
	}
	return data
}

func (h Held) making(name string, templates map[string]string) Held {
	content := func(variant standin.Variant) map[string]any {
		data := map[string]any{}
		for key, text := range templates {
			data[key] = templateAction().ReplaceAllLiteralString(text, variant.Text(key))
		}
		metadata := map[string]any{"name": cmp.Or(name, h.Name()), "namespace": h.Namespace()}
		return map[string]any{"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "stringData": data}
	}
	secret := manifest.Object{Content: content(standin.First), File: h.File, Line: h.Line}
	return Held{Object: secret, Twin: content(standin.Second), Maker: "the " + h.Ref(), Open: len(templates) == 0}
}
