package server

import (
	"path/filepath"

	"github.com/signalbox-dev/signalbox/checks/broker"
	"github.com/signalbox-dev/signalbox/checks/policyimpact"
	"github.com/signalbox-dev/signalbox/checks/policyvalidation"
	"github.com/signalbox-dev/signalbox/config"
	"github.com/signalbox-dev/signalbox/internal/platform/github"
	"github.com/signalbox-dev/signalbox/internal/platform/oci"
	"github.com/signalbox-dev/signalbox/internal/predict"
	"github.com/signalbox-dev/signalbox/internal/predict/bundle"
	"github.com/signalbox-dev/signalbox/internal/predict/render"
	"github.com/signalbox-dev/signalbox/internal/predict/render/sources"
	"github.com/signalbox-dev/signalbox/internal/predict/results"
	"github.com/signalbox-dev/signalbox/internal/predict/worker"
)

// newCheck builds the policy-validation check and its broker, for the server and the doctor alike.
func newCheck(
	app *github.App, settings config.PolicyValidation, checkers broker.Checkers, remote sources.Options,
) (policyvalidation.Check, *broker.Broker) {
	policies := broker.New(app, settings, checkers)
	remote.Directories = settings.SchemaDirectories()
	check := policyvalidation.Check{
		Checkers: checkers, GitHub: app, Settings: settings, Broker: policies, Remote: sources.New(remote).Session,
	}
	check.Images.Client = func() *oci.Client { return remote.Registry }
	policies.Sources = check.Sources
	return check, policies
}

// checkersOf leaves all parsing to the pool's workers, and keeps each repository's results apart.
func checkersOf(pool *worker.Pool, kept results.Store) broker.Checkers {
	return func(repo github.Repo) predict.Checker {
		own := results.Within(kept, repo.Key())
		return worker.Checker{Pool: pool, Runner: render.Cached(pool, own), Decide: worker.Remembered(pool.Decide, own)}
	}
}

func (s *Server) openResults() results.Store {
	disk, err := results.OpenDisk(filepath.Join(s.cacheDir, "results"), results.MaxDiskBytes)
	if err != nil {
		s.log.Warn("results are kept in memory only", "error", err)
		return results.NewMemory()
	}
	return results.Layered{Quick: results.NewMemory(), Lasting: disk}
}

func (s *Server) logConfinement(pool *worker.Pool) {
	gaps, err := pool.Unconfined()
	switch {
	case err != nil:
		s.log.Warn("no worker has started, and checks need one", "error", err)
	case len(gaps) > 0:
		s.log.Warn("workers are not fully confined; see docs/security.md", "gaps", gaps)
	default:
		s.log.Info("workers are confined by Landlock and seccomp")
	}
}

// wireChecks adds the checks to the runner, and follows changes to the policies.
func (s *Server) wireChecks() {
	pool := worker.NewPool(worker.Options{Background: true})
	s.closers = append(s.closers, func() error {
		pool.Close()
		return nil
	})
	go s.logConfinement(pool)
	kept := s.openResults()
	checkers := checkersOf(pool, kept)
	remote := sources.Options{CacheDir: filepath.Join(s.cacheDir, "sources"), Registry: s.registries}
	check, policies := newCheck(s.github, s.config.PolicyValidation, checkers, remote)
	check.Images.Kept = kept
	s.checks.Add(check)
	s.mux.Handle("POST "+bundle.Route, s.api.PolicyBundle(policies))

	fleet := policyimpact.Fleet{GitHub: s.github, Broker: policies, Checkers: checkers, Request: check.Request}
	s.checks.Add(policyimpact.Check{Fleet: fleet})
	s.auditor = &policyimpact.Auditor{Store: s.store, Queue: s.queue, Fleet: fleet}
	s.auditor.Start()
	watcher := policyimpact.Watcher{Broker: policies, Checks: s.checks, Store: s.store, Queue: s.queue}
	watcher.Start(s.config.GitHub.SweepInterval)
	s.webhook.Listen(watcher.OnPush, "push")
}
