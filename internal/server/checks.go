package server

import (
	"path/filepath"

	"github.com/signalbox-dev/signalbox/checks/broker"
	"github.com/signalbox-dev/signalbox/checks/policyimpact"
	"github.com/signalbox-dev/signalbox/checks/policyvalidation"
	"github.com/signalbox-dev/signalbox/config"
	"github.com/signalbox-dev/signalbox/internal/platform/github"
	"github.com/signalbox-dev/signalbox/internal/predict"
	"github.com/signalbox-dev/signalbox/internal/predict/bundle"
	"github.com/signalbox-dev/signalbox/internal/predict/render"
	"github.com/signalbox-dev/signalbox/internal/predict/render/sources"
	"github.com/signalbox-dev/signalbox/internal/predict/results"
	"github.com/signalbox-dev/signalbox/internal/predict/worker"
)

// newCheck builds the policy-validation check and its broker, for the server and the doctor alike.
func newCheck(
	app *github.App, settings config.PolicyValidation, validator predict.Validator, remote sources.Options,
) (policyvalidation.Check, *broker.Broker) {
	policies := broker.New(app, settings, validator.Runner)
	check := policyvalidation.Check{
		Validator: validator, GitHub: app, Settings: settings, Broker: policies, Remote: sources.New(remote).Session,
	}
	policies.Sources = check.Sources
	return check, policies
}

// wireChecks adds the checks to the runner, and follows changes to the policies.
func (s *Server) wireChecks() {
	pool := worker.NewPool(worker.Options{})
	s.closers = append(s.closers, func() error {
		pool.Close()
		return nil
	})
	validator := predict.Validator{Runner: render.Cached(pool, results.NewMemory()), Judges: pool}
	remote := sources.Options{CacheDir: filepath.Join(s.cacheDir, "sources"), Registry: s.registries}
	check, policies := newCheck(s.github, s.config.PolicyValidation, validator, remote)
	s.checks.Add(check)
	s.mux.Handle("POST "+bundle.Route, s.api.PolicyBundle(policies))

	fleet := policyimpact.Fleet{GitHub: s.github, Broker: policies, Validator: validator, Request: check.Request}
	s.checks.Add(policyimpact.Check{Fleet: fleet})
	s.auditor = &policyimpact.Auditor{Store: s.store, Queue: s.queue, Fleet: fleet}
	s.auditor.Start()
	watcher := policyimpact.Watcher{Broker: policies, Checks: s.checks, Store: s.store, Queue: s.queue}
	watcher.Start(s.config.GitHub.SweepInterval)
	s.webhook.Listen(watcher.OnPush, "push")
}
