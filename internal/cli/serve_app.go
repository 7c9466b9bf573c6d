package cli

import (
	"context"
	"net/http"
	"path/filepath"

	"github.com/signalbox-dev/signalbox/checks/policyvalidation"
	"github.com/signalbox-dev/signalbox/checks/runner"
	"github.com/signalbox-dev/signalbox/handlers"
	"github.com/signalbox-dev/signalbox/internal/predict/render/sources"
)

// appServices are nil on a server that is an API alone.
type appServices struct {
	checks           *runner.Runner
	webhook          *handlers.Webhook
	policyValidation policyvalidation.Check
}

func (s *server) wireApp(context.Context) (err error) {
	if s.github == nil {
		// GitHub shows this answer beside the delivery that failed.
		s.mux.HandleFunc("POST "+handlers.Path, func(w http.ResponseWriter, _ *http.Request) {
			http.Error(w, "this server has no GitHub App to take deliveries for; give it --github-app-id and a key", http.StatusServiceUnavailable)
		})
		return nil
	}
	s.checks = runner.New(runner.Options{
		Store: s.store, Queue: s.queue, GitHub: s.github, PublicURL: s.config.PublicURL, Advisory: s.config.PolicyValidation.AllAdvisory(),
		SweepInterval: s.config.GitHub.SweepInterval, Retention: s.config.Retention.Reports, Logger: s.log, Metrics: s.metrics,
	})
	s.policyValidation = policyvalidation.Check{
		Validator: s.validator, GitHub: s.github, Settings: s.config.PolicyValidation, Broker: s.broker,
		Remote: sources.New(sources.Options{CacheDir: filepath.Join(s.cacheDir, "sources"), Registry: s.registries}).Session,
	}
	s.checks.Add(s.policyValidation)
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
