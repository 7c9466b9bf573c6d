package kustomize

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	kjson "sigs.k8s.io/json"
	"sigs.k8s.io/kustomize/api/resource"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/resid"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
)

// product is an object that has been built.
type product struct {
	*resource.Resource
	id   resid.ResId
	from origin
}

func productsOf(built []*resource.Resource, origins []origin) []product {
	products := make([]product, len(built))
	for i, from := range align(built, origins) {
		products[i] = product{built[i], built[i].CurId(), from}
	}
	return products
}

func objectsOf(products []product, disk *fileSystem, dir string) ([]manifest.Object, error) {
	objects := make([]manifest.Object, len(products))
	for i, p := range products {
		object := &objects[i]
		data, err := p.MarshalJSON()
		if err == nil {
			err = kjson.UnmarshalCaseSensitivePreserveInts(data, &object.Content)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %s/%s: %s; correct it", cmp.Or(p.from.file, dir), p.id.Kind, p.id.Name, scrub(err))
		}
		if made, isMade := disk.made[p.from.file]; isMade {
			p.from.line = made.line
		}
		if object.File = disk.position(p.from.file); object.File != "" {
			object.Line = p.from.line
		}
	}
	return objects, nil
}

// takeOrder keeps Kustomize from sorting, which would lose the origins, and returns how to sort instead.
// It returns nil where the objects stay as they are loaded.
func takeOrder(root *types.Kustomization) func(a, b product) int {
	byKind := func(a, b resid.Gvk) int {
		if a.IsLessThan(b) {
			return -1
		}
		return 1
	}
	if options := root.SortOptions; options != nil {
		if options.Order != types.LegacySortOrder {
			return nil
		}
		if root.SortOptions = nil; options.LegacySortOptions != nil {
			byKind = byListedKind(*options.LegacySortOptions)
		}
	}
	key := func(id resid.ResId) string { return cmp.Or(id.Namespace, "~X") + "|" + id.Name }
	return func(a, b product) int {
		switch {
		case a.id.Gvk.Equals(b.id.Gvk):
			return strings.Compare(key(a.id), key(b.id))
		case a.id.Kind == types.NamespaceKind && b.id.Kind == a.id.Kind && (a.id.Group == "" || b.id.Group == ""):
			return strings.Compare(a.id.Group, b.id.Group)
		}
		return byKind(a.id.Gvk, b.id.Gvk)
	}
}

func byListedKind(lists types.LegacySortOptions) func(a, b resid.Gvk) int {
	order := slices.Concat(lists.OrderFirst, []string{""}, lists.OrderLast)
	rank := func(kind string) int {
		if at := slices.Index(order, kind); at >= 0 {
			return at
		}
		return len(lists.OrderFirst)
	}
	key := func(t resid.Gvk) string { return cmp.Or(t.Group, "~G") + "_" + t.Version + "_" + t.Kind }
	return func(a, b resid.Gvk) int { return cmp.Or(rank(a.Kind)-rank(b.Kind), strings.Compare(key(a), key(b))) }
}
