package handlers

import (
	"context"

	"github.com/signalbox-dev/signalbox/internal/platform/github"
	"github.com/signalbox-dev/signalbox/internal/platform/store"
)

func (w *Webhook) listenToMergeGroups() {
	w.Listen(w.mergeGroup, "merge_group.checks_requested")
	w.Listen(w.mergeGroupDestroyed, "merge_group.destroyed")
}

func (w *Webhook) mergeGroupDestroyed(ctx context.Context, tx *store.Tx, event github.Event) error {
	return w.checks.ForgetMergeGroup(ctx, tx, event.Repo(), event.MergeGroup)
}

func (w *Webhook) mergeGroup(ctx context.Context, tx *store.Tx, event github.Event) error {
	return w.checks.CheckMergeGroup(ctx, tx, event.Repo(), event.MergeGroup)
}
