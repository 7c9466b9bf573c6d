package admission

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
)

// API groups of Gatekeeper.
const (
	// ConstraintGroup holds constraints, each of the kind that its template defines.
	ConstraintGroup = "constraints.gatekeeper.sh"
	MutatorGroup    = "mutations.gatekeeper.sh"
)

// Gatekeeper's kinds, beside constraints.
var (
	TemplateKind         = GroupKind{"templates.gatekeeper.sh", "ConstraintTemplate"}
	AssignKind           = GroupKind{MutatorGroup, "Assign"}
	AssignMetadataKind   = GroupKind{MutatorGroup, "AssignMetadata"}
	AssignImageKind      = GroupKind{MutatorGroup, "AssignImage"}
	ModifySetKind        = GroupKind{MutatorGroup, "ModifySet"}
	ExpansionKind        = GroupKind{"expansion.gatekeeper.sh", "ExpansionTemplate"}
	GatekeeperConfigKind = GroupKind{"config.gatekeeper.sh", "Config"}
	SyncSetKind          = GroupKind{"syncset.gatekeeper.sh", "SyncSet"}
)

var gatekeeperKinds = []GroupKind{
	TemplateKind, AssignKind, AssignMetadataKind, AssignImageKind, ModifySetKind, ExpansionKind,
	GatekeeperConfigKind, SyncSetKind,
}

// The names of Gatekeeper's webhooks, whose answers we work out.
const (
	GatekeeperValidation = "validation.gatekeeper.sh"
	GatekeeperMutation   = "mutation.gatekeeper.sh"
	GatekeeperExemption  = "check-ignore-label.gatekeeper.sh"
)

// IsGatekeeperWebhook reports whether a webhook of this name is one of Gatekeeper's three.
func IsGatekeeperWebhook(name string) bool {
	return name == GatekeeperValidation || name == GatekeeperMutation || name == GatekeeperExemption
}

// IsGatekeepers reports whether objects of the kind tell Gatekeeper what to do.
func (k GroupKind) IsGatekeepers() bool {
	return k.Group == ConstraintGroup || slices.Contains(gatekeeperKinds, k)
}

// IsGatekeeperWide reports whether the kind is one of Gatekeeper's that have no namespace.
func (k GroupKind) IsGatekeeperWide() bool { return k.IsGatekeepers() && k != GatekeeperConfigKind }

// GatekeeperIgnoreLabel keeps Gatekeeper out of a namespace.
const GatekeeperIgnoreLabel = "admission.gatekeeper.sh/ignore"

// AsksForExemption reports whether the object is a Namespace with GatekeeperIgnoreLabel.
func AsksForExemption(object manifest.Object) bool {
	return KindOf(object) == NamespaceKind &&
		manifest.Field(object.Content, "metadata", "labels", GatekeeperIgnoreLabel) != nil
}

// IsGatekeeperController recognises the Deployment that serves Gatekeeper's webhooks. Its arguments
// say which namespaces may be exempt.
func IsGatekeeperController(object manifest.Object) bool {
	return KindOf(object) == DeploymentKind &&
		manifest.String(object.Content, "metadata", "labels", "gatekeeper.sh/operation") == "webhook"
}

// ConstraintKindOf returns the kind that a ConstraintTemplate defines.
func ConstraintKindOf(template manifest.Object) GroupKind {
	return GroupKind{ConstraintGroup, manifest.String(template.Content, "spec", "crd", "spec", "names", "kind")}
}

// SyncedKind is a kind that Gatekeeper copies into data.inventory, in one version.
type SyncedKind struct {
	GroupKind
	Version string
}

// SyncedBy returns the kinds that a Config or a SyncSet names, and none for any other object.
func SyncedBy(object manifest.Object) []SyncedKind {
	var entries []map[string]any
	switch KindOf(object) {
	case GatekeeperConfigKind:
		entries = manifest.Maps(object.Content, "spec", "sync", "syncOnly")
	case SyncSetKind:
		entries = manifest.Maps(object.Content, "spec", "gvks")
	}
	var kinds []SyncedKind
	for _, entry := range entries {
		kind := GroupKind{manifest.String(entry, "group"), manifest.String(entry, "kind")}
		kinds = append(kinds, SyncedKind{kind, manifest.String(entry, "version")})
	}
	return kinds
}

// InventoryKinds returns the synced kinds that the templates among the objects could read. Secrets
// are never among them, and ConfigMaps, which may hold passwords too, only if a template names the kind.
func InventoryKinds(objects []manifest.Object) []GroupKind {
	var readers strings.Builder
	var kinds []GroupKind
	for _, object := range objects {
		for _, synced := range SyncedBy(object) {
			if !slices.Contains(kinds, synced.GroupKind) {
				kinds = append(kinds, synced.GroupKind)
			}
		}
	}
	for _, object := range objects {
		if len(kinds) > 0 && ReadsInventory(object) {
			readers.WriteString(codeOf(object))
		}
	}
	return slices.DeleteFunc(kinds, func(kind GroupKind) bool {
		return readers.Len() == 0 || kind == SecretKind ||
			kind == ConfigMapKind && !strings.Contains(readers.String(), ConfigMapKind.Kind)
	})
}

// ReadsInventory reports whether the object is a ConstraintTemplate that may read data.inventory.
func ReadsInventory(object manifest.Object) bool {
	return KindOf(object) == TemplateKind && strings.Contains(codeOf(object), "inventory")
}

func codeOf(template manifest.Object) string {
	code, _ := json.Marshal(manifest.Field(template.Content, "spec", "targets")) // JSON values always encode.
	return string(code)
}
