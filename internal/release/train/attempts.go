package train

import (
	"context"
	"errors"
	"slices"

	"github.com/signalbox-dev/signalbox/internal/access/apply"
	"github.com/signalbox-dev/signalbox/internal/resource"
)

// rememberedSets is how many change sets a policy keeps a count for.
const rememberedSets = 50

// findSet returns a policy's own count for a change set, or nil.
func findSet(policy *resource.ReleasePolicy, key string) *resource.ChangeSet {
	sets := policy.Status.ChangeSets
	if i := slices.IndexFunc(sets, func(set resource.ChangeSet) bool { return set.Hash == key }); i >= 0 {
		return &sets[i]
	}
	return nil
}

func countAttempt(policy *resource.ReleasePolicy, key, run string) {
	counted := resource.ChangeSet{Hash: key, Attempts: 1, Run: run}
	if set := findSet(policy, key); set != nil {
		counted.Attempts += set.Attempts
	}
	others := slices.DeleteFunc(policy.Status.ChangeSets, func(set resource.ChangeSet) bool { return set.Hash == key })
	sets := slices.Concat(others, []resource.ChangeSet{counted})
	policy.Status.ChangeSets = sets[max(len(sets)-rememberedSets, 0):]
}

// amendAttempt changes the count that an automatic run is the latest attempt of, if there still is one.
func amendAttempt(ctx context.Context, tx *apply.Tx, run *resource.ReleaseRun, amend func(*resource.ChangeSet)) error {
	if run.Spec.PolicyRef == nil {
		return nil
	}
	amendLatest := func(_ *apply.Tx, policy *resource.ReleasePolicy) error {
		for i := range policy.Status.ChangeSets {
			if set := &policy.Status.ChangeSets[i]; set.Run == run.Metadata.Name {
				amend(set)
			}
		}
		return nil
	}
	_, err := apply.SetStatus(ctx, tx, component, run.Metadata.Namespace, run.Spec.PolicyRef.Name, amendLatest)
	if errors.Is(err, resource.ErrNotFound) {
		return nil
	}
	return err
}
