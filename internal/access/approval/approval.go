// Package approval makes some writes wait for other people. It plugs into the apply path from
// outside, by wrapping its final step and its resolver, and writes only through that path.
package approval

import (
	"context"

	"github.com/signalbox-dev/signalbox/internal/access/apply"
	"github.com/signalbox-dev/signalbox/internal/platform/queue"
	"github.com/signalbox-dev/signalbox/internal/resource"
)

// component is the name under which approvals are made and expire.
const component = "approval"

// Options may be left out.
type Options struct {
	// ExemptAdmin lets the administrator's writes through at once.
	ExemptAdmin bool
}

// Service stages writes, and settles them.
type Service struct {
	apply   *apply.Service
	options Options
}

// New plugs approvals into an apply path.
func New(service *apply.Service, jobs *queue.Queue, options Options) *Service {
	s := &Service{apply: service, options: options}
	service.WrapFinalStep(s.stageOrPass)
	service.WrapResolver(s.acceptStaged)

	expiry := queue.Kind[resource.Ref]{Name: "approval.expire"}
	expiry.Handle(jobs, func(ctx context.Context, job queue.Job[resource.Ref]) error { return s.expire(ctx, job.Args) })
	apply.Register(service, apply.Hooks[resource.Approval]{
		Written: func(ctx context.Context, tx *apply.Tx, change apply.Change[resource.Approval]) error {
			life := change.Object.Spec.ExpiresAt.Sub(tx.Now)
			return expiry.InsertAfter(ctx, jobs, tx.Store, resource.RefOf(change.Object), life)
		},
		CheckDelete: func(_ context.Context, tx *apply.Tx, change apply.Change[resource.Approval]) error {
			if change.Object.State(tx.Now) == resource.ApprovalPending {
				return resource.Conflictf("%s still waits; reject or withdraw it first", resource.RefOf(change.Object))
			}
			return nil
		},
	})
	return s
}

// acceptStaged lets a write refer to what waits to be created.
func (s *Service) acceptStaged(next apply.Resolver) apply.Resolver {
	return func(ctx context.Context, reader resource.Reader, ref resource.Ref) (bool, error) {
		if resolves, err := next(ctx, reader, ref); resolves || err != nil {
			return resolves, err
		}
		waiting, err := s.waitingFor(ctx, reader, ref)
		for _, approval := range waiting {
			if approval.Spec.Verb == resource.VerbCreate {
				return true, nil
			}
		}
		return false, err
	}
}

func (s *Service) waitingFor(
	ctx context.Context, reader resource.Reader, target resource.Ref,
) ([]*resource.Approval, error) {
	query := resource.Query{Terms: []string{resource.PendingFor(target)}}
	unsettled, err := resource.List[resource.Approval](ctx, reader, query)
	var waiting []*resource.Approval
	for _, approval := range unsettled {
		if approval.State(s.apply.Now()) == resource.ApprovalPending {
			waiting = append(waiting, approval)
		}
	}
	return waiting, err
}

// expire stores what Approval.State says anyway, so nothing depends on its being on time.
func (s *Service) expire(ctx context.Context, ref resource.Ref) error {
	_, err := apply.SetStatus(ctx, s.apply, component, ref.Namespace, ref.Name, func(
		tx *apply.Tx, approval *resource.Approval,
	) error {
		if approval.Status.Condition(resource.Approved).Reason != resource.ApprovalPending {
			return nil
		}
		if approval.State(tx.Now) == resource.ApprovalPending {
			return queue.Snooze(approval.Spec.ExpiresAt.Sub(tx.Now))
		}
		setState(tx, approval, resource.ApprovalExpired, "it was not approved in time")
		return nil
	})
	return resource.UnlessGone(err)
}

func setState(tx *apply.Tx, approval *resource.Approval, state, message string) {
	condition := resource.Condition{Type: resource.Approved, Status: resource.False, Reason: state, Message: message}
	switch state {
	case resource.ApprovalPending:
		condition.Status = resource.Unknown
	case resource.ApprovalApplied:
		condition.Status = resource.True
	}
	approval.Status.SetCondition(condition, tx.Now)
}
