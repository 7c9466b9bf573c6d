package apply

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"
	"golang.org/x/time/rate"

	"github.com/signalbox-dev/signalbox/internal/platform/store"
	"github.com/signalbox-dev/signalbox/internal/resource"
)

// The audit log is never pruned and being refused takes no right, so each caller's refusals are
// recorded only up to a rate and a size.
const (
	refusalBurst    = 100
	refusalInterval = 10 * time.Second
	maxRefusalBytes = 1024
	maxAskedBytes   = 256
	maxCallers      = 10_000

	refusalTimeout = 10 * time.Second
)

// Refuse audits a refusal once the transaction has ended, and returns cause.
func (tx *Tx) Refuse(
	_ context.Context, subject resource.Subject, source string, asked resource.Permission, cause error,
) error {
	tx.refusals = append(tx.refusals, newEvent(tx.Now, subject, source, asked, resource.Refused, cause.Error()))
	return cause
}

// Refuse audits a refusal, and returns cause.
func (s *Service) Refuse(
	ctx context.Context, subject resource.Subject, source string, asked resource.Permission, cause error,
) error {
	s.auditRefusals(ctx, newEvent(s.Now(), subject, source, asked, resource.Refused, cause.Error()))
	return cause
}

// auditRefusals outlives ctx, so that hanging up keeps nobody out of the log.
func (s *Service) auditRefusals(ctx context.Context, refusals ...resource.AuditEvent) {
	var events []resource.AuditEvent
	for _, event := range refusals {
		if s.allowances.admit(&event) {
			events = append(events, event)
		}
	}
	if len(events) == 0 {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), refusalTimeout)
	defer cancel()
	err := s.store.Write(ctx, func(tx *store.Tx) error {
		for _, event := range events {
			if _, err := store.ResourcesIn(tx).Append(ctx, event); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		s.options.Logger.ErrorContext(ctx, "a refusal is missing from the audit log",
			"subject", events[0].Subject, "refusal", events[0].Detail, "error", err)
	}
}

// RefusedTooOften says how long it is until a caller's refusals are within their rate again, or zero.
func (s *Service) RefusedTooOften(subject resource.Subject) time.Duration {
	s.allowances.mu.Lock()
	defer s.allowances.mu.Unlock()
	caller, known := s.allowances.byCaller.Peek(subject.String())
	if !known {
		return 0
	}
	return time.Duration(max(1-caller.TokensAt(s.Now()), 0) * float64(refusalInterval))
}

// allowances hold how many more refusals each recent caller may have recorded.
type allowances struct {
	mu       sync.Mutex
	byCaller *simplelru.LRU[string, *allowance]
}

type allowance struct {
	*rate.Limiter
	leftOut int
}

func newAllowances() *allowances {
	byCaller, _ := simplelru.NewLRU[string, *allowance](maxCallers, nil) // Only a size below 1 fails.
	return &allowances{byCaller: byCaller}
}

// admit reports whether a refusal is to be recorded. It shortens one that is, and has it count those left out.
func (a *allowances) admit(event *resource.AuditEvent) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	caller, known := a.byCaller.Get(event.Subject)
	if !known {
		caller = &allowance{Limiter: rate.NewLimiter(rate.Every(refusalInterval), refusalBurst)}
		a.byCaller.Add(event.Subject, caller)
	}
	if !caller.AllowN(event.Time, 1) {
		caller.leftOut++
		return false
	}
	for _, asked := range []*string{&event.Verb, &event.Kind, &event.Namespace, &event.Name} {
		*asked = store.Clip(*asked, maxAskedBytes)
	}
	event.Detail = store.Clip(event.Detail, maxRefusalBytes)
	if caller.leftOut > 0 {
		event.Detail += fmt.Sprintf(" (and %d refusals before it came too fast to list)", caller.leftOut)
		caller.leftOut = 0
	}
	return true
}
