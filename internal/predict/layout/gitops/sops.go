package gitops

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/predict/layout/standin"
	"github.com/signalbox-dev/signalbox/internal/predict/render"
)

const (
	cipherPrefix = "ENC[AES256_GCM,"
	// dotenvPrefix starts the keys in which SOPS keeps its own data in a file of variables.
	dotenvPrefix = "sops_"
)

// IsEncrypted reports whether SOPS has encrypted an object, which it then signs.
func IsEncrypted(object manifest.Object) bool {
	return strings.HasPrefix(manifest.String(object.Content, "sops", "mac"), cipherPrefix)
}

// Unseal makes the environment's encrypted objects as the cluster would get them from a deployer that
// decrypts, with a stand-in for each value. What a Secret holds seldom bears on admission; what anything
// else holds might.
func (s *Site) Unseal() {
	s.Objects = s.unsealed(s.Objects)
}

func (s *Site) unsealed(objects []manifest.Object) []manifest.Object {
	return slices.DeleteFunc(objects, func(object manifest.Object) bool {
		switch {
		case IsEncrypted(object) && strings.HasPrefix(object.Kind(), cipherPrefix):
			s.undecided(object.File, "an object's kind is encrypted, so it is not checked; encrypt only data and stringData")
			return true
		case unsealObject(object, s.Variant):
			if s.Guessed = true; !object.Is("", "Secret") {
				s.undecided(object.File, object.Ref()+" is judged with stand-ins for its encrypted values")
			}
		}
		return false
	})
}

func (s *Site) undecided(file, message string) {
	s.Warn(render.Undecided("sops", message).At(file, 0))
}

// unsealObject reports whether it put in a stand-in.
func unsealObject(object manifest.Object, variant standin.Variant) (replaced bool) {
	if object.Is("", "Secret") {
		replaced = unsealSecret(object, variant)
	}
	return unseal(object.Content, variant) || replaced
}

// unsealSecret also deals with a Secret that is generated from encrypted files.
func unsealSecret(secret manifest.Object, variant standin.Variant) (replaced bool) {
	data := Data(secret)
	isSealed := IsEncrypted(secret) || strings.HasPrefix(data[dotenvPrefix+"mac"], cipherPrefix)
	for key, value := range data {
		field := "data"
		if manifest.Field(secret.Content, "stringData", key) != nil {
			field = "stringData"
		}
		standIn, isFile := unsealFile([]byte(value), variant)
		switch {
		case isFile:
		case isSealed && strings.HasPrefix(key, dotenvPrefix):
			delete(manifest.Map(secret.Content, field), key)
			continue
		case isSealed && strings.HasPrefix(value, cipherPrefix):
			standIn = SecretValue(key, variant.Encrypted())
		default:
			continue
		}
		if replaced = true; field == "data" {
			standIn = base64.StdEncoding.EncodeToString([]byte(standIn))
		}
		manifest.Set(secret.Content, standIn, field, key)
	}
	return replaced
}

// SecretValue makes of a stand-in what the API server accepts under a Secret's key.
func SecretValue(key, standIn string) string {
	if strings.HasPrefix(key, ".docker") {
		return fmt.Sprintf("{%q: {}}", standIn)
	}
	return standIn
}

// unsealFile returns a file that SOPS has encrypted with stand-ins for its values.
func unsealFile(data []byte, variant standin.Variant) (text string, isEncrypted bool) {
	if !bytes.Contains(data, []byte(cipherPrefix)) {
		return "", false
	}
	content, _ := manifest.Mapping("", data) // What does not parse is not SOPS's.
	if !unseal(content, variant) {
		return "", false
	}
	if whole, isBinary := content["data"].(string); isBinary && len(content) == 1 {
		return whole, true
	}
	encoded, _ := json.Marshal(content) // JSON values always encode.
	return string(encoded), true
}

// unseal replaces the values of an encrypted document, in place, by stand-ins of their type.
func unseal(content map[string]any, variant standin.Variant) (replaced bool) {
	if !IsEncrypted(manifest.Object{Content: content}) {
		return false
	}
	delete(content, "sops")
	manifest.MapLeaves(content, func(text string) any {
		if !strings.HasPrefix(text, cipherPrefix) {
			return text
		}
		switch replaced = true; {
		case strings.HasSuffix(text, "type:int]"), strings.HasSuffix(text, "type:float]"):
			return variant.Number()
		case strings.HasSuffix(text, "type:bool]"):
			return variant.Bool()
		}
		return variant.Encrypted()
	})
	return replaced
}

// Decrypted returns a layer of Helm values as a deployer that decrypts it would.
func (s *Site) Decrypted(layer render.Values) render.Values {
	if text, isEncrypted := unsealFile(layer.Data, s.Variant); isEncrypted {
		s.Guessed, layer.Data = true, []byte(text)
		s.undecided("", "the release is rendered with stand-ins for the encrypted values of "+layer.File)
	}
	return layer
}
