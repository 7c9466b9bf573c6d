package gatekeeper

import (
	"strings"

	"github.com/open-policy-agent/frameworks/constraint/pkg/apis/templates/v1beta1"
	configv1alpha1 "github.com/open-policy-agent/gatekeeper/v3/apis/config/v1alpha1"
	expansionapi "github.com/open-policy-agent/gatekeeper/v3/apis/expansion/unversioned"
	"github.com/open-policy-agent/gatekeeper/v3/apis/mutations/unversioned"
	syncsetv1alpha1 "github.com/open-policy-agent/gatekeeper/v3/apis/syncset/v1alpha1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/predict/admission"
	"github.com/signalbox-dev/signalbox/internal/predict/kinds"
)

// Definition returns the CRD of one of Gatekeeper's kinds, made from its Go type. It is a catalog.Installed.
func Definition(kind schema.GroupKind) (manifest.Object, bool) {
	plural, versions := strings.ToLower(kind.Kind), []string{"v1", "v1beta1", "v1alpha1"}
	var spec map[string]any
	switch admission.GroupKind(kind) {
	case admission.TemplateKind:
		spec, plural = kinds.SchemaOf[v1beta1.ConstraintTemplateSpec](), plural+"s"
	case admission.AssignKind:
		spec = kinds.SchemaOf[unversioned.AssignSpec]()
	case admission.AssignMetadataKind:
		spec = kinds.SchemaOf[unversioned.AssignMetadataSpec]()
	case admission.ModifySetKind:
		spec = kinds.SchemaOf[unversioned.ModifySetSpec]()
	case admission.AssignImageKind:
		spec, versions = kinds.SchemaOf[unversioned.AssignImageSpec](), versions[2:]
	case admission.ExpansionKind:
		spec, versions = kinds.SchemaOf[expansionapi.ExpansionTemplateSpec](), versions[1:]
	case admission.GatekeeperConfigKind:
		spec, versions, plural = kinds.SchemaOf[configv1alpha1.ConfigSpec](), versions[2:], plural+"s"
	case admission.SyncSetKind:
		spec, versions, plural = kinds.SchemaOf[syncsetv1alpha1.SyncSetSpec](), versions[2:], plural+"s"
	default:
		return manifest.Object{}, false
	}
	schemas := map[string]map[string]any{}
	for _, version := range versions {
		status := map[string]any{"type": "object", "x-kubernetes-preserve-unknown-fields": true}
		schemas[version] = map[string]any{"type": "object", "properties": map[string]any{"spec": spec, "status": status}}
	}
	crd := kinds.CRD(kind, admission.GroupKind(kind) == admission.GatekeeperConfigKind, versions[0], schemas)
	manifest.Set(crd.Content, plural, "spec", "names", "plural")
	manifest.Set(crd.Content, plural+"."+kind.Group, "metadata", "name")
	return crd, true
}
