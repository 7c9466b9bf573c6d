package gatekeeper

import (
	"context"
	"strconv"

	"github.com/open-policy-agent/gatekeeper/v3/pkg/controller/config/process"
	"github.com/open-policy-agent/opa/v1/storage"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/predict/admission"
	"github.com/signalbox-dev/signalbox/internal/predict/admission/catalog"
	"github.com/signalbox-dev/signalbox/internal/predict/admission/lookup"
)

// An object lies in data.inventory at cluster[apiVersion][kind][name] or at
// namespace[namespace][apiVersion][kind][name].
const (
	clusterScope, namespacedScope = "cluster", "namespace"
	clusterDepth, namespacedDepth = 4, 5
)

// selection is a part of the inventory. An empty field selects all.
type selection struct{ scope, namespace, apiVersion, kind, name string }

// selectionOf reads a path below data.inventory, in which an empty part stands for a variable.
func selectionOf(path []string) selection {
	p := make([]string, namespacedDepth)
	copy(p, path)
	switch p[0] {
	case namespacedScope:
		return selection{p[0], p[1], p[2], p[3], p[4]}
	case "":
		return selection{}
	}
	return selection{scope: p[0], apiVersion: p[1], kind: p[2], name: p[3]}
}

// inventory serves data.inventory from the cluster as it is. Rego only ever calls Read.
type inventory struct {
	storage.Store
	view     *lookup.View
	settings *settings
	// absent is the object that is being created, which the view still has if it was deleted for that.
	absent admission.Key
}

// kinds returns the synced kinds that the cluster serves and that have a place in the selection.
func (i *inventory) kinds(s selection) []catalog.Mapping {
	fits := func(wanted, value string) bool { return wanted == "" || wanted == value }
	var mappings []catalog.Mapping
	for _, synced := range i.settings.synced {
		mapping, served := i.view.Kinds.Mapping(schema.GroupKind(synced.GroupKind).WithVersion(synced.Version))
		scope := clusterScope
		if mapping.Namespaced {
			scope = namespacedScope
		}
		apiVersion, kind := mapping.GVK.ToAPIVersionAndKind()
		if served && fits(s.scope, scope) && fits(s.apiVersion, apiVersion) && fits(s.kind, kind) {
			mappings = append(mappings, mapping)
		}
	}
	return mappings
}

// lacks says what a live cluster may have in the selection that we do not.
func (i *inventory) lacks(s selection) []string {
	if !i.settings.knowsSynced {
		return []string{"Gatekeeper's Config or SyncSets, which say what data.inventory holds"}
	}
	var lacking []string
	for _, mapping := range i.kinds(s) {
		key := admission.Key{GroupKind: admission.GroupKind(mapping.GVK.GroupKind()), Namespace: s.namespace, Name: s.name}
		isOne := s.name != "" && (s.namespace != "" || !mapping.Namespaced)
		switch listing := i.view.Bundle.Listing; {
		case s.namespace != "" && i.settings.excludes(process.Sync, s.namespace):
		case key.GroupKind == admission.SecretKind:
			lacking = append(lacking, "Secrets, which no policy is shown here")
		case listing.HoldsAll(key.GroupKind):
		case !isOne:
			lacking = append(lacking, "a live list of kind "+key.Kind)
		case i.view.Find(key) == nil && (listing.Names(key) || !listing.IsComplete(key.GroupKind)):
			lacking = append(lacking, key.String()+", which is not in the policy bundle")
		}
	}
	return lacking
}

// Read builds only the part that is asked for, and shares the objects' content.
func (i *inventory) Read(_ context.Context, _ storage.Transaction, path storage.Path) (any, error) {
	data := map[string]any{}
	if len(path) > 0 && path[0] == "inventory" {
		s := selectionOf(path[1:])
		for _, mapping := range i.kinds(s) {
			for _, entry := range i.entries(mapping, s) {
				i.place(data, mapping.GVK, entry)
			}
		}
	}
	var found any = data
	for _, part := range path {
		var exists bool
		if found, exists = child(found, part); !exists {
			return nil, &storage.Error{Code: storage.NotFoundErr}
		}
	}
	return found, nil
}

func child(parent any, name string) (any, bool) {
	if list, isList := parent.([]any); isList {
		if index, err := strconv.Atoi(name); err == nil && index >= 0 && index < len(list) {
			return list[index], true
		}
	}
	fields, _ := parent.(map[string]any)
	value, exists := fields[name]
	return value, exists
}

func (i *inventory) entries(mapping catalog.Mapping, s selection) []*lookup.Entry {
	switch kind := admission.GroupKind(mapping.GVK.GroupKind()); {
	case kind == admission.SecretKind:
	case s.name != "":
		if entry := i.view.Find(admission.Key{GroupKind: kind, Namespace: s.namespace, Name: s.name}); entry != nil {
			return []*lookup.Entry{entry}
		}
	case s.namespace != "":
		return i.view.In(kind, s.namespace)
	default:
		return i.view.All(kind)
	}
	return nil
}

func (i *inventory) place(data map[string]any, gvk schema.GroupVersionKind, entry *lookup.Entry) {
	isHeld := entry.Key != i.absent && !admission.IsListing(entry.Source)
	if !isHeld || i.settings.excludes(process.Sync, namespaceOf(entry.Key)) {
		return
	}
	path := []string{"inventory", clusterScope}
	if entry.Namespace != "" {
		path = []string{"inventory", namespacedScope, entry.Namespace}
	}
	manifest.Set(data, i.content(entry, gvk), append(path, gvk.GroupVersion().String(), gvk.Kind, entry.Name)...)
}

// content returns an object in the version that is synced, or as it is if it cannot be converted.
func (i *inventory) content(entry *lookup.Entry, gvk schema.GroupVersionKind) map[string]any {
	if entry.GroupKind == admission.NamespaceKind {
		if merged, err := i.view.Get(gvk.GroupKind(), "", entry.Name); err == nil {
			return merged
		}
	}
	written := catalog.GVKOf(entry.Source)
	if written == gvk {
		return entry.Content()
	}
	if kind, err := i.view.Kinds.Kind(written); err == nil {
		if object, err := kind.DecodeLeniently(entry.Content()); err == nil {
			if converted, err := kind.Content(object, gvk); err == nil {
				return converted
			}
		}
	}
	return entry.Content()
}

// namespaceOf returns the namespace that Gatekeeper counts an object to: a Namespace is in itself.
func namespaceOf(key admission.Key) string {
	if key.GroupKind == admission.NamespaceKind {
		return key.Name
	}
	return key.Namespace
}
