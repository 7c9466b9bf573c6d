package deployer

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/predict/admission"
	"github.com/signalbox-dev/signalbox/internal/predict/finding"
)

// record creates the Secret in which Helm keeps the release, beside that of an earlier one.
func (h *helmAction) record() []admission.Step {
	secret := h.Head.recordSecret(1, "pending-install")
	if h.action == Upgrade {
		h.Deployed = append(h.Deployed, h.Head.recordSecret(1, "deployed"))
		secret = h.Head.recordSecret(2, "pending-upgrade")
	}
	if size := h.Head.Helm.RecordBytes; size > maxRecordBytes {
		h.oppose(finding.Deny, "size", admission.NoObject, "Helm's record of the release packs to %d bytes, and "+
			"its %s holds %d; split the chart, or list large files in .helmignore", size, secret.Ref(), maxRecordBytes)
	}
	return []admission.Step{{Verb: admission.Create, Object: admission.NoObject, Sent: &secret}}
}

// StorageNamespace returns the namespace of a HelmRelease's records, and "" for any other environment.
func (s Settings) StorageNamespace() string {
	if s.Tool != HelmRelease {
		return ""
	}
	return cmp.Or(manifest.String(s.Declaration, "spec", "storageNamespace"), s.DeclarationKey().Namespace)
}

// recordSecret returns the Secret of one version of a release, less its content.
func (s Settings) recordSecret(version int, status string) manifest.Object {
	_, name, _ := strings.Cut(s.Helm.Release, "/")
	return manifest.Object{Content: map[string]any{
		"apiVersion": "v1", "kind": "Secret", "type": "helm.sh/release.v1", "data": map[string]any{"release": ""},
		"metadata": map[string]any{
			"name": fmt.Sprintf("sh.helm.release.v1.%s.v%d", name, version), "namespace": s.StorageNamespace(),
			"labels": map[string]any{"name": name, "owner": "helm", "status": status, "version": strconv.Itoa(version)},
		},
	}}
}

// atEarlierCommit returns a release's objects as they were deployed, with another commit in the chart's version.
func (h Helm) atEarlierCommit(objects []manifest.Object) []manifest.Object {
	if h.Commit == "" {
		return objects
	}
	earlier := strings.Repeat("e", len(h.Commit))
	for i := range objects {
		objects[i] = objects[i].Clone()
		manifest.MapLeaves(objects[i].Content, func(text string) any { return strings.ReplaceAll(text, h.Commit, earlier) })
	}
	return objects
}
