package admission

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
)

// Key is what makes two manifests the same object of a cluster.
type Key struct {
	GroupKind
	// Namespace is empty for a cluster-scoped object. Name is empty if the API server generates it.
	Namespace, Name string
}

// String names the object as messages do, such as "ServiceAccount shop/reader".
func (k Key) String() string { return k.Kind + " " + path.Join(k.Namespace, k.Name) }

const rbacGroup = "rbac.authorization.k8s.io"

// Kinds that other objects need.
var (
	NamespaceKind          = GroupKind{"", "Namespace"}
	ConfigMapKind          = GroupKind{"", "ConfigMap"}
	SecretKind             = GroupKind{"", "Secret"}
	ServiceKind            = GroupKind{"", "Service"}
	ServiceAccountKind     = GroupKind{"", "ServiceAccount"}
	ClaimKind              = GroupKind{"", "PersistentVolumeClaim"}
	LimitRangeKind         = GroupKind{"", "LimitRange"}
	QuotaKind              = GroupKind{"", "ResourceQuota"}
	DeploymentKind         = GroupKind{"apps", "Deployment"}
	DefinitionKind         = GroupKind{"apiextensions.k8s.io", "CustomResourceDefinition"}
	CompositeKind          = GroupKind{"apiextensions.crossplane.io", "CompositeResourceDefinition"}
	APIServiceKind         = GroupKind{"apiregistration.k8s.io", "APIService"}
	PriorityClassKind      = GroupKind{"scheduling.k8s.io", "PriorityClass"}
	RuntimeClassKind       = GroupKind{"node.k8s.io", "RuntimeClass"}
	StorageClassKind       = GroupKind{"storage.k8s.io", "StorageClass"}
	IngressKind            = GroupKind{"networking.k8s.io", "Ingress"}
	IngressClassKind       = GroupKind{"networking.k8s.io", "IngressClass"}
	RoleKind               = GroupKind{rbacGroup, "Role"}
	RoleBindingKind        = GroupKind{rbacGroup, "RoleBinding"}
	ClusterRoleKind        = GroupKind{rbacGroup, "ClusterRole"}
	ClusterRoleBindingKind = GroupKind{rbacGroup, "ClusterRoleBinding"}
	RolloutKind            = GroupKind{"argoproj.io", "Rollout"}
	ProjectKind            = GroupKind{"argoproj.io", "AppProject"}
)

// NamespaceKey returns the key of a Namespace.
func NamespaceKey(name string) Key { return Key{GroupKind: NamespaceKind, Name: name} }

// clusterWide lists, by group, the cluster-scoped kinds that need no definition to be known as such,
// whatever their names suggest.
var clusterWide = map[string][]string{
	"":                             {"Namespace", "Node", "PersistentVolume"},
	"apiextensions.k8s.io":         {"CustomResourceDefinition"},
	"apiregistration.k8s.io":       {"APIService"},
	"apiextensions.crossplane.io":  {"CompositeResourceDefinition"},
	"certificates.k8s.io":          {"CertificateSigningRequest"},
	"flowcontrol.apiserver.k8s.io": {"FlowSchema", "PriorityLevelConfiguration"},
	"networking.k8s.io":            {"IngressClass", "IPAddress", "ServiceCIDR"},
	"node.k8s.io":                  {"RuntimeClass"},
	"resource.k8s.io":              {"DeviceClass", "ResourceSlice"},
	"scheduling.k8s.io":            {"PriorityClass"},
	"storage.k8s.io": {
		"CSIDriver", "CSINode", "StorageClass", "VolumeAttachment", "VolumeAttributesClass",
	},
	KyvernoCELGroup: {
		"DeletingPolicy", "GeneratingPolicy", "ImageValidatingPolicy", "MutatingPolicy", "ValidatingPolicy",
	},
}

// Scopes tells cluster-scoped kinds from others without asking a cluster. It holds, by apiGroup/Kind,
// whether each custom kind with a known definition is cluster-scoped; any other is guessed.
type Scopes map[string]bool

// Learn notes the scope of the kinds that an object defines.
func (s Scopes) Learn(object manifest.Object) {
	for i, kind := range DefinedBy(object) {
		scope := manifest.String(object.Content, "spec", "scope")
		s[kind.String()] = i == 0 && (strings.HasSuffix(scope, "Cluster") || scope == "" && KindOf(object) == CompositeKind)
	}
}

// IsClusterWide reports whether objects of the kind have no namespace.
func (s Scopes) IsClusterWide(kind GroupKind) bool {
	if len(s) > 0 && !kind.IsBuiltIn() && kind.Group != ConstraintGroup {
		if wide, known := s[kind.String()]; known {
			return wide
		}
	}
	soundsSo := strings.HasPrefix(kind.Kind, "Cluster") && kind.Kind != "Cluster" || strings.HasSuffix(kind.Kind, "Class")
	return soundsSo || kind.Group == NativeGroup || kind.IsGatekeeperWide() ||
		slices.Contains(clusterWide[kind.Group], kind.Kind)
}

// Key returns the key of an object that goes to namespace if it names none.
func (s Scopes) Key(object manifest.Object, namespace string) Key {
	key := Key{GroupKind: KindOf(object), Name: manifest.String(object.Content, "metadata", "name")}
	if !s.IsClusterWide(key.GroupKind) {
		key.Namespace = cmp.Or(object.Namespace(), namespace, "default")
	}
	return key
}

// String returns the kind as apiGroup/Kind.
func (k GroupKind) String() string { return k.Group + "/" + k.Kind }

// IsBuiltIn reports whether the kind is surely none that a CRD defines.
func (k GroupKind) IsBuiltIn() bool {
	return !strings.Contains(k.Group, ".") || k.Group == rbacGroup || k.Group == NativeGroup ||
		strings.HasSuffix(k.Group, ".k8s.io") && clusterWide[k.Group] != nil
}

// DefinedBy returns the kinds that a CRD, a Crossplane XRD or a ConstraintTemplate defines, and none for
// any other object.
func DefinedBy(object manifest.Object) []GroupKind {
	if KindOf(object) == TemplateKind {
		return []GroupKind{ConstraintKindOf(object)}
	}
	if kind := KindOf(object); kind != DefinitionKind && kind != CompositeKind {
		return nil
	}
	var kinds []GroupKind
	for _, names := range []string{"names", "claimNames"} {
		if kind := manifest.String(object.Content, "spec", names, "kind"); kind != "" {
			kinds = append(kinds, GroupKind{manifest.String(object.Content, "spec", "group"), kind})
		}
	}
	return kinds
}
