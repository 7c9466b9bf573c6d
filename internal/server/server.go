// Package server puts together what `signalbox serve` runs. Each feature adds its routes, jobs and
// services in a file of its own.
package server

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"slices"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"

	"github.com/signalbox-dev/signalbox/checks/policyimpact"
	"github.com/signalbox-dev/signalbox/checks/runner"
	"github.com/signalbox-dev/signalbox/config"
	"github.com/signalbox-dev/signalbox/handlers"
	"github.com/signalbox-dev/signalbox/internal/access/apply"
	"github.com/signalbox-dev/signalbox/internal/access/approval"
	"github.com/signalbox-dev/signalbox/internal/access/identity"
	"github.com/signalbox-dev/signalbox/internal/platform/github"
	"github.com/signalbox-dev/signalbox/internal/platform/oci"
	"github.com/signalbox-dev/signalbox/internal/platform/queue"
	"github.com/signalbox-dev/signalbox/internal/platform/store"
	"github.com/signalbox-dev/signalbox/internal/platform/version"
	"github.com/signalbox-dev/signalbox/internal/release/ledger"
	"github.com/signalbox-dev/signalbox/internal/release/rollback"
	"github.com/signalbox-dev/signalbox/internal/release/train"
	"github.com/signalbox-dev/signalbox/internal/server/api"
	"github.com/signalbox-dev/signalbox/internal/tracks/promotion"
)

// Server holds what one feature builds and a later one needs.
type Server struct {
	config  *config.Config
	log     *slog.Logger
	metrics *prometheus.Registry
	store   *store.Store
	queue   *queue.Queue
	mux     *http.ServeMux
	// cacheDir exists, and holds only what can be fetched again.
	cacheDir string

	registries    *oci.Client
	apply         *apply.Service
	authenticator *identity.Authenticator
	approvals     *approval.Service
	api           *api.Server

	// These four are nil when the server is an API alone.
	github  *github.App
	checks  *runner.Runner
	webhook *handlers.Webhook
	auditor *policyimpact.Auditor

	train      *train.Train
	ledger     *ledger.Ledger
	rollbacks  *rollback.Service
	promotions *promotion.Service

	// closers run in reverse order, when no request or job is left.
	closers []func() error
}

// New opens the database and wires the features. The caller must close the server.
func New(ctx context.Context, cfg *config.Config, log *slog.Logger) (*Server, error) {
	s := &Server{config: cfg, log: log, metrics: newMetrics(), mux: http.NewServeMux()}
	for _, wire := range []func(context.Context) error{
		s.wireGitHub, s.wireStore, s.wireCache, s.wireAccess, s.wireApp, s.wireReleases, s.wireTracks, s.wirePages,
	} {
		if err := wire(ctx); err != nil {
			return nil, errors.Join(err, s.Close())
		}
	}
	return s, nil
}

// Close releases what New took.
func (s *Server) Close() error {
	var err error
	for _, closer := range slices.Backward(s.closers) {
		err = errors.Join(err, closer())
	}
	return err
}

func newMetrics() *prometheus.Registry {
	build := prometheus.NewGauge(prometheus.GaugeOpts{
		Name:        "signalbox_build_info",
		Help:        "Always 1; its label says which signalbox this is.",
		ConstLabels: prometheus.Labels{"version": version.Read().Version},
	})
	build.Set(1)
	process := collectors.NewProcessCollector(collectors.ProcessCollectorOpts{})
	metrics := prometheus.NewRegistry()
	metrics.MustRegister(build, process, collectors.NewGoCollector())
	return metrics
}

func (s *Server) wireGitHub(context.Context) error {
	settings := s.config.GitHub
	if !settings.Enabled() {
		return nil
	}
	keys, err := settings.PrivateKeys()
	if err != nil {
		return err
	}
	app := github.Config{URL: settings.URL, AppID: settings.AppID, PrivateKeys: keys, Logger: s.log, Metrics: s.metrics}
	s.github, err = github.NewApp(app)
	return err
}

func (s *Server) wireStore(ctx context.Context) (err error) {
	if s.store, err = store.Open(ctx, StoreOptions(s.config)); err != nil {
		return err
	}
	s.closers = append(s.closers, s.store.Close)
	s.metrics.MustRegister(collectors.NewDBStatsCollector(s.store.Pool(), string(s.store.Dialect())))
	s.queue, err = queue.New(ctx, s.store, queue.Options{
		Logger: s.log, Metrics: s.metrics, Retention: s.config.Retention.Jobs, Grace: s.config.ShutdownGrace,
	})
	return err
}

func (s *Server) wireCache(context.Context) (err error) {
	s.cacheDir = s.config.CacheDir
	if s.cacheDir == "" && s.config.DataDir != "" {
		s.cacheDir = filepath.Join(s.config.DataDir, "cache")
	}
	if s.cacheDir != "" {
		err = os.MkdirAll(s.cacheDir, 0o700)
	} else if s.cacheDir, err = os.MkdirTemp("", "signalbox-cache"); err == nil {
		s.closers = append(s.closers, func() error { return os.RemoveAll(s.cacheDir) })
	}
	if err != nil {
		return fmt.Errorf("make the cache directory: %w; set cacheDir to one that this user can write", err)
	}
	return nil
}
