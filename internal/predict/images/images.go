// Package images looks up the images that a change adds to pods, and says which of them cannot be pulled.
// A Session makes the requests of one check. All else works on questions and replies, and needs no network.
package images

import (
	"context"
	"slices"

	"github.com/signalbox-dev/signalbox/internal/predict/admission"
)

// Stage is the Policy of the findings about images.
const Stage = "Image"

// Registries answers questions on behalf of a cluster's environments.
type Registries interface {
	// Ask returns a reply for each question, in order. Trouble is a reply too.
	Ask(ctx context.Context, cluster string, questions []admission.Question) []admission.Reply
}

// Ask is Registries.Ask for one cluster.
type Ask func(questions []admission.Question) []admission.Reply

// Unasked returns the replies of questions that are not put to any registry.
func Unasked(questions []admission.Question) []admission.Reply {
	replies := make([]admission.Reply, len(questions))
	for i, question := range questions {
		replies[i].Question = question
	}
	return replies
}

// maxRounds is how often a batch is judged again. Each round goes one step from an index to a signature's blob.
const maxRounds = 12

// Converse judges a batch until its policies have all that they ask for, and returns the replies with the outcome.
func Converse(
	batch admission.Batch, judge func(admission.Batch) admission.Outcome, ask Ask,
) (admission.Outcome, []admission.Reply) {
	outcome := judge(batch)
	for round := 0; round < maxRounds && len(outcome.Asks) > 0; round++ {
		replies := ask(outcome.Asks)
		if !slices.ContainsFunc(replies, func(reply admission.Reply) bool { return reply.IsKnown() || reply.Why != "" }) {
			break
		}
		batch.Replies = slices.Concat(batch.Replies, replies)
		outcome = judge(batch)
	}
	return outcome, batch.Replies
}

// Wait is a reply that a denial rests on, and that a push to the registry can change.
type Wait struct {
	Cluster  string             `json:"cluster,omitempty"`
	Question admission.Question `json:"question"`
	// Digest is empty for what was absent.
	Digest string `json:"digest,omitempty"`
}

// WaitsOn returns the waits for those of the replies that can change.
func WaitsOn(cluster string, replies []admission.Reply) []Wait {
	var waits []Wait
	for _, reply := range replies {
		isFixed := reply.Presence == admission.Present && reply.IsByDigest() && reply.Part != admission.Referrers
		if question := reply.Question; reply.IsKnown() && !isFixed {
			question.Brief = question.Part == admission.Manifests
			waits = append(waits, Wait{Cluster: cluster, Question: question, Digest: reply.Digest})
		}
	}
	return waits
}

// AnyOver reports whether a registry now says something else than it did.
func AnyOver(ctx context.Context, registries Registries, waits []Wait) bool {
	questions, digests := map[string][]admission.Question{}, map[string][]string{}
	for _, wait := range waits {
		questions[wait.Cluster] = append(questions[wait.Cluster], wait.Question)
		digests[wait.Cluster] = append(digests[wait.Cluster], wait.Digest)
	}
	for cluster, asked := range questions {
		for i, reply := range registries.Ask(ctx, cluster, asked) {
			if reply.IsKnown() && reply.Digest != digests[cluster][i] {
				return true
			}
		}
	}
	return false
}
