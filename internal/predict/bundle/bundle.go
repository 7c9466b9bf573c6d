// Package bundle reads a cluster's policies and the objects that they look up, from local paths or from
// one commit of the cluster's repository.
package bundle

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/predict/render"
)

// ErrEmpty marks a source that holds nothing that a bundle takes. Judging by it would pass everything.
var ErrEmpty = errors.New("no policies")

// Source says where a bundle was read. It converts to report.PolicySource.
type Source struct {
	Cluster  string
	RepoURL  string
	Path     string
	Revision string
	Commit   string
}

// Bundle is what a cluster holds before a release arrives. It never holds a Secret.
// Bundles are shared between checks: treat the objects as read-only.
type Bundle struct {
	Source  Source
	Objects []manifest.Object
	// Packed, if set, holds the objects instead.
	Packed *Packed
	// Digest is the same for the same objects from the same files, so it can key compiled policies.
	Digest string
	// Notes name what was found among the policies and left out.
	Notes []string
	// The rest are the operator's, where a server supplied the bundle.
	KubeVersion   string
	FeatureGates  string
	HelmVersion   render.HelmVersion
	FailOnRebuild bool
	Schemas       []render.Source
	DefaultChart  render.Source
	Observability map[string]any
}

// New returns the bundle of these objects.
func New(source Source, objects []manifest.Object) (Bundle, error) {
	hash := sha256.New()
	if err := json.NewEncoder(hash).Encode(objects); err != nil {
		return Bundle{}, fmt.Errorf("digest the policies: %w", err)
	}
	return Bundle{Source: source, Objects: objects, Digest: "sha256:" + hex.EncodeToString(hash.Sum(nil))}, nil
}
