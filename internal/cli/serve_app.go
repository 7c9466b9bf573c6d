package cli

import (
	"context"

	"github.com/signalbox-dev/signalbox/checks/runner"
	"github.com/signalbox-dev/signalbox/handlers"
)

// appServices are nil on a server that is an API alone.
type appServices struct {
	checks  *runner.Runner
	webhook *handlers.Webhook
}

func (s *server) wireApp(context.Context) (err error) {
	if s.github == nil {
		return nil
	}
	s.checks = runner.New(runner.Options{
		Store: s.store, Queue: s.queue, GitHub: s.github, PublicURL: s.config.PublicURL, Advisory: s.allAdvisory(),
		SweepInterval: s.config.GitHub.SweepInterval, Retention: s.config.Retention.Reports, Logger: s.log, Metrics: s.metrics,
	})
	s.webhook, err = handlers.New(handlers.Options{
		Secrets: s.config.GitHub.WebhookSecrets(), Store: s.store, Queue: s.queue, GitHub: s.github, Checks: s.checks,
		SweepInterval: s.config.GitHub.SweepInterval, Logger: s.log, Metrics: s.metrics,
	})
	if err != nil {
		return err
	}
	s.mux.Handle("POST "+handlers.Path, s.webhook)
	return nil
}

func (s *server) allAdvisory() bool {
	settings := s.config.PolicyValidation
	for name := range settings.Clusters {
		if !settings.For(name).Advisory {
			return false
		}
	}
	return settings.Required != nil && !*settings.Required
}
