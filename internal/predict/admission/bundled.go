package admission

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
)

// GroupKind names a kind whatever its version.
type GroupKind struct{ Group, Kind string }

// KindOf returns an object's group and kind.
func KindOf(object manifest.Object) GroupKind { return GroupKind{object.Group(), object.Kind()} }

// API groups that hold policies.
const (
	NativeGroup     = "admissionregistration.k8s.io"
	KyvernoGroup    = "kyverno.io"
	KyvernoCELGroup = "policies.kyverno.io"
)

var policyKinds = map[GroupKind]bool{
	{NativeGroup, "ValidatingAdmissionPolicy"}:           true,
	{NativeGroup, "ValidatingAdmissionPolicyBinding"}:    true,
	{NativeGroup, "MutatingAdmissionPolicy"}:             true,
	{NativeGroup, "MutatingAdmissionPolicyBinding"}:      true,
	{NativeGroup, "ValidatingWebhookConfiguration"}:      true,
	{NativeGroup, "MutatingWebhookConfiguration"}:        true,
	{KyvernoGroup, "ClusterPolicy"}:                      true,
	{KyvernoGroup, "Policy"}:                             true,
	{KyvernoGroup, "PolicyException"}:                    true,
	{KyvernoCELGroup, "ValidatingPolicy"}:                true,
	{KyvernoCELGroup, "NamespacedValidatingPolicy"}:      true,
	{KyvernoCELGroup, "MutatingPolicy"}:                  true,
	{KyvernoCELGroup, "NamespacedMutatingPolicy"}:        true,
	{KyvernoCELGroup, "ImageValidatingPolicy"}:           true,
	{KyvernoCELGroup, "NamespacedImageValidatingPolicy"}: true,
	{KyvernoCELGroup, "PolicyException"}:                 true,
}

// lookupKinds are what the API server, or Kyverno on every request, looks up.
var lookupKinds = map[GroupKind]bool{
	{"", "Namespace"}:     true,
	{"", "LimitRange"}:    true,
	{"", "ResourceQuota"}: true,
	{"apiextensions.k8s.io", "CustomResourceDefinition"}:           true,
	{"apiextensions.crossplane.io", "CompositeResourceDefinition"}: true,
	{"rbac.authorization.k8s.io", "RoleBinding"}:                   true,
	{"rbac.authorization.k8s.io", "ClusterRoleBinding"}:            true,
	{"storage.k8s.io", "StorageClass"}:                             true,
	{"networking.k8s.io", "IngressClass"}:                          true,
	{"scheduling.k8s.io", "PriorityClass"}:                         true,
	{"node.k8s.io", "RuntimeClass"}:                                true,
}

// IsPolicy reports whether the kind is a policy, a binding, an exception or a webhook.
func (k GroupKind) IsPolicy() bool { return policyKinds[k] || k.IsGatekeepers() }

// IsEvaluated reports whether objects of the kind act on later requests once a release has deployed them.
// What a webhook would say cannot be known, so only those of the bundle are named.
func (k GroupKind) IsEvaluated() bool {
	return k.IsPolicy() && !strings.HasSuffix(k.Kind, "WebhookConfiguration")
}

// LookedUpKinds returns the kinds that admission reads whatever the policies say, in no order.
func LookedUpKinds() []GroupKind { return slices.Collect(maps.Keys(lookupKinds)) }

// IsLookedUp reports whether admission reads this kind whatever the policies say.
func (k GroupKind) IsLookedUp() bool { return lookupKinds[k] }

// HasBundleKinds reports whether an API group has a policy kind, or one that is looked up.
func HasBundleKinds(group string) bool {
	for _, kinds := range []map[GroupKind]bool{policyKinds, lookupKinds} {
		for kind := range kinds {
			if kind.Group == group {
				return true
			}
		}
	}
	return strings.HasSuffix(group, ".gatekeeper.sh")
}

// BearsOnAdmission reports whether an object of this kind can bear on admission by itself.
// A bundle with none is empty.
func BearsOnAdmission(object manifest.Object) bool {
	kind := KindOf(object)
	return kind.IsPolicy() || kind.IsLookedUp() || kind == ConfigMapKind
}

// SelectForBundle keeps, in order, the policies and the objects that they or the API server look
// up. It never keeps a Secret, nor a ConfigMap that no policy could read: both may hold passwords.
func SelectForBundle(objects []manifest.Object) []manifest.Object {
	needs := NeedsOf(objects)
	var selected []manifest.Object
	for _, object := range objects {
		if needs.Has(object) {
			selected = append(selected, object)
		} else if ArgoConfig(object) != nil {
			selected = append(selected, OnlyArgoConfig(object))
		}
	}
	return selected
}

// Needs says which other objects a set of policies can read.
type Needs struct {
	// parameters holds, for each parameter kind, the paramRef of every binding.
	parameters map[GroupKind][]map[string]any
	// words holds every name that occurs in a Kyverno policy.
	words map[string]bool
	// Inventory has the kinds that Gatekeeper's templates can read.
	Inventory []GroupKind
}

// NeedsOf reads the policies among the objects.
func NeedsOf(objects []manifest.Object) Needs {
	needs := Needs{parameters: map[GroupKind][]map[string]any{}, words: map[string]bool{}}
	needs.Inventory = InventoryKinds(objects)
	parameterKinds := map[string]GroupKind{}
	for _, object := range objects {
		if kind := manifest.Map(object.Content, "spec", "paramKind"); kind != nil && object.Group() == NativeGroup {
			parameterKinds[object.Kind()+"Binding/"+object.Name()] = KindOf(manifest.Object{Content: kind})
		}
		if KindOf(object).IsPolicy() && strings.HasSuffix(object.Group(), KyvernoGroup) {
			spec, _ := json.Marshal(object.Content["spec"])
			for word := range strings.FieldsFuncSeq(string(spec), endsName) {
				needs.words[word] = true
			}
		}
	}
	for _, object := range objects {
		if kind, ok := parameterKinds[object.Kind()+"/"+manifest.String(object.Content, "spec", "policyName")]; ok {
			needs.parameters[kind] = append(needs.parameters[kind], manifest.Map(object.Content, "spec", "paramRef"))
		}
	}
	return needs
}

func endsName(r rune) bool {
	return (r < 'a' || r > 'z') && (r < '0' || r > '9') && r != '-' && r != '.'
}

// HasSome reports whether admission can read some objects of a kind that it does not read in full.
func (n Needs) HasSome(kind GroupKind) bool {
	if kind.IsPolicy() || kind.IsLookedUp() || kind == (GroupKind{"", "Secret"}) {
		return false
	}
	return kind == ConfigMapKind || kind == ServiceAccountKind || n.parameters[kind] != nil
}

// Has reports whether admission can read the object.
func (n Needs) Has(object manifest.Object) bool {
	kind := KindOf(object)
	switch {
	case object.Is("", "Secret"):
		return false
	case kind.IsPolicy(), kind.IsLookedUp(), IsKyvernoConfig(object):
		return true
	case kind == RoleKind, kind == ClusterRoleKind, kind == ProjectKind, IsListing(object), len(NodePorts(object)) > 0:
		return true
	case slices.Contains(n.Inventory, kind), IsGatekeeperController(object):
		return true
	case kind == ConfigMapKind && (n.words[object.Name()] || object.Name() == runsName):
		return true
	case kind == ServiceAccountKind && bearsOnPods(object):
		return true
	}
	for _, ref := range n.parameters[kind] {
		if couldSelect(ref, object) {
			return true
		}
	}
	return false
}

// bearsOnPods reports whether an account does more to a pod than the one that is taken to exist.
func bearsOnPods(account manifest.Object) bool {
	return account.Content["automountServiceAccountToken"] == false || account.Content["imagePullSecrets"] != nil ||
		account.Annotations()["kubernetes.io/enforce-mountable-secrets"] != ""
}

// couldSelect errs toward yes for a selector's expressions; the engine applies them exactly.
func couldSelect(paramRef map[string]any, object manifest.Object) bool {
	namespace := manifest.String(paramRef, "namespace")
	if namespace != "" && object.Namespace() != "" && namespace != object.Namespace() {
		return false
	}
	if manifest.Field(paramRef, "selector") == nil {
		return manifest.String(paramRef, "name") == object.Name()
	}
	labels := object.Labels()
	for key, value := range manifest.StringMap(paramRef, "selector", "matchLabels") {
		if labels[key] != value {
			return false
		}
	}
	return true
}

// IsKyvernoConfig recognises Kyverno's own ConfigMap, whose name depends on how it was installed.
func IsKyvernoConfig(object manifest.Object) bool {
	if KindOf(object) != ConfigMapKind {
		return false
	}
	return object.Name() == "kyverno" && (object.Namespace() == "kyverno" || object.Namespace() == "") ||
		strings.Contains(object.Name(), "kyverno") && manifest.Field(object.Content, "data", "resourceFilters") != nil
}
