package kustomize

import (
	"bytes"
	"path"
	"reflect"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/resid"
)

// partSize is the number of files at which a build's fixed cost equals that of comparing each object with each.
const partSize = 50

// parts divides the resources of a kustomization that does nothing but list them, since Kustomize's time
// grows with the square of a build's objects. All that may refer to one another stay in the first part.
func (s *survey) parts(file string, root *types.Kustomization) [][]string {
	list := types.Kustomization{TypeMeta: root.TypeMeta, MetaData: root.MetaData, Resources: root.Resources}
	if len(root.Resources) <= partSize || !reflect.DeepEqual(*root, list) || s.mayLinkAnyKind() {
		return [][]string{root.Resources}
	}
	var linked, apart []string
	for _, name := range root.Resources {
		target := path.Join(path.Dir(file), name)
		if s.disk.IsDir(target) || slices.ContainsFunc(s.originsAt(target), origin.mayBeLinked) {
			linked = append(linked, name)
		} else {
			apart = append(apart, name)
		}
	}
	return slices.AppendSeq([][]string{linked}, slices.Chunk(apart, partSize))
}

// mayLinkAnyKind reports whether the build adds to Kustomize's rules, or speaks to it through annotations.
//
//nolint:staticcheck // deprecated fields work all the same
func (s *survey) mayLinkAnyKind() bool {
	for _, v := range s.visits {
		if len(v.saved.Configurations)+len(v.saved.Crds)+len(v.saved.Vars)+len(v.saved.OpenAPI) > 0 {
			return true
		}
	}
	return slices.ContainsFunc(s.resources, func(name string) bool {
		data, _ := s.disk.ReadFile(name) // The survey has read it.
		return bytes.Contains(data, []byte("config.kubernetes.io/"))
	})
}

// mayBeLinked is false for the deployers' kinds, of which Kustomize has no rules and a directory may hold thousands.
func (o origin) mayBeLinked() bool {
	return !strings.HasSuffix(o.Group, ".toolkit.fluxcd.io") && o.Group != "argoproj.io"
}

// hasTwins reports whether two objects have one identity, which Kustomize refuses.
func hasTwins(products []product) bool {
	seen := map[resid.ResId]bool{}
	for _, p := range products {
		id := p.id
		if id.Namespace = id.EffectiveNamespace(); seen[id] {
			return true
		}
		seen[id] = true
	}
	return false
}
