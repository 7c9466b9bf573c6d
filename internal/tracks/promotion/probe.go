package promotion

import (
	"context"
	"fmt"
	"time"

	"github.com/signalbox-dev/signalbox/internal/access/apply"
	"github.com/signalbox-dev/signalbox/internal/platform/queue"
	"github.com/signalbox-dev/signalbox/internal/resource"
)

// The reasons of a TrackSet's Ready.
const (
	RegistryWritable    = "RegistryWritable"
	RegistryUnavailable = "RegistryUnavailable"
)

const (
	probeTimeout  = 2 * time.Minute
	probeInterval = 5 * time.Minute
)

// probe says in Ready whether tags can be moved, so that a wrong login shows now and not at six in the morning.
func (s *Service) probe(ctx context.Context, job queue.Job[resource.Ref]) error {
	ref := job.Args
	set, err := resource.Get[resource.TrackSet](ctx, s.resources, ref.Namespace, ref.Name)
	if err != nil {
		return resource.UnlessGone(err)
	}
	probing, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	ready := resource.Condition{Type: resource.Ready, Status: resource.True, Reason: RegistryWritable}
	if err := s.options.Registries.Probe(probing, set.Spec.Repository, true); err != nil {
		ready.Status, ready.Reason, ready.Message = resource.False, RegistryUnavailable, fmt.Sprintf("%.1000v", err)
	}
	setReady := func(tx *apply.Tx, stored *resource.TrackSet) error {
		if stored.Metadata.UID == set.Metadata.UID {
			stored.Status.SetCondition(ready, tx.Now)
		}
		return nil
	}
	_, err = apply.SetStatus(ctx, s.resources, component, ref.Namespace, ref.Name, setReady)
	if err == nil && ready.Status == resource.False {
		return queue.Snooze(probeInterval)
	}
	return resource.UnlessGone(err)
}
