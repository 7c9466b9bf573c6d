package predict

import (
	"context"
	"slices"
	"strings"
	"sync"

	"github.com/signalbox-dev/signalbox/internal/predict/admission"
	"github.com/signalbox-dev/signalbox/internal/predict/finding"
	"github.com/signalbox-dev/signalbox/internal/predict/images"
	"github.com/signalbox-dev/signalbox/internal/predict/layout"
	"github.com/signalbox-dev/signalbox/internal/predict/layout/standin"
)

// maxWaits bounds what a sweep asks of registries for one result.
const maxWaits = 200

// sightings is what a run has to say of registries, beyond its environments' findings.
type sightings struct {
	mu    sync.Mutex
	gaps  []images.Gap
	waits []images.Wait
}

// consult puts a batch to the cluster, with what its policies need of registries, and looks up the images
// that it adds to pods.
func (r *run) consult(
	ctx context.Context, c *cluster, environment *layout.Environment, batch admission.Batch,
) admission.Outcome {
	ask := r.asker(ctx, environment)
	outcome, replies := images.Converse(batch, func(b admission.Batch) admission.Outcome { return c.admit(ctx, b) }, ask)
	if batch.Sync.Rebuild {
		return outcome
	}
	if !slices.ContainsFunc(outcome.All(), isPolicysDenial) {
		replies = nil
	}
	if r.comparesPolicies {
		ask = images.Unasked
	}
	pulls := slices.DeleteFunc(outcome.Pulls, func(pull admission.Pull) bool { return isStoodIn(pull, environment) })
	review := images.Examine(pulls, ask)
	for _, fault := range review.Faults {
		fault.Resource, fault.Namespace = batch.Objects[fault.Object].Ref(), outcome.Resources[fault.Object].Namespace
		outcome.ByObject[fault.Object] = append(outcome.ByObject[fault.Object], fault.Finding)
	}
	// With no base every image is new, and an outage would be told of every environment.
	var undecided, noted []images.Gap
	for _, gap := range review.Gaps {
		if gap.Presence == admission.Unanswered && (r.Before != nil || r.Strict) {
			undecided = append(undecided, gap)
		} else {
			noted = append(noted, gap)
		}
	}
	outcome.Findings = append(outcome.Findings, images.Undecided(undecided)...)
	r.seen.add(noted, images.WaitsOn(environment.Cluster, slices.Concat(review.Grounds, replies)))
	return outcome
}

func isPolicysDenial(found finding.Finding) bool {
	return found.Result == finding.Deny && strings.Contains(found.Policy, "/")
}

// asker keeps from registries the names that were made up for a value which only the cluster knows.
func (r *run) asker(ctx context.Context, environment *layout.Environment) images.Ask {
	if r.Registries == nil {
		return images.Unasked
	}
	return func(questions []admission.Question) []admission.Reply {
		replies := images.Unasked(questions)
		var genuine []admission.Question
		var places []int
		for i, question := range questions {
			if !holdsStandIn(question.Repository+":"+question.Name, environment) {
				genuine, places = append(genuine, question), append(places, i)
			}
		}
		defer r.turns.yield()()
		for i, reply := range r.Registries.Ask(ctx, environment.Cluster, genuine) {
			replies[places[i]] = reply
		}
		return replies
	}
}

func holdsStandIn(text string, environment *layout.Environment) bool {
	return len(environment.StandIns) > 0 && (standin.First.Made(text) || standin.Second.Made(text))
}

func isStoodIn(pull admission.Pull, environment *layout.Environment) bool {
	object, field := environment.Objects[pull.Object], strings.NewReplacer("[", ".", "]", "").Replace(pull.Field)
	return holdsStandIn(pull.Image, environment) || slices.ContainsFunc(environment.StandIns, func(s layout.StandIn) bool {
		return s.Resource == object.Ref() && s.Namespace == object.Namespace() && len(s.Path) > 0 &&
			strings.HasPrefix(field+".", strings.Join(s.Path, ".")+".")
	})
}

func (s *sightings) add(gaps []images.Gap, waits []images.Wait) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.gaps = append(s.gaps, gaps...)
	for _, wait := range waits {
		if len(s.waits) < maxWaits && !slices.Contains(s.waits, wait) {
			s.waits = append(s.waits, wait)
		}
	}
}
