package server

import (
	"context"

	"github.com/signalbox-dev/signalbox/checks/runner"
	"github.com/signalbox-dev/signalbox/internal/platform/github"
	"github.com/signalbox-dev/signalbox/internal/platform/store"
	"github.com/signalbox-dev/signalbox/internal/resource"
	"github.com/signalbox-dev/signalbox/internal/server/dispatch"
	"github.com/signalbox-dev/signalbox/internal/server/schedule"
	"github.com/signalbox-dev/signalbox/internal/tracks/promotion"
)

func (s *Server) wireTracks(context.Context) error {
	s.promotions = promotion.New(promotion.Options{
		Resources: s.apply, Store: s.store, Queue: s.queue, Registries: s.registries,
		Slack: newSlack(s.config.Slack), PublicURL: s.config.PublicURL, Metrics: s.metrics,
	})
	s.api.AddTracks(s.promotions)
	scheduler := schedule.New(s.apply, s.queue)
	scheduler.Handle(resource.FirePromote, s.promotions.Fire)
	if s.github == nil {
		return nil
	}
	scheduler.Handle(resource.FireDispatch, dispatch.Sender(s.github))
	scheduler.Handle(resource.FireRecheck, s.fireRecheck)
	scheduler.Handle(resource.FireAudit, s.fireAudit)

	inbox := dispatch.NewInbox(s.github, s.apply, s.queue)
	inbox.Handle(dispatch.Promote, s.promotions.HearDispatch)
	inbox.Handle(dispatch.Recheck, dispatch.Rechecker(s.config.Dispatch.RecheckSenders, s.recheck))
	s.webhook.Listen(inbox.Hear, "repository_dispatch")
	s.webhook.Listen(s.promotions.HearRelease, "release")
	return nil
}

func (s *Server) fireRecheck(ctx context.Context, firing schedule.Firing) (string, error) {
	repo, err := github.ParseRepo(firing.Schedule.Spec.Recheck.Repository)
	if err != nil {
		return "", err
	}
	return "queued the checks of the open pull requests of " + repo.String(), s.recheck(ctx, repo, 0)
}

func (s *Server) fireAudit(ctx context.Context, firing schedule.Firing) (string, error) {
	target := firing.Schedule.Spec.Audit
	route := "/v0/audits/" + target.Owner + "/" + target.Cluster
	return "queued an audit, whose result will be at " + route, s.auditor.Enqueue(ctx, target.Owner, target.Cluster)
}

func (s *Server) recheck(ctx context.Context, repo github.Repo, pull int) error {
	selection := runner.Selection{Repo: repo, Pull: pull}
	return s.store.Write(ctx, func(tx *store.Tx) error { return s.checks.Recheck(ctx, tx, selection) })
}
