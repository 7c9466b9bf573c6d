package train

import (
	"slices"

	"github.com/signalbox-dev/signalbox/internal/platform/github"
	"github.com/signalbox-dev/signalbox/internal/resource"
)

// culpritAmong gives the number of a change that made one of a policy's runs fail at its present head, or zero.
func culpritAmong(policy *resource.ReleasePolicy, pins []resource.Pin) int {
	for _, pin := range pins {
		if slices.Contains(policy.Status.Culprits, pin) {
			return pin.Number
		}
	}
	return 0
}

// isolate leaves out the culprits, and the changes that fail a check or conflict with the branch. When only
// culprits are left each is tried alone, since a flaky check or a broken branch may have got it the blame.
func isolate(policy *resource.ReleasePolicy, needs requirements, changes []github.OpenChange) []github.OpenChange {
	var culprits, others []github.OpenChange
	for _, change := range changes {
		switch {
		case change.Conflicting || len(needs.unmet(change.Checks, nil).failed) > 0:
		case slices.Contains(policy.Status.Culprits, pinOf(change)):
			culprits = append(culprits, change)
		default:
			others = append(others, change)
		}
	}
	switch {
	case len(others) > 0:
		return others
	case len(culprits) == 0:
		return changes
	}
	next := max(0, slices.IndexFunc(culprits, func(change github.OpenChange) bool {
		key := setKey([]resource.Pin{pinOf(change)}, needs.project.PushRestoresAttempts)
		return needs.problem(change) == "" && whyExhausted(policy, key) == ""
	}))
	return culprits[next : next+1]
}
