package neighbours

import (
	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/predict/admission"
)

// Bundle is what look-ups need of a cluster's bundle. The zero value is an empty one.
type Bundle struct {
	listing admission.Listing
	objects map[admission.Key]manifest.Object
	// limited has the namespaces that have a quota.
	limited    map[string]bool
	projects   map[string][]map[string]any
	argoConfig map[string]string
	bindsLate  bool
	// native are the API server's policies and bindings.
	native []manifest.Object
	// gatekeepers are Gatekeeper's objects.
	gatekeepers []manifest.Object
}

// NewBundle reads a bundle's objects.
func NewBundle(objects []manifest.Object) Bundle {
	b := Bundle{
		listing: admission.ListingOf(objects), objects: map[admission.Key]manifest.Object{}, limited: map[string]bool{},
		projects: map[string][]map[string]any{},
	}
	for _, object := range objects {
		key := admission.Scopes{}.Key(object, "")
		switch b.objects[key] = object; {
		case key.GroupKind == admission.QuotaKind:
			b.limited[key.Namespace] = true
		case key.GroupKind == admission.ProjectKind:
			b.projects[key.Name] = append(b.projects[key.Name], object.Content)
		case admission.BindsLate(object):
			b.bindsLate = true
		case key.Group == admission.NativeGroup:
			b.native = append(b.native, object)
		case key.IsGatekeepers():
			b.gatekeepers = append(b.gatekeepers, object)
		case admission.ArgoConfig(object) != nil:
			b.argoConfig = admission.ArgoConfig(object)
		}
	}
	return b
}

// ListsBindings reports whether the bundle has all that any user is bound to.
func (b Bundle) ListsBindings() bool { return b.listing.IsComplete(admission.ClusterRoleBindingKind) }

// Namespace returns the bundle's Namespace of a name, if it has one.
func (b Bundle) Namespace(name string) []manifest.Object {
	if object, found := b.objects[admission.NamespaceKey(name)]; found {
		return []manifest.Object{object}
	}
	return nil
}
