package cli

import (
	"context"

	"github.com/signalbox-dev/signalbox/checks/policyimpact"
	"github.com/signalbox-dev/signalbox/checks/runner"
	"github.com/signalbox-dev/signalbox/internal/predict"
	"github.com/signalbox-dev/signalbox/internal/predict/bundle"
	"github.com/signalbox-dev/signalbox/internal/predict/render"
	"github.com/signalbox-dev/signalbox/internal/predict/worker"
)

// policyServices are zero on a server that is an API alone.
type policyServices struct {
	pool      *worker.Pool
	validator predict.Validator
	broker    *bundle.Broker
	auditor   *policyimpact.Auditor
}

func (s *server) wirePolicies(context.Context) error {
	if s.github != nil {
		s.pool = worker.NewPool(worker.Options{})
		s.closers = append(s.closers, func() error {
			s.pool.Close()
			return nil
		})
		s.validator = predict.Validator{Runner: render.Cached(s.pool), Judges: s.pool}
		s.broker = bundle.NewBroker(s.github, s.config.PolicyValidation, s.validator.Runner)
		s.auditor = &policyimpact.Auditor{Store: s.store, Queue: s.queue}
		s.afterWiring = append(s.afterWiring, s.wirePolicyChanges)
	}
	s.mux.Handle("POST "+bundle.Route, s.api.PolicyBundle(s.broker))
	s.api.AddReports(runner.Reports{Store: s.store})
	return nil
}

// wirePolicyChanges builds on the App's runner and webhook.
func (s *server) wirePolicyChanges(context.Context) error {
	s.broker.Sources = s.policyValidation.Sources
	fleet := policyimpact.Fleet{GitHub: s.github, Broker: s.broker, Validator: s.validator, Request: s.policyValidation.Request}
	s.checks.Add(policyimpact.Check{Fleet: fleet})
	s.auditor.Fleet = fleet
	s.auditor.Start()
	watcher := policyimpact.Watcher{Broker: s.broker, Checks: s.checks, Store: s.store, Queue: s.queue}
	watcher.Start(s.config.GitHub.SweepInterval)
	s.webhook.Listen(watcher.OnPush, "push")
	return nil
}
