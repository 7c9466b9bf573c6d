// Package ledger keeps the record of each target's releases: which one is active, which came
// before it, and how healthy they were. It needs GitHub only to hear of deployments.
package ledger

import (
	"cmp"
	"context"
	"log/slog"
	"time"

	"github.com/signalbox-dev/signalbox/internal/access/apply"
	"github.com/signalbox-dev/signalbox/internal/platform/github"
	"github.com/signalbox-dev/signalbox/internal/platform/queue"
	"github.com/signalbox-dev/signalbox/internal/resource"
)

const component = "ledger"

// The reasons of a release's conditions.
const (
	Initialised = "Initialised"
	// Deployed, RolledBackTo and Superseded are those of Active.
	Deployed     = "Deployed"
	RolledBackTo = "Rollback"
	Superseded   = "Superseded"
	// Reported, DeploymentSucceeded and DeploymentFailed are those of Healthy.
	Reported            = "Reported"
	DeploymentSucceeded = "DeploymentSucceeded"
	DeploymentFailed    = "DeploymentFailed"
)

// Options are what a Ledger works with.
type Options struct {
	Apply *apply.Service
	Queue *queue.Queue
	// GitHub and Logger may be nil.
	GitHub        *github.App
	Logger        *slog.Logger
	SweepInterval time.Duration
}

// Ledger changes the status of releases. They are recorded through the apply path, like any resource.
type Ledger struct{ options Options }

// New adds the ledger's hooks to the apply path and its jobs to the queue.
func New(options Options) *Ledger {
	options.Logger = cmp.Or(options.Logger, slog.New(slog.DiscardHandler))
	l := &Ledger{options}
	apply.Register(options.Apply, apply.Hooks[resource.Release]{Check: initialise})
	apply.Register(options.Apply, apply.Hooks[resource.TrackSet]{Written: taintInNewTrackSet})
	if options.GitHub != nil {
		l.followDeployments()
	}
	return l
}

func initialise(_ context.Context, tx *apply.Tx, change apply.Change[resource.Release]) error {
	if release := change.Object; change.Previous == nil {
		release.Status.Signature = release.Config.Signature()
		for _, condition := range []string{resource.Active, resource.Healthy} {
			unknown := resource.Condition{Type: condition, Status: resource.Unknown, Reason: Initialised}
			release.Status.SetCondition(unknown, tx.Now)
		}
	}
	return nil
}

// ActiveRelease returns a target's active release, or nil.
func ActiveRelease(ctx context.Context, reader resource.Reader, namespace, target string) (*resource.Release, error) {
	query := resource.Query{Namespace: namespace, Terms: []string{resource.ActiveOf(target)}}
	active, err := resource.List[resource.Release](ctx, reader, query)
	if len(active) == 0 {
		return nil, err
	}
	return active[0], nil
}

// OfTarget lists a target's projects, releases, rollbacks or rollback policies.
func OfTarget[T any, P resource.Pointer[T]](
	ctx context.Context, reader resource.Reader, namespace, target string, terms ...string,
) ([]*T, error) {
	query := resource.Query{Namespace: namespace, Terms: append(terms, resource.OfTarget(target))}
	return resource.List[T, P](ctx, reader, query)
}
