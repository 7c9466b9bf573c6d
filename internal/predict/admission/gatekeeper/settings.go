package gatekeeper

import (
	"slices"

	configv1alpha1 "github.com/open-policy-agent/gatekeeper/v3/apis/config/v1alpha1"
	"github.com/open-policy-agent/gatekeeper/v3/pkg/controller/config/process"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/predict/admission"
	"github.com/signalbox-dev/signalbox/internal/predict/admission/request"
)

// configName is the name of the one Config that Gatekeeper reads.
const configName = "config"

// settings is what the Config and the SyncSets say.
type settings struct {
	// excluder is nil if there is no Config.
	excluder *process.Excluder
	synced   []admission.SyncedKind
	// knowsSynced is false if nothing tells whether the cluster has either.
	knowsSynced bool
}

func (s *settings) add(object manifest.Object) error {
	if admission.KindOf(object) == admission.GatekeeperConfigKind {
		var spec configv1alpha1.ConfigSpec
		if err := manifest.Decode(manifest.Map(object.Content, "spec"), &spec); err != nil {
			return err
		}
		s.excluder = process.New()
		s.excluder.Add(spec.Match)
	}
	s.knowsSynced = true
	for _, kind := range admission.SyncedBy(object) {
		if !slices.Contains(s.synced, kind) {
			s.synced = append(s.synced, kind)
		}
	}
	return nil
}

func (s *settings) excludes(from process.Process, namespace string) bool {
	if s.excluder == nil {
		return false
	}
	object := &unstructured.Unstructured{}
	object.SetNamespace(namespace)
	excluded, err := s.excluder.IsNamespaceExcluded(from, object)
	return excluded && err == nil
}

// excludesRequest relies on the request for a Namespace being in that namespace.
func (s *settings) excludesRequest(from process.Process, r *request.Request) bool {
	return s.excludes(from, r.GetNamespace())
}
