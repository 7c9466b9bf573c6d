package handlers

import (
	"context"
	"strings"

	"github.com/signalbox-dev/signalbox/internal/platform/github"
	"github.com/signalbox-dev/signalbox/internal/platform/store"
)

func (w *Webhook) listenToPullRequests() {
	w.Listen(w.pullRequest, "pull_request.opened", "pull_request.reopened", "pull_request.synchronize",
		"pull_request.ready_for_review", "pull_request.edited", "pull_request.closed")
	w.Listen(w.baseMoved, "push")
}

// baseMoved hears of every push, since pull requests get no event when their base branch moves.
func (w *Webhook) baseMoved(ctx context.Context, tx *store.Tx, event github.Event) error {
	branch, isBranch := strings.CutPrefix(event.Ref, "refs/heads/")
	if !isBranch || event.Deleted {
		return nil
	}
	return w.checks.BranchMoved(ctx, tx, event.Repo(), branch)
}

func (w *Webhook) pullRequest(ctx context.Context, tx *store.Tx, event github.Event) error {
	if event.Action == "edited" && event.Changes.Base == nil {
		return nil
	}
	return w.checks.CheckPull(ctx, tx, event.Repo(), event.PullRequest.Number)
}
