package handlers

import (
	"context"

	"github.com/signalbox-dev/signalbox/internal/platform/github"
	"github.com/signalbox-dev/signalbox/internal/platform/store"
)

func (w *Webhook) listenToCheckSuites() {
	w.Listen(w.suiteRequested, "check_suite.requested")
	w.Listen(w.suiteRerequested, "check_suite.rerequested")
}

// suiteRequested comes with every push, and stands in for a pull_request event that is lost.
func (w *Webhook) suiteRequested(ctx context.Context, tx *store.Tx, event github.Event) error {
	for _, pull := range event.CheckSuite.PullRequests.In(event.Repository) {
		if err := w.checks.ExpectPull(ctx, tx, event.Repo(), pull, event.CheckSuite.HeadSHA); err != nil {
			return err
		}
	}
	return nil
}

func (w *Webhook) suiteRerequested(ctx context.Context, tx *store.Tx, event github.Event) error {
	pulls := event.CheckSuite.PullRequests.In(event.Repository)
	return w.checks.Rerun(ctx, tx, event.Repo(), event.CheckSuite.HeadSHA, "", pulls)
}
