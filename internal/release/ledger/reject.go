package ledger

import (
	"context"
	"slices"
	"strings"

	"github.com/signalbox-dev/signalbox/internal/access/apply"
	"github.com/signalbox-dev/signalbox/internal/resource"
)

// Rejection says why a release is bad, or takes that back.
type Rejection struct {
	Reason string `json:"reason,omitempty"`
	// Undo lets rollbacks go to the release again. Its images stay tainted.
	Undo bool `json:"undo,omitempty"`
}

// Reject bars rollbacks to a release and taints its images. It changes nothing about what runs.
func (l *Ledger) Reject(ctx context.Context, action apply.Action, rejection Rejection) (*resource.Release, error) {
	verdict := resource.Condition{Type: resource.ReleaseRejected, Status: resource.True, Reason: Reported}
	said := "rejected"
	if rejection.Undo {
		verdict.Status, said = resource.False, "rejection undone"
	}
	reason := strings.TrimSpace(rejection.Reason)
	verdict.Message = strings.TrimSuffix(said+" by "+action.Subject.String()+": "+reason, ": ")
	action.Verb, action.Detail = resource.VerbReject, strings.TrimSuffix(said+": "+reason, ": ")
	return apply.Act(ctx, l.options.Apply, action, func(tx *apply.Tx, release *resource.Release) error {
		if err := resource.CheckReason("reason", reason); err != nil {
			return err
		}
		if release.Status.SetCondition(verdict, tx.Now); rejection.Undo {
			return nil
		}
		tainting, err := taintingOfRejection(ctx, tx, release)
		if tainting.By = action.Subject; err == nil {
			release.Status.Taints, err = tainting.start(ctx, tx, nil)
		}
		return err
	})
}

func taintingOfRejection(ctx context.Context, reader resource.Reader, bad *resource.Release) (Tainting, error) {
	releases, err := OfTarget[resource.Release](ctx, reader, bad.Metadata.Namespace, bad.Config.TargetName)
	reason := bad.Metadata.Name + " was " + bad.Status.Condition(resource.ReleaseRejected).Message
	return Tainting{Bad: bad, Good: stayingAfter(bad, releases), cause: resource.RefOf(bad), reason: reason}, err
}

// stayingAfter returns the good release that runs in place of a bad one, or would, or nil.
func stayingAfter(bad *resource.Release, releases []*resource.Release) *resource.Release {
	others := slices.DeleteFunc(releases, func(other *resource.Release) bool {
		return other.Metadata.Name == bad.Metadata.Name
	})
	// One that is not known to be good may be bad for the very image that the two share.
	for _, other := range []*resource.Release{activeAmong(others), NearestHealthy(others)} {
		if other != nil && isGood(other) {
			return other
		}
	}
	return nil
}
