package server

import (
	"context"

	"github.com/signalbox-dev/signalbox/internal/predict"
	"github.com/signalbox-dev/signalbox/internal/release/ledger"
	"github.com/signalbox-dev/signalbox/internal/release/rollback"
	"github.com/signalbox-dev/signalbox/internal/release/train"
)

func (s *Server) wireReleases(context.Context) error {
	sweep := s.config.GitHub.SweepInterval
	trains := train.Options{Apply: s.apply, GitHub: s.github, OwnCheck: predict.Name, Checks: s.checks}
	s.train = train.New(trains, s.queue, sweep)
	s.ledger = ledger.New(ledger.Options{
		Apply: s.apply, Queue: s.queue, GitHub: s.github, Logger: s.log, SweepInterval: sweep,
	})
	s.rollbacks = rollback.New(rollback.Options{Apply: s.apply, Queue: s.queue, GitHub: s.github, SweepInterval: sweep})
	s.api.AddReleases(s.train, s.ledger, s.rollbacks)
	if s.webhook != nil {
		s.webhook.Listen(s.train.Hear, train.Events()...)
		s.webhook.Listen(s.ledger.Hear, "deployment_status")
		s.webhook.Listen(s.rollbacks.Hear, rollback.Events()...)
	}
	return nil
}
