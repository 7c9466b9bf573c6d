package server

import (
	"context"
	"net/http"

	"github.com/signalbox-dev/signalbox/checks/runner"
	"github.com/signalbox-dev/signalbox/handlers"
	"github.com/signalbox-dev/signalbox/internal/predict/bundle"
)

// wireApp takes GitHub's deliveries and runs the checks.
func (s *Server) wireApp(context.Context) (err error) {
	s.api.AddReports(runner.Reports{Store: s.store})
	if s.github == nil {
		s.mux.Handle("POST "+bundle.Route, s.api.PolicyBundle(nil))
		s.mux.HandleFunc("POST "+handlers.Path, refuseDelivery)
		return nil
	}
	sweep := s.config.GitHub.SweepInterval
	s.checks = runner.New(runner.Options{
		Store: s.store, Queue: s.queue, GitHub: s.github, Logger: s.log, Metrics: s.metrics,
		PublicURL: s.config.PublicURL, Advisory: s.config.PolicyValidation.AllAdvisory(),
		SweepInterval: sweep, Retention: s.config.Retention.Reports,
	})
	s.webhook, err = handlers.New(handlers.Options{
		Store: s.store, Queue: s.queue, GitHub: s.github, Logger: s.log, Metrics: s.metrics,
		Secrets: s.config.GitHub.WebhookSecrets(), Checks: s.checks, SweepInterval: sweep,
	})
	if err != nil {
		return err
	}
	s.mux.Handle("POST "+handlers.Path, s.webhook)
	s.wireChecks()
	return nil
}

// refuseDelivery gives the answer that GitHub shows beside the delivery that failed.
func refuseDelivery(w http.ResponseWriter, _ *http.Request) {
	const advice = "this server has no GitHub App to take deliveries for; give it --github-app-id and a key"
	http.Error(w, advice, http.StatusServiceUnavailable)
}
