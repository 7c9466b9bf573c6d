package handlers

import (
	"context"

	"github.com/signalbox-dev/signalbox/internal/github"
	"github.com/signalbox-dev/signalbox/internal/store"
)

func (w *Webhook) listenToMergeGroups() { w.Listen(w.mergeGroup, "merge_group.checks_requested") }

func (w *Webhook) mergeGroup(ctx context.Context, tx *store.Tx, event github.Event) error {
	return w.checks.CheckMergeGroup(ctx, tx, event.Repo(), event.MergeGroup)
}
