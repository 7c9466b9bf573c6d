package api

import (
	"context"

	"github.com/signalbox-dev/signalbox/internal/access/apply"
	"github.com/signalbox-dev/signalbox/internal/release/ledger"
	"github.com/signalbox-dev/signalbox/internal/release/rollback"
	"github.com/signalbox-dev/signalbox/internal/release/train"
	"github.com/signalbox-dev/signalbox/internal/resource"
)

// AddReleases adds the actions of the train, the ledger and rollbacks, and a target's history.
func (s *Server) AddReleases(t *train.Train, l *ledger.Ledger, rollbacks *rollback.Service) {
	Action(s, resource.KindProject, resource.VerbFreeze, "Stop a project's releases", t.Freeze)
	Action(s, resource.KindProject, resource.VerbResume, "Lift a project's freeze and pause", t.Resume)
	Action(s, resource.KindReleasePolicy, resource.VerbRetry, "Give a policy its attempts back", withoutBody(t.Retry))
	Action(s, resource.KindReleaseRun, resource.VerbCancel, "End a run that has not moved the branch",
		withoutBody(t.Cancel))
	Action(s, resource.KindRelease, resource.VerbActivate, "Make a release the active one of its target",
		withoutBody(l.Activate))
	Action(s, resource.KindRelease, resource.VerbHealth, "Say whether a release is healthy", l.SetHealth)
	Action(s, resource.KindRelease, resource.VerbReject, "Bar rollbacks to a release, and taint its images", l.Reject)
	Action(s, resource.KindRollback, resource.VerbCancel, "Stop following a rollback", withoutBody(rollbacks.Cancel))
	Handle(s, Route{
		Pattern: "GET /v0/targets/{name}/history", Summary: "List a target's releases, newest first", Query: InNamespace(),
	},
		func(ctx context.Context, call Call, _ None) (ledger.History, error) {
			return ledger.HistoryOf(ctx, call.View, call.Namespace(), call.PathValue("name"))
		})
}

func withoutBody[Out any](
	act func(context.Context, apply.Action) (Out, error),
) func(context.Context, apply.Action, None) (Out, error) {
	return func(ctx context.Context, action apply.Action, _ None) (Out, error) { return act(ctx, action) }
}
