package deployer

import (
	"bytes"

	"github.com/signalbox-dev/signalbox/internal/manifest"
)

// LooksLikeManifest reports, without parsing, whether a file is meant to hold objects.
func LooksLikeManifest(data []byte) bool {
	return bytes.Contains(data, []byte("apiVersion")) && bytes.Contains(data, []byte("kind"))
}

// ReadObjects returns the objects of a file in a directory of manifests, where one that holds
// something else, such as Helm values, is passed over.
func ReadObjects(file string, data []byte) ([]manifest.Object, error) {
	objects, err := manifest.Parse(file, data)
	if err == nil {
		return objects, nil
	}
	if text, textErr := manifest.Text(data); textErr == nil && !(LooksLikeManifest(text) && bytes.Contains(text, []byte("metadata"))) {
		return nil, nil
	}
	return nil, err
}
