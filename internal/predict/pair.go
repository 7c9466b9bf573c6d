package predict

import (
	"cmp"
	"slices"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/predict/layout"
)

// pair matches the environments of two commits by key, and those that are left by name.
func pair(head, base layout.Found) []change {
	changes := make([]change, 0, len(head.Environments))
	for i := range head.Environments {
		changes = append(changes, change{head: &head.Environments[i]})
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
		for i, c := range changes {
			if found := before[identify(c.head)]; c.base == nil && found != nil && !paired[found] {
				changes[i].base, paired[found] = found, true
			}
		}
	}
	for i := range base.Environments {
		if removed := &base.Environments[i]; !paired[removed] {
			changes = append(changes, change{base: removed})
		}
	}
	return changes
}

// withoutArtefacts leaves out the environments that only seem to come or go: those whose parent no
// longer renders, and untouched files that a deployer starts or stops naming.
func (r *run) withoutArtefacts(changes []change) []change {
	failed := map[string]bool{}
	for _, c := range changes {
		if c.head != nil && c.head.Err != nil {
			failed[c.head.Key] = true
		}
	}
	return slices.DeleteFunc(changes, func(c change) bool {
		only := c.environment()
		if r.Base == nil || c.head != nil && c.base != nil {
			return false
		}
		orphaned := c.head == nil && slices.ContainsFunc(only.Parents, func(key string) bool { return failed[key] })
		return orphaned || only.Inferred && r.Head.Digest(only.Reads) == r.Base.Digest(only.Reads)
	})
}

// updated returns the objects that the head's would replace by an update.
func (c change) updated() []manifest.Object {
	if c.base != nil && c.base.Release != c.head.Release {
		return nil
	}
	return c.previous()
}
