package policyvalidation

import (
	"cmp"

	"github.com/signalbox-dev/signalbox/internal/layout"
)

// pair matches the environments of two commits by key, and those that are left by name.
func pair(head, base layout.Found) []change {
	changes := make([]change, len(head.Environments))
	for i := range changes {
		changes[i].head = &head.Environments[i]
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
