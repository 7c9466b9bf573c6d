package helm

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"hash"
	"maps"
	"path"
	"slices"
	"strings"

	chart "helm.sh/helm/v4/pkg/chart/v2"
	helmrelease "helm.sh/helm/v4/pkg/release/v1"

	"github.com/signalbox-dev/signalbox/internal/predict/render"
)

// smallRecord is a size of files and manifests that cannot pack to more than a Secret holds.
const smallRecord = 512 << 10

// record describes the release that Helm would store. whole is the chart with all its dependencies.
func (r *release) record(whole *chart.Chart, files map[string]string) *render.Record {
	record := &render.Record{Name: whole.Name(), Version: whole.Metadata.Version, CRDs: r.crds, Bytes: r.packedSize(files)}
	digest := sha256.New()
	survey(whole, digest, record)
	record.Digest = fmt.Sprintf("%x", digest.Sum(nil))
	return record
}

// survey digests what a chart and its dependencies render from, and notes what their templates ask for.
func survey(c *chart.Chart, digest hash.Hash, record *render.Record) {
	_ = json.NewEncoder(digest).Encode(c.Values) // Values were read as JSON.
	for _, template := range c.Templates {
		mentions := func(word string) bool { return bytes.Contains(template.Data, []byte(word)) }
		record.TellsUpgrades = record.TellsUpgrades ||
			slices.ContainsFunc([]string{".IsUpgrade", ".IsInstall", ".Revision"}, mentions)
		record.LooksUp = record.LooksUp || mentions("lookup ")
	}
	for _, file := range slices.Concat(c.Templates, c.Files) {
		// Texts for people, and the values of other releases, are only packed along.
		if path.Ext(file.Name) != ".md" && !strings.HasPrefix(file.Name, "values") {
			_, _ = fmt.Fprintf(digest, "%s %d %s", file.Name, len(file.Data), file.Data)
		}
	}
	for _, dependency := range c.Dependencies() {
		survey(dependency, digest, record)
	}
}

// packedSize encodes a release as Helm's storage does, or returns 0 for one that is far from its limit.
func (r *release) packedSize(files map[string]string) int {
	var manifests strings.Builder
	for _, name := range slices.Sorted(maps.Keys(files)) {
		fmt.Fprintf(&manifests, "---\n# Source: %s\n%s\n", name, files[name])
	}
	size := manifests.Len() + len(r.chart.Schema)
	for _, file := range slices.Concat(r.chart.Templates, r.chart.Files) {
		size += len(file.Data)
	}
	for _, layer := range r.Values {
		size += len(layer.Data)
	}
	if size < smallRecord {
		return 0
	}
	var packed bytes.Buffer
	packer, _ := gzip.NewWriterLevel(&packed, gzip.BestCompression) // The level is valid.
	stored := helmrelease.Release{Name: r.ReleaseName, Chart: r.chart, Config: r.overrides, Manifest: manifests.String()}
	_ = json.NewEncoder(packer).Encode(stored) // A chart was read from such values.
	_ = packer.Close()
	return base64.StdEncoding.EncodedLen(packed.Len())
}
