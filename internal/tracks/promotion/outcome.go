package promotion

import (
	"cmp"
	"context"
	"time"

	"github.com/signalbox-dev/signalbox/internal/resource"
)

// outcomePoll is how often Await looks.
const outcomePoll = 50 * time.Millisecond

// State is what has become of a request for a promotion.
type State string

// The states. Only Moved and Tainted have changed anything as asked.
const (
	Staged       State = "staged"
	UnderWay     State = "under way"
	Moved        State = "moved"
	MovedNothing State = "moved nothing"
	Tainted      State = "tainted"
	Failed       State = "failed"
)

// Outcome is a State with its particulars.
type Outcome struct {
	State State
	// Message is a sentence for whoever asked.
	Message string
	// Approval names the request that a staged promotion waits in.
	Approval string
	// Landed are the moves that were made, also by a promotion that then failed.
	Landed   []resource.TrackMove
	Warnings []string
}

// OutcomeOf says what a stored promotion has done so far.
func OutcomeOf(promotion *resource.Promotion) Outcome {
	promoted := promotion.Status.Condition(resource.Promoted)
	outcome := Outcome{Message: promoted.Message, Landed: promotion.Status.Landed, Warnings: promotion.Status.Warnings}
	switch {
	case promoted.Status == resource.Unknown:
		outcome.State, outcome.Message = UnderWay, cmp.Or(promoted.Message, "it has not ended yet")
	case promoted.Status == resource.False:
		outcome.State = Failed
	case promoted.Reason == resource.PromotionTainted:
		outcome.State = Tainted
	case len(outcome.Landed) == 0:
		outcome.State, outcome.Message = MovedNothing, cmp.Or(promoted.Message, "no track was due to move")
	default:
		outcome.State = Moved
	}
	return outcome
}

// Await says what became of a promotion that was applied with this result. It waits a while for it to end.
func Await(ctx context.Context, reader resource.Reader, result resource.Result, wait time.Duration) (Outcome, error) {
	switch result.Status {
	case resource.Failed:
		return Outcome{State: Failed, Message: result.Error}, nil
	case resource.Staged:
		return Outcome{State: Staged, Message: "nothing moves until it is approved", Approval: result.Approval}, nil
	}
	for deadline := time.Now().Add(wait); ; {
		promotion, err := resource.Get[resource.Promotion](ctx, reader, result.Namespace, result.Name)
		if err != nil {
			return Outcome{}, err
		}
		if promotion.Finished() || time.Now().After(deadline) {
			return OutcomeOf(promotion), nil
		}
		select {
		case <-ctx.Done():
			return Outcome{}, ctx.Err()
		case <-time.After(outcomePoll):
		}
	}
}
