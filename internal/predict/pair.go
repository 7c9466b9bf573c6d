package predict

import (
	"cmp"
	"slices"
	"sync"

	"github.com/signalbox-dev/signalbox/internal/predict/layout"
	"github.com/signalbox-dev/signalbox/internal/predict/neighbours"
)

// pairUp matches the environments of two commits by key, and those that are left by name.
func pairUp(head, base layout.Found) []pair {
	pairs := make([]pair, 0, len(head.Environments))
	for i := range head.Environments {
		pairs = append(pairs, pair{head: &head.Environments[i]})
	}
	paired := map[*layout.Environment]bool{}
	for _, identify := range []func(*layout.Environment) string{
		func(e *layout.Environment) string { return cmp.Or(e.Key, e.Name) },
		func(e *layout.Environment) string { return e.Name },
	} {
		before := make(map[string]*layout.Environment, len(base.Environments))
		for i := range base.Environments {
			before[identify(&base.Environments[i])] = &base.Environments[i]
		}
		for i, c := range pairs {
			if found := before[identify(c.head)]; c.base == nil && found != nil && !paired[found] {
				pairs[i].base, paired[found] = found, true
			}
		}
	}
	for i := range base.Environments {
		if removed := &base.Environments[i]; !paired[removed] {
			pairs = append(pairs, pair{base: removed})
		}
	}
	return pairs
}

// withoutArtefacts leaves out the environments that only seem to come or go: those whose parent no
// longer renders, and untouched files that a deployer starts or stops naming.
func (r *run) withoutArtefacts(pairs []pair) []pair {
	failed := map[string]bool{}
	for _, c := range pairs {
		if c.head != nil && c.head.Err != nil {
			failed[c.head.Key] = true
		}
	}
	return slices.DeleteFunc(pairs, func(c pair) bool {
		only := c.environment()
		if r.Before == nil || c.head != nil && c.base != nil {
			return false
		}
		orphaned := c.head == nil && slices.ContainsFunc(only.Parents, func(key string) bool { return failed[key] })
		return orphaned || only.Inferred && r.After.Digest(only.Reads) == r.Before.Digest(only.Reads)
	})
}

// indexAll makes the indices in which environments find their neighbours.
func (r *run) indexAll(pairs []pair) {
	var both, bases []neighbours.Pair
	for _, c := range pairs {
		if both = append(both, neighbours.Pair{Head: c.head, Base: c.base}); c.base != nil {
			bases = append(bases, neighbours.Pair{Head: c.base, Base: c.base})
		}
	}
	r.index = neighbours.NewIndex(both)
	r.baseIndex = sync.OnceValue(func() *neighbours.Index { return neighbours.NewIndex(bases) })
}

// deployed returns the base as the head's cluster holds it, or nil if that holds nothing of it.
func (c pair) deployed() *layout.Environment {
	if c.base == nil || c.base.Err != nil || c.base.Cluster != c.head.Cluster {
		return nil
	}
	base := *c.base
	base.Objects = c.previous()
	return &base
}
