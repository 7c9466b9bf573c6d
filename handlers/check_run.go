package handlers

import (
	"context"

	"github.com/signalbox-dev/signalbox/internal/platform/github"
	"github.com/signalbox-dev/signalbox/internal/platform/store"
)

func (w *Webhook) listenToCheckRuns() { w.Listen(w.runRerequested, "check_run.rerequested") }

// runRerequested is the "Re-run" button, which GitHub offers only to those with write access.
func (w *Webhook) runRerequested(ctx context.Context, tx *store.Tx, event github.Event) error {
	run := event.CheckRun
	return w.checks.Rerun(ctx, tx, event.Repo(), run.HeadSHA, run.Name, run.PullRequests.In(event.Repository))
}
