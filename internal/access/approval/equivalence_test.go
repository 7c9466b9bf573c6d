package approval_test

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/signalbox-dev/signalbox/internal/access/apply"
	. "github.com/signalbox-dev/signalbox/internal/access/apply/applytest" //nolint:revive // The tests' own vocabulary.
	"github.com/signalbox-dev/signalbox/internal/platform/store/storetest"
	"github.com/signalbox-dev/signalbox/internal/resource"
)

// Two servers get the same random writes. On one, each waits and is approved.
func TestStagingThenApprovingLeavesWhatApplyingDirectlyDoes(t *testing.T) {
	each(t, "kinds: ['*'], namespaces: ['*']", func(staging *rig) {
		direct := newRig(staging.T, storetest.SQLite(staging))
		var kinds []string
		for _, kind := range resource.Kinds() {
			if !kind.ServerMade {
				kinds = append(kinds, kind.Name)
			}
		}
		seen := map[string]int{}
		for seed := range uint64(4) {
			random, namespace := rand.New(rand.NewPCG(seed, 4)), fmt.Sprint("seed-", seed)
			Base(staging, direct.Service, namespace)
			Base(staging, staging.Service, namespace)
			state := stateOf(staging, kinds, namespace)
			for step := range 60 {
				object := Sample(staging, kinds[random.IntN(len(kinds))], namespace, []string{"base", "other"}[random.IntN(2)])
				object.Head().Metadata.Labels = map[string]string{"variant": []string{"a", "a", "b", "b", "c", "not valid"}[random.IntN(6)]}
				deletes := random.IntN(4) == 0

				want := send(direct, object, deletes)
				got := send(staging, object, deletes)
				if diff := cmp.Diff(state, stateOf(staging, kinds, namespace)); diff != "" {
					staging.Fatalf("seed %d, step %d: staging had an effect:\n%s", seed, step, diff)
				}
				if got.Status == resource.Staged {
					action := by(resource.System("reviewer"), got.Approval)
					action.Namespace = namespace
					if _, err := staging.approvals.Approve(staging.Context(), action); err != nil {
						staging.Fatalf("seed %d, step %d: %v", seed, step, err)
					}
					got.Status, got.Approval = Events(staging, staging.Service, resource.AuditQuery{Source: apply.SourceReplay, Limit: 1})[0].Outcome, ""
				}
				state = stateOf(staging, kinds, namespace)
				diff := cmp.Diff(want, got) + cmp.Diff(stateOf(direct, kinds, namespace), state)
				if diff != "" || direct.written.Load() != staging.written.Load() {
					staging.Fatalf("seed %d, step %d: %d and %d follow-ups (-direct +approved):\n%s", seed, step, direct.written.Load(), staging.written.Load(), diff)
				}
				seen[want.Status]++
				seen[resource.ReferencePending] += strings.Count(strings.Join(state, ""), resource.ReferencePending)
			}
		}
		for _, outcome := range []string{resource.Created, resource.Configured, resource.Unchanged, resource.Deleted, resource.Failed, resource.ReferencePending} {
			if seen[outcome] < 5 {
				staging.Errorf("the writes came to %s only %d times", outcome, seen[outcome])
			}
		}
	})
}

// send returns the result, which holds any error.
func send(r *rig, object resource.Object, deletes bool) (result resource.Result) {
	if deletes {
		result, _ = r.Delete(r.Context(), apply.Deletion{Subject: resource.Admin(), Source: apply.SourceAPI, Ref: resource.RefOf(object)})
	} else {
		result, _ = r.Apply(r.Context(), apply.Input{Subject: resource.Admin(), Source: apply.SourceAPI, Object: object})
	}
	return result
}

var accidental = regexp.MustCompile(`"(uid|resourceVersion|creationTimestamp|lastTransitionTime)":"[^"]*"`)

// stateOf returns all that is stored of a namespace, but for times and random identifiers.
func stateOf(r *rig, kinds []string, namespace string) (state []string) {
	for _, kind := range kinds {
		objects, err := resource.ListAll(r.Context(), r.Service, resource.Query{Kind: kind, Namespace: namespace})
		if err != nil {
			r.Fatal(err)
		}
		for _, object := range objects {
			state = append(state, accidental.ReplaceAllString(string(resource.Encode(object)), "$1"))
		}
	}
	return state
}
