package handlers

import (
	"context"

	"github.com/signalbox-dev/signalbox/internal/github"
	"github.com/signalbox-dev/signalbox/internal/store"
)

func (w *Webhook) listenToPullRequests() {
	w.Listen(w.pullRequest, "pull_request.opened", "pull_request.reopened", "pull_request.synchronize",
		"pull_request.ready_for_review", "pull_request.edited", "pull_request.closed")
}

func (w *Webhook) pullRequest(ctx context.Context, tx *store.Tx, event github.Event) error {
	if event.Action == "edited" && event.Changes.Base == nil {
		return nil
	}
	return w.checks.CheckPull(ctx, tx, event.Repo(), event.PullRequest.Number)
}
