package train

import (
	"context"
	"fmt"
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

// whyExhausted is empty if a change set has an attempt left.
func whyExhausted(policy *resource.ReleasePolicy, key string) string {
	switch set, most := findSet(policy, key), *policy.Spec.MaxAttempts; {
	case set != nil && set.Stopped != "":
		return fmt.Sprintf("run %s of these changes was %s", set.Run, set.Stopped)
	case set != nil && set.Attempts >= most:
		return fmt.Sprintf("these changes have had %d of %d attempts, the last being run %s", set.Attempts, most, set.Run)
	}
	return ""
}

// amendAttempt changes the count that an automatic run is the latest attempt of, if there still is one.
func amendAttempt(ctx context.Context, tx *apply.Tx, run *resource.ReleaseRun, amend func(*resource.ChangeSet)) error {
	return amendPolicy(ctx, tx, run, func(policy *resource.ReleasePolicy) {
		for i := range policy.Status.ChangeSets {
			if set := &policy.Status.ChangeSets[i]; set.Run == run.Metadata.Name {
				amend(set)
			}
		}
	})
}

// amendPolicy changes the status of the policy that started a run, if there is one.
func amendPolicy(
	ctx context.Context, tx *apply.Tx, run *resource.ReleaseRun, amend func(*resource.ReleasePolicy),
) error {
	if run.Spec.PolicyRef == nil {
		return nil
	}
	change := func(_ *apply.Tx, policy *resource.ReleasePolicy) error {
		amend(policy)
		return nil
	}
	_, err := apply.SetStatus(ctx, tx, component, run.Metadata.Namespace, run.Spec.PolicyRef.Name, change)
	return resource.UnlessGone(err)
}
