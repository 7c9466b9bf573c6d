package gitops

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"slices"
	"strings"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/predict/layout"
	"github.com/signalbox-dev/signalbox/internal/predict/render"
)

const cipherPrefix = "ENC[AES256_GCM,"

// IsEncrypted reports whether SOPS has encrypted any of an object.
func IsEncrypted(object manifest.Object) bool {
	return manifest.Field(object.Content, "sops", "mac") != nil || manifest.Field(object.Content, "sops", "version") != nil
}

// Unseal makes the environment's encrypted objects as the cluster would get them, with a stand-in
// for each value. What a Secret holds does not bear on admission; what anything else holds might.
func (s *Site) Unseal() {
	s.Objects = slices.DeleteFunc(s.Objects, func(object manifest.Object) bool {
		if !IsEncrypted(object) {
			return false
		}
		if strings.HasPrefix(object.Kind(), cipherPrefix) {
			s.undecided(object.File, "an object's kind is encrypted, so it is not checked; encrypt only data and stringData")
			return true
		}
		delete(object.Content, "sops")
		if object.Is("", "Secret") {
			unsealSecret(object)
		}
		if _, replaced := unseal(object.Content); replaced {
			s.undecided(object.File, object.Ref()+" is judged with stand-ins for its encrypted values")
		}
		return false
	})
}

func (s *Site) undecided(file, message string) {
	s.Warn(render.Undecided("sops", message).At(file, 0))
}

func unsealSecret(secret manifest.Object) {
	for field, encode := range map[string]func([]byte) string{
		"data": base64.StdEncoding.EncodeToString, "stringData": func(text []byte) string { return string(text) },
	} {
		for key, value := range manifest.StringMap(secret.Content, field) {
			standIn := layout.Encrypted
			if strings.HasPrefix(key, ".docker") {
				// The API server parses these.
				standIn = fmt.Sprintf("{%q: {}}", standIn)
			}
			if strings.HasPrefix(value, cipherPrefix) {
				manifest.Set(secret.Content, encode([]byte(standIn)), field, key)
			}
		}
	}
}

// unseal replaces encrypted values in place by stand-ins of their type.
func unseal(value any) (result any, replaced bool) {
	note := func(item any, changed bool) any {
		replaced = replaced || changed
		return item
	}
	switch typed := value.(type) {
	case map[string]any:
		for key, item := range typed {
			typed[key] = note(unseal(item))
		}
	case []any:
		for i, item := range typed {
			typed[i] = note(unseal(item))
		}
	case string:
		if strings.HasPrefix(typed, cipherPrefix) {
			return standIn(typed), true
		}
	}
	return value, replaced
}

func standIn(cipher string) any {
	switch {
	case strings.HasSuffix(cipher, "type:int]"), strings.HasSuffix(cipher, "type:float]"):
		return int64(1)
	case strings.HasSuffix(cipher, "type:bool]"):
		return false
	}
	return layout.Encrypted
}

// Values makes a layer of Helm values, with stand-ins for those that are encrypted.
func (s *Site) Values(name string, data []byte) render.Values {
	if string(data) == layout.Encrypted {
		s.undecided("", "the values of "+name+" are encrypted, so the release is rendered without them")
		return render.Values{File: name}
	}
	if bytes.Contains(data, []byte(cipherPrefix)) {
		if values, err := manifest.Mapping(name, data); err == nil && IsEncrypted(manifest.Object{Content: values}) {
			delete(values, "sops")
			unseal(values)
			s.undecided("", "the release is rendered with stand-ins for the encrypted values of "+name)
			return render.InlineValues(name, values)
		}
	}
	return render.Values{File: name, Data: data}
}

// Data returns what a ConfigMap or a Secret holds, with layout.Encrypted for each encrypted value.
func Data(object manifest.Object) map[string]string {
	data := manifest.StringMap(object.Content, "data")
	if object.Kind() == "Secret" {
		for key, value := range data {
			if decoded, err := base64.StdEncoding.DecodeString(value); err == nil {
				data[key] = string(decoded)
			}
		}
		for key, value := range manifest.StringMap(object.Content, "stringData") {
			data[key] = value
		}
	}
	for key, value := range data {
		if strings.HasPrefix(value, cipherPrefix) {
			data[key] = layout.Encrypted
		}
	}
	return data
}
